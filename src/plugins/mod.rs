//! The supervisor: it discovers, builds, starts and calls plugins.
//!
//! [`Supervisor`] holds a `Slot` for each plugin folder. A slot has `build` turn its source into a
//! binary, and `runtime` start that and talk to it. [`Roster`] is what the running plugins add up
//! to. All calls upward go through [`Host`].

mod api_docs;
mod build;
mod consent;
mod discover;
mod env;
mod group;
mod hooks;
mod host;
mod manage;
mod owner;
mod publish;
mod roster;
mod runtime;
mod samples;
mod slot;
mod standing;
mod supervisor;
mod verbs;
mod watch;

pub use build::{TestRun, toolchain_version};
pub use hooks::{Blocked, after_tool, before_tool};
pub use host::{Host, Launch, PluginConfigs, Secrets};
pub use roster::{PluginCommand, PluginTool, Roster};
pub use samples::SKILL;
pub use supervisor::Supervisor;
pub use verbs::{Effect, Output, Verb};
