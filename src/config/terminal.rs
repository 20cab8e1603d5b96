//! `[ui]`, `[keys]` and `[sessions]`. Only the user's own file sets them.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Config, Period};
use crate::protocol::{Preferences, Theme};

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default)]
pub struct UiConfig {
    pub theme: Theme,
    pub title: bool,
    pub notify: bool,
    pub notify_after: Period,
}

impl Default for UiConfig {
    fn default() -> Self {
        let notify_after = Period(Duration::from_secs(15));
        Self { theme: Theme::default(), title: true, notify: true, notify_after }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SessionsConfig {
    /// How long work goes on with nobody attached.
    pub pause_after: Period,
}

impl Default for SessionsConfig {
    fn default() -> Self {
        Self { pause_after: Period(Duration::from_hours(2)) }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(untagged, expecting = "write a key such as \"ctrl+t\", or a list of keys")]
pub enum Keys {
    One(String),
    Several(Vec<String>),
}

impl Config {
    pub fn preferences(&self) -> Preferences {
        let keys = self.keys.clone().into_iter().map(|(action, keys)| match keys {
            Keys::One(key) => (action, vec![key]),
            Keys::Several(keys) => (action, keys),
        });
        Preferences {
            theme: self.ui.theme,
            title: self.ui.title,
            notify_after: self.ui.notify.then_some(self.ui.notify_after.0),
            keys: keys.collect(),
        }
    }
}
