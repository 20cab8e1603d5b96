//! Word wrap for text that arrives in pieces: a row is handed over as soon as it is final.

use std::mem;

use ratatui::{style::Style, text::Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::{Row, append, clean, padding};

/// The most columns of a URL or path that are kept in one piece.
const LONGEST_LINK: usize = 2048;

/// What stands before the first row of a text, and before the others. Both are equally wide.
#[derive(Clone, Default)]
pub struct Margin {
    pub first: Vec<Span<'static>>,
    pub rest: Vec<Span<'static>>,
}

impl Margin {
    /// A mark before the first row, with the others indented to match.
    pub fn hanging(mark: &str, style: Style) -> Self {
        Self { first: vec![super::span(mark, style)], rest: vec![padding(mark.width())] }
    }

    pub fn width(&self) -> usize {
        self.rest.iter().map(Span::width).sum()
    }

    /// The margin of the next row.
    pub fn take(&mut self) -> Vec<Span<'static>> {
        mem::replace(&mut self.first, self.rest.clone())
    }
}

/// Wraps each line of a plain text.
pub fn wrap(text: &str, style: Style, mut margin: Margin, width: usize) -> Vec<Row> {
    let mut rows = Vec::new();
    for line in text.lines() {
        let margin = Margin { first: margin.take(), rest: margin.rest.clone() };
        let mut wrapper = Wrapper::new(margin, width);
        wrapper.push(line, style, &mut rows);
        wrapper.finish(&mut rows);
    }
    rows
}

/// Wraps one line. A URL or path that is wider than a row gets an over-wide row of its own, which
/// the terminal wraps, so that it can be clicked and copied.
#[derive(Clone)]
pub struct Wrapper {
    margin: Margin,
    room: usize,
    row: Measured,
    /// The spaces between `row` and `word`, which a break swallows.
    gap: Measured,
    word: Measured,
}

impl Wrapper {
    pub fn new(margin: Margin, width: usize) -> Self {
        let empty = Measured::default;
        let mut wrapper = Self { margin, room: 0, row: empty(), gap: empty(), word: empty() };
        wrapper.set_width(width);
        wrapper
    }

    pub fn set_width(&mut self, width: usize) {
        self.room = width.saturating_sub(self.margin.width()).max(2);
    }

    pub fn push(&mut self, text: &str, style: Style, out: &mut Vec<Row>) {
        for grapheme in clean(text).graphemes(true) {
            if grapheme == " " {
                self.place_word(out);
                if self.gap.width < self.room {
                    self.gap.push(grapheme, 1, style);
                }
                continue;
            }
            let width = grapheme.width();
            // Scripts with wide characters have no spaces to break at.
            if width > 1 || self.is_full(width) {
                self.place_word(out);
            }
            self.word.push(grapheme, width, style);
        }
    }

    pub fn finish(mut self, out: &mut Vec<Row>) {
        self.place_word(out);
        self.end_row(out);
    }

    /// Whether the word must be cut before so many more columns.
    fn is_full(&self, more: usize) -> bool {
        let width = self.word.width + more;
        let is_link = || self.word.spans.iter().any(|span| span.content.contains('/'));
        width > self.room && (width > LONGEST_LINK || !is_link())
    }

    fn place_word(&mut self, out: &mut Vec<Row>) {
        if self.word.spans.is_empty() {
            return;
        }
        if self.row.width + self.gap.width + self.word.width > self.room {
            self.gap = Measured::default();
            if self.row.width > 0 {
                self.end_row(out);
            }
        }
        self.row.absorb(&mut self.gap);
        self.row.absorb(&mut self.word);
    }

    fn end_row(&mut self, out: &mut Vec<Row>) {
        let mut spans = self.margin.take();
        spans.extend(mem::take(&mut self.row).spans);
        out.push(spans.into());
    }
}

#[derive(Clone, Default)]
struct Measured {
    spans: Vec<Span<'static>>,
    width: usize,
}

impl Measured {
    fn push(&mut self, text: &str, width: usize, style: Style) {
        append(&mut self.spans, text, style);
        self.width += width;
    }

    fn absorb(&mut self, other: &mut Self) {
        self.width += mem::take(&mut other.width);
        for span in other.spans.drain(..) {
            append(&mut self.spans, &span.content, span.style);
        }
    }
}
