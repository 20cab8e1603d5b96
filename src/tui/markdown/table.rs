//! Tables. Rows wait until the widths are known: at the table's end, or once it has grown long.

use std::mem;

use ratatui::{layout::Alignment, style::Style, text::Span};

use super::inline::{self, Prose};
use crate::tui::{
    text::{self, Margin, Row, Wrapper},
    theme,
};

/// With this many lines waiting, the widths are frozen.
const MOST_WAITING: usize = 16;
const GUTTER: usize = 2;
const NARROWEST_COLUMN: usize = 4;

type Cell = Vec<Span<'static>>;

#[derive(Clone)]
pub struct Table {
    base: Style,
    margin: Margin,
    waiting: Vec<String>,
    layout: Option<Layout>,
}

#[derive(Clone)]
enum Layout {
    Columns(Vec<(usize, Alignment)>),
    /// Too many columns for the screen: a row for each cell, after its heading.
    Records(Vec<Cell>),
    /// Lines that begin with a bar but are no table.
    Text,
}

impl Table {
    pub fn new(line: &str, base: Style, margin: Margin) -> Self {
        Self { base, margin, waiting: vec![line.to_owned()], layout: None }
    }

    pub fn push(&mut self, line: &str, width: usize, out: &mut Vec<Row>) {
        self.waiting.push(line.to_owned());
        if self.layout.is_some() || self.waiting.len() >= MOST_WAITING {
            self.flush(width, out);
        }
    }

    pub fn finish(mut self, width: usize, out: &mut Vec<Row>) {
        self.flush(width, out);
    }

    fn flush(&mut self, width: usize, out: &mut Vec<Row>) {
        let room = width.saturating_sub(self.margin.width());
        let (mut lines, mut rows) = (mem::take(&mut self.waiting), Vec::new());
        let layout = self.layout.take().unwrap_or_else(|| self.begin(&mut lines, room, &mut rows));
        for line in &lines {
            match &layout {
                Layout::Columns(columns) => {
                    side_by_side(&cells(line, self.base), columns, &mut rows)
                }
                Layout::Records(headings) => {
                    record(headings, cells(line, self.base), room, &mut rows)
                }
                Layout::Text => {
                    let mut prose = Prose::new(self.base, Margin::default(), room);
                    prose.push(line, &mut rows);
                    prose.finish(&mut rows);
                }
            }
        }
        self.layout = Some(layout);
        out.extend(rows.into_iter().map(|row| Row::from([self.margin.take(), row.spans].concat())));
    }

    /// Chooses the layout, and takes the heading out of `lines` and into `out`.
    fn begin(&self, lines: &mut Vec<String>, room: usize, out: &mut Vec<Row>) -> Layout {
        let Some(alignments) = lines.get(1).and_then(|line| alignments(line)) else {
            return Layout::Text;
        };
        let headings = cells(&lines[0], self.base.patch(theme::STRONG));
        lines.drain(..2);
        let body: Vec<_> = lines.iter().map(|line| cells(line, self.base)).collect();
        let widest = |column: usize| {
            let cells = body.iter().chain([&headings]).filter_map(|row| row.get(column));
            cells.map(|cell| cell.iter().map(Span::width).sum()).fold(2, usize::max)
        };
        let wanted: Vec<usize> = (0..alignments.len()).map(widest).collect();
        let total = |cap: usize| wanted.iter().map(|&it| it.min(cap) + GUTTER).sum::<usize>();
        let Some(cap) = (NARROWEST_COLUMN..=room).rev().find(|&cap| total(cap) <= room + GUTTER)
        else {
            return Layout::Records(headings);
        };
        let columns: Vec<_> = wanted.iter().map(|&it| it.min(cap)).zip(alignments).collect();
        side_by_side(&headings, &columns, out);
        let rules: Vec<_> = columns.iter().map(|(width, _)| "─".repeat(*width)).collect();
        out.push(text::row(rules.join(&" ".repeat(GUTTER)), theme::QUIET));
        Layout::Columns(columns)
    }
}

fn split(line: &str) -> impl Iterator<Item = &str> {
    let line = line.trim();
    let mut escaped = false;
    let is_bar = move |c| !mem::replace(&mut escaped, c == '\\') && c == '|';
    line.strip_prefix('|').unwrap_or(line).split_terminator(is_bar).map(str::trim)
}

fn cells(line: &str, style: Style) -> Vec<Cell> {
    split(line).map(|cell| inline::spans(&cell.replace("\\|", "|"), style)).collect()
}

/// What the line under the heading says; none if it is no such line.
fn alignments(line: &str) -> Option<Vec<Alignment>> {
    let alignment = |cell: &str| {
        let dashes = cell.trim_matches(':');
        (!dashes.is_empty() && dashes.chars().all(|c| c == '-')).then(|| {
            match (cell.starts_with(':'), cell.ends_with(':')) {
                (true, true) => Alignment::Center,
                (false, true) => Alignment::Right,
                _ => Alignment::Left,
            }
        })
    };
    split(line).map(alignment).collect::<Option<Vec<_>>>().filter(|all| !all.is_empty())
}

fn wrapped<'a>(spans: impl IntoIterator<Item = &'a Span<'static>>, width: usize) -> Vec<Row> {
    let (mut wrapper, mut rows) = (Wrapper::new(Margin::default(), width), Vec::new());
    spans.into_iter().for_each(|span| wrapper.push(&span.content, span.style, &mut rows));
    wrapper.finish(&mut rows);
    text::split_all(&rows, width.max(2))
}

fn side_by_side(cells: &[Cell], columns: &[(usize, Alignment)], out: &mut Vec<Row>) {
    // Cells past the last column, as from a bar in code, join it rather than vanish.
    let (own, extra) = cells.split_at(cells.len().min(columns.len()));
    let mut own = own.to_vec();
    if let Some(last) = own.last_mut() {
        last.extend(extra.iter().flat_map(|cell| [vec![Span::raw(" | ")], cell.clone()].concat()));
    }
    let cells: Vec<_> =
        own.iter().zip(columns).map(|(cell, (width, _))| wrapped(cell, *width)).collect();
    for index in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
        let (mut spans, mut owed) = (Vec::new(), 0);
        for (cell, &(width, alignment)) in cells.iter().zip(columns) {
            let Some(part) = cell.get(index).filter(|part| part.width() > 0) else {
                owed += width + GUTTER;
                continue;
            };
            let slack = width.saturating_sub(part.width());
            let before = match alignment {
                Alignment::Left => 0,
                Alignment::Center => slack / 2,
                Alignment::Right => slack,
            };
            spans.push(text::padding(owed + before));
            spans.extend_from_slice(&part.spans);
            owed = slack - before + GUTTER;
        }
        out.push(spans.into());
    }
}

fn record(headings: &[Cell], cells: Vec<Cell>, width: usize, out: &mut Vec<Row>) {
    let colon = Span::raw(": ");
    for (index, cell) in cells.iter().enumerate() {
        let heading = headings.get(index).into_iter().flatten();
        out.extend(wrapped(heading.chain([&colon]).chain(cell), width));
    }
    out.push(text::row("─", theme::QUIET));
}
