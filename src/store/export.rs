//! A session's timeline as a document.

use std::io::Write;

use super::{SessionInfo, Store};
use crate::protocol::{self, Entry, printable};

/// How many entries are in memory at a time.
const BATCH: usize = 256;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    /// An entry to a line
    Jsonl,
    /// For people, without the reasoning
    Markdown,
}

impl Store {
    pub fn export(
        &self,
        session: &SessionInfo,
        format: Format,
        mut out: impl Write,
    ) -> anyhow::Result<()> {
        if let Format::Markdown = format {
            writeln!(out, "# {}\n", printable(&session.title))?;
        }
        for start in (0..self.timeline_length(&session.id)?).step_by(BATCH) {
            for entry in self.entries(&session.id, start..start + BATCH)? {
                match format {
                    Format::Jsonl => out.write_all(&protocol::encode(&entry)?)?,
                    Format::Markdown => out.write_all(printable(&markdown(&entry)).as_bytes())?,
                }
            }
        }
        Ok(out.flush()?)
    }
}

fn markdown(entry: &Entry) -> String {
    let text = entry.text();
    match entry {
        Entry::User { .. } => format!("## You\n\n{text}\n\n## altatui\n\n"),
        Entry::Reasoning { .. } => String::new(),
        Entry::Notice { .. } => format!("> {}\n\n", text.replace('\n', "\n> ")),
        Entry::Tool(card) => {
            let indented: String = text.lines().map(|line| format!("    {line}\n")).collect();
            format!("**{}** {}\n\n{indented}\n", card.heading.verb, card.summary)
        }
        _ => format!("{}\n\n", text.trim()),
    }
}
