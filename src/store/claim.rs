//! The right to write one session: a locked file, which the kernel releases if its holder dies.

use std::{
    cell::RefCell,
    fs::{self, File, OpenOptions, TryLockError},
    mem,
    os::unix::fs::{FileExt, MetadataExt},
    path::PathBuf,
    thread,
    time::{Duration, Instant},
};

use anyhow::Context;
use rustix::process::{Pid, Signal, kill_process};
use serde::{Deserialize, Serialize};

use crate::{
    config::{Paths, private_dir},
    protocol::Standing,
};

/// How long an engine gets to make its socket again.
const TIME_TO_ANSWER: Duration = Duration::from_secs(3);

pub struct Claim {
    path: PathBuf,
    lock: File,
    holder: RefCell<Holder>,
}

/// Who holds a claim.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Holder {
    /// Machines can share a home folder.
    host: String,
    process: u32,
    /// Where a front end can attach. A headless run has no socket.
    socket: Option<PathBuf>,
    #[serde(default)]
    pub standing: Standing,
}

impl Holder {
    /// Asks an engine to make its socket again. Any other process ignores it.
    pub const KNOCK: Signal = Signal::URG;

    pub fn this_process(socket: Option<PathBuf>) -> Self {
        Self { host: this_host(), process: std::process::id(), socket, standing: Standing::Open }
    }

    pub fn local_process(&self) -> Option<Pid> {
        Pid::from_raw(self.process.try_into().ok().filter(|_| self.host == this_host())?)
    }

    pub fn takes_front_ends(&self) -> bool {
        self.socket.is_some() && self.local_process().is_some()
    }

    /// Its socket, which it is asked to make again if a cleaner of temporary files has removed it.
    pub fn local_socket(&self) -> Option<PathBuf> {
        let (process, socket) = self.local_process().zip(self.socket.clone())?;
        let began = Instant::now();
        while !socket.exists() && began.elapsed() < TIME_TO_ANSWER {
            kill_process(process, Self::KNOCK).ok()?;
            thread::sleep(Duration::from_millis(20));
        }
        Some(socket)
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
            let file = OpenOptions::new()
                .write(true)
                .create(true)
                .truncate(false)
                .open(&path)
                .with_context(failed)?;
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => return Ok(Err(read_holder(&path))),
                other => other.with_context(failed)?,
            }
            // The last holder may have removed the file between our opening and locking it.
            if fs::metadata(&path).ok().map(|named| named.ino()) == Some(file.metadata()?.ino()) {
                file.set_len(0)?;
                let claim = Self { path, lock: file, holder: claimant.clone().into() };
                claim.sign();
                return Ok(Ok(claim));
            }
        }
    }

    /// Tells other processes how the session stands.
    pub fn post(&self, standing: Standing) {
        if mem::replace(&mut self.holder.borrow_mut().standing, standing) != standing {
            self.sign();
        }
    }

    /// Spaces cover a longer word, so that readers never meet an emptied file.
    fn sign(&self) {
        let json = serde_json::to_string(&self.holder).unwrap_or_default();
        // On a full disk the lock still holds, though nobody can tell whose it is.
        let _ = self.lock.write_all_at(format!("{json}        ").as_bytes(), 0);
    }

    /// Every session that is being written now, and by whom.
    pub fn all(paths: &Paths) -> impl Iterator<Item = (String, Holder)> {
        let files = fs::read_dir(paths.alta_home.join("locks")).into_iter().flatten().flatten();
        let sessions = files.filter_map(|file| file.file_name().into_string().ok());
        sessions.filter_map(|session| Self::holder(paths, &session).map(|holder| (session, holder)))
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
