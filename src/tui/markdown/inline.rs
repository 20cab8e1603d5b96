//! The spans of a line: emphasis, code and links.
//!
//! A line is parsed in stretches that end between words, where no span is open. So a long line
//! costs no more than its length, and only an open span keeps text from being final.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use ratatui::{style::Style, text::Span};

use crate::tui::{
    text::{self, Margin, Row, Wrapper},
    theme,
};

/// A span that is still open after this many bytes, or this many looks, is taken for plain text.
const LONGEST_STRETCH: usize = 1000;
const MOST_LOOKS: usize = 16;

/// Stands before a stretch, so that the parser takes nothing in it for the start of a block.
const LEAD: &str = ". ";

fn is_special(c: char) -> bool {
    matches!(c, '*' | '_' | '`' | '~' | '[' | ']' | ')' | '<' | '&' | '\\')
}

/// A line of prose as it arrives.
#[derive(Clone)]
pub struct Prose {
    style: Style,
    wrapper: Wrapper,
    begun: bool,
    stretch: String,
    /// Whether the stretch has gained a character that may open or close a span since the last look.
    changed: bool,
    failed_looks: usize,
}

impl Prose {
    pub fn new(style: Style, margin: Margin, width: usize) -> Self {
        let (wrapper, stretch) = (Wrapper::new(margin, width), String::new());
        Self { style, wrapper, begun: false, stretch, changed: false, failed_looks: 0 }
    }

    pub fn set_width(&mut self, width: usize) {
        self.wrapper.set_width(width);
    }

    pub fn push(&mut self, text: &str, out: &mut Vec<Row>) {
        for c in text.chars() {
            self.begun |= c != ' ';
            if !self.begun {
                continue;
            }
            let between_words = c == ' ' || self.stretch.ends_with(['。', '，']);
            if self.stretch.len() >= LONGEST_STRETCH || between_words && self.is_closed() {
                self.flush(out);
            }
            self.changed |= is_special(c);
            self.stretch.push(c);
        }
    }

    pub fn finish(mut self, out: &mut Vec<Row>) {
        self.flush(out);
        self.wrapper.finish(out);
    }

    fn is_closed(&mut self) -> bool {
        if !std::mem::take(&mut self.changed) {
            return self.failed_looks == 0;
        }
        self.failed_looks += 1;
        self.failed_looks > MOST_LOOKS || !has_open_span(&self.stretch)
    }

    fn flush(&mut self, out: &mut Vec<Row>) {
        if self.stretch.contains(is_special) {
            for span in spans(&self.stretch, self.style) {
                self.wrapper.push(&span.content, span.style, out);
            }
        } else {
            self.wrapper.push(&self.stretch, self.style, out);
        }
        self.stretch.clear();
        (self.changed, self.failed_looks) = (false, 0);
    }
}

/// The styled text of inline Markdown.
pub fn spans(source: &str, base: Style) -> Vec<Span<'static>> {
    let led = format!("{LEAD}{source}");
    let (mut spans, mut styles, mut links) = (Vec::new(), Vec::new(), Vec::new());
    for (event, range) in parser(&led).into_offset_iter() {
        let style = styles.last().copied().unwrap_or(base);
        let mut add = |text: &str, style| text::append(&mut spans, &text::clean(text), style);
        match event {
            Event::Text(text) if range.start == 0 => {
                add(text.get(LEAD.len()..).unwrap_or(""), style)
            }
            Event::InlineHtml(tag) if matches!(&*tag, "<br>" | "<br/>" | "<br />") => {
                add(" ", style)
            }
            Event::Text(text) | Event::InlineHtml(text) => add(&text, style),
            Event::Code(code) => add(&code, style.patch(theme::ACCENT)),
            Event::Start(tag) => styles.push(style.patch(match tag {
                Tag::Emphasis => theme::EMPHASIS,
                Tag::Strong => theme::STRONG,
                Tag::Strikethrough => theme::STRUCK,
                Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                    links.push(dest_url);
                    theme::LINK
                }
                _ => theme::PLAIN,
            })),
            Event::End(tag) => {
                styles.pop();
                if matches!(tag, TagEnd::Link | TagEnd::Image)
                    && let Some(target) = links.pop()
                    && spans.last().is_none_or(|label| label.content != *target)
                {
                    spans.push(text::span(format!(" ({target})"), base.patch(theme::QUIET)));
                }
            }
            _ => {}
        }
    }
    spans
}

fn parser(led: &str) -> Parser<'_> {
    Parser::new_ext(led, Options::ENABLE_STRIKETHROUGH)
}

/// Whether later text could pair up with a mark that is plain text so far.
fn has_open_span(source: &str) -> bool {
    let led = format!("{LEAD}{source}");
    let mut brackets = 0_usize;
    for (event, range) in parser(&led).into_offset_iter() {
        if !matches!(event, Event::Text(_)) {
            continue;
        }
        for (offset, mark) in led[range.clone()].char_indices() {
            let (before, from) = led.split_at(range.start + offset);
            let after = from.trim_start_matches(mark);
            let starts_word = after.starts_with(|c: char| !c.is_whitespace());
            let in_word = || before.trim_end_matches(mark).ends_with(char::is_alphanumeric);
            match mark {
                _ if before.ends_with('\\') => {}
                '`' => return true,
                '*' if starts_word => return true,
                '_' if starts_word && !in_word() => return true,
                '~' if starts_word && from.starts_with("~~") => return true,
                '[' => brackets += 1,
                ']' if after.starts_with('(') && !after.contains(')') => return true,
                ']' => brackets = brackets.saturating_sub(1),
                _ => {}
            }
        }
    }
    brackets > 0
}
