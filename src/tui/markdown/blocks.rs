//! What the start of a line says: the quotes and list items that it is in, and its own kind.

use ratatui::style::Style;
use unicode_width::UnicodeWidthStr;

use crate::tui::{
    text::{self, Margin, Row},
    theme,
};

/// Marks beyond this depth are text, so that the margin leaves room for some.
const DEEPEST: usize = 8;

/// Whether a line that has only such characters so far may still turn out to be of any kind.
pub fn is_mark(c: char) -> bool {
    c.is_ascii_digit() || " \t>-+*_#`~.)".contains(c)
}

#[derive(Clone)]
enum Container {
    Quote,
    /// `indent` is where its text begins in the source, and `marker` is what shows.
    Item {
        indent: usize,
        marker: String,
    },
}

#[derive(Clone, Copy)]
pub enum Leaf<'a> {
    Blank,
    Rule,
    /// A heading or a line of a paragraph.
    Prose(Style, &'a str),
    Indented(&'a str),
    /// The line that opens a code block, with its indent.
    Fence(&'a str),
    TableRow(&'a str),
}

pub struct Start<'a> {
    /// How many of the open containers go on.
    kept: usize,
    opened: Vec<Container>,
    pub leaf: Leaf<'a>,
}

#[derive(Default)]
pub struct Containers {
    open: Vec<Container>,
    begun: bool,
    after_blank: bool,
    in_paragraph: bool,
}

impl Containers {
    pub fn read<'a>(&self, line: &'a str) -> Start<'a> {
        let (kept, mut rest) = self.continued(line);
        let mut opened = Vec::new();
        if !self.in_paragraph && indent(rest) >= 4 && !rest.trim().is_empty() {
            let is_structure = opening(rest).is_some() || is_fence(rest.trim_start());
            if kept == 0 || !is_structure {
                return Start { kept, opened, leaf: Leaf::Indented(rest) };
            }
        }
        while kept + opened.len() < DEEPEST
            && !is_rule(rest)
            && let Some((container, inside)) = opening(rest)
        {
            opened.push(container);
            rest = inside;
        }
        let leaf = match (leaf(rest), opened.last()) {
            (Leaf::Blank, Some(Container::Item { .. })) => Leaf::Prose(theme::PLAIN, ""),
            (leaf, _) => leaf,
        };
        Start { kept, opened, leaf }
    }

    /// The line without the marks and indents of the containers that it continues.
    pub fn strip<'a>(&self, line: &'a str) -> &'a str {
        self.continued(line).1
    }

    pub fn blank(&mut self, start: &Start) {
        self.open.truncate(start.kept);
        (self.after_blank, self.in_paragraph) = (self.begun, false);
    }

    /// Moves into the line's containers, adds the blank row that is due, and gives its margin.
    pub fn enter(&mut self, start: &Start, out: &mut Vec<Row>) -> Margin {
        self.open.truncate(start.kept);
        let blank_margin = |container: &Container| match container {
            Container::Quote => text::span("│ ", theme::QUIET),
            Container::Item { marker, .. } => text::padding(marker.width()),
        };
        let mut first: Vec<_> = self.open.iter().map(blank_margin).collect();
        if self.after_blank {
            let quoted = self.open.iter().any(|container| matches!(container, Container::Quote));
            out.push(if quoted { first.clone().into() } else { Row::default() });
        }
        first.extend(start.opened.iter().map(|container| match container {
            Container::Quote => blank_margin(container),
            Container::Item { marker, .. } => text::span(marker, theme::PLAIN),
        }));
        self.open.extend_from_slice(&start.opened);
        (self.begun, self.after_blank) = (true, false);
        self.in_paragraph = matches!(start.leaf, Leaf::Prose(..));
        Margin { first, rest: self.open.iter().map(blank_margin).collect() }
    }

    fn continued<'a>(&self, line: &'a str) -> (usize, &'a str) {
        let mut rest = line;
        for (index, container) in self.open.iter().enumerate() {
            let inside = match container {
                Container::Quote => quoted(rest),
                // Models nest by two spaces whatever the marker's width.
                Container::Item { indent: wanted, .. } => (indent(rest) >= 2
                    || rest.trim_start().is_empty())
                .then(|| unindent(rest, *wanted)),
            };
            match inside {
                Some(inside) => rest = inside,
                None => return (index, rest),
            }
        }
        (self.open.len(), rest)
    }
}

pub fn indent(line: &str) -> usize {
    line.chars().map_while(indent_of).sum()
}

/// The line without up to `columns` of its indent.
pub fn unindent(line: &str, columns: usize) -> &str {
    let mut removed = 0;
    line.trim_start_matches(|c| {
        indent_of(c).is_some_and(|width| {
            removed += width;
            removed - width < columns
        })
    })
}

fn indent_of(c: char) -> Option<usize> {
    match c {
        ' ' => Some(1),
        '\t' => Some(4),
        _ => None,
    }
}

fn quoted(line: &str) -> Option<&str> {
    let inside = line.trim_start().strip_prefix('>')?;
    Some(inside.strip_prefix(' ').unwrap_or(inside))
}

/// The container that the line opens, and what is inside it.
fn opening(line: &str) -> Option<(Container, &str)> {
    if let Some(inside) = quoted(line) {
        return Some((Container::Quote, inside));
    }
    let (mark, inside) = line.trim_start().split_once([' ', '\t'])?;
    let marker = match mark.strip_suffix(['.', ')']) {
        _ if matches!(mark, "-" | "+" | "*") => "• ".to_owned(),
        Some(number) if number.len() < 10 && number.parse::<u32>().is_ok() => format!("{mark} "),
        _ => return None,
    };
    let indent = indent(line) + mark.len() + 1 + indent(inside);
    Some((Container::Item { indent, marker }, inside.trim_start()))
}

fn leaf(line: &str) -> Leaf<'_> {
    let text = line.trim_start();
    let title = text.trim_start_matches('#');
    match text.len() - title.len() {
        1 if title.starts_with(' ') => Leaf::Prose(theme::TITLE, title),
        2..=6 if title.starts_with(' ') => Leaf::Prose(theme::STRONG, title),
        _ if text.is_empty() => Leaf::Blank,
        _ if is_rule(text) => Leaf::Rule,
        _ if is_fence(text) => Leaf::Fence(line),
        _ if text.starts_with('|') => Leaf::TableRow(text),
        _ => Leaf::Prose(theme::PLAIN, text),
    }
}

fn is_fence(text: &str) -> bool {
    text.starts_with("~~~")
        || text.starts_with("```") && !text.trim_start_matches('`').contains('`')
}

fn is_rule(line: &str) -> bool {
    ['-', '*', '_'].into_iter().any(|mark| {
        line.chars().all(|c| c == mark || c.is_whitespace()) && line.matches(mark).count() >= 3
    })
}
