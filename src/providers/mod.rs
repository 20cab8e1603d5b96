//! Model servers: one module per wire protocol, over one HTTP client and one kind of history.

mod agents;
mod anthropic;
mod assembler;
pub mod auth;
mod catalog;
mod choice;
mod error;
mod extension;
mod google;
mod history;
pub mod http;
mod images;
mod listing;
mod message;
mod model;
mod openai_chat;
mod openai_responses;
mod pace;
mod presets;
mod provider;
mod server;
mod stream;
mod wire;

pub use agents::{AGENT_PRESETS, AgentCommand, AgentPreset};
pub use catalog::Catalog;
pub use choice::ModelChoice;
pub use error::{Fault, ProviderError};
pub use extension::Extension;
pub use listing::ModelInfo;
pub use message::*;
pub use model::Model;
pub use presets::{PRESETS, Preset};
pub use provider::Provider;
pub use wire::{Protocol, Query, ToolSpec};
