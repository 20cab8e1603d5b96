//! This crate's source as data.

macro_rules! files {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!($name))),*] };
}

/// The name and text of every file in `src/` that a plugin is built with.
pub const FILES: &[(&str, &str)] = files![
    "context.rs",
    "frame.rs",
    "hooks.rs",
    "lib.rs",
    "member.rs",
    "plugin.rs",
    "process.rs",
    "server.rs",
    "testing.rs",
    "tool.rs",
    "ui.rs",
    "widget.rs",
    "wire.rs",
];
