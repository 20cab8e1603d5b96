//! Reading the project's files into the vault. Only those whose `stat` has changed are read.

use std::{
    cell::OnceCell,
    collections::{HashMap, HashSet},
    ffi::OsString,
    fs::{self, Metadata},
    io::{self, ErrorKind},
    os::unix::{ffi::OsStringExt, fs::MetadataExt},
    path::Path,
    process::{Command, Stdio},
    sync::{
        atomic::{AtomicUsize, Ordering::Relaxed},
        mpsc,
    },
    thread,
    time::{Duration, SystemTime},
};

use anyhow::{Context, ensure};
use ignore::{
    WalkState,
    gitignore::{Gitignore, GitignoreBuilder},
};
use sha2::{Digest, Sha256};

use super::{Version, vault::Vault};
use crate::policy::ReadFilter;

const MAX_FILES: usize = 300_000;
const MAX_BYTES: u64 = 1 << 30;
/// A larger file is watched for change, but not kept.
const MAX_FILE_BYTES: u64 = 16 << 20;
/// A file written this recently could be written again without its times changing.
const SETTLING: Duration = Duration::from_secs(2);

/// What changes whenever a file's content or mode does: inode, size, and the two times.
pub(super) type Stamp = [u8; 32];

/// Every file that is not ignored, with its inode; and once they are needed, the inodes alone.
pub(super) struct Tree(HashMap<OsString, (Version, u64)>, OnceCell<HashSet<u64>>);

impl Tree {
    pub fn has(&self, path: &Path) -> bool {
        self.0.contains_key(path.as_os_str())
    }

    pub fn differences<'a>(&'a self, newer: &'a Self) -> impl Iterator<Item = &'a Path> {
        let changed = self.0.iter().filter(|(path, (version, _))| {
            newer.0.get(*path).is_none_or(|(newer, _)| newer != version)
        });
        let added = newer.0.iter().filter(|(path, _)| !self.0.contains_key(*path));
        changed.chain(added).map(|(path, _)| Path::new(path))
    }

    /// The ignore files that have changed since, as they were.
    pub fn former_ignores(
        &self,
        vault: &Vault,
        root: &Path,
        newer: &Self,
    ) -> anyhow::Result<Vec<Gitignore>> {
        let mut former = Vec::new();
        for path in self.differences(newer).filter(|path| path.ends_with(".gitignore")) {
            let Some((version, _)) = self.0.get(path.as_os_str()) else { continue };
            let mut rules = GitignoreBuilder::new(root.join(path).parent().unwrap_or(root));
            for line in
                String::from_utf8_lossy(&vault.get(version.hash)?.unwrap_or_default()).lines()
            {
                let _ = rules.add_line(None, line);
            }
            former.push(rules.build()?);
        }
        Ok(former)
    }

    /// What was at `path` when this tree was taken, at the time `began`.
    ///
    /// A file that was ignored then, under this name or another, may have been there. Deleting it
    /// would not undo anything, so it gets a version that can never be restored.
    pub fn earlier(
        &self,
        root: &Path,
        path: &Path,
        began: SystemTime,
        ignored: &[Gitignore],
    ) -> Option<Version> {
        if let Some((version, _)) = self.0.get(path.as_os_str()) {
            return Some(*version);
        }
        let file = root.join(path);
        let metadata = file.symlink_metadata().ok()?;
        // Where the file system keeps no time of birth, that of the last write stands in.
        let is_new = metadata.created().or(metadata.modified()).is_ok_and(|born| born >= began);
        let was_covered = || {
            self.1
                .get_or_init(|| self.0.values().map(|it| it.1).collect())
                .contains(&metadata.ino())
        };
        let hid_it = |rules: &Gitignore| {
            file.starts_with(rules.path())
                && rules.matched_path_or_any_parents(&file, false).is_ignore()
        };
        (ignored.iter().any(hid_it) || !(is_new || was_covered()))
            .then_some(Version { hash: [0; 32], mode: 0 })
    }
}

pub(super) fn tree(vault: &Vault, root: &Path, filter: &ReadFilter) -> anyhow::Result<Tree> {
    let settled = SystemTime::now() - SETTLING;
    let (found, known) = thread::scope(|scope| {
        let (walking, asking) = (
            scope.spawn(|| walk(root, filter)),
            scope.spawn(|| tracked_though_ignored(root, filter)),
        );
        let known = vault.known_files();
        (walking.join().and_then(|found| Ok([found, asking.join()?])), known)
    });
    let ([mut found, tracked], mut known) =
        (found.ok().context("the walk of the project failed")?, known?);
    found.extend(tracked);
    ensure!(found.len() <= MAX_FILES, "the project has over 300,000 files that are not ignored");
    let sizes = found.iter().map(|(_, it)| it.len()).filter(|size| *size <= MAX_FILE_BYTES);
    ensure!(sizes.sum::<u64>() <= MAX_BYTES, "the project has over 1 GB that is not ignored");
    let mut files = HashMap::with_capacity(found.len());
    for (path, metadata) in found {
        let version = match known.remove(&path) {
            Some((same, hash)) if same == stamp(&metadata) => {
                Version { hash, mode: metadata.mode() }
            }
            _ => {
                let version = keep(vault, &root.join(&path), &metadata)?;
                let changed = Duration::from_secs(metadata.ctime().unsigned_abs() + 1);
                if SystemTime::UNIX_EPOCH.checked_add(changed).is_some_and(|it| it < settled) {
                    vault.remember_file(&path, stamp(&metadata), version.hash)?;
                }
                version
            }
        };
        files.insert(path, (version, metadata.ino()));
    }
    known.keys().try_for_each(|gone| vault.forget_file(gone))?;
    Ok(Tree(files, OnceCell::new()))
}

/// One file as it is now. A path through a link is no file of the project.
pub(super) fn file(vault: &Vault, root: &Path, path: &Path) -> anyhow::Result<Option<Version>> {
    let file = root.join(path);
    let metadata = file.symlink_metadata().ok().filter(|it| is_kept(it) && is_direct(root, path));
    metadata.map(|metadata| keep(vault, &file, &metadata)).transpose()
}

/// Whether no folder on the way to `path` is a link.
pub(super) fn is_direct(root: &Path, path: &Path) -> bool {
    let mut folders = path.ancestors().skip(1).filter(|it| !it.as_os_str().is_empty());
    !folders.any(|folder| root.join(folder).is_symlink())
}

fn walk(root: &Path, filter: &ReadFilter) -> Vec<(OsString, Metadata)> {
    let (count, (sender, found)) = (AtomicUsize::new(0), mpsc::channel());
    filter.clone().walk(root).ignore(false).build_parallel().run(|| {
        let (sender, count) = (sender.clone(), &count);
        Box::new(move |entry| {
            let Ok(entry) = entry else { return WalkState::Continue };
            if let (Ok(path), Ok(metadata)) = (entry.path().strip_prefix(root), entry.metadata())
                && is_kept(&metadata)
                && (sender.send((path.into(), metadata)).is_err()
                    || count.fetch_add(1, Relaxed) > MAX_FILES)
            {
                return WalkState::Quit;
            }
            WalkState::Continue
        })
    });
    found.try_iter().collect()
}

/// Only git's index knows these. Without git there are none.
fn tracked_though_ignored(root: &Path, filter: &ReadFilter) -> Vec<(OsString, Metadata)> {
    let mut git = Command::new("git");
    git.args([
        "--git-dir=.git",
        "-c",
        "core.fsmonitor=false",
        "ls-files",
        "-zci",
        "--exclude-standard",
    ]);
    let listed =
        git.current_dir(root).stdin(Stdio::null()).output().map(|it| it.stdout).unwrap_or_default();
    let found = listed.split(|byte| *byte == 0).filter_map(|name| {
        let path = OsString::from_vec(name.into());
        let is_ours = filter.admits(&root.join(&path)) && is_direct(root, Path::new(&path));
        let metadata =
            root.join(&path).symlink_metadata().ok().filter(|it| is_ours && is_kept(it))?;
        Some((path, metadata))
    });
    found.collect()
}

fn is_kept(metadata: &Metadata) -> bool {
    metadata.is_file() || metadata.is_symlink()
}

/// A file that is too large or cannot be read goes by its stamp, under which the vault has nothing.
fn keep(vault: &Vault, file: &Path, metadata: &Metadata) -> anyhow::Result<Version> {
    let hash = match content(file, metadata) {
        Ok(content) => {
            let hash = Sha256::digest(&content).into();
            vault.put(hash, &content)?;
            hash
        }
        Err(_) => stamp(metadata),
    };
    Ok(Version { hash, mode: metadata.mode() })
}

/// A file's bytes, or a link's target.
fn content(file: &Path, metadata: &Metadata) -> io::Result<Vec<u8>> {
    match metadata.len() {
        _ if metadata.is_symlink() => Ok(file.read_link()?.into_os_string().into_vec()),
        ..=MAX_FILE_BYTES if metadata.is_file() => fs::read(file),
        _ => Err(ErrorKind::FileTooLarge.into()),
    }
}

fn stamp(metadata: &Metadata) -> Stamp {
    let time = |seconds: i64, nanos| seconds.wrapping_mul(1_000_000_000).wrapping_add(nanos) as u64;
    let words = [
        metadata.ino(),
        metadata.len(),
        time(metadata.mtime(), metadata.mtime_nsec()),
        time(metadata.ctime(), metadata.ctime_nsec()),
    ];
    std::array::from_fn(|index| words[index / 8].to_le_bytes()[index % 8])
}
