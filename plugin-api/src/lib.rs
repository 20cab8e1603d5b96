//! Write plugins for altatui.
//!
//! A plugin is one `plugin.rs` whose `main` describes a [`Plugin`] and runs it. altatui builds it,
//! starts it as a process of its own, and calls what it registered.
//!
//! ```no_run
//! use alta_plugin_api::prelude::*;
//!
//! fn main() {
//!     Plugin::with_state("Counts greetings.", 0)
//!         .command("hello", "Says hello.", async |cx| {
//!             cx.update(|count| *count += 1);
//!             cx.ui().notify("Hello from a plugin.");
//!             Ok(())
//!         })
//!         .status(|count| format!("{count} greetings"))
//!         .run();
//! }
//! ```
//!
//! Handlers run concurrently on one thread, so nothing needs `Arc`, `Mutex` or `Send`. For the same
//! reason a handler should not block: use `tokio::process`, `tokio::fs` and `tokio::time`.
//! What a plugin prints goes to its log.
//!
//! All that a plugin can add is a method of [`Plugin`], and all that it can ask for is one of
//! [`Context`]. Plugins are consulted in the order of their ids, and each sees what the last left.
#![warn(missing_docs)]
#![allow(clippy::needless_doctest_main)]

mod card;
mod cli;
mod command;
mod context;
mod data;
mod database;
mod dialog;
mod events;
pub mod frame;
mod hooks;
mod key;
mod lifecycle;
mod member;
mod payload;
mod picker;
mod plugin;
mod process;
mod provider;
mod server;
mod session;
mod settings;
#[doc(hidden)]
pub mod socket;
#[cfg(feature = "source")]
#[doc(hidden)]
pub mod source;
mod status;
mod surface;
pub mod testing;
mod theme;
mod tool;
mod ui;
mod widget;
pub mod wire;

pub use card::*;
pub use cli::*;
pub use command::*;
pub use context::*;
pub use data::*;
pub use database::*;
pub use events::*;
pub use hooks::*;
pub use key::*;
pub use lifecycle::*;
pub use picker::*;
pub use plugin::*;
pub use provider::*;
pub use server::serve;
pub use session::*;
pub use settings::*;
pub use status::*;
pub use theme::*;
pub use tool::*;
pub use ui::*;
pub use widget::*;

/// Any error. `?` converts into it, and so does text: `Err("no such note".into())`.
pub type Error = Box<dyn std::error::Error>;

/// What a handler returns.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// All of the API, with what it uses of other crates: `use alta_plugin_api::prelude::*;`.
pub mod prelude {
    pub use ratatui::{buffer::Buffer, layout::Rect};
    pub use schemars::JsonSchema;
    pub use serde::{Deserialize, Serialize};
    pub use serde_json::{Value, json};

    pub use crate::*;
}
