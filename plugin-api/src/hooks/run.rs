//! The hooks from a prompt to the end of its run.

use serde::{Deserialize, Serialize};

use super::Decision;
use crate::{Context, Plugin, Result};

impl<S: 'static> Plugin<S> {
    /// Changes, answers or cancels a prompt of the user. Prompts that altatui or a plugin sends in
    /// its own name skip this.
    pub fn on_prompt(
        self,
        handler: impl AsyncFn(Context<S>, &mut Prompt) -> Result + 'static,
    ) -> Self {
        self.edit(handler)
    }

    /// Intercepts a slash command before it runs. Those that only steer the terminal, such as
    /// `/help` and `/exit`, skip this.
    pub fn on_slash_command(
        self,
        handler: impl AsyncFn(Context<S>, &mut SlashCommand) -> Result + 'static,
    ) -> Self {
        self.edit(handler)
    }

    /// Adds tools and messages to a run that is about to begin, or cancels it.
    pub fn on_run_start(
        self,
        handler: impl AsyncFn(Context<S>, &mut RunStart) -> Result + 'static,
    ) -> Self {
        self.edit(handler)
    }

    /// Can keep a run going when the model has given its answer. It is not called after a failure
    /// or a stop.
    pub fn on_run_end(
        self,
        handler: impl AsyncFn(Context<S>, &mut RunEnd) -> Result + 'static,
    ) -> Self {
        self.edit(handler)
    }

    /// Steers, supplies or cancels a compaction. [`crate::Event::Compacted`] tells its outcome.
    pub fn on_compaction(
        self,
        handler: impl AsyncFn(Context<S>, &mut Compaction) -> Result + 'static,
    ) -> Self {
        self.edit(handler)
    }
}

/// A prompt of the user, on its way to the model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Prompt {
    /// What the model will read, and the session will keep.
    pub text: String,
    /// What goes along with it: at first, what it names with `@`.
    pub attachments: Vec<Attachment>,
    /// Text for the instructions of this run only.
    pub instructions: Vec<String>,
    /// Whether it joins a run that is under way. The instructions of that run do not change.
    pub steers: bool,
    /// What [`answer`](Self::answer) or [`cancel`](Self::cancel) decided.
    pub decision: Option<Decision>,
}

impl Prompt {
    /// Shows `markdown` as the answer. The model gets nothing.
    pub fn answer(&mut self, markdown: impl Into<String>) {
        self.decision = Some(Decision::Answer(markdown.into()));
    }

    /// Gives the prompt back to the user, with a reason.
    pub fn cancel(&mut self, reason: impl Into<String>) {
        self.decision = Some(Decision::Cancel(reason.into()));
    }
}

/// A file, image or folder that goes along with a prompt. It is read by a tool call, so rules apply.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Attachment {
    /// From the working folder, unless it is absolute.
    pub path: String,
    /// Only the lines from the first to the second of these, counted from 1.
    pub lines: Option<(u64, u64)>,
}

/// A slash command that is about to run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SlashCommand {
    /// Without the slash. Another name runs that command instead.
    pub name: String,
    /// What was typed after it.
    pub args: String,
    /// What [`answer`](Self::answer), [`prompt`](Self::prompt) or [`cancel`](Self::cancel) decided.
    pub decision: Option<Decision>,
}

impl SlashCommand {
    /// Shows `markdown` in place of running the command. It may be empty.
    pub fn answer(&mut self, markdown: impl Into<String>) {
        self.decision = Some(Decision::Answer(markdown.into()));
    }

    /// Sends the model `text` in place of running the command.
    pub fn prompt(&mut self, text: impl Into<String>) {
        self.decision = Some(Decision::Prompt(text.into()));
    }

    /// Refuses the command, with a reason.
    pub fn cancel(&mut self, reason: impl Into<String>) {
        self.decision = Some(Decision::Cancel(reason.into()));
    }
}

/// A run that is about to begin. What a plugin adds here is gone when it ends.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RunStart {
    /// The prompt that begins it. A change to this has no effect.
    pub prompt: String,
    /// The names of the [`on_demand`](crate::Tool::on_demand) tools that it has.
    pub tools: Vec<String>,
    /// Messages that the model reads just before the prompt.
    pub messages: Vec<String>,
    /// What [`cancel`](Self::cancel) decided.
    pub decision: Option<Decision>,
}

impl RunStart {
    /// Keeps the run from beginning, with a reason.
    pub fn cancel(&mut self, reason: impl Into<String>) {
        self.decision = Some(Decision::Cancel(reason.into()));
    }
}

/// A run in which the model has answered and calls no more tools.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RunEnd {
    /// What it last said.
    pub answer: String,
    /// How often in a row plugins have continued it. A prompt from anyone else starts again at 0.
    pub continuations: u32,
    /// What [`continue_with`](Self::continue_with) decided.
    pub decision: Option<Decision>,
}

impl RunEnd {
    /// With this many continuations the run ends, whatever a hook says.
    pub const MAX_CONTINUATIONS: u32 = 3;

    /// Goes on with `prompt`, which the timeline shows as this plugin's.
    pub fn continue_with(&mut self, prompt: impl Into<String>) {
        self.decision = Some(Decision::Prompt(prompt.into()));
    }
}

/// Older messages are about to give way to a summary.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Compaction {
    /// Whether the context is full, rather than the user having asked.
    pub automatic: bool,
    /// The messages that go, as text. A change to this has no effect.
    pub transcript: String,
    /// What the summary should focus on, beginning with what the user typed.
    pub instructions: Vec<String>,
    /// With this, the model is not asked for one.
    pub summary: Option<String>,
    /// What [`cancel`](Self::cancel) decided.
    pub decision: Option<Decision>,
}

impl Compaction {
    /// Leaves the context as it is, with a reason. If it has overflowed, the run then fails.
    pub fn cancel(&mut self, reason: impl Into<String>) {
        self.decision = Some(Decision::Cancel(reason.into()));
    }
}
