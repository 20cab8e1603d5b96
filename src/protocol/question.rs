//! What the engine asks the user.
//!
//! Set-up, `/model`, `/resume`, trust and the plugins' dialogs are all sequences of these few
//! forms, so a front end knows none of them, and an open question outlives a connection.
//! Any may come unasked, and keys in flight must not answer it then.

use serde::{Deserialize, Serialize};

use super::{Diff, SurfaceId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct QuestionId(pub u64);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub id: QuestionId,
    /// Lines after the first are shown as its detail.
    pub title: String,
    /// The plugin that asks. A front end always shows it.
    pub plugin: Option<String>,
    pub form: Form,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    /// Leave for a tool call, answered by [`Answer::Approval`]. Cancelling it stops the run.
    Approval {
        /// Why it needs leave. May be empty.
        reason: String,
        subject: Subject,
        /// The rules that "for the session" and "always" would add. Without any, neither is offered.
        rules: Vec<String>,
    },
    /// A decision among a few options, answered by [`Answer::Chosen`].
    Decision { detail: String, options: Vec<String> },
    /// A list that the user filters by typing, answered by [`Answer::Chosen`].
    Select { items: Vec<Item>, selected: usize },
    /// One line, answered by [`Answer::Text`].
    Input { initial: String, hint: String, secret: bool },
    /// Several lines, answered by [`Answer::Text`].
    Text { initial: String },
    /// A plugin's surface, which takes the keys. The only answer is to cancel.
    Widget(SurfaceId),
}

/// What is to be approved. All of it must be in the user's reach.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Command(String),
    Diffs(Vec<Diff>),
    Text(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub label: String,
    /// Shown dimmed beside the label. May be empty.
    pub detail: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Cancelled,
    Approval(Approval),
    /// An index into the options or the unfiltered items.
    Chosen(usize),
    Text(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Approval {
    Once,
    Session,
    Always,
    /// `feedback` goes to the model, and may be empty.
    Deny {
        feedback: String,
    },
}
