//! A running plugin: its process, its log, and the conversation with it.

mod courier;
mod data;
mod database;
mod instance;
mod line;
mod local;
mod log;
mod mailbox;
mod process;
mod services;
mod surfaces;
mod trial;

use alta_plugin_api::wire::{FromPlugin, ToPlugin};
use futures_util::future::LocalBoxFuture;
use tokio::sync::mpsc;

pub use instance::{Instance, Lease, Owner, StartError};
pub use line::Invocation;
pub use local::host;
pub use log::Log;
pub use mailbox::{Letter, News};
pub use process::spawn;
pub use services::signed;
pub use surfaces::FRAME_WAIT;
pub use trial::Trial;

/// How many messages may wait for a plugin that does not read them.
const QUEUE: usize = 1024;

/// The way to a plugin, wherever it runs.
pub struct Link {
    pub to_plugin: mpsc::Sender<ToPlugin>,
    pub from_plugin: mpsc::Receiver<FromPlugin>,
    /// Carries the messages, and ends with how the plugin did. Dropping it ends the plugin.
    pub driver: LocalBoxFuture<'static, String>,
}
