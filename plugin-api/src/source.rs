//! This crate's source as data.

macro_rules! files {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!($name))),*] };
}

/// The name and text of every file in `src/` that a plugin is built with.
pub const FILES: &[(&str, &str)] = files![
    "card.rs",
    "cli.rs",
    "command.rs",
    "context.rs",
    "data.rs",
    "database.rs",
    "dialog.rs",
    "events.rs",
    "frame.rs",
    "hooks/mod.rs",
    "hooks/model.rs",
    "hooks/run.rs",
    "hooks/tools.rs",
    "key.rs",
    "lib.rs",
    "lifecycle.rs",
    "member.rs",
    "payload.rs",
    "picker.rs",
    "plugin.rs",
    "process.rs",
    "provider.rs",
    "server.rs",
    "session.rs",
    "settings.rs",
    "socket.rs",
    "status.rs",
    "surface.rs",
    "testing.rs",
    "testing/providers.rs",
    "testing/screen.rs",
    "theme.rs",
    "tool.rs",
    "ui.rs",
    "widget.rs",
    "wire.rs",
];
