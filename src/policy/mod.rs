//! What the agent may do: permission modes and rules, the sandbox, and workspace trust.

mod commands;
mod footprint;
mod history;
mod permissions;
mod places;
mod rules;
mod sandbox;
mod shell;
mod survey;
pub mod trust;

use std::{
    path::PathBuf,
    sync::{Arc, OnceLock},
};

pub use permissions::Policy;
pub use places::{Place, ReadFilter};
pub use sandbox::Sandbox;
pub use shell::Script;
pub use survey::Survey;

use crate::config::Rule;

/// What a tool call would do, which is all that the policy judges.
#[derive(Clone, Debug)]
pub enum Access {
    /// Nothing that needs leave.
    Free,
    Read(Place),
    Write(Vec<Place>),
    Command(CommandAccess),
    Web {
        host: String,
    },
    /// Compiles and runs the source in this folder.
    BuildPlugin {
        folder: PathBuf,
    },
    /// Runs the code of a plugin that the user has installed.
    PluginTool {
        read_only: bool,
    },
    /// Has effects that altatui cannot see, as a tool of an MCP server does.
    Unknown {
        reason: String,
    },
    /// Is for the user to decide in every mode, as which plugins run is.
    UsersChoice {
        reason: String,
    },
}

impl Access {
    /// Where it works.
    pub fn places(&self) -> &[Place] {
        match self {
            Self::Read(place) | Self::Command(CommandAccess { workdir: place, .. }) => {
                std::slice::from_ref(place)
            }
            Self::Write(places) => places,
            _ => &[],
        }
    }
}

#[derive(Clone, Debug)]
pub struct CommandAccess {
    pub command: String,
    pub workdir: Place,
    /// Why the model wants it run outside the sandbox, if it does.
    pub leave_sandbox: Option<String>,
    script: Arc<OnceLock<Script>>,
}

impl CommandAccess {
    pub fn new(command: String, workdir: Place, leave_sandbox: Option<String>) -> Self {
        Self { command, workdir, leave_sandbox, script: Arc::default() }
    }

    /// It is parsed once, for all its clones.
    pub fn script(&self) -> &Script {
        self.script.get_or_init(|| Script::parse(&self.command))
    }
}

/// How a command runs, if it does. It is part of the ruling, which may rest on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Confinement {
    #[default]
    None,
    /// In the sandbox, with nothing writable.
    ReadOnly,
    /// In the sandbox, with the project writable.
    Writable,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Ruling {
    pub decision: Decision,
    pub confinement: Confinement,
    /// Whether it is known to change nothing, and so can run beside other such calls.
    pub read_only: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    Allow,
    /// Allowed only because the sandbox confines it and a checkpoint can undo it.
    AllowIfUndoable(Request),
    Ask(Request),
    /// With the reason, for the model.
    Deny(String),
}

/// A question for the user.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    pub reason: String,
    /// The rules that would allow this call and its like from now on.
    pub rules: Vec<Rule>,
    /// The plugin folder whose edits and builds one approval covers for the rest of the turn.
    pub plugin: Option<PathBuf>,
}

impl Decision {
    fn ask(reason: impl Into<String>, rules: Vec<Rule>) -> Self {
        Self::Ask(Request { reason: reason.into(), rules, plugin: None })
    }

    fn denied_by(rule: &Rule) -> Self {
        Self::Deny(forbidden_by(rule))
    }

    fn refused_in_plan(what: &str) -> Self {
        Self::Deny(format!(
            "{what} in plan mode; present your plan, and the user will switch modes"
        ))
    }
}

fn forbidden_by(rule: &Rule) -> String {
    format!("the deny rule {rule} forbids it")
}
