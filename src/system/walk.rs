//! Where a project begins, and which files belong to it.

use std::{env, path::Path};

use ignore::WalkBuilder;

/// The root of the git worktree that `folder` lies in. A repository at the home folder holds
/// dotfiles, and has no say over the folders below it.
pub fn repository_root(folder: &Path) -> Option<&Path> {
    let root = folder.ancestors().find(|folder| folder.join(".git").exists())?;
    let home = env::home_dir().and_then(|home| home.canonicalize().ok());
    (root == folder || home.as_deref() != Some(root)).then_some(root)
}

/// A walk below `root` that shows hidden files, but only what git does not ignore and `admits` does.
pub fn project_walk(
    root: &Path,
    admits: impl Fn(&Path) -> bool + Send + Sync + 'static,
) -> WalkBuilder {
    // Ignore files count from the repository's root down, and outside git from the walk's.
    let (mut walk, in_repository) = (WalkBuilder::new(root), repository_root(root).is_some());
    walk.hidden(false)
        .require_git(in_repository)
        .parents(in_repository)
        .filter_entry(move |entry| entry.file_name() != ".git" && admits(entry.path()));
    walk
}
