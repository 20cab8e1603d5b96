//! How a front end introduces itself.

use std::{env, os::unix::fs::MetadataExt, sync::LazyLock};

use serde::{Deserialize, Serialize};

use super::Size;

/// Changes whenever a front end could misread an engine of another build.
pub const VERSION: u32 = 1;

/// Tells this program's file from the one that an upgrade puts in its place. Read it at start.
pub static BUILD: LazyLock<String> = LazyLock::new(|| {
    let file = env::current_exe().and_then(|path| path.metadata());
    file.map(|file| format!("{}-{}", file.size(), file.mtime())).unwrap_or_default()
});

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Login {
    pub version: u32,
    pub build: String,
    pub size: Size,
    /// What commands need of this login, such as `SSH_AUTH_SOCK`. `None` for one that it lacks.
    pub variables: Vec<(String, Option<String>)>,
    /// Which of a running engine's sessions to show; by default the one that it showed last.
    pub session: Option<String>,
}
