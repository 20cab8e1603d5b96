//! The questions that the front end asks by itself.

use termina::event::KeyCode;

use super::{
    Exit,
    commands::{self, Commands},
    dialog::{Dialog, Outcome},
    keys::{Action, Key},
    menu,
    shortcuts::Shortcuts,
    terminal::Input,
};
use crate::protocol::{Answer, CommandInfo, Form, Item, StatusItem};

/// How much of an earlier prompt is shown and searched.
const LONGEST_LABEL: usize = 2000;

pub struct Aside {
    pub dialog: Dialog,
    options: Vec<Chosen>,
}

pub enum Chosen {
    Draft(String),
    Command(String),
    /// By `PLUGIN.KEY`.
    Setting(String),
    Exit(Exit),
}

impl Aside {
    /// `prompts` are oldest first.
    pub fn history(prompts: &[String]) -> Self {
        let label = |prompt: &String| {
            prompt.replace('\n', " ↵ ").chars().take(LONGEST_LABEL).collect::<String>()
        };
        let items = prompts.iter().rev().map(|prompt| menu::item(label(prompt), "")).collect();
        Self {
            dialog: Dialog::new("Earlier prompts", Form::Select { items, selected: 0 }),
            options: prompts.iter().rev().cloned().map(Chosen::Draft).collect(),
        }
    }

    /// The status items that stand for a command, then the commands, then the settings.
    pub fn palette(
        status: &[StatusItem],
        commands: &Commands,
        settings: &[(String, Item)],
        shortcuts: &Shortcuts,
    ) -> Self {
        let entry = |command: &CommandInfo, label: Option<&String>| {
            let slashed = format!("/{}", command.name);
            let keys = [shortcuts.key_for(&command.name), label.map(|_| slashed.clone())];
            let detail: Vec<_> =
                keys.into_iter().flatten().chain([commands::about(command)]).collect();
            let item = menu::item(label.unwrap_or(&slashed), detail.join(" · "));
            (item, Chosen::Command(command.name.clone()))
        };
        let bound = status.iter().filter_map(|item| {
            let command =
                commands.available().find(|it| Some(&it.name) == item.command.as_ref())?;
            Some(entry(command, Some(&item.text)))
        });
        let settings =
            settings.iter().map(|(name, item)| (item.clone(), Chosen::Setting(name.clone())));
        let all = bound.chain(commands.available().map(|it| entry(it, it.label.as_ref())));
        let (items, options) = all.chain(settings).unzip();
        let form = Form::Select { items, selected: 0 };
        Self { dialog: Dialog::new("Commands and settings", form), options }
    }

    /// The user would `exit` while so many sessions are at work.
    pub fn leaving(exit: Exit, working: usize) -> Self {
        let title = match working {
            1 => "A session is still at work".into(),
            _ => format!("{working} sessions are still at work"),
        };
        let stop =
            if exit == Exit::Quit { "Stop the work and exit" } else { "Stop the work and restart" };
        let options = vec!["Detach, and let it go on".into(), stop.into()];
        Self {
            dialog: Dialog::new(&title, Form::Decision { detail: String::new(), options }),
            options: vec![Chosen::Exit(Exit::Detach), Chosen::Exit(exit)],
        }
    }

    /// As in a shell, the key that began a search goes on to the next match.
    pub fn input(&mut self, input: &Input, bound: Option<Action>) -> Outcome {
        let next = Input::Key(Key::plain(KeyCode::Down));
        self.dialog.input(if bound == Some(Action::SearchHistory) { &next } else { input })
    }

    pub fn chosen(self, answer: Answer) -> Option<Chosen> {
        let Answer::Chosen(index) = answer else { return None };
        self.options.into_iter().nth(index)
    }
}
