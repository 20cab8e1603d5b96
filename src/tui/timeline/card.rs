//! The card of a tool call, while it runs and once it is done.

use ratatui::style::Style;
use unicode_width::UnicodeWidthStr;

use super::{Detail, diff, fold};
use crate::{
    protocol::{ToolBody, ToolCard, ToolHeading, ToolOutcome},
    tui::{
        surfaces::{self, Pane},
        text::{self, Row},
        theme,
    },
};

const LONGEST_SUBJECT: usize = 240;
const LIVE_LINES: usize = 5;
const LIVE_BYTES: usize = 8192;

pub struct LiveCard {
    heading: ToolHeading,
    /// The end of the output so far.
    output: String,
}

impl LiveCard {
    pub fn new(heading: ToolHeading) -> Self {
        Self { heading, output: String::new() }
    }

    pub fn id(&self) -> &str {
        &self.heading.id
    }

    pub fn push(&mut self, output: &str) {
        self.output.push_str(output);
        let excess = self.output.len().saturating_sub(LIVE_BYTES);
        self.output.drain(..self.output.ceil_char_boundary(excess));
    }

    /// The heading, and in what is left of `height` its renderer's pane or else the latest output.
    pub fn rows(&self, width: usize, height: usize, pane: Option<&mut Pane>) -> Vec<Row> {
        let mut rows = vec![text::clip(heading(&self.heading, "○", theme::ACCENT), width)];
        let drawn = pane.map(|it| it.panel(width.saturating_sub(2), height.saturating_sub(1)));
        if let Some(drawn) = drawn.filter(|it| !it.rows.is_empty()) {
            return [rows, surfaces::indented(drawn).rows].concat();
        }
        let latest = self.output.lines().rev().take(LIVE_LINES.min(height.saturating_sub(1)));
        rows.extend(latest.map(|line| output_row(line, width)));
        rows[1..].reverse();
        rows
    }
}

pub fn rows(card: &ToolCard, detail: Detail, width: usize) -> Vec<Row> {
    let (mark, style, unsaid) = match card.outcome {
        ToolOutcome::Done => ("●", theme::GOOD, ""),
        ToolOutcome::Failed => ("✗", theme::BAD, "failed"),
        ToolOutcome::Refused => ("✗", theme::CAUTION, "refused"),
        ToolOutcome::Stopped => ("■", theme::CAUTION, "stopped"),
    };
    let mut first = heading(&card.heading, mark, style);
    let summary = if card.summary.is_empty() { unsaid } else { &card.summary };
    if !summary.is_empty() {
        first.push_span(text::span(format!(" · {summary}"), theme::QUIET));
    }
    let body = body_rows(&card.body, &card.heading.subject, detail, width);
    let subject = card.heading.subject.trim();
    let was_cut = subject.contains('\n') || subject.width() >= LONGEST_SUBJECT;
    let subject = if was_cut && detail == Detail::Whole { subject } else { "" };
    [vec![first], subject.split_terminator('\n').map(text::barred).collect(), body].concat()
}

fn body_rows(body: &ToolBody, subject: &str, detail: Detail, width: usize) -> Vec<Row> {
    match body {
        ToolBody::Drawn { frame, .. }
            if detail == Detail::Folded && surfaces::fits(frame, width.saturating_sub(2)) =>
        {
            surfaces::indented(surfaces::frame_rows(frame, width.saturating_sub(2))).rows
        }
        ToolBody::Drawn { plain, .. } => body_rows(plain, subject, detail, width),
        ToolBody::None => Vec::new(),
        ToolBody::Output(output) if detail == Detail::Whole => {
            output.trim_end().lines().map(|line| text::barred(as_shown(line))).collect()
        }
        ToolBody::Diffs(diffs) if detail == Detail::Whole => diff::rows(diffs, subject),
        ToolBody::Output(output) => {
            let lines = output.lines().filter(|line| !line.trim().is_empty());
            fold(lines.map(|line| output_row(line, width)).collect(), 2, 4)
        }
        ToolBody::WholeOutput(output) => {
            output.trim_end().lines().map(|line| text::row(as_shown(line), theme::PLAIN)).collect()
        }
        ToolBody::Diffs(diffs) => {
            let rows = fold(diff::rows(diffs, subject), 60, 0);
            rows.into_iter().map(|row| text::clip(row, 4 * width)).collect()
        }
    }
}

fn heading(heading: &ToolHeading, mark: &str, style: Style) -> Row {
    let subject = text::start(heading.subject.trim()).replace('\n', " ↵ ");
    let mut spans =
        vec![text::span(format!("{mark} "), style), text::span(&heading.verb, theme::STRONG)];
    if !subject.is_empty() {
        spans.extend(
            text::clip(text::span(format!(" {subject}"), theme::PLAIN), LONGEST_SUBJECT).spans,
        );
    }
    spans.into()
}

fn output_row(line: &str, width: usize) -> Row {
    text::clip(text::span(format!("  │ {}", as_shown(line)), theme::QUIET), width)
}

/// A line of output without its control sequences, and without what a progress bar has overwritten.
fn as_shown(line: &str) -> String {
    let mut parts = line.rsplit('\r').map(|part| anstream::adapter::strip_str(part).to_string());
    parts.find(|part| !part.is_empty()).unwrap_or_default()
}
