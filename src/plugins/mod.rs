//! The supervisor: it discovers, builds, starts and calls plugins.
//!
//! The [`Registry`] of a [`Supervisor`] holds a `Slot` for each plugin folder. A slot has its `Source`
//! turned into a binary, and `runtime` start that and talk to it. [`Roster`] is what the running
//! plugins add up to, [`Hooks`] consults them, and [`Screen`] serves what they draw. All calls upward
//! go through [`Host`].

mod api_docs;
mod build;
mod consent;
mod discover;
mod env;
mod hooks;
mod host;
mod journal;
mod manage;
mod names;
mod owner;
mod publish;
mod registry;
mod report;
mod roster;
mod runtime;
mod samples;
mod screen;
mod settings;
mod slot;
mod source;
mod supervisor;
mod verbs;
mod watch;

pub use build::{TestRun, toolchain_version};
pub use hooks::{Blocked, Edited, Hooks};
pub use host::{Host, Launch, PluginConfigs, Secrets, SessionRequest};
pub use names::{COMMAND_LINES, check_line};
pub use registry::Registry;
pub use roster::{AltaCommand, Offer, Roster};
pub use runtime::signed;
pub use samples::SKILL;
pub use screen::Screen;
pub use settings::{change_setting, find_setting};
pub use supervisor::Supervisor;
pub use verbs::{Effect, Output, Verb};
