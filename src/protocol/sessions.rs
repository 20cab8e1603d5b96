//! Sessions as a front end lists them, and its look-ups in what is stored.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Entry;

/// How a session stands that an engine has open. Later ones need the user more.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    #[default]
    Open,
    /// Only its background jobs are running.
    Jobs,
    Running,
    /// Its run has ended since the user last saw it.
    Finished,
    /// It has asked a question.
    Waiting,
}

impl fmt::Display for Standing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Open => "open",
            Self::Jobs => "jobs",
            Self::Running => "running",
            Self::Finished => "finished",
            Self::Waiting => "waiting",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpenSession {
    pub id: String,
    /// Empty until the session has something to store.
    pub title: String,
    pub standing: Standing,
    pub has_work: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ListedSession {
    pub id: String,
    pub title: String,
    /// Such as "5 min ago".
    pub age: String,
    /// None if no engine has it open.
    pub standing: Option<Standing>,
}

/// A question about stored sessions. Each is answered by one [`Found`], in order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lookup {
    /// The project's sessions that have each word of the query in their title or in a prompt.
    Sessions { query: String },
    /// Up to `count` entries of a timeline that end before index `end`, or at its end.
    Entries { session: String, end: Option<usize>, count: usize },
    /// What the model was given for the tool call at this index, whose card has no body.
    Result { session: String, index: usize },
    /// The nearest entry from index `from` on, or back from it.
    Nearest { session: String, from: usize, forward: bool, wanted: Wanted },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wanted {
    Prompt,
    /// In either case of ASCII letters.
    Text(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Found {
    Sessions(Vec<ListedSession>),
    /// `start` is the index of the first, of `total` in the timeline.
    Entries {
        session: String,
        start: usize,
        total: usize,
        entries: Vec<Entry>,
    },
    Result {
        index: usize,
        text: String,
    },
    Nearest(Option<usize>),
}
