//! Reading timelines: by index, so that no look-up costs more in a longer session.

use std::{ops::Range, path::Path};

use rusqlite::params;

use super::{INFO, OF_SESSION, SessionInfo, Store, info};
use crate::protocol::{Entry, Tone, Wanted};

/// Left to itself, SQLite may read a whole session to find its prompts.
const LANDMARKS: &str = "records INDEXED BY landmarks_by_session";

impl Store {
    pub fn timeline_length(&self, id: &str) -> anyhow::Result<usize> {
        let sql = format!(
            "SELECT coalesce(max(ordinal) + 1, 0) FROM records WHERE {OF_SESSION} AND track = 0"
        );
        Ok(self.connection.query_row(&sql, [id], |row| row.get::<_, u32>(0))? as usize)
    }

    /// The entries with these indexes, as far as there are any.
    pub fn entries(&self, id: &str, range: Range<usize>) -> anyhow::Result<Vec<Entry>> {
        let sql = format!(
            "SELECT json FROM records WHERE {OF_SESSION} AND track = 0 AND ordinal >= ?2 AND ordinal < ?3 ORDER BY ordinal"
        );
        self.rows(&sql, params![id, index(range.start), index(range.end)], |row| {
            Ok(entry(row.get_ref(0)?.as_str()?))
        })
    }

    /// The record of the context that was added with the entry at this index, right after it.
    pub fn context_after(&self, id: &str, entry: usize) -> anyhow::Result<Option<String>> {
        let sql = format!(
            "SELECT json FROM records WHERE {OF_SESSION} AND track = 1 AND position = 1 +
               (SELECT position FROM records WHERE {OF_SESSION} AND track = 0 AND ordinal = ?2)"
        );
        Ok(self.rows(&sql, params![id, index(entry)], |row| row.get(0))?.pop())
    }

    /// The index of the nearest entry that is wanted, from `from` on or back from it.
    pub fn nearest(
        &self,
        id: &str,
        from: usize,
        forward: bool,
        wanted: &Wanted,
    ) -> anyhow::Result<Option<usize>> {
        let (side, order) = if forward { (">=", "ASC") } else { ("<=", "DESC") };
        let (table, kind, text) = match wanted {
            Wanted::Prompt => (LANDMARKS, "AND landmark", String::new()),
            Wanted::Text(text) => ("records", "", text.to_ascii_lowercase()),
        };
        let mut query = self.connection.prepare(&format!(
            "SELECT ordinal, json FROM {table} WHERE {OF_SESSION} AND track = 0 {kind} AND ordinal {side} ?2
             AND json LIKE ?3 ESCAPE '^' ORDER BY ordinal {order}"
        ))?;
        let mut candidates = query.query(params![id, index(from), in_json(&text)?])?;
        while let Some(row) = candidates.next()? {
            // The pattern also matches the names of fields.
            if entry(row.get_ref(1)?.as_str()?).text().to_ascii_lowercase().contains(&text) {
                return Ok(Some(row.get::<_, u32>(0)? as usize));
            }
        }
        Ok(None)
    }

    /// A project's sessions that have each of the words in their title or in a prompt, newest first.
    pub fn search(
        &self,
        project: &Path,
        words: &str,
        limit: u32,
    ) -> anyhow::Result<Vec<SessionInfo>> {
        let patterns: Vec<_> = words.split_whitespace().map(in_json).collect::<Result<_, _>>()?;
        let sql = format!(
            "{INFO} WHERE project = ?1 AND parent IS NULL AND NOT EXISTS (
               SELECT 1 FROM json_each(?2) AS word WHERE json_quote(title) NOT LIKE word.value ESCAPE '^' AND NOT EXISTS (
                 SELECT 1 FROM {LANDMARKS} WHERE session = number AND track = 0 AND landmark
                 AND records.json -> 'text' LIKE word.value ESCAPE '^'))
             ORDER BY updated_at DESC LIMIT ?3"
        );
        let patterns = serde_json::to_string(&patterns)?;
        self.rows(&sql, params![project.to_string_lossy(), patterns, limit], info)
    }

    /// The timeline's landmarks with their positions, oldest first.
    pub fn prompts(&self, id: &str) -> anyhow::Result<Vec<(i64, String)>> {
        let sql = format!(
            "SELECT position, json FROM {LANDMARKS} WHERE {OF_SESSION} AND track = 0 AND landmark ORDER BY ordinal"
        );
        self.rows(&sql, [id], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// The last `limit` of the timeline's landmarks in a project, newest first.
    pub fn recent_prompts(&self, project: &Path, limit: u32) -> anyhow::Result<Vec<String>> {
        let sql = format!(
            "SELECT json FROM sessions CROSS JOIN {LANDMARKS} ON session = number
             WHERE project = ?1 AND parent IS NULL AND track = 0 AND landmark
             ORDER BY updated_at DESC, number DESC, ordinal DESC LIMIT ?2"
        );
        self.rows(&sql, params![project.to_string_lossy(), limit], |row| row.get(0))
    }
}

fn index(index: usize) -> u32 {
    index.try_into().unwrap_or(u32::MAX)
}

fn entry(json: &str) -> Entry {
    serde_json::from_str(json).unwrap_or_else(|error| Entry::Notice {
        tone: Tone::Error,
        text: format!("This entry cannot be read: {error}"),
    })
}

/// A pattern for `LIKE` that finds the text inside a JSON string.
fn in_json(text: &str) -> serde_json::Result<String> {
    let quoted = serde_json::to_string(text)?;
    let inner = &quoted[1..quoted.len() - 1];
    Ok(format!("%{}%", inner.replace('^', "^^").replace('%', "^%").replace('_', "^_")))
}
