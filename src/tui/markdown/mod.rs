//! Markdown as rows, while it streams.
//!
//! Each character is read once, and a row is handed over as soon as no later text can change it.
//! The rows depend on the text alone, not on how it was cut into pieces. pulldown-cmark needs a
//! whole document, so block structure is read here, a line at a time, and it parses the spans.
//! As in chat, a line break in the source is a line break on screen.

mod blocks;
mod code;
mod inline;
mod table;
#[cfg(test)]
mod tests;

use std::mem;

use pulldown_cmark::{Event, Parser};
use ratatui::style::Style;

use self::{
    blocks::{Containers, Leaf},
    code::CodeBlock,
    inline::Prose,
    table::Table,
};
use super::{
    text::{self, Row},
    theme,
};

/// A line that is nothing but marks for this many bytes is judged by those.
const LONGEST_HEAD: usize = 256;

pub fn render(source: &str, base: Style, width: usize) -> Vec<Row> {
    let (mut markdown, mut rows) = (Markdown::new(base, width), Vec::new());
    markdown.push(source, &mut rows);
    markdown.finish(&mut rows);
    rows
}

/// Renders a file, whose author wrapped its paragraphs for an editor.
pub fn render_document(source: &str, width: usize) -> Vec<Row> {
    let source = source.trim_start_matches('\u{feff}');
    let (mut joined, mut copied) = (String::new(), 0);
    for (event, range) in
        Parser::new_ext(source, pulldown_cmark::Options::ENABLE_TABLES).into_offset_iter()
    {
        if event == Event::SoftBreak {
            joined.extend([source.get(copied..range.start).unwrap_or_default(), " "]);
            copied = source.len() - source[range.end..].trim_start_matches([' ', '>']).len();
        }
    }
    render(&(joined + &source[copied..]), theme::PLAIN, width)
}

pub struct Markdown {
    base: Style,
    width: usize,
    containers: Containers,
    line: OpenLine,
    block: Block,
}

/// The line that has no line feed yet.
enum OpenLine {
    /// Only marks so far, which do not tell yet what kind of line it is.
    Head(String),
    /// Of a kind that is laid out once it is complete.
    Whole(String),
    Prose(Box<Prose>),
}

/// A block of several lines that is still open.
enum Block {
    None,
    Code(Box<CodeBlock>),
    Table(Table),
}

impl Markdown {
    pub fn new(base: Style, width: usize) -> Self {
        let line = OpenLine::Head(String::new());
        Self { base, width, containers: Containers::default(), line, block: Block::None }
    }

    pub fn set_width(&mut self, width: usize) {
        self.width = width;
        if let OpenLine::Prose(prose) = &mut self.line {
            prose.set_width(width);
        }
    }

    /// Reads more text, and adds the rows that it makes final to `out`.
    pub fn push(&mut self, text: &str, out: &mut Vec<Row>) {
        for (index, piece) in text.split('\n').enumerate() {
            if index > 0 {
                self.end_line(out);
            }
            piece.split('\r').for_each(|piece| self.extend_line(piece, out));
        }
    }

    pub fn finish(mut self, out: &mut Vec<Row>) {
        if !matches!(&self.line, OpenLine::Head(line) | OpenLine::Whole(line) if line.is_empty()) {
            self.end_line(out);
        }
        self.close_block(out);
    }

    /// The rows that are not final yet, as they would look now.
    pub fn preview(&self) -> Vec<Row> {
        let mut rows = Vec::new();
        match (&self.line, &self.block) {
            (OpenLine::Prose(prose), _) => prose.clone().finish(&mut rows),
            (OpenLine::Whole(line), Block::Code(code)) => {
                rows.extend(code.preview(self.containers.strip(line)));
            }
            (_, Block::Table(table)) => table.clone().finish(self.width, &mut rows),
            _ => {}
        }
        rows
    }

    fn extend_line(&mut self, piece: &str, out: &mut Vec<Row>) {
        let head = match &mut self.line {
            OpenLine::Prose(prose) => return prose.push(piece, out),
            OpenLine::Whole(line) => return line.push_str(piece),
            OpenLine::Head(head) => head,
        };
        let mut rest = piece.chars();
        while let Some(next) = rest.next() {
            head.push(next);
            if !blocks::is_mark(next) || head.len() >= LONGEST_HEAD {
                let head = mem::take(head);
                let start = self.containers.read(&head);
                self.line = match start.leaf {
                    Leaf::Prose(..) => OpenLine::Prose(self.begin_prose(&start, out).into()),
                    _ => OpenLine::Whole(head),
                };
                return self.extend_line(rest.as_str(), out);
            }
        }
    }

    fn end_line(&mut self, out: &mut Vec<Row>) {
        match mem::replace(&mut self.line, OpenLine::Head(String::new())) {
            OpenLine::Prose(prose) => prose.finish(out),
            OpenLine::Head(line) | OpenLine::Whole(line) => self.whole_line(&line, out),
        }
        if matches!(self.block, Block::Code(_)) {
            self.line = OpenLine::Whole(String::new());
        }
    }

    fn whole_line(&mut self, line: &str, out: &mut Vec<Row>) {
        if let Block::Code(code) = &mut self.block {
            match code.line(self.containers.strip(line)) {
                Some(row) => out.push(row),
                None => self.close_block(out),
            }
            return;
        }
        let start = self.containers.read(line);
        if let (Leaf::TableRow(row), Block::Table(table)) = (&start.leaf, &mut self.block) {
            return table.push(row, self.width, out);
        }
        self.close_block(out);
        match start.leaf {
            Leaf::Blank => self.containers.blank(&start),
            Leaf::Prose(..) => self.begin_prose(&start, out).finish(out),
            Leaf::Rule => {
                let mut margin = self.containers.enter(&start, out);
                let room = self.width.saturating_sub(margin.width());
                let mut rule = Row::from(margin.take());
                rule.push_span(text::span("─".repeat(room.min(24)), theme::QUIET));
                out.push(rule);
            }
            Leaf::Indented(code) => {
                self.containers.enter(&start, out);
                out.push(text::row(code, self.base));
            }
            Leaf::Fence(fence) => {
                self.containers.enter(&start, out);
                self.block = Block::Code(CodeBlock::open(fence, self.base, out).into());
            }
            Leaf::TableRow(row) => {
                let margin = self.containers.enter(&start, out);
                self.block = Block::Table(Table::new(row, self.base, margin));
            }
        }
    }

    fn begin_prose(&mut self, start: &blocks::Start, out: &mut Vec<Row>) -> Prose {
        self.close_block(out);
        let (style, text) = match start.leaf {
            Leaf::Prose(style, text) => (style, text),
            _ => (theme::PLAIN, ""),
        };
        let margin = self.containers.enter(start, out);
        let mut prose = Prose::new(self.base.patch(style), margin, self.width);
        prose.push(text, out);
        prose
    }

    fn close_block(&mut self, out: &mut Vec<Row>) {
        match mem::replace(&mut self.block, Block::None) {
            Block::None => {}
            Block::Code(_) => out.push(code::closing_row()),
            Block::Table(table) => table.finish(self.width, out),
        }
    }
}
