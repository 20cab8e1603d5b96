//! What the status line shows.

use std::{fmt, path::PathBuf};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Status {
    /// None until a model is chosen.
    pub model: Option<String>,
    pub mode: PermissionMode,
    /// Tokens in the context, as of the last response.
    pub context_used: u64,
    pub context_window: u64,
    /// Where the agent works. `@` paths are relative to it.
    pub folder: PathBuf,
    /// How many commands run in the background.
    pub jobs: usize,
    /// None when idle.
    pub activity: Option<Activity>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Activity {
    /// Such as "Thinking", "Running" or "Retrying".
    pub label: String,
    /// How long the run had gone on when this was sent. The front end counts on from there.
    pub elapsed_ms: u64,
}

/// How much the agent may do unasked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum PermissionMode {
    /// Read only: edits and other commands are refused
    Plan,
    /// Ask before edits and commands
    Ask,
    /// Edit the project freely, run commands in the sandbox
    #[default]
    Default,
    /// Never ask; deny rules still hold
    Auto,
}

impl PermissionMode {
    /// The mode after this one when the user cycles them. That never leads into `auto`, since a
    /// call could be judged in it on the way to another.
    pub fn next(self) -> Self {
        match self {
            Self::Default => Self::Ask,
            Self::Ask => Self::Plan,
            Self::Plan | Self::Auto => Self::Default,
        }
    }
}

impl fmt::Display for PermissionMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Plan => "plan",
            Self::Ask => "ask",
            Self::Default => "default",
            Self::Auto => "auto",
        })
    }
}
