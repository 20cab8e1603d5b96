//! One project's database of checkpoints. Each use of it is one transaction.

use std::{
    collections::HashMap,
    ffi::{OsStr, OsString},
    fs::{self, File},
    os::unix::ffi::{OsStrExt, OsStringExt},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Context;
use base64::prelude::*;
use rusqlite::{Connection, OptionalExtension, Row, params};
use sha2::{Digest, Sha256};

use super::{
    Change, Direction, Hash, Turn, Version,
    scan::{Known, Stamp},
};
use crate::config::{Paths, private_dir};

/// Past either, the older half of the turns is dropped.
const MAX_TURNS: u32 = 200;
const MAX_BYTES: i64 = 2 << 30;
/// The database of a project that has not been worked on for this long is deleted.
const MAX_AGE: Duration = Duration::from_secs(30 * 24 * 3600);

const SCHEMA: &str = "
    PRAGMA auto_vacuum = FULL;
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS contents (hash BLOB NOT NULL UNIQUE, content BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, stamp BLOB, hash BLOB) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS turns (
        number INTEGER PRIMARY KEY AUTOINCREMENT, history TEXT, title TEXT, undone INTEGER DEFAULT 0
    );
    CREATE TABLE IF NOT EXISTS changes (
        turn INTEGER REFERENCES turns ON DELETE CASCADE,
        path BLOB, before BLOB, before_mode INTEGER, after BLOB, after_mode INTEGER, is_ours INTEGER,
        PRIMARY KEY (turn, path)
    ) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS left_alone (
        turn INTEGER, path BLOB, before BLOB, before_mode INTEGER, history TEXT,
        PRIMARY KEY (turn, path)
    ) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS folders (
        turn INTEGER REFERENCES turns ON DELETE CASCADE, path BLOB, PRIMARY KEY (turn, path)
    ) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS gaps (history TEXT, turn INTEGER, PRIMARY KEY (history, turn)) WITHOUT ROWID;
";

/// Dropped without [`Self::commit`], it leaves nothing behind.
pub(super) struct Vault(Connection);

impl Vault {
    pub fn open(paths: &Paths) -> anyhow::Result<Self> {
        let file = location(paths);
        let open = || {
            private_dir(&paths.checkpoints())?;
            let connection = Connection::open(&file)?;
            connection.busy_timeout(Duration::from_secs(60))?;
            connection.pragma_update(None, "foreign_keys", true)?;
            connection.execute_batch(SCHEMA)?;
            anyhow::Ok(Self(connection))
        };
        open().with_context(|| format!("cannot open {}", file.display()))
    }

    /// A shared lock on the project's vault, which also marks it as in use.
    pub fn pin(paths: &Paths) -> anyhow::Result<File> {
        let (folder, file) = (paths.checkpoints(), location(paths).with_extension("used"));
        let pin = private_dir(&folder).and_then(|()| File::create(&file));
        let pin = pin.with_context(|| format!("cannot write {}", file.display()))?;
        pin.lock_shared()?;
        for mark in folder.read_dir()?.flatten().map(|entry| entry.path()) {
            let age = mark.metadata().and_then(|it| it.modified()).map(|it| it.elapsed());
            if mark.extension() == file.extension() && matches!(age, Ok(Ok(age)) if age > MAX_AGE) {
                let _ = (fs::remove_file(mark.with_extension("db")), fs::remove_file(&mark));
            }
        }
        Ok(pin)
    }

    pub fn commit(self) -> anyhow::Result<()> {
        self.0.execute_batch("COMMIT").context("cannot save the checkpoint")
    }

    pub fn put(&self, hash: Hash, content: &[u8]) -> anyhow::Result<()> {
        self.run("INSERT OR IGNORE INTO contents VALUES (?, ?)", params![hash, content])
    }

    pub fn get(&self, hash: Hash) -> anyhow::Result<Option<Vec<u8>>> {
        let mut query = self.0.prepare_cached("SELECT content FROM contents WHERE hash = ?")?;
        Ok(query.query_row([hash], |row| row.get(0)).optional()?)
    }

    /// The files whose content is known for as long as their stamp stays the same.
    pub fn known_files(&self) -> anyhow::Result<HashMap<OsString, Known>> {
        let mut query = self.0.prepare("SELECT path, stamp, hash FROM files")?;
        let read = |row: &Row| {
            let version = Version { hash: row.get(2)?, mode: 0 };
            Ok((
                OsString::from_vec(row.get(0)?),
                Known { stamp: row.get(1)?, version, inode: None },
            ))
        };
        // By way of a list, so that the map is made at its full size.
        Ok(query.query_map([], read)?.collect::<Result<Vec<_>, _>>()?.into_iter().collect())
    }

    pub fn remember_file(&self, path: &OsStr, stamp: Stamp, hash: Hash) -> anyhow::Result<()> {
        self.run("REPLACE INTO files VALUES (?, ?, ?)", params![path.as_bytes(), stamp, hash])
    }

    pub fn forget_file(&self, path: &OsStr) -> anyhow::Result<()> {
        self.run("DELETE FROM files WHERE path = ?", [path.as_bytes()])
    }

    pub fn latest_turn(&self) -> anyhow::Result<i64> {
        Ok(self.0.query_row("SELECT coalesce(max(number), 0) FROM turns", [], |row| row.get(0))?)
    }

    /// What was undone before it can no longer be redone. `follows` is the latest turn when it began.
    ///
    /// Turns of several sessions may overlap, and see the same change. It belongs to one whose edit
    /// named the file, else to the one that ended first.
    pub fn add_turn(&self, history: &str, follows: i64, turn: &Turn) -> anyhow::Result<()> {
        let Turn { title, changes, folders, has_gaps } = turn;
        // A turn with no change has no number. An undo of the one before it passes over it.
        let note_gaps = || {
            let sql = "INSERT OR IGNORE INTO gaps SELECT ?1,
                (SELECT coalesce(max(number), 0) FROM turns WHERE history = ?1 AND NOT undone) WHERE ?2";
            self.run(sql, params![history, has_gaps])
        };
        if changes.is_empty() {
            return note_gaps();
        }
        self.run("DELETE FROM turns WHERE history = ? AND undone", [history])?;
        self.run("INSERT INTO turns (history, title) VALUES (?, ?)", [history, title])?;
        let (turn, columns) = (self.0.last_insert_rowid(), |version: Option<Version>| {
            version.map(|it| (it.hash, it.mode)).unzip()
        });
        changes.iter().try_for_each(|change| {
            let (before, after) = (columns(change.before), columns(change.after));
            let path = change.path.as_os_str().as_bytes();
            let values = params![turn, path, before.0, before.1, after.0, after.1, change.is_ours];
            self.run("INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?)", values)
        })?;
        folders.iter().try_for_each(|folder| {
            let values = params![turn, folder.as_os_str().as_bytes()];
            self.run("INSERT INTO folders VALUES (?, ?)", values)
        })?;
        note_gaps()?;
        let shared = "DELETE FROM changes AS it WHERE turn > ?1 AND NOT is_ours AND EXISTS (
            SELECT 1 FROM changes other WHERE other.turn IN (SELECT number FROM turns WHERE number > ?1)
            AND other.path = it.path AND other.after IS it.after AND (other.is_ours OR other.turn < it.turn))";
        self.run(shared, [follows])?;
        self.run("DELETE FROM turns WHERE number > ? AND NOT EXISTS (SELECT 1 FROM changes WHERE turn = number)", [follows])
    }

    /// Marks the next turn in this direction as undone or redone, and gives it.
    pub fn step(&self, history: &str, direction: Direction) -> anyhow::Result<Option<Turn>> {
        let next = match direction {
            Direction::Undo => "SELECT max(number) FROM turns WHERE history = ? AND NOT undone",
            Direction::Redo => "SELECT min(number) FROM turns WHERE history = ? AND undone",
        };
        let sql = format!(
            "UPDATE turns SET undone = NOT undone WHERE number = ({next}) RETURNING number, title"
        );
        let turn =
            self.0.query_row(&sql, [history], |row| Ok((row.get::<_, i64>(0)?, row.get(1)?)));
        let Some((number, title)) = turn.optional()? else { return Ok(None) };
        let mut query = self.0.prepare("SELECT path FROM folders WHERE turn = ?")?;
        let folders =
            query.query_map([number], |row| Ok(OsString::from_vec(row.get(0)?).into()))?;
        Ok(Some(Turn {
            title,
            changes: self.changes("turn = ?", [number])?,
            folders: folders.collect::<Result<_, _>>()?,
            has_gaps: self.has_gaps(history, Some(number))?,
        }))
    }

    /// Whether this turn, or with none any of `history`, may have changed what is not covered.
    pub fn has_gaps(&self, history: &str, turn: Option<i64>) -> anyhow::Result<bool> {
        let sql = "SELECT 1 FROM gaps WHERE history = ? AND turn = coalesce(?, turn)";
        Ok(self.0.prepare(sql)?.exists(params![history, turn])?)
    }

    /// Notes that the turn that was just undone has its change to this file still standing.
    pub fn leave_alone(&self, history: &str, path: &Path) -> anyhow::Result<()> {
        let sql = "REPLACE INTO left_alone SELECT turn, path, before, before_mode, ?1 FROM changes
            WHERE path = ?2 AND turn = (SELECT min(number) FROM turns WHERE history = ?1 AND undone)";
        self.run(sql, params![history, path.as_os_str().as_bytes()])
    }

    /// The changes that no undo has taken back, by path and then oldest first.
    pub fn standing_changes(&self, history: &str) -> anyhow::Result<Vec<Change>> {
        let turns = "turn IN (SELECT number FROM turns WHERE history = ?1 AND NOT undone)
            UNION ALL SELECT turn, path, before, before_mode, NULL, NULL, 0 FROM left_alone
            WHERE history = ?1";
        self.changes(turns, [history])
    }

    /// Only while no checkpoint of this project is open.
    pub fn keep_to_quota(&self) -> anyhow::Result<()> {
        let sql = "SELECT (SELECT count(*) FROM turns), page_count * page_size FROM pragma_page_count, pragma_page_size";
        let (turns, bytes): (u32, i64) = self.0.query_row(sql, [], |row| row.try_into())?;
        if turns > MAX_TURNS || bytes > MAX_BYTES {
            let oldest = "SELECT number FROM turns ORDER BY number LIMIT ?";
            self.run(&format!("DELETE FROM turns WHERE number IN ({oldest})"), [turns / 2])?;
            self.run("DELETE FROM left_alone WHERE turn < (SELECT min(number) FROM turns)", [])?;
            self.run("DELETE FROM gaps WHERE turn < (SELECT min(number) FROM turns)", [])?;
            let used =
                "SELECT hash FROM files UNION SELECT before FROM left_alone WHERE before NOT NULL
                        UNION SELECT before FROM changes WHERE before NOT NULL
                        UNION SELECT after FROM changes WHERE after NOT NULL";
            self.run(&format!("DELETE FROM contents WHERE hash NOT IN ({used})"), [])?;
        }
        Ok(())
    }

    fn changes(&self, which: &str, params: impl rusqlite::Params) -> anyhow::Result<Vec<Change>> {
        let read = |row: &Row| {
            let version = |column| {
                let (hash, mode): (Option<_>, Option<_>) = (row.get(column)?, row.get(column + 1)?);
                Ok::<_, rusqlite::Error>(hash.zip(mode).map(|(hash, mode)| Version { hash, mode }))
            };
            let path = OsString::from_vec(row.get(1)?).into();
            Ok(Change { path, before: version(2)?, after: version(4)?, is_ours: row.get(6)? })
        };
        let sql = format!("SELECT * FROM changes WHERE {which} ORDER BY path, turn");
        Ok(self.0.prepare(&sql)?.query_map(params, read)?.collect::<Result<_, _>>()?)
    }

    fn run(&self, sql: &str, params: impl rusqlite::Params) -> anyhow::Result<()> {
        self.0.prepare_cached(sql)?.execute(params).context("cannot save the checkpoint")?;
        Ok(())
    }
}

fn location(paths: &Paths) -> PathBuf {
    let digest = Sha256::digest(paths.project.as_os_str().as_bytes());
    paths.checkpoints().join(Path::new(&BASE64_URL_SAFE.encode(&digest[..12])).with_extension("db"))
}
