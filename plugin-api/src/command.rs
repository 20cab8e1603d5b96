//! Commands: the user's after a slash, and the model's under `alta`.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Context, Plugin, Result,
    wire::{Contribution, Payload},
};

impl<S: 'static> Plugin<S> {
    /// Adds the command `/name`. Its handler gives `()` or an [`Outcome`]. An error is shown to the user.
    pub fn command<R: Into<Outcome> + 'static>(
        self,
        name: &str,
        description: &str,
        handler: impl AsyncFn(Context<S>) -> Result<R> + 'static,
    ) -> Self {
        self.command_with_args(name, description, async move |cx, _| handler(cx).await)
    }

    /// Adds the command `/name`, whose handler gets the text typed after it.
    pub fn command_with_args<R: Into<Outcome> + 'static>(
        self,
        name: &str,
        description: &str,
        handler: impl AsyncFn(Context<S>, String) -> Result<R> + 'static,
    ) -> Self {
        self.command_with(Command::new(name, description), handler)
    }

    /// Adds a command as described. Its handler gets the text typed after it.
    pub fn command_with<R: Into<Outcome> + 'static>(
        self,
        command: Command,
        handler: impl AsyncFn(Context<S>, String) -> Result<R> + 'static,
    ) -> Self {
        self.handle(Contribution::Command(command), text, handler, |it| outcome(it.into()))
    }

    /// Adds `alta NAME …`, which costs the model no tokens until it is used. It has the rights of
    /// a [`tool`](Self::tool).
    ///
    /// `help` answers `--help`, and its first line stands in `alta --help`. The handler gets the
    /// words after the name, and returns a JSON object, an array of them, or text.
    pub fn alta_command(
        self,
        name: &str,
        help: &str,
        handler: impl AsyncFn(Context<S>, Vec<String>) -> Result<Value> + 'static,
    ) -> Self {
        let command = Contribution::AltaCommand { name: name.into(), help: help.into() };
        self.handle(command, words, handler, Ok)
    }
}

/// A slash command, for [`Plugin::command_with`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Command {
    /// Without the slash.
    pub name: String,
    /// Shown in the menu.
    pub description: String,
    /// Its name for people, such as "Notes: add".
    pub label: Option<String>,
    /// The key that runs it.
    pub key: Option<String>,
    /// When it can be run.
    pub availability: Availability,
    /// Whether `/settings` lists it.
    pub is_settings_page: bool,
}

impl Command {
    /// The command `/name`.
    pub fn new(name: &str, description: &str) -> Self {
        Self { name: name.into(), description: description.into(), ..Self::default() }
    }

    /// Gives it a name for people.
    pub fn label(self, label: &str) -> Self {
        Self { label: Some(label.into()), ..self }
    }

    /// Binds it to a key of the prompt, such as `f9` or `alt+n`, or to two, such as `ctrl+g n`. A key
    /// that altatui or an earlier plugin uses keeps its meaning, and the user is told.
    pub fn key(self, key: &str) -> Self {
        Self { key: Some(key.into()), ..self }
    }

    /// Says when it can be run.
    pub fn available(self, availability: Availability) -> Self {
        Self { availability, ..self }
    }

    /// Lists it in `/settings`, as for a [`Plugin::view`] that is the plugin's page there.
    pub fn settings_page(self) -> Self {
        Self { is_settings_page: true, ..self }
    }
}

/// When a [`Command`] is offered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Availability {
    /// At any time.
    #[default]
    Always,
    /// Once the session has had its first prompt.
    Session,
    /// By its key or from the palette, which leave the draft for it to work on. Not in the `/` menu.
    Prompt,
}

/// How a command ends.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Outcome {
    /// It did its work. `()` means this.
    Handled,
    /// The user backed out.
    Cancelled,
    /// With a notice in the timeline.
    Message(String),
    /// With a prompt, which during a run joins its next step.
    Send(String),
    /// With a prompt, which during a run waits for its end.
    Queue(String),
}

impl From<()> for Outcome {
    fn from((): ()) -> Self {
        Self::Handled
    }
}

pub(crate) fn text(input: Payload) -> Result<String> {
    input.read()
}

fn words(input: Payload) -> Result<Vec<String>> {
    input.read()
}

fn outcome(outcome: Outcome) -> Result<Value> {
    Ok(serde_json::to_value(outcome)?)
}
