//! A terminal coding agent, extended by Rust plugins that it builds from source.
//!
//! `docs/architecture.md` is the map of these modules.

pub mod builtin;
pub mod checkpoints;
pub mod cli;
pub mod config;
pub mod engine;
pub mod plugins;
pub mod policy;
pub mod protocol;
pub mod providers;
pub mod store;
pub mod system;
pub mod tools;
pub mod tui;
