//! Items in the status line.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::{Plugin, member::Handler, wire::Contribution};

impl<S: 'static> Plugin<S> {
    /// Adds an item to the status line, made from the state: text, or a [`StatusItem`]. Empty text
    /// hides it.
    pub fn status<T: Into<StatusItem>>(self, make: impl Fn(&S) -> T + 'static) -> Self {
        let state = self.cx.state.clone();
        let draw = Handler::Status(Rc::new(move || make(&state.borrow()).into()));
        self.cx.member.add(Contribution::Status, draw);
        self
    }
}

/// A few words in the status line.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StatusItem {
    /// What it says.
    pub text: String,
    /// Its colour. Where the line is too short for all, those with the tone `Info` go first.
    pub tone: Tone,
    /// The command that it stands for, without the slash.
    pub command: Option<String>,
}

impl StatusItem {
    /// A quiet item.
    pub fn new(text: impl Into<String>) -> Self {
        text.into().into()
    }

    /// Gives it a tone.
    pub fn tone(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }

    /// Binds it to a command. It then shows that command's key, and stands first in the palette.
    pub fn command(self, name: &str) -> Self {
        Self { command: Some(name.into()), ..self }
    }
}

impl From<String> for StatusItem {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

impl From<&str> for StatusItem {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

/// How good or bad a piece of news is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tone {
    /// Neither.
    #[default]
    Info,
    /// Green.
    Success,
    /// Yellow.
    Warning,
    /// Red.
    Error,
}
