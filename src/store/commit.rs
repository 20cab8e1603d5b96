//! A commit that every process can read, but that a power cut could still undo.

use std::{fs::File, path::PathBuf};

use anyhow::Context;
use rusqlite::Connection;

/// What is left to do for a commit. Any thread can do it.
#[must_use = "a commit is on the disk only once it is flushed"]
pub struct Commit {
    /// None if nothing is.
    log: Option<PathBuf>,
}

impl Commit {
    /// Has `write` commit without waiting for the disk, if the journal is a write-ahead log.
    ///
    /// All that SQLite's `FULL` then adds to `NORMAL` is a sync of that log after each commit.
    pub(super) fn of(
        connection: &Connection,
        write: impl FnOnce() -> rusqlite::Result<()>,
    ) -> rusqlite::Result<Self> {
        let journal: String =
            connection.pragma_query_value(None, "journal_mode", |row| row.get(0))?;
        let Some(database) = connection.path().filter(|_| journal == "wal") else {
            return write().map(|()| Self { log: None });
        };
        connection.execute_batch("PRAGMA synchronous = NORMAL")?;
        let written = write();
        connection.execute_batch("PRAGMA synchronous = FULL")?;
        written.map(|()| Self { log: Some(format!("{database}-wal").into()) })
    }

    /// Waits for the disk. SQLite has no lock on the log, so closing it here releases none.
    pub fn flush(self) -> anyhow::Result<()> {
        let Some(log) = self.log else { return Ok(()) };
        File::open(&log)
            .and_then(|log| log.sync_data())
            .with_context(|| format!("cannot flush {}", log.display()))
    }
}
