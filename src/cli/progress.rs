//! What a headless run prints.

use std::io::{self, IsTerminal, Write};

use serde_json::{Value, json};

use super::{Exit, say, warn};
use crate::protocol::{
    self, Entry, Event, RunOutcome, Stream, Tone, ToolBody, ToolCard, ToolHeading, ToolOutcome,
};

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Format {
    /// The final answer; all else goes to stderr
    #[default]
    Text,
    /// A JSON record to a line
    Jsonl,
}

pub(super) struct Progress {
    format: Format,
    session: String,
    open: Option<(Stream, String)>,
    /// The model's latest words, which are the answer unless the run goes on.
    answer: String,
    outcome: Option<RunOutcome>,
}

impl Progress {
    pub fn new(format: Format) -> Self {
        Self { format, session: String::new(), open: None, answer: String::new(), outcome: None }
    }

    pub fn outcome(&self) -> Option<RunOutcome> {
        self.outcome
    }

    pub fn show(&mut self, events: Vec<Event>) -> io::Result<()> {
        for event in events {
            match event {
                Event::Session(view) => {
                    self.record(json!({ "kind": "session", "id": view.id }))?;
                    self.session = view.id;
                }
                Event::Delta { stream, text } => {
                    self.open.get_or_insert((stream, String::new())).1.push_str(&text)
                }
                Event::StreamEnded => match self.open.take() {
                    Some((Stream::Answer, text)) => self.entry(Entry::Assistant { text })?,
                    Some((Stream::Reasoning, text)) => self.entry(Entry::Reasoning { text })?,
                    None => {}
                },
                Event::Entry(entry) => self.entry(entry)?,
                Event::ToolStarted(heading) => {
                    self.pass_over_answer();
                    self.tell(&title(&heading));
                    self.record(json!({ "kind": "tool_started", "id": heading.id, "tool": heading.tool, "subject": heading.subject }))?;
                }
                Event::Asking => self.pass_over_answer(),
                Event::RunEnded(outcome) => self.outcome = Some(outcome),
                _ => {}
            }
        }
        Ok(())
    }

    pub fn finish(mut self, exit: Exit) -> io::Result<()> {
        if exit != Exit::Done {
            self.pass_over_answer();
        }
        if exit == Exit::TimedOut {
            self.tell("The time was up.");
        }
        let answer = self.answer.trim_start_matches('\n').trim_end();
        match self.format {
            Format::Jsonl => self.record(json!({ "kind": "result", "session": self.session, "exit_code": exit as u8, "answer": answer })),
            Format::Text if answer.is_empty() => Ok(()),
            Format::Text if io::stdout().is_terminal() => say(answer),
            Format::Text => writeln!(io::stdout(), "{answer}"),
        }
    }

    fn entry(&mut self, entry: Entry) -> io::Result<()> {
        self.record(serde_json::to_value(&entry)?)?;
        match entry {
            Entry::Assistant { text } => self.answer.push_str(&text),
            Entry::Tool(card) => {
                // A job that is stopped with the run comes after the answer.
                if card.outcome != ToolOutcome::Stopped {
                    self.pass_over_answer();
                }
                self.tell_of_failure(&card);
            }
            Entry::Notice { tone: Tone::Error, text } => warn(&text),
            Entry::Notice { text, .. } | Entry::Report { text } => self.tell(&text),
            Entry::Card(it) => self.tell(&format!("{}: {}", it.card.title, it.card.markdown)),
            Entry::User { .. } | Entry::Reasoning { .. } => {}
        }
        Ok(())
    }

    fn tell_of_failure(&self, card: &ToolCard) {
        let why = match &card.body {
            _ if card.outcome == ToolOutcome::Done => return,
            ToolBody::Output(text) if card.summary.is_empty() => {
                text.lines().next().unwrap_or_default()
            }
            _ => &card.summary,
        };
        let line = format!("{}: {why}", title(&card.heading));
        // A refusal is told in either format, since whoever runs this must learn of it.
        if card.outcome == ToolOutcome::Refused { warn(&line) } else { self.tell(&line) }
    }

    fn pass_over_answer(&mut self) {
        let said = std::mem::take(&mut self.answer);
        if !said.is_empty() {
            self.tell(said.trim());
        }
    }

    fn tell(&self, text: &str) {
        if self.format == Format::Text {
            warn(text);
        }
    }

    fn record(&self, record: Value) -> io::Result<()> {
        if self.format == Format::Jsonl {
            io::stdout().write_all(&protocol::encode(&record)?)
        } else {
            Ok(())
        }
    }
}

fn title(heading: &ToolHeading) -> String {
    format!("• {} {}", heading.verb, heading.subject).trim_end().into()
}
