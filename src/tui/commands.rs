//! Slash commands: the front end's own and the engine's, as one list for the menu and for help.

use super::{
    keymap::Keymap,
    shortcuts::Shortcuts,
    text::{self, Margin, Row},
    theme,
};
use crate::protocol::{Availability, CommandInfo, LocalCommand};

const TRIGGERS: &[(&str, &str)] = &[
    ("@path", "Attach a file, or its lines with @path:10-40"),
    ("!command", "Run a shell command"),
];

/// Every command, in order of name.
pub struct Commands {
    all: Vec<CommandInfo>,
    /// Whether the session on screen has had a prompt.
    has_session: bool,
}

impl Commands {
    pub fn new() -> Self {
        let mut commands = Self { all: Vec::new(), has_session: false };
        commands.set(Vec::new());
        commands
    }

    pub fn set(&mut self, from_engine: Vec<CommandInfo>) {
        let own = LocalCommand::ALL.iter().map(|&(_, name, about)| CommandInfo {
            name: name.into(),
            description: about.into(),
            ..CommandInfo::default()
        });
        self.all = own
            .chain(from_engine.into_iter().filter(|it| LocalCommand::named(&it.name).is_none()))
            .collect();
        self.all.sort_by(|a, b| a.name.cmp(&b.name));
    }

    pub fn has_session(&self) -> bool {
        self.has_session
    }

    pub fn set_has_session(&mut self, has_session: bool) {
        self.has_session = has_session;
    }

    pub fn all(&self) -> &[CommandInfo] {
        &self.all
    }

    /// Those that can be run now.
    pub fn available(&self) -> impl Iterator<Item = &CommandInfo> {
        self.all.iter().filter(|it| it.availability != Availability::Session || self.has_session)
    }

    /// For the `/` menu: those whose name begins with `typed`, and then those whose name contains
    /// it. Before anything is typed `/help` comes first, since Enter runs the first.
    pub fn matching(&self, typed: &str) -> Vec<&CommandInfo> {
        let offered = self.available().filter(|it| it.availability != Availability::Prompt);
        let mut found: Vec<_> = offered.filter(|it| it.name.contains(typed)).collect();
        found.sort_by_key(
            |CommandInfo { name, .. }| {
                if typed.is_empty() { name != "help" } else { !name.starts_with(typed) }
            },
        );
        found
    }

    pub fn help(&self, keymap: &Keymap, shortcuts: &Shortcuts, width: usize) -> Vec<Row> {
        let commands = self.all.iter().map(|it| (format!("/{}", it.name), about(it)));
        let bound =
            self.all.iter().filter_map(|it| Some((shortcuts.key_for(&it.name)?, about(it))));
        let triggers = TRIGGERS.iter().map(|&(form, about)| (form.to_owned(), about.to_owned()));
        let keys = keymap.described().into_iter().map(|(_, keys, about)| (keys, about.to_owned()));
        let sections = [
            section("Keys", &keys.chain(bound).collect::<Vec<_>>(), width),
            section("Commands", &commands.chain(triggers).collect::<Vec<_>>(), width),
        ];
        sections.join(&Row::default())
    }
}

/// What a command does, and whose it is.
pub fn about(command: &CommandInfo) -> String {
    let origin = command.plugin.as_ref().map(|plugin| format!(" ({plugin})"));
    command.description.clone() + &origin.unwrap_or_default()
}

fn section(title: &str, entries: &[(String, String)], width: usize) -> Vec<Row> {
    let column = usize::min(22, width / 2);
    let mut rows = vec![text::row(title, theme::STRONG)];
    for (name, about) in entries {
        let margin = Margin::hanging(&format!("  {name:column$} "), theme::ACCENT);
        let about = if about.is_empty() { " " } else { about };
        rows.extend(text::wrap(about, theme::PLAIN, margin, width));
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_has_every_key_and_command() {
        let manual = include_str!("../../docs/terminal.md").replace('`', "");
        let commands =
            LocalCommand::ALL.iter().map(|&(_, name, about)| (format!("/{name}"), about));
        let keymap = Keymap::default();
        let keys = keymap.described().into_iter();
        for (name, about) in
            commands.chain(keys.map(|(name, keys, about)| (format!("{name} | {keys}"), about)))
        {
            assert!(manual.contains(&format!("| {name} | {about}")), "{name}: {about}");
        }
    }
}
