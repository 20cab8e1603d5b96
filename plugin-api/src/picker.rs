//! Lists under the prompt that complete what is being typed.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Context, Plugin, Result,
    command::text,
    wire::{Contribution, Trigger},
};

impl<S: 'static> Plugin<S> {
    /// Offers choices for a word of the prompt that begins with `trigger`, a punctuation mark.
    /// `search` gets the rest of the word, and is dropped if that changes before it has answered.
    pub fn picker(
        self,
        trigger: char,
        search: impl AsyncFn(Context<S>, String) -> Result<Vec<Choice>> + 'static,
    ) -> Self {
        self.handle(Contribution::Picker(Trigger::Word(trigger)), text, search, write)
    }

    /// Offers choices for the arguments of the plugin's command `/name`. `search` gets all that
    /// stands after the name, which a choice replaces.
    pub fn completion(
        self,
        name: &str,
        search: impl AsyncFn(Context<S>, String) -> Result<Vec<Choice>> + 'static,
    ) -> Self {
        self.handle(Contribution::Picker(Trigger::Arguments(name.into())), text, search, write)
    }
}

/// An item of a picker. altatui shows the first 50.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    /// What it puts in the prompt, in place of the word and its trigger.
    pub text: String,
    /// Shown dimmed beside that.
    pub detail: String,
}

impl Choice {
    /// `detail` may be empty.
    pub fn new(text: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { text: text.into(), detail: detail.into() }
    }
}

fn write(choices: Vec<Choice>) -> Result<Value> {
    Ok(serde_json::to_value(choices)?)
}
