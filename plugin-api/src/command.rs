//! Commands: the user's after a slash, and the model's under `alta`.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Context, Plugin, Result, wire::Contribution};

impl<S: 'static> Plugin<S> {
    /// Adds the command `/name`. An error is shown to the user.
    pub fn command(
        self,
        name: &str,
        description: &str,
        handler: impl AsyncFn(Context<S>) -> Result + 'static,
    ) -> Self {
        self.command_with_args(name, description, async move |cx, _| handler(cx).await)
    }

    /// Adds the command `/name`, whose handler gets the text typed after it.
    pub fn command_with_args(
        self,
        name: &str,
        description: &str,
        handler: impl AsyncFn(Context<S>, String) -> Result + 'static,
    ) -> Self {
        self.command_with(Command::new(name, description), handler)
    }

    /// Adds a command as described. Its handler gets the text typed after it.
    pub fn command_with(
        self,
        command: Command,
        handler: impl AsyncFn(Context<S>, String) -> Result + 'static,
    ) -> Self {
        self.handle(Contribution::Command(command), text, handler, nothing)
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
}

impl Command {
    /// The command `/name`.
    pub fn new(name: &str, description: &str) -> Self {
        Self { name: name.into(), description: description.into(), label: None }
    }

    /// Gives it a name for people.
    pub fn label(self, label: &str) -> Self {
        Self { label: Some(label.into()), ..self }
    }
}

fn text(input: Value) -> Result<String> {
    Ok(serde_json::from_value(input)?)
}

fn words(input: Value) -> Result<Vec<String>> {
    Ok(serde_json::from_value(input)?)
}

fn nothing((): ()) -> Result<Value> {
    Ok(Value::Null)
}
