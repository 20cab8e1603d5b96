//! The slash commands that a front end runs by itself. No plugin can have their names.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LocalCommand {
    Help,
    Transcript,
    Copy,
    Detach,
    Plugins,
    Settings,
    Restart,
    Exit,
}

impl LocalCommand {
    /// Each with its name and what it does.
    pub const ALL: &[(Self, &str, &str)] = &[
        (Self::Help, "help", "List the commands and keys"),
        (Self::Transcript, "transcript", "Look back in this session, search it and copy from it"),
        (Self::Copy, "copy", "Copy the last answer, or with /copy code its last code block"),
        (Self::Detach, "detach", "Leave, and let the work go on"),
        (Self::Plugins, "plugins", "See, create and manage plugins"),
        (Self::Settings, "settings", "Search and change the settings of plugins"),
        (Self::Restart, "restart", "Start altatui anew on this session"),
        (Self::Exit, "exit", "Leave altatui"),
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().find(|(_, own, _)| *own == name).map(|(command, ..)| *command)
    }
}
