//! Workspace trust: which content of a project's `.alta/` the user has approved.
//!
//! Each *part* (`config.toml`, `mcp.json`, a plugin's folder) is approved by the hash of its content,
//! for the whole repository, so another worktree or an old branch with approved content asks nothing.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io::{self, Read},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use base64::prelude::*;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::config::{Config, GENERATED, Paths, is_plugin_folder, write_atomically};

const MAX_FILES: usize = 10_000;
const MAX_BYTES: u64 = 64 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trust {
    /// The project has no file that needs trust.
    NotNeeded,
    Trusted,
    /// Nothing was ever approved for this repository. These are its parts.
    Untrusted(Vec<String>),
    /// These parts have content that was never approved.
    Stale(Vec<String>),
}

impl Trust {
    pub fn holds(&self) -> bool {
        matches!(self, Self::NotNeeded | Self::Trusted)
    }
}

impl std::fmt::Display for Trust {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::NotNeeded => write!(f, "This project has no files that need trust."),
            Self::Trusted => write!(f, "This project is trusted."),
            Self::Untrusted(parts) => {
                write!(f, "This project is not trusted, and has {}.", parts.join(", "))
            }
            Self::Stale(parts) => {
                write!(f, "This project's trust is stale: {} changed.", parts.join(", "))
            }
        }
    }
}

/// The hash of each part of a project, as it was when it was read.
#[derive(Clone, Debug)]
pub struct Fingerprint {
    repository: PathBuf,
    /// By path from the project's root.
    parts: BTreeMap<String, String>,
}

/// `trust.json`.
#[derive(Default, Serialize, Deserialize)]
struct Ledger {
    repositories: BTreeMap<String, BTreeMap<String, BTreeSet<String>>>,
}

impl Fingerprint {
    pub fn take(paths: &Paths) -> anyhow::Result<Self> {
        let mut parts = BTreeMap::new();
        for part in find_parts(paths) {
            let hash = hash(&part)
                .with_context(|| format!("cannot check {} for trust", part.display()))?;
            parts.insert(part_name(paths, &part), hash);
        }
        Ok(Self { repository: paths.repository(), parts })
    }

    pub fn check(&self, paths: &Paths) -> anyhow::Result<Trust> {
        if self.parts.is_empty() {
            return Ok(Trust::NotNeeded);
        }
        let Some(approved) =
            Ledger::read(paths)?.repositories.remove(&*self.repository.to_string_lossy())
        else {
            return Ok(Trust::Untrusted(self.parts.keys().cloned().collect()));
        };
        let changed = self.parts.iter().filter(|(name, hash)| {
            !approved.get(*name).is_some_and(|hashes| hashes.contains(*hash))
        });
        let changed: Vec<_> = changed.map(|(name, _)| name.clone()).collect();
        Ok(if changed.is_empty() { Trust::Trusted } else { Trust::Stale(changed) })
    }

    /// Only the parts that `path` lies in.
    pub fn narrowed_to(mut self, paths: &Paths, path: &Path) -> Self {
        let holds = |part: PathBuf| {
            path.starts_with(&part) || part.canonicalize().is_ok_and(|real| path.starts_with(real))
        };
        self.parts.retain(|name, _| holds(paths.project.join(name)));
        self
    }

    /// Whether `path` lies in a part, and that has approved content now.
    pub fn is_approved(paths: &Paths, path: &Path) -> bool {
        let trust = Self::take(paths).and_then(|all| all.narrowed_to(paths, path).check(paths));
        trust.is_ok_and(|trust| trust == Trust::Trusted)
    }

    pub fn approve(&self, paths: &Paths) -> anyhow::Result<()> {
        if self.parts.is_empty() {
            return Ok(());
        }
        Ledger::change(paths, |ledger| {
            let approved =
                ledger.repositories.entry(self.repository.to_string_lossy().into()).or_default();
            self.parts.iter().for_each(|(name, hash)| {
                _ = approved.entry(name.clone()).or_default().insert(hash.clone())
            });
        })
    }
}

/// The repositories for which anything is approved.
pub fn list(paths: &Paths) -> anyhow::Result<Vec<String>> {
    Ok(Ledger::read(paths)?.repositories.into_keys().collect())
}

/// Forgets all that was approved for the project's repository; false if nothing was.
pub fn revoke(paths: &Paths) -> anyhow::Result<bool> {
    Ledger::change(paths, |ledger| {
        ledger.repositories.remove(&*paths.repository().to_string_lossy()).is_some()
    })
}

impl Ledger {
    fn read(paths: &Paths) -> anyhow::Result<Self> {
        let file = paths.alta_home.join("trust.json");
        let unreadable =
            || format!("cannot read {}; remove it, and trust your projects again", file.display());
        match fs::read(&file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            bytes => {
                serde_json::from_slice(&bytes.with_context(unreadable)?).with_context(unreadable)
            }
        }
    }

    fn change<T>(paths: &Paths, change: impl FnOnce(&mut Self) -> T) -> anyhow::Result<T> {
        let _turn = crate::config::lock_folder(&paths.alta_home)?;
        let (mut ledger, file) = (Self::read(paths)?, paths.alta_home.join("trust.json"));
        let result = change(&mut ledger);
        write_atomically(&file, &serde_json::to_vec_pretty(&ledger)?, 0o600)
            .with_context(|| format!("cannot write {}", file.display()))?;
        Ok(result)
    }
}

fn part_name(paths: &Paths, part: &Path) -> String {
    part.strip_prefix(&paths.project).unwrap_or(part).to_string_lossy().into_owned()
}

fn find_parts(paths: &Paths) -> Vec<PathBuf> {
    let Some(folder) = paths.project_alta().filter(|folder| folder.exists()) else {
        return Vec::new();
    };
    let config = folder.join("config.toml");
    let named = config
        .is_file()
        .then(|| Config::load_file(paths, &config).ok())
        .flatten()
        .unwrap_or_default();
    let listed = named.plugins.into_values().filter_map(|plugin| plugin.path?.canonicalize().ok());
    let plugins = folder
        .join("plugins")
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| is_plugin_folder(path));
    [config, folder.join("mcp.json")]
        .into_iter()
        .filter(|file| file.exists())
        .chain(plugins)
        .chain(listed)
        .collect()
}

/// Of the names and contents of the files at or below `part`, with links followed.
fn hash(part: &Path) -> anyhow::Result<String> {
    let mut walk = ignore::WalkBuilder::new(part);
    walk.standard_filters(false).follow_links(true).sort_by_file_name(Ord::cmp);
    walk.filter_entry(|entry| {
        entry.depth() != 1 || !GENERATED.iter().any(|name| entry.file_name() == *name)
    });
    let (mut digest, mut total) = (Sha256::new(), 0);
    // A link that leads nowhere has no content; once it has, the hash changes.
    for (index, entry) in walk.build().flatten().enumerate() {
        ensure!(index < MAX_FILES, "it has more than {MAX_FILES} files");
        if entry.path().is_dir() {
            continue;
        }
        ensure!(entry.path().is_file(), "{} is not a regular file", entry.path().display());
        let mut content = Vec::new();
        total += File::open(entry.path())?.take(MAX_BYTES + 1).read_to_end(&mut content)? as u64;
        ensure!(total <= MAX_BYTES, "it is larger than 64 MB");
        digest.update(Sha256::digest(entry.path().strip_prefix(part)?.as_os_str().as_bytes()));
        digest.update(Sha256::digest(&content));
    }
    Ok(BASE64_STANDARD_NO_PAD.encode(digest.finalize()))
}
