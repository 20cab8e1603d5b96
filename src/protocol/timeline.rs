//! The entries of a timeline. They are stored as they are, so a change here needs a migration.

use std::borrow::Cow;

use std::collections::BTreeMap;

pub use alta_plugin_api::Tone;
use serde::{Deserialize, Serialize};

use super::{Card, Frame};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Entry {
    /// A prompt as it was typed.
    User {
        text: String,
    },
    /// The model's answer, in Markdown.
    Assistant {
        text: String,
    },
    Reasoning {
        text: String,
    },
    Tool(ToolCard),
    Card(PluginCard),
    /// Plain text from altatui or a plugin.
    Notice {
        tone: Tone,
        text: String,
    },
    /// Markdown from altatui or a plugin, which the model never sees.
    Report {
        text: String,
    },
}

impl Entry {
    /// Its content as it is searched and copied.
    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Self::User { text }
            | Self::Assistant { text }
            | Self::Reasoning { text }
            | Self::Notice { text, .. }
            | Self::Report { text } => text.into(),
            Self::Tool(ToolCard { heading, body, .. }) => {
                format!("{}\n{}", heading.subject, body.text()).into()
            }
            Self::Card(PluginCard { card, .. }) => {
                let whole = [(&card.title, &card.markdown)].into_iter();
                let sections = whole.chain(card.details.iter().map(|(title, text)| (title, text)));
                let sections = sections.map(|(title, text)| format!("**{title}**\n\n{text}"));
                sections.collect::<Vec<_>>().join("\n\n").into()
            }
        }
    }
}

/// A plugin's card once it is final. It shows without its plugin, and the model never sees it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PluginCard {
    pub plugin: String,
    #[serde(flatten)]
    pub card: Card,
    /// What its widget last drew, which stands in place of its Markdown wherever it fits.
    pub frame: Option<Frame>,
}

/// Which of the model's texts a delta continues.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stream {
    Answer,
    Reasoning,
}

/// The first line of a tool's card.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolHeading {
    pub id: String,
    /// The name that the model calls it by.
    pub tool: String,
    /// A word for people: "Read", "Edit", "Run", or a plugin tool's name.
    pub verb: String,
    /// What it acts on: a path, a pattern or a command, which may have several lines.
    pub subject: String,
}

/// A finished tool call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCard {
    #[serde(flatten)]
    pub heading: ToolHeading,
    pub outcome: ToolOutcome,
    /// A few words on the result, such as "120 lines" or "exit 1". May be empty.
    pub summary: String,
    pub body: ToolBody,
    /// What plugins have attached, by their ids. The model never sees it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub details: BTreeMap<String, serde_json::Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolOutcome {
    Done,
    Failed,
    /// A rule, a plugin or the user did not let it run.
    Refused,
    Stopped,
}

/// What a card shows under its heading. Its size is bounded, but the front end folds it further.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolBody {
    #[default]
    None,
    /// Output of which the first and last few lines are enough.
    Output(String),
    /// Output that the user asked to see, as with `!command`.
    WholeOutput(String),
    Diffs(Vec<Diff>),
    /// By a plugin, in place of `plain`.
    Drawn {
        frame: Frame,
        plain: Box<ToolBody>,
    },
}

impl ToolBody {
    /// As it is without any plugin.
    pub fn plain(&self) -> &Self {
        if let Self::Drawn { plain, .. } = self { plain } else { self }
    }

    fn text(&self) -> String {
        match self {
            Self::None => String::new(),
            Self::Output(text) | Self::WholeOutput(text) => text.clone(),
            Self::Diffs(diffs) => diffs
                .iter()
                .map(|Diff { path, hunks }| format!("--- a/{path}\n+++ b/{path}\n{hunks}"))
                .collect(),
            Self::Drawn { plain, .. } => plain.text(),
        }
    }
}

/// A change to one file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Diff {
    pub path: String,
    /// Unified hunks, each from its `@@` line, without file headers.
    pub hunks: String,
}
