//! The real binary against programs that others wrote. `.ci/run` installs them.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a test fails by panicking"
)]

#[path = "../support/mod.rs"]
mod support;

mod aimock;
mod disks;
mod hooks;
mod mcp;
mod opencode;
mod sandbox;
mod ssh;
mod ssh_host;
mod tmux;
