//! The sample plugins, which ship inside the binary as templates.

use std::{fs, path::Path};

use anyhow::Context;

use super::build::ENTRY;
use crate::protocol::Template;

/// The template of a plugin that names none.
pub(super) const STARTER: &str = "starter";

pub(super) struct Sample {
    name: &'static str,
    shows: &'static str,
    files: &'static [(&'static str, &'static str)],
}

macro_rules! sample {
    ($name:literal, $shows:literal $(, $module:literal)*) => {
        sample!(@ $name, $shows, "plugin.rs" $(, $module)*)
    };
    (@ $name:literal, $shows:literal, $($file:literal),+) => {
        Sample {
            name: $name,
            shows: $shows,
            files: &[$(($file, include_str!(concat!("../../plugins/", $name, "/", $file)))),+],
        }
    };
}

const SAMPLES: &[Sample] = &[
    Sample {
        name: STARTER,
        shows: "A command, a status item and a test",
        files: &[(ENTRY, include_str!("../../templates/plugin.rs"))],
    },
    sample!("shout", "A command, a tool, a hook, a status item and a ratatui widget"),
    sample!("guard", "Hooks before and after tool calls, with options from the config"),
    sample!("notes", "Commands with arguments and dialogs, a tool and a widget"),
    sample!("pair", "Two plugins in one file, a module and a crate from crates.io", "dice.rs"),
    sample!("memory", "A tool, an `alta` command and saved data"),
    sample!(
        "house-rules",
        "Text for the instructions, a rewrite of them, and a skill",
        "skills/commit/SKILL.md"
    ),
    sample!("lookout", "Settings and a background task"),
    sample!("shell-syntax", "A guard that runs a program and is never passed by"),
    sample!("test-first", "Continuing a run until the tests have passed"),
    sample!("rate-limit", "A guard with state and a setting"),
    sample!("audit", "A database with a migration"),
    sample!("gateway", "A provider, its models, two ways to sign in, and token refresh"),
    sample!(
        "todo",
        "Commands, a dialog, a picker, a status item, tools, a renderer and a command line"
    ),
    sample!("git-log", "A dialog with a table and buttons, on a key"),
    sample!("board", "A full-screen view, also from the command line"),
    sample!("token-chart", "A chart as a card in the timeline"),
    sample!("report", "A dialog of Markdown, and the text editor"),
    sample!("regions", "Every region at once, and a timer"),
    sample!("welcome", "A card on each new session"),
];

/// Each sample's name, and what it shows.
pub(super) fn names() -> impl Iterator<Item = (&'static str, &'static str)> {
    SAMPLES.iter().map(|sample| (sample.name, sample.shows))
}

pub(super) fn templates() -> Vec<Template> {
    names().map(|(name, shows)| Template { name: name.into(), description: shows.into() }).collect()
}

/// The built-in skill that teaches the model to write plugins, as a `SKILL.md`.
pub const SKILL: &str = concat!(
    include_str!("../../templates/skill.md"),
    "\n```rust\n",
    include_str!("../../plugins/shout/plugin.rs"),
    "```\n"
);

/// The files of a sample, one after the other.
pub(super) fn sample_source(name: &str) -> anyhow::Result<String> {
    let files = Sample::named(name)?.files.iter();
    Ok(files.map(|(file, text)| format!("// {file}\n{text}")).collect::<Vec<_>>().join("\n"))
}

impl Sample {
    pub fn named(name: &str) -> anyhow::Result<&'static Self> {
        SAMPLES.iter().find(|sample| sample.name == name).with_context(|| {
            let names: Vec<_> = SAMPLES.iter().map(|sample| sample.name).collect();
            format!("there is no template `{name}`; there are {}", names.join(", "))
        })
    }

    /// Writes it as the plugin `id`. The starter's command takes that name, so that two new plugins
    /// do not clash.
    pub fn write(&self, id: &str, folder: &Path) -> std::io::Result<()> {
        self.files.iter().try_for_each(|(file, text)| {
            let file = folder.join(file);
            fs::create_dir_all(file.parent().unwrap_or(folder))?;
            fs::write(file, text.replace(&format!("{STARTER:?}"), &format!("{id:?}")))
        })
    }
}
