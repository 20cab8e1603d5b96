//! A terminal coding agent, extended by Rust plugins that it builds from source.
//!
//! `docs/architecture.md` is the map of these modules.

pub mod config;

pub mod protocol;

pub mod plugins;

pub mod tui;
