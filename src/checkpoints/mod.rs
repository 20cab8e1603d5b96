//! Checkpoints: what a turn changed in the project, kept so that it can be undone.
//!
//! They live in one database for each project, under the user's folder. The project's `.git` is
//! never written, and none is needed. All of this blocks on the disk.

mod restore;
mod scan;
mod vault;

use std::{
    collections::{HashMap, HashSet},
    fs::File,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

pub use restore::{Direction, Restored, Versions, has_gaps, restore, versions};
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

/// What one turn did.
struct Turn {
    title: String,
    changes: Vec<Change>,
    /// The folders of those files that it made or removed. Only these go when they are left empty.
    folders: HashSet<PathBuf>,
    /// Whether it may have changed more than a checkpoint covers.
    has_gaps: bool,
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
    /// The folders that edits needed, and that were not there before the turn.
    missing: HashSet<PathBuf>,
    has_gaps: bool,
    /// The project's latest turn when this one began.
    follows: i64,
    /// Keeps other instances from clearing out content that only this one knows of yet.
    pin: File,
}

impl Checkpoint {
    /// It covers nothing yet, and never what `filter` hides.
    pub fn begin(paths: &Paths, filter: ReadFilter) -> anyhow::Result<Self> {
        let pin = Vault::pin(paths)?;
        let (paths, follows) = (paths.clone(), Vault::open(paths)?.latest_turn()?);
        let (named, tree, named_later, missing, has_gaps) = Default::default();
        Ok(Self { paths, filter, named, tree, named_later, missing, has_gaps, follows, pin })
    }

    /// Before an edit of these files. Those outside the project are left out.
    pub fn cover_files(&mut self, files: &[PathBuf]) -> anyhow::Result<()> {
        let vault = Vault::open(&self.paths)?;
        let mut found = Vec::new();
        for file in files.iter().filter(|file| self.filter.admits(file)) {
            let Ok(path) = file.strip_prefix(&self.paths.project) else {
                self.has_gaps = true;
                continue;
            };
            let was_there = |folder: &Path| {
                self.paths.project.join(folder).is_dir()
                    || self.tree.as_ref().is_some_and(|(tree, _)| tree.has_folder(folder))
            };
            self.missing
                .extend(path.ancestors().skip(1).filter(|it| !was_there(it)).map(Into::into));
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
        self.has_gaps = true;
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
        let (mut before, mut folders) = (self.named.clone(), self.missing.clone());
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
            let came_or_went = |it: &&Path| old.has_folder(it) != new.has_folder(it);
            let above = before.keys().flat_map(|path| path.ancestors().skip(1));
            folders.extend(above.filter(came_or_went).map(Into::into));
        }
        let mut changes = Vec::new();
        for (path, before) in before {
            // Looked at again, since a file that the walk no longer meets may only have become ignored.
            let after = scan::file(&vault, root, &path)?;
            let is_ours = self.has_named(&path);
            changes.extend((before != after).then_some(Change { path, before, after, is_ours }));
        }
        let turn = Turn { title: title.into(), changes, folders, has_gaps: self.has_gaps };
        vault.add_turn(history, self.follows, &turn)?;
        if self.pin.unlock().is_ok() && self.pin.try_lock().is_ok() {
            vault.keep_to_quota()?;
        }
        vault.commit()
    }

    fn has_named(&self, path: &Path) -> bool {
        self.named.contains_key(path) || self.named_later.contains_key(path)
    }
}
