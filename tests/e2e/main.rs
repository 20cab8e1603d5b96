//! The real binary, headless and on a pty, against a scripted model.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a test fails by panicking"
)]

#[path = "../support/mod.rs"]
mod support;

mod abuse;
mod agent;
mod headless;
mod layering;
mod model;
mod plugins;
mod tools;
mod tui;
