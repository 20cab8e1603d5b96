//! Where altatui's files are, and what its TOML says.

mod atomic;
mod edit;
mod layer;
mod paths;
mod rule;
mod settings;

pub use atomic::write_atomically;
pub use edit::{edit_toml, table_at};
pub use layer::ConfigError;
pub use paths::{Paths, private_dir};
pub use rule::Rule;
pub use settings::*;
