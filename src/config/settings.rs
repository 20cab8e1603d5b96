//! What `config.toml` can say, and how the user's file and the project's combine.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{ConfigError, Effort, Paths, Rule, layer};
use crate::protocol::PermissionMode;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Config {
    pub chat: Chat,
    pub providers: BTreeMap<String, ProviderConfig>,
    pub permissions: Permissions,
    pub sandbox: SandboxConfig,
    pub ui: super::UiConfig,
    pub keys: BTreeMap<String, super::Keys>,
    pub sessions: super::SessionsConfig,
    /// The user's own rules for single projects, by their root. "Always" saves here.
    pub projects: BTreeMap<PathBuf, ProjectRules>,
    pub plugins: BTreeMap<String, PluginConfig>,
    /// Named groups of projects, each a list of folders.
    pub spaces: BTreeMap<String, Vec<PathBuf>>,
    pub tools: ToolsConfig,
    /// What was read but has no effect, a sentence each.
    #[serde(skip)]
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Chat {
    pub default_provider: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolsConfig {
    /// Offers the model the `exec` tool.
    pub code_mode: Option<bool>,
}

/// `[providers.NAME]`. A name that has a preset needs only what differs from it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProviderConfig {
    /// The wire protocol. Text, so that one of CodeAlta's own types stops nothing.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub api_url: Option<String>,
    pub api_key: Option<String>,
    pub api_key_env: Option<String>,
    /// For a provider that takes a sign-in rather than a key.
    pub oauth: Option<OAuthClient>,
    pub model: Option<String>,
    pub reasoning_effort: Option<Effort>,
    pub context_window: Option<u64>,
    pub max_output_tokens: Option<u64>,
    /// How long a response that has begun may go without content.
    pub stall_timeout_ms: Option<u64>,
    /// How often a request that may yet succeed is sent again.
    pub max_retries: Option<u32>,
    /// For a server that does not report what a request cost.
    pub prices: Option<Prices>,
    /// Whether the project's file defines it.
    #[serde(skip)]
    pub from_project: bool,
    /// If that takes the place of an entry of the user's, the URL of theirs, which may be empty.
    #[serde(skip)]
    pub displaced_url: Option<String>,
    pub headers: BTreeMap<String, String>,
    /// For another agent: the program that speaks ACP, its arguments, and more variables for it.
    pub command: Option<String>,
    pub arguments: Option<Vec<String>>,
    pub env: BTreeMap<String, String>,
    /// Merged into every request's body.
    pub extra_body: Map<String, Value>,
}

/// `[providers.NAME.oauth]`. With a `device_url` the sign-in is by device code, else by a pasted one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OAuthClient {
    pub client_id: String,
    /// Some services give one even to a program that cannot keep it.
    pub client_secret: Option<String>,
    pub token_url: String,
    pub device_url: Option<String>,
    pub authorize_url: Option<String>,
    pub redirect_url: Option<String>,
    #[serde(default)]
    pub scopes: Vec<String>,
}

/// In US dollars for a million tokens. Cached tokens cost as much as others unless stated.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prices {
    pub input: f64,
    pub output: f64,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Permissions {
    pub mode: Option<PermissionMode>,
    pub allow: Vec<Rule>,
    pub deny: Vec<Rule>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct ProjectRules {
    pub allow: Vec<Rule>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct SandboxConfig {
    /// False makes commands ask, as where there is no sandbox.
    pub enabled: Option<bool>,
    /// Folders beyond the project that sandboxed commands may write.
    pub writable: Vec<PathBuf>,
    pub network: Option<bool>,
}

/// `[plugins.ID]`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct PluginConfig {
    pub enabled: Option<bool>,
    /// Holds runs back while it is not running.
    pub required: bool,
    /// Reloads it whenever its source is saved.
    pub watch: bool,
    /// A folder outside `plugins/` that holds it. Absolute, once loaded.
    pub path: Option<PathBuf>,
    /// Whether the project's file, and so its trust, stands behind `path`.
    #[serde(skip)]
    pub from_project: bool,
    /// The only spaces in which it runs. None stands for all.
    pub spaces: Vec<String>,
    /// Whether this project is in none of them.
    #[serde(skip)]
    pub is_out_of_place: bool,
    /// The plugin's own settings.
    #[serde(flatten)]
    pub options: Map<String, Value>,
}

impl Config {
    /// The user's file, under the project's if that is trusted. Its deny rules hold either way.
    pub fn load(paths: &Paths, project_trusted: bool) -> Result<Self, ConfigError> {
        let mut config = Self::load_file(paths, &paths.user_config())?;
        let own_rules = config.projects.remove(&paths.project).unwrap_or_default();
        config.permissions.allow.extend(own_rules.allow);
        match paths.project_config() {
            Some(file) if project_trusted => config.overlay(Self::load_file(paths, &file)?),
            Some(file) if file.is_file() => {
                let (DenyRulesOnly { permissions }, _) = layer::load(&file)?;
                config.permissions.deny.extend(permissions.deny);
            }
            _ => {}
        }
        config.place_plugins(paths);
        Ok(config)
    }

    /// A space has every project at or below its folders, with their linked worktrees.
    pub fn is_in_space(&self, space: &str, paths: &Paths) -> bool {
        let folders = self.spaces.get(space).into_iter().flatten();
        let mut folders = folders.filter_map(|folder| folder.canonicalize().ok());
        folders.any(|folder| {
            paths.project.starts_with(&folder) || paths.repository().starts_with(&folder)
        })
    }

    fn place_plugins(&mut self, paths: &Paths) {
        let mut plugins = std::mem::take(&mut self.plugins);
        for (id, plugin) in plugins.iter_mut().filter(|(_, plugin)| !plugin.spaces.is_empty()) {
            plugin.is_out_of_place =
                !plugin.spaces.iter().any(|space| self.is_in_space(space, paths));
            plugin.required &= !plugin.is_out_of_place;
            let unknown = plugin.spaces.iter().filter(|space| !self.spaces.contains_key(*space));
            self.warnings.extend(unknown.map(|space| {
                format!("[plugins.{id}] names the space `{space}`, which [spaces] does not have")
            }));
        }
        self.plugins = plugins;
    }

    /// One file by itself.
    pub fn load_file(paths: &Paths, file: &Path) -> Result<Self, ConfigError> {
        let (mut config, unknown): (Self, _) = layer::load(file)?;
        if !unknown.is_empty() {
            let (file, keys) = (paths.display(file), unknown.join(", "));
            config.warnings.push(format!("{file}: altatui does not support these keys: {keys}"));
        }
        let doubts = config.permissions.deny.iter().chain(&config.permissions.allow);
        let doubts = doubts.filter_map(Rule::doubt);
        config.warnings.extend(doubts.map(|doubt| format!("{}: {doubt}", paths.display(file))));
        let folder = file.parent().unwrap_or(file);
        let of_plugins = config.plugins.values_mut().filter_map(|plugin| plugin.path.as_mut());
        for path in of_plugins.chain(config.spaces.values_mut().flatten()) {
            *path = if path.starts_with("~") { paths.absolute(&path) } else { folder.join(&path) };
        }
        Ok(config)
    }

    fn overlay(&mut self, project: Self) {
        self.chat.default_provider =
            project.chat.default_provider.or(self.chat.default_provider.take());
        // Whole entries, so that a project's URL never meets a key from the user's entry.
        for (name, entry) in project.providers {
            let displaced_url =
                self.providers.remove(&name).map(|ours| ours.api_url.unwrap_or_default());
            self.providers
                .insert(name, ProviderConfig { from_project: true, displaced_url, ..entry });
        }
        self.permissions.mode = project.permissions.mode.or(self.permissions.mode);
        self.permissions.allow.extend(project.permissions.allow);
        self.permissions.deny.extend(project.permissions.deny);
        self.sandbox.enabled = project.sandbox.enabled.or(self.sandbox.enabled);
        self.sandbox.writable.extend(project.sandbox.writable);
        self.sandbox.network = project.sandbox.network.or(self.sandbox.network);
        self.tools.code_mode = project.tools.code_mode.or(self.tools.code_mode);
        self.spaces.extend(project.spaces);
        for (id, theirs) in project.plugins {
            let ours = self.plugins.entry(id).or_default();
            ours.enabled = theirs.enabled.or(ours.enabled);
            ours.required |= theirs.required;
            ours.watch |= theirs.watch;
            ours.spaces.extend(theirs.spaces);
            ours.from_project = theirs.path.is_some();
            ours.path = theirs.path.or(ours.path.take());
            ours.options.extend(theirs.options);
        }
        self.warnings.extend(project.warnings);
    }
}

/// All that is read of an untrusted project's file.
#[derive(Default, Deserialize)]
#[serde(default)]
struct DenyRulesOnly {
    permissions: DenyRules,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct DenyRules {
    deny: Vec<Rule>,
}
