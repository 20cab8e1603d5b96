//! A text field: tui-textarea with altatui's keys, a real cursor, and large pastes folded.

use ratatui::{
    buffer::Buffer,
    layout::{Position, Rect},
    widgets::Widget,
};
use tui_textarea::{AtomicRange, CursorMove, CursorRenderMode, TextArea, WrapMode};

use super::{
    keys::{self, Action, Edit, Key},
    terminal::Input,
    text::{self, Cursor, Margin, Panel},
    theme,
};
use crate::protocol::printable;

/// Lines and bytes past which a paste is folded.
const LARGE_PASTE: (usize, usize) = (10, 1000);
/// The same for text that comes back to be edited, as from the history.
const LARGE_DRAFT: (usize, usize) = (200, 20_000);
/// How many characters of the first and of the last line of such a text stay in sight.
const EDGE: usize = 200;

pub struct Field {
    area: TextArea<'static>,
    /// The label that stands in the text for each folded paste, and the paste.
    folded: Vec<(String, String)>,
    /// All its rows and its cursor, until the next change.
    drawn: Option<(Buffer, Position)>,
    top_row: u16,
}

impl Field {
    pub fn new() -> Self {
        let mut area = TextArea::default();
        area.set_wrap_mode(WrapMode::WordOrGlyph);
        area.set_cursor_render_mode(CursorRenderMode::Hidden);
        area.set_cursor_line_style(theme::PLAIN);
        area.set_undo_coalescing(true);
        area.set_max_histories(500);
        Self { area, folded: Vec::new(), drawn: None, top_row: 0 }
    }

    /// Empties it for another text. Only what was cut stays.
    pub fn reset(&mut self) {
        let (cut, mut folded) = (self.area.yank_text(), std::mem::take(&mut self.folded));
        folded.retain(|(label, _)| cut.contains(label));
        *self = Self { folded, ..Self::new() };
        self.area.set_yank_text(cut);
    }

    pub fn mask(&mut self) {
        self.change().set_mask_char('•');
    }

    pub fn is_empty(&self) -> bool {
        self.area.is_empty()
    }

    /// The text, with its pastes unfolded.
    pub fn text(&self) -> String {
        // A paste may quote a label, so what is unfolded is not searched again.
        let mut pieces = vec![(self.area.lines().join("\n"), false)];
        for (label, paste) in &self.folded {
            let unfold = |(piece, is_paste): (String, bool)| {
                if is_paste {
                    return vec![(piece, true)];
                }
                let parts: Vec<_> =
                    piece.split(label).map(|it| vec![(it.to_owned(), false)]).collect();
                parts.join(&(paste.clone(), true))
            };
            pieces = pieces.into_iter().flat_map(unfold).collect();
        }
        pieces.into_iter().map(|(piece, _)| piece).collect()
    }

    /// The first character as it shows, which for a folded paste is that of its label.
    pub fn first_shown(&self) -> Option<char> {
        self.area.lines().first()?.chars().next()
    }

    /// Replaces the text, which undo brings back.
    pub fn set_text(&mut self, text: &str) {
        let cut = self.area.yank_text();
        self.change().clear();
        self.area.set_yank_text(cut);
        self.bring_back(text);
    }

    /// Puts text before all that is there, and the cursor at the end.
    pub fn prepend(&mut self, text: &str) {
        self.change().move_cursor(CursorMove::Jump(0, 0));
        self.bring_back(text);
        self.area.move_cursor(CursorMove::Bottom);
        self.area.move_cursor(CursorMove::End);
    }

    /// The line that the cursor is on, up to the cursor, and whether that is all of the text.
    pub fn before_cursor(&self) -> (&str, bool) {
        let (row, column) = self.area.cursor();
        let line = self.area.lines().get(row).map_or("", String::as_str);
        match line.char_indices().nth(column) {
            Some((offset, _)) => (&line[..offset], false),
            None => (line, self.area.lines().len() == 1),
        }
    }

    pub fn replace_before_cursor(&mut self, old: &str, new: &str) {
        let length = old.chars().count();
        (0..length).for_each(|_| self.change().move_cursor(CursorMove::Back));
        self.area.delete_str(length);
        self.paste(new);
    }

    pub fn paste(&mut self, text: &str) {
        self.insert(text, LARGE_PASTE);
    }

    /// Puts the pastes in place of their labels, unless that makes too much to edit here.
    pub fn expand_pastes(&mut self) -> bool {
        let text = self.text();
        let fits = fits(&text, LARGE_DRAFT);
        if fits {
            self.set_text(&text);
        }
        fits
    }

    /// Feeds a field of one line, and tells whether its text has changed.
    pub fn type_line(&mut self, input: &Input) -> bool {
        let before = self.area.lines().to_vec();
        match input {
            Input::Key(key) => self.key(*key),
            Input::Paste(text) => self.paste(&text.trim_matches('\n').replace('\n', " ")),
        }
        self.area.lines() != before
    }

    /// Feeds a field of several lines.
    pub fn type_text(&mut self, input: &Input) {
        match (input, input.action()) {
            (_, Some(Action::Newline)) => self.newline(),
            (_, Some(way @ (Action::Previous | Action::Next))) => {
                _ = self.step(way == Action::Previous)
            }
            (Input::Key(key), _) => self.key(*key),
            (Input::Paste(text), _) => self.insert(text, LARGE_DRAFT),
        }
    }

    pub fn newline(&mut self) {
        self.change().insert_newline();
    }

    /// Moves a row up or down, and tells whether there was one.
    pub fn step(&mut self, up: bool) -> bool {
        let before = self.area.cursor();
        self.change().move_cursor(if up { CursorMove::Up } else { CursorMove::Down });
        self.area.cursor() != before
    }

    /// Types or edits. Other keys do nothing.
    pub fn key(&mut self, key: Key) {
        self.guard_labels();
        if let Some(typed) = key.text() {
            self.change().insert_char(typed);
        } else if let Some(edit) = keys::lookup(keys::EDITS, key) {
            self.edit(edit);
        }
    }

    /// At most `height` rows around the cursor; `placeholder` if there is no text.
    pub fn panel(
        &mut self,
        mut margin: Margin,
        placeholder: &str,
        width: usize,
        height: usize,
    ) -> Panel {
        let columns =
            u16::try_from(width.saturating_sub(margin.width())).unwrap_or(u16::MAX).max(3);
        self.drawn.take_if(|(buffer, _)| buffer.area.width != columns);
        let (buffer, at) = &*self.drawn.get_or_insert_with(|| {
            let area = Rect::new(0, 0, columns, self.area.measure(columns).content_rows);
            let mut buffer = Buffer::empty(area);
            self.area.render(area, &mut buffer);
            (buffer, self.area.rendered_cursor_position().unwrap_or_default())
        });
        let area = buffer.area;

        let height = u16::try_from(height.max(1)).unwrap_or(u16::MAX).min(area.height);
        self.top_row =
            self.top_row.clamp((at.y + 1).saturating_sub(height), at.y).min(area.height - height);
        let rows = (self.top_row..self.top_row + height).map(|y| {
            let content = if self.area.is_empty() {
                text::clip(text::span(placeholder, theme::QUIET), columns.into())
            } else {
                let cells = &buffer.content[buffer.index_of(0, y)..][..columns.into()];
                text::drawn(&crate::protocol::Run::of_cells(cells))
            };
            [margin.take(), content.spans].concat().into()
        });
        let rows = rows.collect();
        let cursor = Cursor {
            row: (at.y - self.top_row).into(),
            column: margin.width() + usize::from(at.x),
        };
        Panel { rows, cursor: Some(cursor) }
    }

    fn change(&mut self) -> &mut TextArea<'static> {
        self.drawn = None;
        &mut self.area
    }

    fn edit(&mut self, edit: Edit) {
        let area = self.change();
        match edit {
            Edit::Back => area.move_cursor(CursorMove::Back),
            Edit::Forward => area.move_cursor(CursorMove::Forward),
            Edit::WordBack => area.move_cursor(CursorMove::WordBack),
            Edit::WordForward => area.move_cursor(CursorMove::WordForward),
            Edit::LineStart => area.move_cursor(CursorMove::Head),
            Edit::LineEnd => area.move_cursor(CursorMove::End),
            Edit::DeleteBack => _ = area.delete_char(),
            Edit::DeleteForward => _ = area.delete_next_char(),
            Edit::CutWordBack => _ = area.delete_word(),
            Edit::CutWordForward => _ = area.delete_next_word(),
            Edit::CutToStart => _ = area.delete_line_by_head(),
            Edit::CutToEnd => _ = area.delete_line_by_end(),
            Edit::Yank => _ = area.paste(),
            Edit::Undo => _ = area.undo(),
            Edit::Redo => _ = area.redo(),
        }
    }

    /// Of a large text it folds only the middle: the user's own words are most often at its ends.
    fn bring_back(&mut self, text: &str) {
        if fits(text, LARGE_DRAFT) {
            return self.insert(text, LARGE_DRAFT);
        }
        let is_plain = |c: &char| *c != '\n' && fits(c.encode_utf8(&mut [0; 4]), LARGE_DRAFT);
        let head: usize = text.chars().take(EDGE).take_while(is_plain).map(char::len_utf8).sum();
        let (head, rest) = text.split_at(head + usize::from(text[head..].starts_with('\n')));
        let trimmed = rest.trim_end_matches('\n');
        let tail: usize =
            trimmed.chars().rev().take(EDGE).take_while(is_plain).map(char::len_utf8).sum();
        let middle = &trimmed[..trimmed.len() - tail];
        let (middle, tail) = rest.split_at(middle.strip_suffix('\n').unwrap_or(middle).len());
        let label = self.fold(middle);
        self.change().insert_str([head, &label, tail].concat());
    }

    fn insert(&mut self, text: &str, limits: (usize, usize)) {
        let shown = if fits(text, limits) { text.to_owned() } else { self.fold(text) };
        self.change().insert_str(shown);
    }

    /// Gives the label that stands for the text. The same text has the same label.
    fn fold(&mut self, text: &str) -> String {
        if let Some((label, _)) = self.folded.iter().find(|(_, paste)| paste == text) {
            return label.clone();
        }
        let size = match text.lines().count() {
            1 => text::count(text.chars().count(), "character"),
            lines => text::count(lines, "line"),
        };
        let labels = (self.folded.len() + 1..).map(|number| format!("[paste {number}: {size}]"));
        let mut free = labels.filter(|label| self.folded.iter().all(|(other, _)| other != label));
        let label = free.next().unwrap_or_default();
        self.folded.push((label.clone(), text.to_owned()));
        label
    }

    /// Makes each label move and delete as one character, since a damaged one would lose its paste.
    fn guard_labels(&mut self) {
        let mut ranges = Vec::new();
        for (label, _) in &self.folded {
            for (row, line) in self.area.lines().iter().enumerate() {
                ranges.extend(line.match_indices(label).map(|(offset, _)| {
                    let start_col = line[..offset].chars().count();
                    AtomicRange { row, start_col, end_col: start_col + label.len() }
                }));
            }
        }
        self.area.try_set_atomic_ranges(ranges).ok();
    }
}

/// Control characters cannot be shown in place, so text that has any is folded too.
fn fits(text: &str, (most_lines, most_bytes): (usize, usize)) -> bool {
    text.len() <= most_bytes && text.lines().count() <= most_lines && printable(text) == text
}
