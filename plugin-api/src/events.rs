//! What a plugin can watch. Nothing waits for an observer.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Context, Plugin, Result};

impl<S: 'static> Plugin<S> {
    /// Sees what happens, one event at a time and in order. `cx.session()` is the event's session.
    pub fn on_event(self, handler: impl AsyncFn(Context<S>, Event) -> Result + 'static) -> Self {
        self.hook(handler)
    }

    /// Sees the model's text as it streams. Pieces that wait for a slow handler are joined.
    pub fn on_delta(self, handler: impl AsyncFn(Context<S>, Delta) -> Result + 'static) -> Self {
        self.hook(handler)
    }
}

/// Something that has happened in a session, in the config or at a provider.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    /// A session was created or resumed.
    SessionOpened {
        /// Whether it has a past.
        resumed: bool,
    },
    /// A session has come to the front. A plugin that has just started is told which one is there.
    SessionShown,
    /// The user has left a session that had no more work.
    SessionClosed,
    /// The agent has begun on a prompt.
    RunStarted,
    /// The agent is done with a prompt, a compaction or a `!command`.
    RunEnded(RunOutcome),
    /// The timeline has a new entry.
    Entry(Entry),
    /// A tool call has been let run.
    ToolStarted {
        /// The call's id.
        id: String,
        /// The tool.
        tool: String,
    },
    /// A compaction is over.
    Compacted {
        /// Whether the context was full, rather than the user having asked.
        automatic: bool,
        /// The summary, or why there is none.
        outcome: Result<String, String>,
    },
    /// A session has a model, or another one: `provider:model@effort`.
    ModelChanged(String),
    /// A provider has answered a request.
    Response {
        /// `provider:model`.
        model: String,
        /// What it cost.
        usage: Usage,
    },
    /// A request to a provider has failed. It may be tried again.
    ProviderFailed(String),
    /// The config was read again and has changed, or the workspace has become trusted.
    ConfigChanged,
    /// This many events were dropped, since the plugin had 1,000 or 8 MB of them waiting.
    Missed(u64),
}

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RunOutcome {
    /// With an answer.
    Done,
    /// With an error.
    Failed,
    /// The user stopped it.
    Stopped,
}

/// One entry of a session's timeline.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Entry {
    /// A prompt.
    User(String),
    /// What the model said, in Markdown.
    Assistant(String),
    /// What it thought.
    Reasoning(String),
    /// A tool call that is over, whether it ran or not.
    Tool {
        /// The call's id.
        id: String,
        /// The tool.
        tool: String,
        /// What it acted on, such as a path or a command.
        subject: String,
        /// Whether it ran and did not fail.
        succeeded: bool,
        /// What plugins attached to it, by their ids.
        details: BTreeMap<String, Value>,
    },
    /// Words from altatui or a plugin.
    Notice(String),
}

/// The tokens of one request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// The whole prompt, cached parts included.
    pub input: u64,
    /// The part of that which came from the server's cache.
    pub cached: u64,
    /// The answer.
    pub output: u64,
    /// In US dollars, where it is known.
    pub cost: Option<f64>,
}

/// More of what the model is writing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Delta {
    /// Whether it is reasoning, rather than the answer.
    pub reasoning: bool,
    /// The new text.
    pub text: String,
}
