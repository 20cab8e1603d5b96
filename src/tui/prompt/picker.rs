//! The list under the prompt that completes the word before the cursor: a command, a file, or
//! what a plugin offers.

use std::path::Path;

use super::files::{FileSearch, Results};
use crate::{
    protocol::{Item, Search, Trigger},
    tui::{
        commands::{self, Commands},
        field::Field,
        menu::{self, Menu},
        signals::Waker,
    },
};

pub struct Picker {
    /// The word that it completes, from its trigger character.
    word: String,
    source: Source,
    menu: Menu,
}

enum Source {
    Commands,
    Files(FileSearch),
    Plugin(Search, Progress),
}

#[derive(Clone, Copy, PartialEq)]
enum Progress {
    Unsent,
    Sent,
    Answered,
}

impl Picker {
    /// The picker for what is now before the cursor. `open` is kept as far as it still serves.
    pub fn follow(
        open: Option<Self>,
        field: &Field,
        (commands, triggers): (&Commands, &[Trigger]),
        folder: &Path,
        waker: &Waker,
    ) -> Option<Self> {
        let (before, is_all) = field.before_cursor();
        let word = before.rsplit(char::is_whitespace).next().unwrap_or_default();
        if let Some(name) = word.strip_prefix('/').filter(|_| is_all && word == before) {
            let items = commands.matching(name).into_iter();
            let items = items.map(|it| menu::item(format!("/{}", it.name), commands::about(it)));
            let kept =
                open.filter(|open| open.word == word).and_then(|it| Some(it.menu.selected()?.0));
            let menu = Menu::new(items, kept.unwrap_or(0));
            return Some(Self { word: word.to_owned(), source: Source::Commands, menu });
        }
        let mut searches = triggers.iter().filter_map(|it| search_for(it, before, word, is_all));
        if let Some((word, search)) = searches.next().filter(|_| !word.starts_with('@')) {
            // The last choices stay until the next come, so that the list does not flicker.
            let (progress, menu) = match open {
                Some(Self { source: Source::Plugin(old, progress), menu, .. })
                    if old.trigger == search.trigger =>
                {
                    (if old == search { progress } else { Progress::Unsent }, menu)
                }
                _ => (Progress::Unsent, Menu::default()),
            };
            return Some(Self {
                word: word.into(),
                source: Source::Plugin(search, progress),
                menu,
            });
        }
        let (query, _) = path_and_lines(word.strip_prefix('@')?);
        let (search, menu) = match open {
            Some(Self { source: Source::Files(mut search), mut menu, word: old }) => {
                search.ask(query);
                if old != word {
                    menu.select(0);
                }
                (search, menu)
            }
            _ => (FileSearch::start(folder.to_owned(), query, waker.clone()), Menu::default()),
        };
        Some(Self { word: word.to_owned(), source: Source::Files(search), menu })
    }

    /// Takes in what a search has found meanwhile, and tells whether that is all.
    pub fn refresh(&mut self) -> bool {
        let Source::Files(search) = &mut self.source else { return true };
        if let Some(paths) = search.news() {
            let chosen = self.menu.selected().filter(|(index, _)| *index > 0);
            let kept = chosen.and_then(|(_, item)| paths.iter().position(|it| *it == item.label));
            self.menu =
                Menu::new(paths.into_iter().map(|it| menu::item(it, "")), kept.unwrap_or(0));
        }
        search.results() == Results::Final
    }

    pub fn offers_files(&self) -> bool {
        matches!(self.source, Source::Files(_))
    }

    /// Whether its list is not yet that of the files for its word.
    pub fn lacks_files(&self) -> bool {
        let Source::Files(search) = &self.source else { return false };
        match search.results() {
            Results::Outdated => true,
            Results::Growing => self.menu.len() == 0,
            Results::Final => false,
        }
    }

    pub fn names_a_file(&self, folder: &Path) -> bool {
        self.word.strip_prefix('@').is_some_and(|it| folder.join(path_and_lines(it).0).is_file())
    }

    /// What a plugin has yet to be asked.
    pub fn take_search(&mut self) -> Option<Search> {
        let Source::Plugin(search, progress @ Progress::Unsent) = &mut self.source else {
            return None;
        };
        *progress = Progress::Sent;
        Some(search.clone())
    }

    /// Drops the answer to any search but the latest.
    pub fn offer(&mut self, answered: &Search, items: Vec<Item>) {
        if let Source::Plugin(search, progress) = &mut self.source
            && search == answered
        {
            (*progress, self.menu) = (Progress::Answered, Menu::new(items, 0));
        }
    }

    pub fn menu(&mut self) -> &mut Menu {
        &mut self.menu
    }

    pub fn offers_commands(&self) -> bool {
        matches!(self.source, Source::Commands)
    }

    /// Whether Enter sends the word as it stands: it needs no completing, and the user has picked
    /// nothing. A command's arguments may be anything, and old choices may no longer fit.
    pub fn is_complete(&self, folder: &Path) -> bool {
        let Some((0, first)) = self.menu.selected() else { return false };
        match &self.source {
            Source::Commands => false,
            Source::Files(_) => self.names_a_file(folder),
            Source::Plugin(Search { trigger: Trigger::Word(_), .. }, Progress::Answered) => {
                first.label == self.word
            }
            Source::Plugin(..) => true,
        }
    }

    pub fn complete(&self, field: &mut Field) {
        let Some((_, item)) = self.menu.selected() else { return };
        let (label, lines) = (&item.label, path_and_lines(&self.word).1);
        let completed = match self.source {
            Source::Commands | Source::Plugin(..) => format!("{label} "),
            Source::Files(_) if label.contains(char::is_whitespace) => {
                format!("@\"{label}\"{lines} ")
            }
            Source::Files(_) => format!("@{label}{lines} "),
        };
        field.replace_before_cursor(&self.word, &completed);
    }
}

/// The text that a choice would replace, and the search for it, if the cursor is after this trigger.
fn search_for<'a>(
    trigger: &Trigger,
    before: &'a str,
    word: &'a str,
    is_all: bool,
) -> Option<(&'a str, Search)> {
    let (replaced, query) = match trigger {
        Trigger::Word(mark) => (word, word.strip_prefix(*mark)?),
        Trigger::Arguments(name) => {
            let args = before.strip_prefix(&format!("/{name} ")).filter(|_| is_all)?;
            (args, args)
        }
    };
    Some((replaced, Search { trigger: trigger.clone(), query: query.into() }))
}

/// Splits `path:10-40` before its colon.
fn path_and_lines(mention: &str) -> (&str, &str) {
    let is_lines = |lines: &str| lines.chars().all(|c| c.is_ascii_digit() || c == '-');
    let colon = mention.rsplit_once(':').filter(|(_, lines)| is_lines(lines));
    let (path, lines) = mention.split_at(colon.map_or(mention.len(), |(path, _)| path.len()));
    (path.trim_matches('"'), lines)
}
