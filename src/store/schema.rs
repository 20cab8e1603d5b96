//! Opening the database, and bringing its tables up to date.

use std::{
    fs::{File, OpenOptions},
    io,
    os::unix::fs::OpenOptionsExt,
    path::Path,
    time::Duration,
};

use anyhow::ensure;
use rusqlite::{Connection, TransactionBehavior, config::DbConfig};

/// Each step takes the schema from its index to the next version. A released step never changes.
const MIGRATIONS: &[&str] = &[
    "
    CREATE TABLE sessions (
        number INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        project TEXT NOT NULL,
        title TEXT NOT NULL,
        parent TEXT,
        updated_at INTEGER NOT NULL,
        state TEXT NOT NULL
    );
    CREATE UNIQUE INDEX sessions_by_project ON sessions (project, updated_at, number);
    CREATE TABLE records (
        position INTEGER PRIMARY KEY,
        session INTEGER NOT NULL REFERENCES sessions,
        track INTEGER NOT NULL,
        ordinal INTEGER NOT NULL,
        landmark INTEGER NOT NULL,
        json TEXT NOT NULL
    );
    CREATE INDEX records_by_session ON records (session, track, ordinal);
    CREATE INDEX landmarks_by_session ON records (session, track, ordinal) WHERE landmark;
    CREATE TABLE drafts (session TEXT PRIMARY KEY, project TEXT NOT NULL, text TEXT NOT NULL);
",
    "ALTER TABLE sessions ADD COLUMN headless INTEGER NOT NULL DEFAULT 0",
];

pub(super) fn open(file: &Path) -> anyhow::Result<Connection> {
    if !file.exists() {
        // SQLite would let everyone read it.
        open_or_create(file)?;
    }
    let mut connection = Connection::open(file)?;
    connection.busy_timeout(Duration::from_secs(20))?;
    // Otherwise a cached statement is planned anew for each value that is bound to it.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA cache_size = -512")?;
    // WAL needs shared memory, which machines that share a folder do not have. To the one that
    // serves the folder it is a local disk, so the others leave a mark.
    let (is_local, mark) = (is_on_local_disk(file), file.with_extension("db-shared"));
    if !is_local {
        open_or_create(&mark)?;
    }
    let journal = if mark.exists() { "delete" } else { "wal" };
    let current: String = connection.pragma_query_value(None, "journal_mode", |row| row.get(0))?;
    if current != journal || version(&connection)? != MIGRATIONS.len() {
        // A change of journal does not wait for other connections, so instances take turns here.
        let turn = open_or_create(&file.with_extension("db-setup"))?;
        turn.lock()?;
        migrate(&mut connection)?;
        // That fails while another instance has the log open. On one machine either journal is safe.
        if let Err(error) = connection.pragma_update(None, "journal_mode", journal) {
            ensure!(
                is_local || current != "wal",
                "it is on a network file system, and another altatui has it open in a way that is \
                 not safe there; end that one, and then both can run"
            );
            tracing::warn!("cannot switch the journal to {journal}: {error}");
        }
    }
    Ok(connection)
}

fn open_or_create(file: &Path) -> io::Result<File> {
    OpenOptions::new().append(true).create(true).mode(0o600).open(file)
}

fn version(connection: &Connection) -> rusqlite::Result<usize> {
    connection
        .pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))
        .map(|it| it as usize)
}

fn migrate(connection: &mut Connection) -> anyhow::Result<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let version = version(&transaction)?;
    ensure!(version <= MIGRATIONS.len(), "a newer altatui wrote it; upgrade this one");
    for step in &MIGRATIONS[version..] {
        transaction.execute_batch(step)?;
    }
    transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
    Ok(transaction.commit()?)
}

#[cfg(target_os = "linux")]
fn is_on_local_disk(file: &Path) -> bool {
    /// NFS, SMB, SMB2, CIFS, AFS, kAFS, Ceph, 9P, Lustre, GPFS, GFS2, OCFS2 and anything on FUSE.
    const SHARED: [u32; 13] = [
        0x6969,
        0x517B,
        0xFE53_4D42,
        0xFF53_4D42,
        0x5346_414F,
        0x6B41_4653,
        0x00C3_6400,
        0x0102_1997,
        0x0BD0_0BD0,
        0x4750_4653,
        0x0116_1970,
        0x7461_636F,
        0x6573_5546,
    ];
    rustix::fs::statfs(file).is_ok_and(|found| !SHARED.contains(&(found.f_type as u32)))
}

#[cfg(not(target_os = "linux"))]
fn is_on_local_disk(_file: &Path) -> bool {
    false
}
