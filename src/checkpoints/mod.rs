//! Checkpoints: what a turn changed in the project, kept so that it can be undone.
//!
//! They live in one database for each project, under the user's folder. Git plays no part, so the
//! project's `.git` is never touched and none is needed. All of this blocks on the disk.

mod restore;
mod scan;
mod vault;

use std::{
    collections::HashMap,
    fs::File,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

pub use restore::{Direction, Restored, Versions, restore, versions};
use scan::Tree;
use vault::Vault;

use crate::{config::Paths, policy::ReadFilter};

/// How far the time that the kernel puts on files may lag behind the clock.
const CLOCK_LAG: Duration = Duration::from_millis(20);

type Hash = [u8; 32];

/// A file or link at one moment. Its content is in the vault, unless it was too large.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Version {
    hash: Hash,
    /// As `stat` gives it, with the file's type.
    mode: u32,
}

/// One path, from the project's root, before and after a turn. `None` is no file.
struct Change {
    path: PathBuf,
    before: Option<Version>,
    after: Option<Version>,
}

/// The project as it was before a turn that is under way.
pub struct Checkpoint {
    paths: Paths,
    filter: ReadFilter,
    /// The files that edits named. A turn of edits alone needs no walk, and claims no other change.
    named: HashMap<PathBuf, Option<Version>>,
    tree: Option<(Tree, SystemTime)>,
    /// Keeps other instances from clearing out content that only this one knows of yet.
    pin: File,
}

impl Checkpoint {
    /// It covers nothing yet, and never what `filter` hides.
    pub fn begin(paths: &Paths, filter: ReadFilter) -> anyhow::Result<Self> {
        let pin = Vault::pin(paths)?;
        Ok(Self { paths: paths.clone(), filter, named: HashMap::new(), tree: None, pin })
    }

    /// Before an edit of these files. Those outside the project are left out.
    pub fn cover_files(&mut self, files: &[PathBuf]) -> anyhow::Result<()> {
        let vault = Vault::open(&self.paths)?;
        let mut found = Vec::new();
        for file in files.iter().filter(|file| self.filter.admits(file)) {
            let Ok(path) = file.strip_prefix(&self.paths.project) else { continue };
            if !self.named.contains_key(path) {
                found.push((path.to_owned(), self.before(&vault, path)?));
            }
        }
        vault.commit()?;
        self.named.extend(found);
        Ok(())
    }

    /// Before anything that could change any file: all that is not ignored.
    pub fn cover_tree(&mut self) -> anyhow::Result<()> {
        if self.tree.is_none() {
            let (began, vault) = (SystemTime::now() - CLOCK_LAG, Vault::open(&self.paths)?);
            let tree = scan::tree(&vault, &self.paths.project, &self.filter)?;
            vault.commit()?;
            self.tree = Some((tree, began));
        }
        Ok(())
    }

    /// Ends the turn, and keeps what it changed as the latest of this `history`.
    pub fn close(self, history: &str, title: &str) -> anyhow::Result<()> {
        let (vault, root) = (Vault::open(&self.paths)?, &self.paths.project);
        let mut before = self.named.clone();
        if let Some((old, began)) = &self.tree {
            for path in old.differences(&scan::tree(&vault, root, &self.filter)?) {
                before.entry(path.into()).or_insert_with(|| old.earlier(root, path, *began));
            }
        }
        let mut changes = Vec::new();
        for (path, before) in before {
            // Looked at again, since a file that the walk no longer meets may only have become ignored.
            let after = scan::file(&vault, root, &path)?;
            changes.extend((before != after).then_some(Change { path, before, after }));
        }
        if !changes.is_empty() {
            vault.add_turn(history, title, &changes)?;
        }
        if self.pin.unlock().is_ok() && self.pin.try_lock().is_ok() {
            vault.keep_to_quota()?;
        }
        vault.commit()
    }

    /// A command may have changed the file since the tree was taken.
    fn before(&self, vault: &Vault, path: &Path) -> anyhow::Result<Option<Version>> {
        let root = &self.paths.project;
        match &self.tree {
            Some((tree, began)) if tree.has(path) || scan::is_born_since(root, path, *began) => {
                Ok(tree.earlier(root, path, *began))
            }
            _ => scan::file(vault, root, path),
        }
    }
}
