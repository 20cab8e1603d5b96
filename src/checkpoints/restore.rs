//! Putting files back, and reading what they were.

use std::{
    collections::HashSet,
    ffi::OsStr,
    fs::{self, Permissions},
    os::unix::{
        ffi::OsStrExt,
        fs::{PermissionsExt, symlink},
    },
    path::PathBuf,
};

use anyhow::{Context, ensure};
use rustix::fs::FileType;

use super::{Change, Turn, Version, scan, vault::Vault};
use crate::config::{Paths, lock_folder, write_atomically};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Undo,
    Redo,
}

/// What became of one turn's files.
pub struct Restored {
    pub title: String,
    pub done: Vec<PathBuf>,
    /// The files that were left as they are, and why.
    pub left: Vec<(PathBuf, String)>,
    /// Whether the turn may have changed more than a checkpoint covers.
    pub has_gaps: bool,
}

/// Whether any turn of `history` may have.
pub fn has_gaps(paths: &Paths, history: &str) -> anyhow::Result<bool> {
    Vault::open(paths)?.has_gaps(history, None)
}

/// Undoes or redoes one turn; `None` if there is none. A file that has changed since is left alone.
pub fn restore(
    paths: &Paths,
    history: &str,
    direction: Direction,
) -> anyhow::Result<Option<Restored>> {
    let (_turn, vault) = (lock_folder(&paths.project), Vault::open(paths)?);
    let Some(Turn { title, mut changes, folders, has_gaps }) = vault.step(history, direction)?
    else {
        return Ok(None);
    };
    if direction == Direction::Undo {
        changes.iter_mut().for_each(|it| std::mem::swap(&mut it.before, &mut it.after));
    }
    // Deletions go first, since a file may stand where a folder has to be.
    changes.sort_by_key(|change| change.after.is_some());
    let mut restored = Restored { title, done: Vec::new(), left: Vec::new(), has_gaps };
    for change in changes {
        match apply(&vault, paths, &folders, &change) {
            Ok(()) => restored.done.push(change.path),
            Err(error) => restored.left.push((change.path, format!("{error:#}"))),
        }
    }
    if direction == Direction::Undo {
        restored.left.iter().try_for_each(|(path, _)| vault.leave_alone(history, path))?;
    }
    restored.done.sort();
    vault.commit()?;
    Ok(Some(restored))
}

fn apply(
    vault: &Vault,
    Paths { project: root, cwd, .. }: &Paths,
    folders: &HashSet<PathBuf>,
    Change { path, before, after, .. }: &Change,
) -> anyhow::Result<()> {
    let (file, now) = (root.join(path), scan::file(vault, root, path)?);
    if now == *after {
        return Ok(());
    }
    let kept = |version: &Version| {
        vault
            .get(version.hash)?
            .context("no copy was kept: it was ignored, unreadable or over 16 MB")
    };
    let (_, content) =
        (before.as_ref().map(kept).transpose()?, after.as_ref().map(kept).transpose()?);
    ensure!(now == *before && scan::is_direct(root, path), "it has changed since");
    let is_link =
        |version: &Version| FileType::from_raw_mode(version.mode as _) == FileType::Symlink;
    if now.is_some_and(|now| is_link(&now) || after.as_ref().is_none_or(is_link)) {
        fs::remove_file(&file)?;
    }
    match after.zip(content) {
        Some((version, target)) if is_link(&version) => {
            fs::create_dir_all(file.parent().unwrap_or(root))?;
            symlink(OsStr::from_bytes(&target), &file)?;
        }
        Some((version, content)) => {
            if now.is_some() && file.exists() {
                fs::set_permissions(&file, Permissions::from_mode(version.mode | 0o200))?;
            }
            write_atomically(&file, &content, 0o600)?;
            fs::set_permissions(&file, Permissions::from_mode(version.mode))?;
        }
        None => {
            // The turn's folders go once they are empty, but not the one that altatui works in.
            let own = path.ancestors().skip(1).take_while(|it| folders.contains(*it));
            let mut own = own.map(|it| root.join(it)).take_while(|it| !cwd.starts_with(it));
            let _ = own.try_for_each(fs::remove_dir);
        }
    }
    Ok(())
}

/// A file before the first turn that changed it, and now. No file is empty; `None` was not kept.
pub struct Versions {
    pub path: PathBuf,
    pub before: Option<Vec<u8>>,
    pub now: Option<Vec<u8>>,
}

/// Shows `each` every file that `history` changed and has not put back, until it returns false.
pub fn versions(
    paths: &Paths,
    history: &str,
    mut each: impl FnMut(Versions) -> bool,
) -> anyhow::Result<()> {
    let vault = Vault::open(paths)?;
    let mut changes = vault.standing_changes(history)?;
    changes.dedup_by(|later, first| later.path == first.path);
    for Change { path, before, .. } in changes {
        let content = |version: Option<Version>| {
            version.map_or(Ok(Some(Vec::new())), |it| vault.get(it.hash))
        };
        let now = scan::file(&vault, &paths.project, &path)?;
        if now != before && !each(Versions { before: content(before)?, now: content(now)?, path }) {
            break;
        }
    }
    Ok(())
}
