//! What the supervisor needs from whoever runs it.

use std::{collections::BTreeMap, path::Path};

use futures_util::future::LocalBoxFuture;

use crate::{
    config::{Paths, PluginConfig},
    protocol::{Answer, Form, PluginEvent, Tone},
};

/// The `[plugins.ID]` tables, by id.
pub type PluginConfigs = BTreeMap<String, PluginConfig>;

/// The supervisor's way up to the engine, or to a command line that has none.
pub trait Host {
    /// Passes an event on to the front end.
    fn emit(&self, event: PluginEvent);

    /// Puts a line in the timeline.
    fn notice(&self, tone: Tone, text: String);

    /// Asks the user. With no user the answer is [`Answer::Cancelled`]. Dropping the future
    /// withdraws the question.
    fn ask(&self, title: String, plugin: Option<String>, form: Form) -> LocalBoxFuture<'_, Answer>;

    /// The plugins' commands are no longer what they were.
    fn commands_changed(&self) {}

    /// Whether altatui has a command of this name.
    fn has_command(&self, _name: &str) -> bool {
        false
    }

    /// Whether altatui has a tool of this name.
    fn has_tool(&self, _name: &str) -> bool {
        false
    }

    /// What the config files say now. Nothing in it may come from a file that is not trusted.
    fn configs(&self) -> anyhow::Result<PluginConfigs>;

    /// What no plugin, build or log may be given.
    fn secrets(&self) -> Secrets;

    /// Whether the user has approved what is now in this folder of the project.
    fn is_approved(&self, folder: &Path) -> bool;

    /// Records that they have.
    fn approve(&self, folder: &Path);
}

/// What holds for a whole launch.
pub struct Launch {
    pub paths: Paths,
    /// Nothing is drawn, and no source is watched.
    pub headless: bool,
    /// `--no-plugins`.
    pub no_plugins: bool,
}

/// The providers' keys.
#[derive(Default)]
pub struct Secrets {
    /// The environment variables that hold one.
    pub variables: Vec<String>,
    pub values: Vec<String>,
}
