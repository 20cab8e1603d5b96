//! The list under the prompt that completes the word before the cursor: a command, or a file.

use std::path::Path;

use super::files::FileSearch;
use crate::tui::{
    commands::Commands,
    field::Field,
    menu::{self, Menu},
    signals::Waker,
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
}

impl Picker {
    /// The picker for what is now before the cursor. `open` is kept as far as it still serves.
    pub fn follow(
        open: Option<Self>,
        field: &Field,
        commands: &Commands,
        folder: &Path,
        waker: &Waker,
    ) -> Option<Self> {
        let (before, is_all) = field.before_cursor();
        let word = before.rsplit(char::is_whitespace).next().unwrap_or_default();
        if let Some(name) = word.strip_prefix('/').filter(|_| is_all && word == before) {
            let items = commands.matching(name).into_iter();
            let items = items.map(|(name, about)| menu::item(format!("/{name}"), about));
            let kept =
                open.filter(|open| open.word == word).and_then(|it| Some(it.menu.selected()?.0));
            let menu = Menu::new(items, kept.unwrap_or(0));
            return Some(Self { word: word.to_owned(), source: Source::Commands, menu });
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

    /// Takes in what a search has found meanwhile.
    pub fn refresh(&mut self) {
        if let Source::Files(search) = &self.source
            && let Some(paths) = search.news()
        {
            let chosen = self.menu.selected().filter(|(index, _)| *index > 0);
            let kept = chosen.and_then(|(_, item)| paths.iter().position(|it| *it == item.label));
            self.menu =
                Menu::new(paths.into_iter().map(|it| menu::item(it, "")), kept.unwrap_or(0));
        }
    }

    pub fn menu(&mut self) -> &mut Menu {
        &mut self.menu
    }

    pub fn offers_commands(&self) -> bool {
        matches!(self.source, Source::Commands)
    }

    /// Whether the word names a file as it stands, and the user has picked no other.
    pub fn is_complete(&self, folder: &Path) -> bool {
        let path = self.word.strip_prefix('@').map(|mention| path_and_lines(mention).0);
        self.menu.selected().is_none_or(|(index, _)| index == 0)
            && path.is_some_and(|path| folder.join(path).is_file())
    }

    pub fn complete(&self, field: &mut Field) {
        let Some((_, item)) = self.menu.selected() else { return };
        let (label, lines) = (&item.label, path_and_lines(&self.word).1);
        let completed = match self.source {
            Source::Commands => format!("{label} "),
            Source::Files(_) if label.contains(char::is_whitespace) => {
                format!("@\"{label}\"{lines} ")
            }
            Source::Files(_) => format!("@{label}{lines} "),
        };
        field.replace_before_cursor(&self.word, &completed);
    }
}

/// Splits `path:10-40` before its colon.
fn path_and_lines(mention: &str) -> (&str, &str) {
    let is_lines = |lines: &str| lines.chars().all(|c| c.is_ascii_digit() || c == '-');
    let colon = mention.rsplit_once(':').filter(|(_, lines)| is_lines(lines));
    let (path, lines) = mention.split_at(colon.map_or(mention.len(), |(path, _)| path.len()));
    (path.trim_matches('"'), lines)
}
