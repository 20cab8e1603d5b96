//! Where altatui's files are, and what its TOML says.

mod atomic;
mod edit;
mod effort;
mod layer;
mod log;
mod paths;
mod period;
mod rule;
mod settings;
mod terminal;

pub use atomic::{lock_folder, write_atomically};
pub use edit::{edit_toml, set_or_remove, table_at};
pub use effort::Effort;
pub use layer::ConfigError;
pub use log::LogFile;
pub use paths::{GENERATED, Paths, is_plugin_folder, private_dir};
pub use period::Period;
pub use rule::Rule;
pub use settings::*;
pub use terminal::{Keys, SessionsConfig, UiConfig};
