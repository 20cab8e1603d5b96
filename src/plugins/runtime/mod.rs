//! A running plugin: its process, its log, and the conversation with it.

mod instance;
mod log;
mod process;
mod services;

use alta_plugin_api::wire::{FromPlugin, ToPlugin};
use futures_util::future::LocalBoxFuture;
use tokio::sync::mpsc;

pub use instance::{Instance, Lease, Owner, StartError};
pub use log::Log;
pub use process::spawn;

/// The way to a plugin, wherever it runs.
pub struct Link {
    pub to_plugin: mpsc::Sender<ToPlugin>,
    pub from_plugin: mpsc::Receiver<FromPlugin>,
    /// Carries the messages, and ends with how the plugin did. Dropping it ends the plugin.
    pub driver: LocalBoxFuture<'static, String>,
}
