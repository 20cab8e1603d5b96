//! The right to write one session: a locked file, which the kernel releases if its holder dies.

use std::{
    fs::{self, File, OpenOptions, TryLockError},
    io::Write,
    os::unix::fs::MetadataExt,
    path::PathBuf,
};

use anyhow::Context;
use serde::{Deserialize, Serialize};

use crate::config::{Paths, private_dir};

pub struct Claim {
    path: PathBuf,
    _lock: File,
}

/// Who holds a claim.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Holder {
    /// Machines can share a home folder.
    host: String,
    process: u32,
    /// Where a front end can attach. A headless run has no socket.
    socket: Option<PathBuf>,
}

impl Holder {
    pub fn this_process(socket: Option<PathBuf>) -> Self {
        Self { host: this_host(), process: std::process::id(), socket }
    }

    pub fn local_process(&self) -> Option<u32> {
        (self.host == this_host()).then_some(self.process)
    }

    pub fn local_socket(&self) -> Option<PathBuf> {
        self.local_process().and(self.socket.clone())
    }
}

impl std::fmt::Display for Holder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "process {} on {}", self.process, self.host)
    }
}

fn this_host() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

impl Claim {
    /// Claims the session for `claimant`, or says who has it.
    pub fn take(
        paths: &Paths,
        session: &str,
        claimant: &Holder,
    ) -> anyhow::Result<Result<Self, Holder>> {
        let path = claim_file(paths, session);
        let failed = || format!("cannot lock {}", path.display());
        private_dir(&paths.alta_home.join("locks")).with_context(failed)?;
        loop {
            let mut file =
                OpenOptions::new().append(true).create(true).open(&path).with_context(failed)?;
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => return Ok(Err(read_holder(&path))),
                other => other.with_context(failed)?,
            }
            // The last holder may have removed the file between our opening and locking it.
            if fs::metadata(&path).ok().map(|named| named.ino()) == Some(file.metadata()?.ino()) {
                file.set_len(0)?;
                // On a full disk the lock still holds, though nobody can tell whose it is.
                let _ = file.write_all(&serde_json::to_vec(claimant)?);
                return Ok(Ok(Self { path, _lock: file }));
            }
        }
    }

    pub fn wait_for_release(paths: &Paths, session: &str) {
        let _ = File::open(claim_file(paths, session)).and_then(|file| file.lock_shared());
    }

    /// Who is writing the session now, if anyone.
    pub fn holder(paths: &Paths, session: &str) -> Option<Holder> {
        let path = claim_file(paths, session);
        matches!(File::open(&path).ok()?.try_lock_shared(), Err(TryLockError::WouldBlock))
            .then(|| read_holder(&path))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

fn claim_file(paths: &Paths, session: &str) -> PathBuf {
    paths.alta_home.join("locks").join(session)
}

fn read_holder(path: &std::path::Path) -> Holder {
    fs::read(path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}
