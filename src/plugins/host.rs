//! What the supervisor needs from whoever runs it.

use std::{collections::BTreeMap, fs, path::Path};

use alta_plugin_api::{FrontEnd, wire::SessionAction};
use anyhow::Context;
use futures_util::future::LocalBoxFuture;
use serde_json::Value;

use crate::{
    config::{Paths, PluginConfig},
    protocol::{Answer, Form, PluginCard, PluginEvent, Theme, Tone},
};

/// The `[plugins.ID]` tables, by id.
pub type PluginConfigs = BTreeMap<String, PluginConfig>;

/// The supervisor's way up to the engine, or to a command line that has none.
pub trait Host {
    /// Passes an event on to the front end.
    fn emit(&self, event: PluginEvent);

    /// Puts a line in the timeline.
    fn notice(&self, tone: Tone, text: String);

    /// Like a notice, for a line that must copy whole.
    fn show_verbatim(&self, line: String) {
        self.notice(Tone::Info, line);
    }

    /// Asks the user. With no user the answer is [`Answer::Cancelled`]. Dropping the future
    /// withdraws the question. It waits until the user looks at the session, if one is named.
    fn ask(
        &self,
        session: Option<String>,
        title: String,
        plugin: Option<String>,
        form: Form,
    ) -> LocalBoxFuture<'_, Answer>;

    fn theme(&self) -> Theme;

    /// Waits for the end of the step that this session is in, if any. None is the one in front.
    fn step_ended(&self, _session: Option<String>) -> LocalBoxFuture<'_, ()> {
        Box::pin(async {})
    }

    /// Puts a card that is final in a session's timeline.
    fn keep_card(&self, _session: Option<String>, card: PluginCard) {
        self.notice(Tone::Info, card.card.markdown);
    }

    /// Writes a line to the output of a plugin's command line.
    fn print(&self, _line: String) {}

    /// Reads its input.
    fn stdin(&self) -> LocalBoxFuture<'_, anyhow::Result<String>> {
        Box::pin(async { anyhow::bail!("only a command line has an input") })
    }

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

    /// Whether `alta` has a command of this name.
    fn has_alta_command(&self, _name: &str) -> bool {
        false
    }

    /// The plugins that add providers or adjust the config are no longer what they were.
    fn model_shapers_changed(&self) {}

    /// Does what a plugin asks in a session.
    fn in_session(&self, _request: SessionRequest) -> LocalBoxFuture<'_, anyhow::Result<Value>> {
        Box::pin(async { anyhow::bail!("there is no session on the command line") })
    }

    /// Whether this file of the project is in use as it is now.
    fn is_trusted(&self, file: &Path) -> bool;

    /// The text of a file of the project, if it is there and trusted.
    fn trusted_file(&self, file: &Path) -> anyhow::Result<Option<String>> {
        if !file.is_file() || !self.is_trusted(file) {
            return Ok(None);
        }
        // Only what was read before a check can be taken for checked.
        let bytes = fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
        Ok(self.is_trusted(file).then(|| encoding_rs::UTF_8.decode(&bytes).0.into()))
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

/// What a plugin wants done in a session.
pub struct SessionRequest {
    pub plugin: String,
    /// None is the one in front.
    pub session: Option<String>,
    pub as_user: bool,
    pub action: SessionAction,
}

/// What holds for a whole launch.
pub struct Launch {
    pub paths: Paths,
    /// None for a command line, which starts the plugin that it names whatever `only_in` says.
    pub front_end: Option<FrontEnd>,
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

impl Secrets {
    pub(super) fn hidden_from(
        &self,
        mut command: tokio::process::Command,
    ) -> tokio::process::Command {
        self.variables.iter().for_each(|variable| _ = command.env_remove(variable));
        command
    }
}
