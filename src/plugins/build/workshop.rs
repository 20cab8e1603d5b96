//! The folder in which all plugins are compiled, so that they share the API and its crates.

use std::{
    env,
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use tokio::sync::oneshot;

use super::{cache, manifest};
use crate::config::Paths;

/// Past this size the folder starts afresh. The API with its crates takes about a fifth of it.
const MAX_BYTES: u64 = 1 << 30;
const SWEEP_EVERY: Duration = Duration::from_secs(3600);

#[derive(Clone)]
pub struct Workshop {
    root: PathBuf,
}

impl Workshop {
    pub fn new(paths: &Paths) -> Self {
        let shared = env::var_os("ALTA_PLUGIN_TARGET_DIR").filter(|value| !value.is_empty());
        Self { root: shared.map_or_else(|| paths.cache().join("build"), |it| paths.absolute(it)) }
    }

    /// All that can be thrown away is in here, whatever else the root may hold.
    fn contents(&self) -> PathBuf {
        self.root.join("alta")
    }

    pub fn target(&self) -> PathBuf {
        self.contents().join("target")
    }

    pub fn api(&self) -> PathBuf {
        self.contents().join(format!("api-{}", manifest::api_hash()))
    }

    /// Exists once the API has been compiled.
    pub fn warm_mark(&self) -> PathBuf {
        self.api().join("compiled")
    }

    /// Keeps other instances out until the file is dropped.
    pub async fn lock(&self) -> io::Result<File> {
        fs::create_dir_all(&self.root)?;
        let file = File::create(self.root.join("alta.lock"))?;
        // Where the file system cannot lock, the build goes ahead, as cargo's own does.
        if !matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
            return Ok(file);
        }
        // Not on the runtime's pool, where the wait would hold up an exit.
        let (sender, locked) = oneshot::channel();
        thread::Builder::new().spawn(move || sender.send(file.lock().map(|()| file)))?;
        locked.await.map_err(io::Error::other)?
    }

    /// Keeps the cache within bounds. The caller holds the lock.
    pub fn sweep(&self, paths: &Paths) -> io::Result<()> {
        let mark = self.root.join("alta.swept");
        if cache::age(&mark).is_some_and(|age| age < SWEEP_EVERY) {
            return Ok(());
        }
        cache::drop_unused(paths);
        if size(&self.contents()) > MAX_BYTES {
            self.empty()?;
        }
        fs::write(mark, "\n")
    }

    pub fn empty(&self) -> io::Result<()> {
        fs::remove_dir_all(self.contents())
    }

    /// Removes a package's executables. Cargo judges freshness by time stamps, but it never takes a
    /// missing file for fresh.
    pub fn forget(&self, package: &str) {
        let (debug, crate_name) = (self.target().join("debug"), package.replace('-', "_"));
        let _ = fs::remove_file(debug.join(package));
        for entry in fs::read_dir(debug.join("deps")).into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().starts_with(&crate_name) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}

fn size(folder: &Path) -> u64 {
    let entries = ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten();
    entries.filter_map(|entry| entry.metadata().ok()).map(|file| file.len()).sum()
}
