//! What a front end sees of plugins, and what it can do to them.

use std::path::PathBuf;

pub use alta_plugin_api::{Scope, Setting, SettingKind};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Item, KeyPress, Offers, Search, StatusItem, Surface, SurfaceId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PluginRequest {
    /// While on, [`PluginEvent::Overview`] and [`PluginEvent::Settings`] come at once and on every
    /// change.
    Observe(bool),
    Create {
        id: String,
        template: String,
        scope: PluginScope,
    },
    Reload {
        id: String,
    },
    SetEnabled {
        id: String,
        enabled: bool,
    },
    /// Moves its folder to where it can be recovered from. The front end has asked first.
    Remove {
        id: String,
    },
    /// Someone has begun to create a plugin: start compiling what every plugin needs.
    Prepare,
    /// Asks the user whether to trust the workspace.
    Trust,
    /// Gives the setting `PLUGIN.KEY` the value that `text` spells, or with none its default.
    SetSetting {
        name: String,
        text: Option<String>,
    },
    /// Why keys of commands were left out, each by its plugin.
    KeyClashes(Vec<(String, String)>),
    /// A key for a dialog or a view.
    Key(SurfaceId, KeyPress),
    /// The user has closed a view.
    Close(SurfaceId),
    /// Answered by [`PluginEvent::Choices`], unless another search comes first.
    Search(Search),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PluginEvent {
    Overview(PluginOverview),
    /// Every status item, in order.
    StatusItems(Vec<StatusItem>),
    /// Every open surface, in order.
    Surfaces(Vec<Surface>),
    /// Stands for those on a socket, where only frames have changed. See [`super::Mirror`].
    Redrawn(Vec<(SurfaceId, super::Patch)>),
    Offers(Offers),
    Choices(Search, Vec<Item>),
    /// The build under way, if any.
    Building(Option<BuildProgress>),
    /// Asks the front end to open a file in the user's editor.
    Open(SourceLocation),
    /// Every setting of the running plugins.
    Settings(Vec<SettingReport>),
    /// Replaces what is in the prompt.
    SetDraft(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SettingReport {
    pub plugin: String,
    /// Its display name, or else its id.
    pub plugin_name: String,
    pub setting: Setting,
    pub value: Value,
}

impl SettingReport {
    /// `PLUGIN.KEY`.
    pub fn name(&self) -> String {
        format!("{}.{}", self.plugin, self.setting.key)
    }

    /// The value as people write it.
    pub fn text(&self) -> String {
        spell(&self.value)
    }

    /// Whether each word of `query` is somewhere in what is said of it.
    pub fn matches(&self, query: &str) -> bool {
        let Setting { label, description, group, keywords, .. } = &self.setting;
        let words = [&self.name(), &self.plugin_name, label, description, group];
        has_each_word(words.into_iter().chain(keywords), query)
    }
}

/// A setting's value as people write it: text without quotes, and a list with commas if it can be.
pub fn spell(value: &Value) -> String {
    let is_plain =
        |item: &str| !item.is_empty() && item == item.trim() && !item.contains([',', '[']);
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) if items.iter().all(|it| it.as_str().is_some_and(is_plain)) => {
            items.iter().map(spell).collect::<Vec<_>>().join(", ")
        }
        other => other.to_string(),
    }
}

/// What `altatui plugin` asks of every live engine, without attaching.
///
/// An engine of the same `alta_home` looks at its plugins again. If the errand concerns it, it
/// answers with a notice on the reload, if any, and [`PluginEvent::Overview`]. Then it hangs up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Errand {
    pub alta_home: PathBuf,
    /// Without a reload, only the engines of this project answer.
    pub project: PathBuf,
    /// The `plugin.rs` of a plugin to reload.
    pub reload: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BuildProgress {
    pub plugin: String,
    /// Compilation units done, of `total`; `total` is 0 while it is unknown.
    pub done: u32,
    pub total: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PluginOverview {
    pub plugins: Vec<PluginReport>,
    /// What a new plugin can start from.
    pub templates: Vec<Template>,
    /// What concerns them all, such as a missing toolchain, with what to do.
    pub problems: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Template {
    pub name: String,
    pub description: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PluginReport {
    pub id: String,
    pub description: String,
    pub scope: PluginScope,
    pub state: PluginState,
    /// Its `plugin.rs`; none for a built-in plugin.
    pub source: Option<PathBuf>,
    /// Whether the source differs from what runs.
    pub source_changed: bool,
    pub last_build: Option<BuildSummary>,
    /// Such as "command /hello" or "tool shout".
    pub contributions: Vec<String>,
    pub readme: Option<String>,
    pub diagnostics: Vec<Diagnostic>,
    /// Crashes, clashes, shadowing and the like, a sentence each.
    pub problems: Vec<String>,
    /// The end of its log.
    pub log: String,
    pub hook_calls: u64,
    pub hook_micros: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PluginScope {
    BuiltIn,
    User,
    Project,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PluginState {
    Building,
    Starting,
    Running,
    /// Built and ready, but no engine runs it.
    Stopped,
    Failed,
    Disabled,
    Untrusted,
    Shadowed,
    Unsupported,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BuildSummary {
    pub succeeded: bool,
    /// Seconds since the Unix epoch.
    pub finished_at: i64,
    pub duration_ms: u64,
}

/// A compiler's message about the author's own source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Diagnostic {
    pub is_error: bool,
    pub message: String,
    pub location: Option<SourceLocation>,
    /// The message as the compiler lays it out, without colour.
    pub rendered: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SourceLocation {
    pub file: PathBuf,
    /// From 1.
    pub line: u32,
    pub column: u32,
}

/// Whether each word of `query` is somewhere in `texts`, in either case.
pub fn has_each_word<'a>(texts: impl IntoIterator<Item = &'a String>, query: &str) -> bool {
    let said = texts.into_iter().map(|it| it.to_lowercase()).collect::<Vec<_>>().join(" ");
    query.to_lowercase().split_whitespace().all(|word| said.contains(word))
}
