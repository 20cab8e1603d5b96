//! What the user must be able to read before they answer, a page at a time if it is tall.

use crate::{
    protocol::Subject,
    tui::{
        text::{self, Margin, Row},
        theme,
        timeline::diff,
    },
};

#[derive(Default)]
pub struct Matter {
    title: String,
    prose: String,
    /// Shown character for character.
    verbatim: Vec<Row>,
    /// They stay in sight while the rest is paged.
    notes: Vec<String>,
    laid_out: Option<Layout>,
    /// How many rows are above the page and on it, if not all fit.
    page: Option<(usize, usize)>,
    was_handed_over: bool,
}

struct Layout {
    /// The width, and the most rows for the title.
    room: (usize, usize),
    title: Vec<Row>,
    body: Vec<Row>,
    notes: Vec<Row>,
}

impl Matter {
    /// The first line of `question` is the title.
    pub fn new(question: &str) -> Self {
        let (title, prose) = question.split_once('\n').unwrap_or((question, ""));
        Self { title: title.into(), prose: prose.into(), ..Self::default() }
    }

    pub fn explain(&mut self, detail: &str) {
        self.prose.extend((!self.prose.is_empty()).then_some('\n'));
        self.prose.push_str(detail);
    }

    pub fn show(&mut self, subject: &Subject) {
        self.verbatim = match subject {
            Subject::Diffs(diffs) => diff::rows(diffs, ""),
            Subject::Command(text) | Subject::Text(text) => {
                text.split_terminator('\n').map(text::barred).collect()
            }
        };
    }

    pub fn note(&mut self, note: String) {
        self.notes.push(note);
    }

    /// Tells whether there is more than one page.
    pub fn turn_page(&mut self, down: bool) -> bool {
        let Some((top, rows)) = &mut self.page else { return false };
        *top = if down { *top + *rows } else { top.saturating_sub(*rows) };
        true
    }

    /// At most `height` rows. What is left of a longer title comes first in [`Self::rows`].
    pub fn title(&mut self, width: usize, height: usize) -> Vec<Row> {
        if self.laid_out.as_ref().is_none_or(|it| it.room != (width, height)) {
            let [mut title, body, notes] = self.parts(width).map(|it| text::split_all(&it, width));
            let body = [title.split_off(height.min(title.len())), body].concat();
            self.laid_out = Some(Layout { room: (width, height), title, body, notes });
        }
        self.laid_out.iter().flat_map(|it| it.title.clone()).collect()
    }

    /// Whether there is anything under the title.
    pub fn has_rows(&self) -> bool {
        self.laid_out.as_ref().is_some_and(|it| !it.body.is_empty() || !it.notes.is_empty())
    }

    /// What follows the title, in at most `height` rows.
    pub fn rows(&mut self, height: usize) -> Vec<Row> {
        let Some(Layout { room: (width, _), body, notes, .. }) = &self.laid_out else {
            return Vec::new();
        };
        let blank = (self.has_rows()).then(Row::default);
        if body.len() + notes.len() + blank.iter().len() <= height {
            self.page = None;
            return body.iter().chain(notes).cloned().chain(blank).collect();
        }
        let (paged, pinned) =
            notes.split_at(if notes.len() < height / 2 { 0 } else { notes.len() });
        let total = body.len() + paged.len();
        let blank = blank.filter(|_| height > pinned.len() + 4);
        let size = height.saturating_sub(pinned.len() + blank.iter().len() + 1).max(1);
        let top = self.page.map_or(0, |(top, _)| top).min(total.saturating_sub(size));
        self.page = Some((top, size));
        let end = total.min(top + size);
        let place = format!("  rows {}-{end} of {total} · PageUp, PageDown", top + 1);
        let place = text::clip(text::span(place, theme::CAUTION), *width);
        let page = body.iter().chain(paged).skip(top).take(size).cloned();
        page.chain([place]).chain(pinned.iter().cloned()).chain(blank).take(height).collect()
    }

    /// All of it, once, if it did not fit: for the history, where the terminal can search and copy.
    pub fn take_overflow(&mut self) -> Option<Vec<Row>> {
        let (width, _) = self.laid_out.as_ref()?.room;
        let is_due = self.page.is_some() && !self.was_handed_over;
        self.was_handed_over |= is_due;
        is_due.then(|| self.parts(width).concat())
    }

    fn parts(&self, width: usize) -> [Vec<Row>; 3] {
        let indented =
            |prose, style| text::wrap(prose, style, Margin::hanging("  ", theme::PLAIN), width);
        let mark = Margin::hanging("? ", theme::CAUTION.bold());
        [
            text::wrap(&self.title, theme::STRONG, mark, width),
            [indented(&self.prose, theme::PLAIN), self.verbatim.clone()].concat(),
            self.notes.iter().flat_map(|note| indented(note, theme::QUIET)).collect(),
        ]
    }
}
