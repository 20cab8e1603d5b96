//! The moments at which altatui consults plugins.
//!
//! A hook that judges something returns a verdict. A hook that changes something is lent it as
//! `&mut`, and what it leaves is what the next plugin sees.

mod model;
mod run;
mod tools;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::{model::*, run::*, tools::*};
use crate::{
    Context, Delta, Event, ModelList, Plugin, Result, SettingChange,
    member::changed,
    wire::{Activated, Contribution, Edit, Hook, Payload},
};

/// The conversions are not generic, so that they are compiled once and not with each plugin.
macro_rules! hooks {
    ($($name:literal: $shown:ty => $answer:ty;)*) => {$(
        impl Hook for $shown {
            const NAME: &'static str = $name;
            type Answer = $answer;

            fn read(input: Payload) -> Result<Self> {
                input.read()
            }

            fn write(answer: Self::Answer) -> Result<Value> {
                Ok(serde_json::to_value(answer)?)
            }
        }
    )*};
}

macro_rules! edits {
    ($($name:literal: $shown:ty $(, $decision:ident)?;)*) => {$(
        hooks! { $name: $shown => Option<Self>; }

        impl Edit for $shown {$(
            fn decision(&self) -> Option<&Decision> {
                self.$decision.as_ref()
            }
        )?}
    )*};
}

hooks! {
    "on_tool_call": ToolCall => Verdict;
    "on_permission": PermissionRequest => Permission;
    "on_tool_result": ToolResult => Amend;
    "on_event": Event => ();
    "on_delta": Delta => ();
    "on_setting_change": SettingChange => ();
    "on_activate": Activated => ();
}

edits! {
    "on_tool_definition": Vec<ToolDefinition>;
    "on_shell_env": ShellEnv;
    "on_prompt": Prompt, decision;
    "on_slash_command": SlashCommand, decision;
    "on_run_start": RunStart, decision;
    "on_run_end": RunEnd, decision;
    "on_compaction": Compaction, decision;
    "on_instructions": Instructions;
    "on_model_params": ModelParams;
    "on_messages": Vec<Message>;
    "on_config": Config;
    "on_models": ModelList;
}

/// How a hook has settled a matter. The hooks after it are not asked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Decision {
    /// It does not happen, and the user reads this reason.
    Cancel(String),
    /// The plugin has dealt with it, and the user reads this Markdown.
    Answer(String),
    /// The model gets this prompt.
    Prompt(String),
}

impl<S: 'static> Plugin<S> {
    pub(crate) fn hook<H: Hook>(
        self,
        handler: impl AsyncFn(Context<S>, H) -> Result<H::Answer> + 'static,
    ) -> Self {
        self.handle(Contribution::Hook(H::NAME.into()), H::read, handler, H::write)
    }

    pub(crate) fn edit<H: Edit>(
        self,
        handler: impl AsyncFn(Context<S>, &mut H) -> Result + 'static,
    ) -> Self {
        let lend = async move |cx, shown: Payload| {
            let mut matter = H::read(shown.clone())?;
            handler(cx, &mut matter).await?;
            Ok(changed(&shown.value()?, H::write(Some(matter))?))
        };
        self.handle(Contribution::Hook(H::NAME.into()), Ok, lend, Ok)
    }
}
