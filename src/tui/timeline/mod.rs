//! The conversation as rows: finished ones on their way to the terminal's history, and live ones.

mod card;
pub mod diff;
mod plugin_card;

use std::mem;

use self::card::LiveCard;
use super::{
    markdown::{self, Markdown},
    surfaces::Pane,
    text::{self, Margin, Row},
    theme,
};
use crate::protocol::{Entry, Place, Stream, Tone, ToolHeading};

pub struct Timeline {
    width: usize,
    finished: Vec<Row>,
    /// What the rows end in that have been taken or spaced.
    ending: Ending,
    stream: Option<(Stream, Markdown)>,
    cards: Vec<LiveCard>,
    /// The session on screen, whose live cards show.
    pub session: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Blank,
    /// A card of one row, which the next card follows with no blank row between.
    SmallCard,
    Text,
}

/// How much of a long entry is shown.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    Folded,
    Whole,
}

impl Timeline {
    pub fn new(width: usize) -> Self {
        Self {
            width,
            finished: Vec::new(),
            ending: Ending::Blank,
            stream: None,
            cards: Vec::new(),
            session: String::new(),
        }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn set_width(&mut self, width: usize) {
        self.width = width;
        if let Some((_, markdown)) = &mut self.stream {
            markdown.set_width(width);
        }
    }

    pub fn add(&mut self, entry: &Entry) {
        let rows = entry_rows(entry, Detail::Folded, self.width);
        let Entry::Tool(card) = entry else { return self.add_rows(rows) };
        self.cards.retain(|live| live.id() != card.heading.id);
        let ending = if rows.len() == 1 { Ending::SmallCard } else { Ending::Text };
        if self.ending != Ending::SmallCard {
            self.space();
        }
        self.extend(rows);
        self.ending = ending;
    }

    pub fn notify(&mut self, tone: Tone, text: &str) {
        self.add(&Entry::Notice { tone, text: text.into() });
    }

    /// Adds a block of rows, set apart from what came before.
    pub fn add_rows(&mut self, rows: Vec<Row>) {
        self.space();
        self.extend(rows);
    }

    pub fn push_delta(&mut self, stream: Stream, text: &str) {
        if self.stream.as_ref().is_none_or(|(open, _)| *open != stream) {
            self.end_stream();
            self.space();
        }
        let style = if stream == Stream::Answer { theme::PLAIN } else { theme::REASONING };
        let (_, markdown) =
            self.stream.get_or_insert_with(|| (stream, Markdown::new(style, self.width)));
        let mut rows = Vec::new();
        markdown.push(text, &mut rows);
        self.extend(rows);
    }

    pub fn end_stream(&mut self) {
        if let Some((_, markdown)) = self.stream.take() {
            let mut rows = Vec::new();
            markdown.finish(&mut rows);
            self.extend(rows);
        }
    }

    /// Keeps the text that has streamed, and drops the cards of calls that never finished.
    pub fn settle(&mut self) {
        self.end_stream();
        self.cards.clear();
    }

    pub fn start_tool(&mut self, heading: ToolHeading) {
        self.cards.retain(|live| live.id() != heading.id);
        self.cards.push(LiveCard::new(heading));
    }

    pub fn push_tool_output(&mut self, id: &str, output: &str) {
        if let Some(card) = self.cards.iter_mut().find(|card| card.id() == id) {
            card.push(output);
        }
    }

    pub fn take_finished(&mut self) -> Vec<Row> {
        mem::take(&mut self.finished)
    }

    /// The last `height` rows of what is unfinished, and a blank row that sets the timeline apart.
    pub fn live_rows(&self, height: usize, panes: &mut [Pane]) -> Vec<Row> {
        let preview = self.stream.as_ref().map(|(_, markdown)| markdown.preview());
        let mut rows = text::split_all(&preview.unwrap_or_default(), self.width + 1);
        if !self.cards.is_empty() && self.ending == Ending::Text {
            rows.push(Row::default());
        }
        for card in &self.cards {
            let place = Place::Tool(card.id().into());
            let pane = panes.iter_mut().find(|pane| pane.surface.place == place);
            rows.extend(card.rows(self.width, height.saturating_sub(1) / self.cards.len(), pane));
        }
        for pane in panes {
            let card = plugin_card::live_rows(
                pane,
                &self.session,
                self.width,
                height.saturating_sub(rows.len() + 2),
            );
            let is_spaced = card.is_empty() || (rows.is_empty() && self.ending == Ending::Blank);
            rows.extend((!is_spaced).then(Row::default).into_iter().chain(card));
        }
        if self.ending != Ending::Blank || !rows.is_empty() {
            rows.push(Row::default());
        }
        text::last(rows, height)
    }

    fn space(&mut self) {
        if self.ending != Ending::Blank {
            self.extend(vec![Row::default()]);
        }
    }

    fn extend(&mut self, rows: Vec<Row>) {
        if let Some(last) = rows.last() {
            self.ending = if last.spans.is_empty() { Ending::Blank } else { Ending::Text };
        }
        self.finished.extend(rows);
    }
}

/// A notice for a view, where no row may be wider than the screen.
pub fn notice_rows(tone: Tone, notice: &str, width: usize) -> Vec<Row> {
    text::split_all(&marked(tone, notice, width), width)
}

fn marked(tone: Tone, notice: &str, width: usize) -> Vec<Row> {
    let (mark, style) = theme::mark(tone);
    text::wrap(notice, theme::PLAIN, Margin::hanging(mark, style), width)
}

pub fn entry_rows(entry: &Entry, detail: Detail, width: usize) -> Vec<Row> {
    match entry {
        Entry::User { text } => prompt_rows(text, detail, width),
        Entry::Assistant { text } | Entry::Report { text } => {
            markdown::render(text, theme::PLAIN, width)
        }
        Entry::Reasoning { text } => markdown::render(text, theme::REASONING, width),
        Entry::Notice { tone, text } => marked(*tone, text, width),
        Entry::Card(card) => plugin_card::rows(card, detail, width),
        Entry::Tool(card) => card::rows(card, detail, width),
    }
}

/// Lines that are folded away are not wrapped, since a paste may have very many.
fn prompt_rows(prompt: &str, detail: Detail, width: usize) -> Vec<Row> {
    const HEAD: usize = 16;
    const TAIL: usize = 4;
    let wrap = |text: &str| {
        text::wrap(text, theme::SELECTED, Margin::hanging("› ", theme::SELECTED), width)
    };
    if detail == Detail::Whole {
        return wrap(prompt);
    }
    let mut lines: Vec<_> = prompt.lines().collect();
    let skipped = lines.len().saturating_sub(HEAD + TAIL + 2);
    if skipped > 0 {
        lines.drain(HEAD..HEAD + skipped);
    }
    fold_further(wrap(&(lines.join("\n") + "\n")), HEAD, TAIL, skipped)
}

/// The first and last rows, and between them a count of the others.
pub fn fold(rows: Vec<Row>, head: usize, tail: usize) -> Vec<Row> {
    fold_further(rows, head, tail, 0)
}

/// `skipped` lines have been left out of the middle already.
fn fold_further(mut rows: Vec<Row>, head: usize, tail: usize, skipped: usize) -> Vec<Row> {
    let hidden = rows.len().saturating_sub(head + tail);
    if hidden > 1 {
        let note = text::row(format!("  … {} more lines", hidden + skipped), theme::QUIET);
        rows.splice(head..head + hidden, [note]);
    }
    rows
}
