//! Checkpoints: what a turn changed in the project, kept so that it can be undone.
//!
//! They live in one database for each project, under the user's folder. The project's `.git` is
//! never written, and none is needed. All of this blocks on the disk.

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
    /// Whether an edit of this turn named it. A walk also sees what others do meanwhile.
    is_ours: bool,
}

/// The project as it was before a turn that is under way.
pub struct Checkpoint {
    paths: Paths,
    filter: ReadFilter,
    /// The files that edits named. A turn of edits alone needs no walk, and claims no other change.
    named: HashMap<PathBuf, Option<Version>>,
    tree: Option<(Tree, SystemTime)>,
    /// Those named after the tree was taken. They count only if it does not cover them.
    named_later: HashMap<PathBuf, Option<Version>>,
    /// The project's latest turn when this one began.
    follows: i64,
    /// Keeps other instances from clearing out content that only this one knows of yet.
    pin: File,
}

impl Checkpoint {
    /// It covers nothing yet, and never what `filter` hides.
    pub fn begin(paths: &Paths, filter: ReadFilter) -> anyhow::Result<Self> {
        let pin = Vault::pin(paths)?;
        let (named, named_later, follows) =
            (HashMap::new(), HashMap::new(), Vault::open(paths)?.latest_turn()?);
        Ok(Self { paths: paths.clone(), filter, named, tree: None, named_later, follows, pin })
    }

    /// Before an edit of these files. Those outside the project are left out.
    pub fn cover_files(&mut self, files: &[PathBuf]) -> anyhow::Result<()> {
        let vault = Vault::open(&self.paths)?;
        let mut found = Vec::new();
        for file in files.iter().filter(|file| self.filter.admits(file)) {
            let Ok(path) = file.strip_prefix(&self.paths.project) else { continue };
            if !self.has_named(path) {
                found.push((path.to_owned(), scan::file(&vault, &self.paths.project, path)?));
            }
        }
        vault.commit()?;
        if self.tree.is_some() { &mut self.named_later } else { &mut self.named }.extend(found);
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
            let new = scan::tree(&vault, root, &self.filter)?;
            let ignored = old.former_ignores(&vault, root, &new)?;
            for path in old.differences(&new) {
                before
                    .entry(path.into())
                    .or_insert_with(|| old.earlier(root, path, *began, &ignored));
            }
            let uncovered =
                self.named_later.iter().filter(|(path, _)| !old.has(path) && !new.has(path));
            before.extend(uncovered.map(|(path, version)| (path.clone(), *version)));
        }
        let mut changes = Vec::new();
        for (path, before) in before {
            // Looked at again, since a file that the walk no longer meets may only have become ignored.
            let after = scan::file(&vault, root, &path)?;
            let is_ours = self.has_named(&path);
            changes.extend((before != after).then_some(Change { path, before, after, is_ours }));
        }
        if !changes.is_empty() {
            vault.add_turn(history, title, self.follows, &changes)?;
        }
        if self.pin.unlock().is_ok() && self.pin.try_lock().is_ok() {
            vault.keep_to_quota()?;
        }
        vault.commit()
    }

    fn has_named(&self, path: &Path) -> bool {
        self.named.contains_key(path) || self.named_later.contains_key(path)
    }
}
