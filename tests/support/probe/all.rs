//! The plugins that tests build. This is no program: it is an example so that they are formatted and linted.

#![allow(dead_code, reason = "each has a `main` of its own")]
#![allow(
    clippy::panic,
    clippy::print_stderr,
    clippy::print_stdout,
    clippy::unwrap_used,
    reason = "they misbehave on purpose"
)]

mod clerk;
mod every;
mod faulty;
mod plugin;
mod relay;
mod stage;
#[path = "../witness/plugin.rs"]
mod witness;
