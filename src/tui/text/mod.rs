//! Styled rows of text: making them safe, and fitting them to a width.

mod wrap;

use std::{borrow::Cow, mem};

use ratatui::{
    style::Style,
    text::{Line, Span},
};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

pub use wrap::{Margin, Wrapper, wrap};

use super::theme;
use crate::protocol::{Run, Size, printable};

pub type Row = Line<'static>;

/// Rows of the screen, and where in them the cursor shows, if it does.
#[derive(Default)]
pub struct Panel {
    pub rows: Vec<Row>,
    pub cursor: Option<Cursor>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cursor {
    pub row: usize,
    pub column: usize,
}

impl Panel {
    /// Puts `below` under these rows. Its cursor, if any, becomes the cursor.
    pub fn stack(&mut self, below: impl Into<Self>) {
        let below = below.into();
        let moved = below.cursor.map(|at| Cursor { row: at.row + self.rows.len(), ..at });
        self.cursor = moved.or(self.cursor);
        self.rows.extend(below.rows);
    }
}

impl From<Vec<Row>> for Panel {
    fn from(rows: Vec<Row>) -> Self {
        Self { rows, cursor: None }
    }
}

/// The width of text. The last column stays free, since terminals treat it in different ways.
pub fn width(size: Size) -> usize {
    usize::from(size.columns).saturating_sub(1)
}

/// Text that stays on its row and is as wide as it measures.
pub fn clean(text: &str) -> Cow<'_, str> {
    let text = printable(text);
    if text.contains(['\t', '\n']) {
        text.replace('\t', "    ").replace('\n', " ").into()
    } else {
        text
    }
}

pub fn span(text: impl AsRef<str>, style: Style) -> Span<'static> {
    Span::styled(clean(text.as_ref()).into_owned(), style)
}

pub fn row(text: impl AsRef<str>, style: Style) -> Row {
    span(text, style).into()
}

/// A line of a command or its output. The bar keeps it from passing for altatui's own words.
pub fn barred(line: impl AsRef<str>) -> Row {
    vec![span("  │ ", theme::QUIET), span(line, theme::PLAIN)].into()
}

/// More of the start of a text than one row can show, so that the rest need not be measured.
pub fn start(text: &str) -> &str {
    &text[..text.floor_char_boundary(2048)]
}

/// Adds text to spans, in the last one if it has this style.
pub fn append(spans: &mut Vec<Span<'static>>, text: &str, style: Style) {
    match spans.last_mut() {
        Some(last) if last.style == style => last.content.to_mut().push_str(text),
        _ if text.is_empty() => {}
        _ => spans.push(Span::styled(text.to_owned(), style)),
    }
}

/// The row cut into rows of at most `width` columns, as a terminal would wrap it.
pub fn split(row: &Row, width: usize) -> impl Iterator<Item = Row> {
    let mut graphemes = row
        .spans
        .iter()
        .flat_map(|span| span.content.graphemes(true).map(|grapheme| (grapheme, span.style)))
        .peekable();
    let mut first = true;
    std::iter::from_fn(move || {
        let (mut spans, mut used) = (Vec::new(), 0);
        while let Some((grapheme, style)) =
            graphemes.next_if(|(grapheme, _)| used == 0 || used + grapheme.width() <= width)
        {
            used += grapheme.width();
            append(&mut spans, grapheme, style);
        }
        (mem::take(&mut first) || !spans.is_empty()).then(|| spans.into())
    })
}

pub fn split_all(rows: &[Row], width: usize) -> Vec<Row> {
    rows.iter().flat_map(|row| split(row, width)).collect()
}

/// The row, ending in an ellipsis if it is wider than `width`.
pub fn clip(row: impl Into<Row>, width: usize) -> Row {
    let row = row.into();
    if row.width() <= width {
        return row;
    }
    let mut start = split(&row, width.saturating_sub(1)).next().unwrap_or_default();
    start.push_span(span("…", theme::QUIET));
    start
}

pub fn padding(columns: usize) -> Span<'static> {
    Span::raw(" ".repeat(columns))
}

/// Such as "1 line" or "2 lines".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The last `height` rows.
pub fn last(mut rows: Vec<Row>, height: usize) -> Vec<Row> {
    rows.split_off(rows.len().saturating_sub(height))
}

/// What a ratatui widget drew on one row.
pub fn drawn(runs: &[Run]) -> Row {
    runs.iter().map(|run| span(&run.text, run.style)).collect()
}
