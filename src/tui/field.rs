//! A text field: tui-textarea with altatui's keys, a real cursor, and large pastes folded.

use ratatui::{buffer::Buffer, layout::Rect, widgets::Widget};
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

pub struct Field {
    area: TextArea<'static>,
    /// The label that stands in the text for each folded paste, and the paste.
    folded: Vec<(String, String)>,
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
        Self { area, folded: Vec::new(), top_row: 0 }
    }

    pub fn mask(&mut self) {
        self.area.set_mask_char('•');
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

    /// Replaces the text, which undo brings back.
    pub fn set_text(&mut self, text: &str) {
        self.area.clear();
        self.insert(text, LARGE_DRAFT);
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
        (0..length).for_each(|_| self.area.move_cursor(CursorMove::Back));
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

    /// Feeds a field of one line.
    pub fn type_line(&mut self, input: &Input) {
        match input {
            Input::Key(key) => _ = self.key(*key),
            Input::Paste(text) => self.paste(&text.trim_matches('\n').replace('\n', " ")),
        }
    }

    /// Feeds a field of several lines.
    pub fn type_text(&mut self, input: &Input) {
        match (input, input.action()) {
            (_, Some(Action::Newline)) => self.newline(),
            (_, Some(way @ (Action::Previous | Action::Next))) => {
                _ = self.step(way == Action::Previous)
            }
            (Input::Key(key), _) => _ = self.key(*key),
            (Input::Paste(text), _) => self.insert(text, LARGE_DRAFT),
        }
    }

    pub fn newline(&mut self) {
        self.area.insert_newline();
    }

    /// Moves a row up or down, and tells whether there was one.
    pub fn step(&mut self, up: bool) -> bool {
        let before = self.area.cursor();
        self.area.move_cursor(if up { CursorMove::Up } else { CursorMove::Down });
        self.area.cursor() != before
    }

    /// Tells whether the key is one that types or edits.
    pub fn key(&mut self, key: Key) -> bool {
        self.guard_labels();
        if let Some(typed) = key.text() {
            self.area.insert_char(typed);
            return true;
        }
        keys::lookup(keys::EDITS, key).map(|edit| self.edit(edit)).is_some()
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
        let area = Rect::new(0, 0, columns, self.area.measure(columns).content_rows);
        let mut buffer = Buffer::empty(area);
        self.area.render(area, &mut buffer);
        let at = self.area.rendered_cursor_position().unwrap_or_default();

        let height = u16::try_from(height.max(1)).unwrap_or(u16::MAX).min(area.height);
        self.top_row =
            self.top_row.clamp((at.y + 1).saturating_sub(height), at.y).min(area.height - height);
        let rows = (self.top_row..self.top_row + height).map(|y| {
            let content = if self.is_empty() {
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

    fn edit(&mut self, edit: Edit) {
        let area = &mut self.area;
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

    fn insert(&mut self, text: &str, limits: (usize, usize)) {
        if fits(text, limits) {
            self.area.insert_str(text);
            return;
        }
        let size = match text.lines().count() {
            1 => text::count(text.chars().count(), "character"),
            lines => text::count(lines, "line"),
        };
        let label = format!("[paste {}: {size}]", self.folded.len() + 1);
        self.area.insert_str(&label);
        self.folded.push((label, text.to_owned()));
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
