//! The user's settings for a front end. The engine reads them, so that the prompt waits for no file.

use std::{collections::BTreeMap, time::Duration};

pub use alta_plugin_api::Theme;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Preferences {
    pub theme: Theme,
    /// Whether to set the window's title.
    pub title: bool,
    /// How long the user must have been away from the keys to be called back; `None` for never.
    pub notify_after: Option<Duration>,
    /// By action, the keys that replace its usual ones, as the user wrote them.
    pub keys: BTreeMap<String, Vec<String>>,
}
