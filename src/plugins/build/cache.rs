//! What is kept of one plugin between launches: its binaries, and a record of how it last did.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use alta_plugin_api::{CommandLine, OnFailure};
use serde::{Deserialize, Serialize};

use super::digest;
use crate::{
    config::Paths,
    protocol::{BuildSummary, Diagnostic},
};

/// A plugin's entry goes once no launch has used it for this long.
const MAX_AGE: Duration = Duration::from_secs(30 * 24 * 3600);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    /// The hash of the last version that started.
    pub good: Option<String>,
    pub build: Option<BuildSummary>,
    pub diagnostics: Vec<Diagnostic>,
    pub description: String,
    /// The ids of the plugins in its file.
    pub members: Vec<String>,
    pub contributions: Vec<String>,
    /// The names of the hooks among those.
    pub hooks: Vec<String>,
    pub providers: Vec<String>,
    /// The variables that hold their keys. Other plugins may start before it does.
    pub key_variables: Vec<String>,
    /// Its plugins that judge tool calls. They are missed even if it never starts again.
    pub guards: Vec<(String, OnFailure)>,
    pub command_lines: Vec<CommandLine>,
}

pub struct Cache {
    folder: PathBuf,
    id: String,
    package: String,
}

impl Cache {
    pub fn new(paths: &Paths, id: &str, source: &Path) -> Self {
        // Cargo takes two packages of one name in a target folder for each other.
        let place = [paths.alta_home.as_path(), source, Path::new(id)];
        let package =
            format!("alta-plugin-{}", digest(place.map(|p| p.as_os_str().as_encoded_bytes())));
        Self { folder: entries(paths).join(&package), id: id.into(), package }
    }

    pub(super) fn package(&self) -> &str {
        &self.package
    }

    pub(super) fn crate_folder(&self) -> PathBuf {
        self.folder.join("crate")
    }

    /// Where the binary of these sources is, if it has been built.
    pub fn binary(&self, hash: &str) -> PathBuf {
        self.folder.join("bin").join(format!("{}-{hash}", self.id))
    }

    /// Takes over a fresh binary, and drops all others but the last good one.
    pub(super) fn store(&self, built: &Path, hash: &str) -> io::Result<()> {
        let (folder, good) = (self.folder.join("bin"), self.record().good);
        fs::create_dir_all(&folder)?;
        let good = good.map(|hash| self.binary(&hash));
        for old in fs::read_dir(&folder)?.flatten().map(|entry| entry.path()) {
            if Some(&old) != good.as_ref() {
                fs::remove_file(old)?;
            }
        }
        fs::rename(built, self.binary(hash)).or_else(|_| {
            // From another file system. Nobody may find it half copied.
            let staged = folder.join("staged");
            fs::copy(built, &staged)?;
            fs::rename(staged, self.binary(hash))
        })
    }

    /// A record that is missing or damaged is an empty one.
    pub fn record(&self) -> Record {
        let bytes = fs::read(self.folder.join("record.json")).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    /// Changes the record as it is on disk, where another instance may have changed it too.
    pub fn update(&self, change: impl FnOnce(&mut Record)) -> Record {
        let old = self.record();
        let mut record = old.clone();
        change(&mut record);
        let save = || -> anyhow::Result<()> {
            fs::create_dir_all(&self.folder)?;
            if record == old {
                return Ok(File::open(&self.folder)?.set_modified(SystemTime::now())?);
            }
            // Not synced: a cache can be lost, and this is on the way from saving to running.
            let staged = tempfile::NamedTempFile::new_in(&self.folder)?;
            fs::write(&staged, serde_json::to_vec(&record)?)?;
            staged.persist(self.folder.join("record.json"))?;
            Ok(())
        };
        if let Err(error) = save() {
            tracing::warn!("cannot save the record of plugin {}: {error}", self.id);
        }
        record
    }

    pub fn clear(&self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}

fn entries(paths: &Paths) -> PathBuf {
    paths.cache().join("plugins")
}

pub(super) fn drop_unused(paths: &Paths) {
    for entry in fs::read_dir(entries(paths)).into_iter().flatten().flatten() {
        if age(&entry.path()).is_some_and(|age| age > MAX_AGE) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

pub(super) fn age(path: &Path) -> Option<Duration> {
    path.metadata().ok()?.modified().ok()?.elapsed().ok()
}
