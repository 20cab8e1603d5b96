//! Reading the project's files into the vault. Only those whose `stat` has changed are read.

use std::{
    collections::HashMap,
    ffi::OsString,
    fs::{self, Metadata},
    io::{self, ErrorKind},
    os::unix::{ffi::OsStringExt, fs::MetadataExt},
    path::Path,
    sync::{
        atomic::{AtomicUsize, Ordering::Relaxed},
        mpsc,
    },
    thread,
    time::{Duration, SystemTime},
};

use anyhow::{Context, ensure};
use ignore::WalkState;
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

/// Every file that is not ignored, with its inode.
pub(super) struct Tree(HashMap<OsString, (Version, u64)>);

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

    /// What was at `path` when this tree was taken, at the time `began`.
    ///
    /// An older file that the tree knows by no name was ignored then. Deleting it would not undo
    /// anything, so it gets a version that can never be restored.
    pub fn earlier(&self, root: &Path, path: &Path, began: SystemTime) -> Option<Version> {
        if let Some((version, _)) = self.0.get(path.as_os_str()) {
            return Some(*version);
        }
        let inode = root.join(path).symlink_metadata().ok()?.ino();
        let is_new = is_born_since(root, path, began) || self.0.values().any(|it| it.1 == inode);
        (!is_new).then_some(Version { hash: [0; 32], mode: 0 })
    }
}

/// Where the file system keeps no time of birth, that of the last write stands in.
pub(super) fn is_born_since(root: &Path, path: &Path, time: SystemTime) -> bool {
    let born = root.join(path).symlink_metadata().and_then(|it| it.created().or(it.modified()));
    born.is_ok_and(|born| born >= time)
}

pub(super) fn tree(vault: &Vault, root: &Path, filter: &ReadFilter) -> anyhow::Result<Tree> {
    let settled = SystemTime::now() - SETTLING;
    let (found, known) = thread::scope(|scope| {
        let walking = scope.spawn(|| walk(root, filter));
        let known = vault.known_files();
        (walking.join(), known)
    });
    let (found, mut known) = (found.ok().context("the walk of the project failed")?, known?);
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
    Ok(Tree(files))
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
    filter.clone().walk(root).build_parallel().run(|| {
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
