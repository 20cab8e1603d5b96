//! Sessions in SQLite: append-only rows, committed as they happen.
//!
//! Several instances share the database. A session has one writer, the holder of its [`Claim`].

mod claim;
mod commit;
mod drafts;
mod export;
mod schema;
mod timeline;

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
pub use claim::{Claim, Holder};
pub use commit::Commit;
pub use export::Format;
use rusqlite::{Connection, OptionalExtension, Row, Transaction, TransactionBehavior, params};
use serde::Serialize;

use crate::config::Paths;

pub struct Store {
    connection: Connection,
    file: PathBuf,
}

/// The two sequences of a session, which share one order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Track {
    /// What the user sees.
    Timeline = 0,
    /// What the model sees.
    Context = 1,
}

/// A row to append.
pub struct Record {
    pub track: Track,
    /// Whether readers may begin here: a prompt in the timeline, a fresh start of the context.
    pub landmark: bool,
    pub json: String,
}

/// What lists show of a session.
#[derive(Clone, Debug, Serialize)]
pub struct SessionInfo {
    pub id: String,
    pub project: String,
    pub title: String,
    /// The session whose agent started this one.
    pub parent: Option<String>,
    /// Milliseconds since the Unix epoch.
    pub updated_at: i64,
    /// Whether only `altatui run` has worked in it.
    #[serde(skip)]
    pub is_headless: bool,
}

impl SessionInfo {
    /// The start of a text, on one line.
    pub fn title_from(text: &str) -> String {
        let spaced = text.split_whitespace().flat_map(|word| word.chars().chain([' ']));
        spaced.take(80).collect::<String>().trim_end().into()
    }

    /// Such as "5 min ago".
    pub fn age(&self) -> String {
        match jiff::Timestamp::now().as_millisecond().saturating_sub(self.updated_at) / 60_000 {
            ..1 => "just now".into(),
            minutes @ 1..60 => format!("{minutes} min ago"),
            minutes @ 60..2880 => format!("{} h ago", minutes / 60),
            minutes => format!("{} days ago", minutes / 1440),
        }
    }
}

const INFO: &str = "SELECT id, project, title, parent, updated_at, headless FROM sessions";
const OF_SESSION: &str = "session = (SELECT number FROM sessions WHERE id = ?1)";

impl Store {
    pub fn open(paths: &Paths) -> anyhow::Result<Self> {
        let file = paths.database();
        let connection =
            schema::open(&file).with_context(|| format!("cannot open {}", file.display()))?;
        Ok(Self { connection, file })
    }

    /// Adds the records and replaces the session's state, all or nothing. The first call creates it.
    pub fn append(
        &self,
        session: &SessionInfo,
        state: &str,
        records: &[Record],
    ) -> anyhow::Result<Commit> {
        let write = || {
            let transaction = self.write()?;
            let number = save(&transaction, session, state)?;
            for record in records {
                transaction
                    .prepare_cached(
                        "INSERT INTO records (session, track, ordinal, landmark, json)
                         VALUES (?1, ?2, (SELECT coalesce(max(ordinal) + 1, 0) FROM records WHERE session = ?1 AND track = ?2), ?3, ?4)",
                    )?
                    .execute(params![number, record.track as u8, record.landmark, record.json])?;
            }
            transaction.commit()
        };
        Commit::of(&self.connection, write)
            .with_context(|| format!("cannot save to {}", self.file.display()))
    }

    /// Creates `copy` with the records of session `original` that come before position `end`.
    pub fn fork(
        &self,
        original: &str,
        end: i64,
        copy: &SessionInfo,
        state: &str,
    ) -> anyhow::Result<()> {
        let transaction = self.write()?;
        let number = save(&transaction, copy, state)?;
        let sql = format!(
            "INSERT INTO records (session, track, ordinal, landmark, json)
             SELECT ?2, track, ordinal, landmark, json FROM records WHERE {OF_SESSION} AND position < ?3 ORDER BY position"
        );
        transaction.execute(&sql, params![original, number, end])?;
        Ok(transaction.commit()?)
    }

    pub fn rename(&self, id: &str, title: &str) -> anyhow::Result<()> {
        self.connection.execute("UPDATE sessions SET title = ? WHERE id = ?", [title, id])?;
        Ok(())
    }

    pub fn delete(&self, id: &str) -> anyhow::Result<()> {
        let transaction = self.write()?;
        transaction.execute(&format!("DELETE FROM records WHERE {OF_SESSION}"), [id])?;
        transaction.execute("DELETE FROM sessions WHERE id = ?", [id])?;
        transaction.execute("DELETE FROM drafts WHERE session = ?", [id])?;
        Ok(transaction.commit()?)
    }

    /// The sessions that users started, newest first: those of a project, or all.
    pub fn sessions(&self, project: Option<&Path>, limit: u32) -> anyhow::Result<Vec<SessionInfo>> {
        let filter = if project.is_some() { "project = ?1" } else { "?1 IS NULL" };
        let sql =
            format!("{INFO} WHERE {filter} AND parent IS NULL ORDER BY updated_at DESC LIMIT ?2");
        self.rows(&sql, params![project.map(Path::to_string_lossy), limit], info)
    }

    /// The project's newest session that a user has worked in at a terminal.
    pub fn latest_attended(&self, project: &Path) -> anyhow::Result<Option<SessionInfo>> {
        let sql = format!(
            "{INFO} WHERE project = ? AND parent IS NULL AND NOT headless ORDER BY updated_at DESC LIMIT 1"
        );
        Ok(self.rows(&sql, [project.to_string_lossy()], info)?.pop())
    }

    /// The project's sessions that a front end can attach to, with who holds each.
    pub fn live(&self, paths: &Paths) -> anyhow::Result<Vec<(SessionInfo, Holder)>> {
        let sql = format!("{INFO} WHERE id = ? AND project = ? AND parent IS NULL");
        let mut live = Vec::new();
        for (id, holder) in Claim::all(paths).filter(|(_, holder)| holder.takes_front_ends()) {
            let session =
                self.rows(&sql, params![id, paths.project.to_string_lossy()], info)?.pop();
            live.extend(session.map(|session| (session, holder)));
        }
        Ok(live)
    }

    /// The sessions that the agent of session `id` started, oldest first.
    pub fn children(&self, id: &str) -> anyhow::Result<Vec<SessionInfo>> {
        self.rows(&format!("{INFO} WHERE parent = ? ORDER BY number"), [id], info)
    }

    /// Every project that has a session, the last used first.
    pub fn projects(&self) -> anyhow::Result<Vec<String>> {
        self.rows(
            "SELECT project FROM sessions GROUP BY project ORDER BY max(updated_at) DESC",
            [],
            |row| row.get(0),
        )
    }

    /// The one session whose id starts with `prefix`.
    pub fn find(&self, prefix: &str) -> anyhow::Result<SessionInfo> {
        let mut found = self.rows(
            &format!("{INFO} WHERE id >= ?1 AND id < ?1 || '~' LIMIT 2"),
            [prefix],
            info,
        )?;
        match (found.pop(), found.is_empty() && !prefix.is_empty()) {
            (Some(session), true) => Ok(session),
            (Some(_), false) => {
                bail!("several sessions begin with `{prefix}`; give more of the id")
            }
            (None, _) => bail!("there is no session `{prefix}`; `altatui session list` shows them"),
        }
    }

    pub fn state(&self, id: &str) -> anyhow::Result<Option<String>> {
        Ok(self
            .connection
            .query_row("SELECT state FROM sessions WHERE id = ?", [id], |row| row.get(0))
            .optional()?)
    }

    /// The context from its last landmark on.
    pub fn context(&self, id: &str) -> anyhow::Result<Vec<String>> {
        let sql = format!(
            "SELECT json FROM records WHERE {OF_SESSION} AND track = 1 AND ordinal >=
               (SELECT coalesce(max(ordinal), 0) FROM records WHERE {OF_SESSION} AND track = 1 AND landmark)
             ORDER BY ordinal"
        );
        self.rows(&sql, [id], |row| row.get(0))
    }

    /// Takes the write lock at once: a reader that asks for it later fails rather than waits.
    fn write(&self) -> rusqlite::Result<Transaction<'_>> {
        Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)
    }

    fn rows<T>(
        &self,
        sql: &str,
        params: impl rusqlite::Params,
        read: impl Fn(&Row) -> rusqlite::Result<T>,
    ) -> anyhow::Result<Vec<T>> {
        let rows: rusqlite::Result<_> = self
            .connection
            .prepare(sql)
            .and_then(|mut query| query.query_map(params, read)?.collect());
        rows.with_context(|| format!("cannot read {}", self.file.display()))
    }
}

fn save(transaction: &Transaction, session: &SessionInfo, state: &str) -> rusqlite::Result<i64> {
    let SessionInfo { id, project, title, parent, updated_at, is_headless } = session;
    let sql = "INSERT INTO sessions (id, project, title, parent, updated_at, state, headless)
               VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
               ON CONFLICT (id) DO UPDATE SET project = ?2, updated_at = ?5, state = ?6, headless = ?7";
    transaction.prepare_cached(sql)?.execute(params![
        id,
        project,
        title,
        parent,
        updated_at,
        state,
        is_headless
    ])?;
    // `RETURNING` would build a temporary table each time.
    transaction
        .prepare_cached("SELECT number FROM sessions WHERE id = ?")?
        .query_row([id], |row| row.get(0))
}

fn info(row: &Row) -> rusqlite::Result<SessionInfo> {
    Ok(SessionInfo {
        id: row.get(0)?,
        project: row.get(1)?,
        title: row.get(2)?,
        parent: row.get(3)?,
        updated_at: row.get(4)?,
        is_headless: row.get(5)?,
    })
}
