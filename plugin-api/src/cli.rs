//! Commands of altatui's own command line.

use std::{collections::BTreeMap, rc::Rc};

use serde::{Deserialize, Serialize};

use crate::{
    Context, Plugin, PluginWidget, Result,
    frame::Place,
    member::Member,
    surface::{Source, show},
    wire::{Contribution, Payload, Service},
};

impl<S: 'static> Plugin<S> {
    /// Adds `altatui NAME …`. altatui parses the arguments, starts this plugin alone, and exits
    /// with the code that the handler gives; with 1 on an error. There is no session.
    pub fn command_line(
        self,
        line: CommandLine,
        handler: impl AsyncFn(Context<S>, Shell) -> Result<u8> + 'static,
    ) -> Self {
        let contribution = Contribution::CommandLine(line.name.clone());
        self.cx.member.about.borrow_mut().command_lines.push(line);
        let run = async move |cx: Context<S>, given| {
            let shell = Shell { member: cx.member.clone(), given };
            handler(cx, shell).await
        };
        self.handle(contribution, given, run, |code| Ok(code.into()))
    }
}

/// What `--help` and the shell's completions say of a [`Plugin::command_line`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommandLine {
    /// The word after `altatui`.
    pub name: String,
    /// A line on what it does.
    pub about: String,
    /// Each with its name and a line of help.
    pub arguments: Vec<(ArgumentKind, String, String)>,
}

/// Each is a method of [`CommandLine`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ArgumentKind {
    /// `--name`.
    Flag,
    /// `--name VALUE`.
    Option,
    /// `NAME`.
    Required,
    /// `[NAME]...`.
    Rest,
}

impl CommandLine {
    /// `altatui NAME`, with no arguments yet.
    pub fn new(name: &str, about: &str) -> Self {
        Self { name: name.into(), about: about.into(), arguments: Vec::new() }
    }

    /// Adds `--name`.
    pub fn flag(self, name: &str, help: &str) -> Self {
        self.with(ArgumentKind::Flag, name, help)
    }

    /// Adds `--name VALUE`, which may be left out or repeated.
    pub fn option(self, name: &str, help: &str) -> Self {
        self.with(ArgumentKind::Option, name, help)
    }

    /// Adds a word that must be given.
    pub fn argument(self, name: &str, help: &str) -> Self {
        self.with(ArgumentKind::Required, name, help)
    }

    /// Takes any number of words after those.
    pub fn rest(self, name: &str, help: &str) -> Self {
        self.with(ArgumentKind::Rest, name, help)
    }

    fn with(mut self, kind: ArgumentKind, name: &str, help: &str) -> Self {
        self.arguments.push((kind, name.into(), help.into()));
        self
    }
}

/// The shell that ran a [`Plugin::command_line`]: the arguments, the input and the output.
///
/// Notices go to its standard error. [`crate::Ui::full_screen`] and dialogs use its terminal.
pub struct Shell {
    member: Rc<Member>,
    given: BTreeMap<String, Vec<String>>,
}

impl Shell {
    /// Whether the argument of this name was given.
    pub fn has(&self, name: &str) -> bool {
        self.given.contains_key(name)
    }

    /// Its last value.
    pub fn value(&self, name: &str) -> Option<&str> {
        self.values(name).last().map(String::as_str)
    }

    /// All its values.
    pub fn values(&self, name: &str) -> &[String] {
        self.given.get(name).map_or(&[], Vec::as_slice)
    }

    /// All of the standard input, as text of up to 2 MB.
    pub async fn stdin(&self) -> Result<String> {
        Ok(serde_json::from_value(self.member.clone().ask(Service::Stdin).await?)?)
    }

    /// Writes a line to the standard output.
    pub fn print(&self, line: impl Into<String>) {
        self.member.tell(Service::Print(line.into()));
    }

    /// Writes a widget there: styled on a terminal, and plain in a pipe.
    pub async fn show(&self, widget: &mut dyn PluginWidget) {
        show(self.member.clone(), None, Place::Output, Source::Kept(widget)).await;
    }
}

fn given(input: Payload) -> Result<BTreeMap<String, Vec<String>>> {
    input.read()
}
