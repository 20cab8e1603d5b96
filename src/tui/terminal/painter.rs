//! Appends finished rows to the terminal's history, and redraws the live area below by difference.
//!
//! It never learns where on the screen it is: every move is relative to the cursor.

use std::borrow::Cow;

use ratatui::style::{Modifier, Style};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::{
    palette::{Depth, Palette},
    pen::Pen,
};
use crate::{
    protocol::{Size, Theme},
    tui::text::{self, Cursor, Panel, Row},
};

pub struct Painter {
    pen: Pen,
    columns: usize,
    rows: usize,
    /// The live area as the terminal has it.
    shown: Vec<Row>,
    cursor: Cursor,
    cursor_visible: bool,
}

impl Painter {
    pub fn new(size: Size, depth: Depth) -> Self {
        Self {
            pen: Pen::new(Palette { depth, theme: Theme::default() }),
            columns: size.columns.into(),
            rows: size.rows.into(),
            shown: Vec::new(),
            cursor: Cursor::default(),
            cursor_visible: true,
        }
    }

    pub fn set_theme(&mut self, theme: Theme) {
        if std::mem::replace(&mut self.pen.palette.theme, theme) != theme {
            self.clear();
        }
    }

    pub fn take_output(&mut self) -> String {
        self.pen.take_output()
    }

    /// Removes the live area and leaves the cursor, visible, where it began.
    pub fn clear(&mut self) {
        self.pen.forget_column();
        self.pen.erase_from(0);
        self.shown.clear();
        self.cursor = Cursor::default();
        self.show_cursor(true);
    }

    /// Starts afresh after a sequence that puts the cursor where the live area is to begin.
    pub fn restart_after(&mut self, sequence: &str) {
        self.pen.control(sequence);
        self.pen.renumber(0);
        self.clear();
    }

    /// Removes the live area after a resize. A terminal that `reflows` has wrapped its long rows.
    pub fn resize(&mut self, size: Size, reflows: bool) {
        let columns = size.columns.into();
        if reflows {
            let mut above = 0;
            for (index, row) in self.shown.iter().enumerate().take(self.cursor.row + 1) {
                let mut width = glyphs(row, self.columns).iter().map(|glyph| glyph.width).sum();
                if index == self.cursor.row {
                    width = usize::min(width, self.cursor.column + 1);
                }
                above += width.div_ceil(columns).max(1);
            }
            self.pen.renumber(above.saturating_sub(1));
        }
        (self.columns, self.rows) = (columns, size.rows.into());
        self.clear();
    }

    /// Finished rows may be of any width, and the terminal wraps them. Live rows are clipped.
    pub fn paint(&mut self, finished: &[Row], mut live: Panel) {
        live.rows.truncate(self.rows);
        let in_reach = finished.len() + live.rows.len() <= self.rows;
        if in_reach && finished.iter().all(|row| row.width() <= self.columns) {
            self.update(&finished.iter().chain(&live.rows).collect::<Vec<_>>());
            self.place_cursor(finished.len(), &live);
        } else {
            self.append(finished);
            self.update(&live.rows.iter().collect::<Vec<_>>());
            self.place_cursor(0, &live);
        }
        self.shown = live.rows;
    }

    fn append(&mut self, finished: &[Row]) {
        self.pen.erase_from(0);
        self.shown.clear();
        for row in finished {
            for span in &row.spans {
                self.pen.write(&text::clean(&span.content), 0, span.style);
            }
            self.pen.control("\r\n");
        }
    }

    fn update(&mut self, rows: &[&Row]) {
        if rows.len() > self.shown.len() {
            self.grow(rows);
        } else if rows.len() < self.shown.len() {
            self.pen.erase_from(rows.len());
        }
        for (index, (old, new)) in self.shown.iter().zip(rows).enumerate() {
            if old != *new {
                let (old, new) = (glyphs(old, self.columns), glyphs(new, self.columns));
                update_row(&mut self.pen, index, &old, &new, self.columns);
            }
        }
    }

    /// Adds blank rows: above the rows that merely move down, so that those are not sent again.
    fn grow(&mut self, rows: &[&Row]) {
        let added = rows.len() - self.shown.len();
        self.pen.move_to_row(rows.len() - 1);
        let moves = |(old, new): (&Row, &&Row)| !old.spans.is_empty() && old == *new;
        let first_moved = self.shown.iter().zip(&rows[added..]).position(moves);
        if let Some(index) = first_moved {
            self.pen.move_to_row(index);
            self.pen.insert_rows(added);
        }
        let index = first_moved.unwrap_or(self.shown.len());
        self.shown.splice(index..index, vec![Row::default(); added]);
    }

    fn place_cursor(&mut self, top: usize, live: &Panel) {
        let cursor = live.cursor.filter(|at| at.row < live.rows.len());
        // A hidden cursor waits at the top, where no reflow can come between it and the history.
        let Cursor { row, column } = cursor.unwrap_or_default();
        self.cursor = Cursor { row, column: column.min(self.columns - 1) };
        self.pen.move_to(top + row, self.cursor.column);
        self.pen.renumber(row);
        self.show_cursor(cursor.is_some());
    }

    fn show_cursor(&mut self, visible: bool) {
        if self.cursor_visible != visible {
            self.cursor_visible = visible;
            self.pen.control(if visible { "\x1b[?25h" } else { "\x1b[?25l" });
        }
    }
}

#[derive(PartialEq)]
struct Glyph<'a> {
    symbol: Cow<'a, str>,
    width: usize,
    style: Style,
}

impl Glyph<'_> {
    fn is_blank(&self) -> bool {
        let shows = Modifier::REVERSED | Modifier::UNDERLINED;
        self.symbol == " " && self.style.bg.is_none() && !self.style.add_modifier.intersects(shows)
    }

    /// Terminals disagree on the width of emoji sequences, so no move may count across one.
    fn has_sure_width(&self) -> bool {
        self.width < 2 || self.symbol.chars().nth(1).is_none()
    }
}

/// What shows of a row, made safe, without the blanks at its end.
fn glyphs(row: &Row, columns: usize) -> Vec<Glyph<'_>> {
    let mut used = 0;
    let mut glyphs: Vec<_> = row
        .spans
        .iter()
        .flat_map(|span| {
            span.content.graphemes(true).map(|grapheme| {
                let symbol = text::clean(grapheme);
                Glyph { width: symbol.width(), symbol, style: span.style }
            })
        })
        .take_while(|glyph| {
            used += glyph.width;
            used <= columns
        })
        .collect();
    while glyphs.pop_if(|glyph| glyph.is_blank()).is_some() {}
    glyphs
}

fn update_row(pen: &mut Pen, row: usize, old: &[Glyph], new: &[Glyph], columns: usize) {
    if old == new {
        return;
    }
    let width = |glyphs: &[Glyph]| glyphs.iter().map(|glyph| glyph.width).sum::<usize>();
    let same = |(old, new): &(&Glyph, &Glyph)| old == new && old.has_sure_width();
    let mut start = old.iter().zip(new).take_while(same).count();
    let mut end = new.len();
    let sure = old.iter().chain(new).all(Glyph::has_sure_width);
    let erase = !sure || width(new) < width(old);
    if erase && width(&new[..start]) < width(&old[start..]) {
        // tmux goes on reflowing a row at its old length unless all of it is erased.
        start = 0;
    } else if sure && width(new) == width(old) {
        end -= old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(same).count();
    }
    pen.move_to(row, width(&new[..start]));
    if erase {
        pen.control("\x1b[K");
    }
    for glyph in &new[start..end] {
        pen.write(&glyph.symbol, glyph.width, glyph.style);
    }
    if !sure || width(&new[..end]) == columns {
        pen.forget_column();
    }
}

#[cfg(test)]
mod tests {
    use std::num::NonZeroU16;

    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::tui::theme;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_frames_leave_the_history_followed_by_the_last_live_area(
            frames in vec((vec("[ab]{0,14}", 0..4), vec("(|a|ab|a b|界a|ab界界界界)", 1..7)), 1..8)
        ) {
            let cells = |count| NonZeroU16::new(count).unwrap();
            let mut terminal = vt100::Parser::new(cells(6), cells(10), 100);
            let mut painter = Painter::new(Size { columns: 10, rows: 6 }, Depth::Named);
            let rows = |texts: &[String]| texts.iter().map(|it| text::row(it, theme::GOOD)).collect::<Vec<_>>();
            let mut expected = Vec::new();
            for (finished, live) in &frames {
                let cursor = Some(Cursor { row: live.len() / 2, column: 1 });
                painter.paint(&rows(finished), Panel { rows: rows(live), cursor });
                terminal.process(painter.take_output().as_bytes());
                expected.extend(text::split_all(&rows(finished), 10).iter().map(Row::to_string));
            }
            expected.extend(frames.last().unwrap().1.clone());

            let screen = terminal.screen_mut();
            let mut seen = Vec::new();
            for back in (1..=screen.scrollback_len()).rev() {
                screen.set_scrollback(back);
                seen.extend(screen.rows(0, 10).next());
            }
            screen.set_scrollback(0);
            seen.extend(screen.rows(0, 10));
            let (seen, expected) = (seen.join("\n"), expected.join("\n"));
            prop_assert_eq!(seen.trim_end(), expected.trim_end());
        }
    }
}
