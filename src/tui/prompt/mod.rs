//! The prompt: its draft, its history and its pickers.

mod files;
mod history;
mod picker;

use std::path::{Path, PathBuf};

use self::{history::History, picker::Picker};
use super::{
    commands::Commands,
    field::Field,
    keys::Action,
    signals::Waker,
    terminal::Input,
    text::{Margin, Panel, Row},
    theme,
};
use crate::protocol::{CommandInfo, Item, Request, Search, Trigger};

pub struct Prompt {
    field: Field,
    history: History,
    picker: Option<Picker>,
    pub commands: Commands,
    pub triggers: Vec<Trigger>,
    folder: PathBuf,
    waker: Waker,
}

impl Prompt {
    pub fn new(waker: Waker) -> Self {
        Self {
            field: Field::new(),
            history: History::default(),
            picker: None,
            commands: Commands::new(),
            triggers: Vec::new(),
            folder: ".".into(),
            waker,
        }
    }

    /// What the picker wants of a plugin, once.
    pub fn take_search(&mut self) -> Option<Search> {
        self.picker.as_mut()?.take_search()
    }

    pub fn offer(&mut self, search: &Search, items: Vec<Item>) {
        if let Some(picker) = &mut self.picker {
            picker.offer(search, items);
        }
    }

    pub fn set_commands(&mut self, commands: Vec<CommandInfo>) {
        self.commands.set(commands);
        if self.picker.is_some() {
            self.follow_cursor();
        }
    }

    pub fn set_folder(&mut self, folder: &Path) {
        if self.folder != folder {
            folder.clone_into(&mut self.folder);
            if self.picker.take().is_some() {
                self.follow_cursor();
            }
        }
    }

    pub fn load_history(&mut self, stored: Vec<String>) {
        self.history.load(stored);
    }

    pub fn is_empty(&self) -> bool {
        self.field.is_empty()
    }

    /// A `!` or `/` that is hidden in a folded paste gets a space before it, so that the text is a
    /// prompt, and stays one in the history and in a saved draft.
    pub fn draft(&self) -> String {
        let text = self.field.text();
        let is_hidden = text.starts_with(['!', '/']) && self.field.first_shown() == Some('[');
        if is_hidden { format!(" {text}") } else { text }
    }

    pub fn is_command(&self) -> bool {
        matches!(request_for(self.draft(), false), Request::Command { .. })
    }

    pub fn set_draft(&mut self, text: &str) {
        self.history.end_visit();
        self.field.set_text(text);
        self.picker = None;
    }

    pub fn insert(&mut self, text: &str) {
        self.field.paste(text);
    }

    /// Puts text that was not sent before the draft.
    pub fn restore(&mut self, text: &str) {
        let separator = if self.is_empty() { "" } else { "\n" };
        self.field.prepend(&[text, separator].concat());
        self.picker = None;
    }

    /// Empties the prompt, whose text the history keeps. A blank draft gives nothing.
    pub fn take(&mut self) -> Option<String> {
        let text = self.draft().trim_end().to_owned();
        self.field.reset();
        self.history.end_visit();
        self.picker = None;
        (!text.is_empty()).then(|| self.history.record(&text)).map(|()| text)
    }

    /// Oldest first.
    pub fn history(&self) -> &[String] {
        self.history.entries()
    }

    /// Tells whether they are small enough.
    pub fn expand_pastes(&mut self) -> bool {
        self.field.expand_pastes()
    }

    /// Whether the action would pick from files that are not listed yet.
    pub fn is_too_early(&self, action: Action) -> bool {
        let Some(picker) = self.picker.as_ref().filter(|it| it.lacks_files()) else { return false };
        action == Action::Queue || (action == Action::Submit && !picker.names_a_file(&self.folder))
    }

    /// Whether no better files are to come.
    pub fn has_searched(&mut self) -> bool {
        self.picker.as_mut().is_none_or(Picker::refresh)
    }

    /// Tells whether an open picker used up the key. Enter on a command also goes on to run it.
    pub fn pick(&mut self, input: &Input) -> bool {
        let (Some(picker), action) = (self.picker.as_mut(), input.action()) else { return false };
        let picks = matches!(action, Some(Action::Submit | Action::Queue));
        if picker.menu().len() == 0 || (picks && picker.lacks_files()) {
            // Tab was meant to complete, so it must not queue half a prompt.
            let is_tab = action == Some(Action::Queue);
            return self.picker.take_if(|it| is_tab && it.offers_files()).is_some();
        }
        let used_up = match action {
            Some(Action::Dismiss) => true,
            Some(Action::Submit) if picker.is_complete(&self.folder) => false,
            Some(Action::Submit | Action::Queue) => {
                picker.complete(&mut self.field);
                action == Some(Action::Queue) || !picker.offers_commands()
            }
            _ => return picker.menu().steer(input),
        };
        let goes_on = action == Some(Action::Queue) && picker.offers_commands();
        self.picker = None;
        if goes_on {
            self.follow_cursor();
        }
        used_up
    }

    /// Types, pastes, edits, moves or recalls.
    pub fn input(&mut self, input: Input) {
        let (action, key) = match input {
            Input::Key(key) => (input.action(), key),
            Input::Paste(text) => {
                self.picker = None;
                return self.field.paste(&text);
            }
        };
        match action {
            Some(Action::Newline) => self.field.newline(),
            Some(Action::Previous | Action::Next) => {
                let up = action == Some(Action::Previous);
                if !self.field.step(up) {
                    let recalled = self.history.walk(up, self.draft());
                    recalled.inspect(|text| self.field.set_text(text));
                }
                self.picker = None;
                return;
            }
            _ => self.field.key(key),
        }
        self.follow_cursor();
    }

    pub fn panel(&mut self, placeholder: &str, width: usize, height: usize) -> Panel {
        self.field.panel(Margin::hanging("› ", theme::SELECTED), placeholder, width, height)
    }

    pub fn picker_rows(&mut self, width: usize, height: usize) -> Vec<Row> {
        let Some(picker) = &mut self.picker else { return Vec::new() };
        picker.refresh();
        picker.menu().rows(width, height)
    }

    fn follow_cursor(&mut self) {
        let open = self.picker.take();
        self.picker = Picker::follow(
            open,
            &self.field,
            (&self.commands, &self.triggers),
            &self.folder,
            &self.waker,
        );
    }
}

/// What a submitted text asks for. One that begins like `/etc/hosts` or `/*` is a prompt.
pub fn request_for(text: String, queue: bool) -> Request {
    if let Some(command) = text.strip_prefix('!').map(str::trim).filter(|it| !it.is_empty()) {
        return Request::Shell { command: command.to_owned() };
    }
    if let Some(line) = text.strip_prefix('/') {
        let (name, args) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        if name.starts_with(|c: char| c.is_alphanumeric() || c == '_') && !name.contains('/') {
            return Request::Command { name: name.to_owned(), args: args.trim().to_owned() };
        }
    }
    if queue { Request::Queue { text } } else { Request::Prompt { text } }
}
