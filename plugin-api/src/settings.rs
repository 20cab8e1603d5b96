//! Settings that a plugin declares, and users change in `/settings` or in `config.toml`.

use std::{fmt, ops::RangeInclusive};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{Context, Plugin, Result, Scope, wire::Contribution};

impl<S: 'static> Plugin<S> {
    /// Declares a setting, which is kept under `[plugins.ID]`. A plugin can have 64. One that is
    /// not valid is left out, and the user is told why.
    pub fn setting(self, setting: Setting) -> Self {
        self.declare(Contribution::Setting(Box::new(setting)))
    }

    /// Is told when a setting has another value, whoever changed it.
    pub fn on_setting_change(
        self,
        handler: impl AsyncFn(Context<S>, SettingChange) -> Result + 'static,
    ) -> Self {
        self.hook(handler)
    }
}

impl<S: 'static> Context<S> {
    /// The value of a declared setting as it is now: its default, unless a valid one was written.
    pub fn setting<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        Ok(T::deserialize(self.member.setting(key)?)?)
    }
}

/// A setting: `Setting::integer("poll_minutes", "Check every", 5, 1..=120).group("Builds")`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    /// Up to 64 lower-case letters, digits and `_`. altatui has taken `enabled`, `required`,
    /// `watch`, `path` and `spaces`.
    pub key: String,
    /// Its name for people.
    pub label: String,
    /// A sentence on what it does.
    pub description: String,
    /// Which values it takes.
    pub kind: SettingKind,
    /// Its value until another is written.
    pub default: Value,
    /// A heading that it shares with others.
    pub group: String,
    /// More words that a search finds it by.
    pub keywords: Vec<String>,
    /// Whose `config.toml` a change goes to. For a project's plugin that is always the project's.
    pub scope: Scope,
    /// Whether the model may change it, and not only read it.
    pub agents_may_write: bool,
}

/// Which values a [`Setting`] takes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum SettingKind {
    /// True or false.
    Boolean,
    /// One of these.
    Choice(Vec<String>),
    /// A whole number from the first to the second.
    Integer(i64, i64),
    /// A number from the first to the second.
    Number(f64, f64),
    /// Any text.
    Text,
    /// A file or folder. `cx.setting` makes it absolute, from `~` or the project's root.
    Path,
    /// Any number of texts.
    List,
}

impl fmt::Display for SettingKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Boolean => f.write_str("true or false"),
            Self::Choice(choices) => write!(f, "one of {}", choices.join(", ")),
            Self::Integer(least, most) => write!(f, "a whole number from {least} to {most}"),
            Self::Number(least, most) => write!(f, "a number from {least:?} to {most:?}"),
            Self::Text => f.write_str("text"),
            Self::Path => f.write_str("a path"),
            Self::List => f.write_str("a list of texts"),
        }
    }
}

impl Setting {
    /// A switch.
    pub fn boolean(key: &str, label: &str, default: bool) -> Self {
        Self::new(key, label, SettingKind::Boolean, default.into())
    }

    /// One of `choices`.
    pub fn choice(key: &str, label: &str, default: &str, choices: &[&str]) -> Self {
        Self::new(key, label, SettingKind::Choice(owned(choices)), default.into())
    }

    /// A whole number within `bounds`.
    pub fn integer(key: &str, label: &str, default: i64, bounds: RangeInclusive<i64>) -> Self {
        Self::new(key, label, SettingKind::Integer(*bounds.start(), *bounds.end()), default.into())
    }

    /// A number within `bounds`.
    pub fn number(key: &str, label: &str, default: f64, bounds: RangeInclusive<f64>) -> Self {
        // JSON has no infinity and no NaN.
        let (least, most) = (bounds.start().max(f64::MIN), bounds.end().min(f64::MAX));
        Self::new(key, label, SettingKind::Number(least, most), default.into())
    }

    /// Any text.
    pub fn text(key: &str, label: &str, default: &str) -> Self {
        Self::new(key, label, SettingKind::Text, default.into())
    }

    /// A file or folder.
    pub fn path(key: &str, label: &str, default: &str) -> Self {
        Self::new(key, label, SettingKind::Path, default.into())
    }

    /// A list of texts.
    pub fn list(key: &str, label: &str, default: &[&str]) -> Self {
        Self::new(key, label, SettingKind::List, default.into())
    }

    /// Says what it does.
    pub fn description(self, description: &str) -> Self {
        Self { description: description.into(), ..self }
    }

    /// Puts it under a heading.
    pub fn group(self, group: &str) -> Self {
        Self { group: group.into(), ..self }
    }

    /// Has a search find it by these words too.
    pub fn keywords(self, keywords: &[&str]) -> Self {
        Self { keywords: owned(keywords), ..self }
    }

    /// Keeps it in the project's `.alta/config.toml`.
    pub fn per_project(self) -> Self {
        Self { scope: Scope::Project, ..self }
    }

    /// Lets the model change it. Not for one that protects the user, opens access or deletes data.
    pub fn agents_may_write(self) -> Self {
        Self { agents_may_write: true, ..self }
    }

    /// Whether it takes this value. The error says what it does take.
    pub fn check(&self, value: &Value) -> Result<(), String> {
        let fits = match &self.kind {
            SettingKind::Boolean => value.is_boolean(),
            SettingKind::Choice(choices) => choices.iter().any(|choice| value == choice),
            SettingKind::Integer(least, most) => {
                value.as_i64().is_some_and(|number| (*least..=*most).contains(&number))
            }
            SettingKind::Number(least, most) => {
                value.as_f64().is_some_and(|number| (*least..=*most).contains(&number))
            }
            SettingKind::Text | SettingKind::Path => value.is_string(),
            SettingKind::List => value.as_array().is_some_and(|it| it.iter().all(Value::is_string)),
        };
        if fits { Ok(()) } else { Err(format!("`{}` takes {}, not {value}", self.key, self.kind)) }
    }

    /// `written` if it takes that, and else its default.
    pub fn value<'a>(&'a self, written: Option<&'a Value>) -> &'a Value {
        written.filter(|value| self.check(value).is_ok()).unwrap_or(&self.default)
    }

    fn new(key: &str, label: &str, kind: SettingKind, default: Value) -> Self {
        Self {
            key: key.into(),
            label: label.into(),
            description: String::new(),
            kind,
            default,
            group: String::new(),
            keywords: Vec::new(),
            scope: Scope::User,
            agents_may_write: false,
        }
    }
}

/// A setting has another value, which [`Context::setting`] already gives.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SettingChange {
    /// Its key.
    pub key: String,
}

fn owned(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| (*word).into()).collect()
}
