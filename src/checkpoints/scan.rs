//! Reading the project's files into the vault. Only those whose `stat` has changed are read.

use std::{
    cell::OnceCell,
    collections::{HashMap, HashSet},
    ffi::OsString,
    fs,
    os::unix::{ffi::OsStringExt, fs::MetadataExt},
    path::Path,
    process::{Command, Stdio},
    sync::Mutex,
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

pub(super) struct Known {
    pub stamp: Stamp,
    pub version: Version,
    /// None until a walk has met it.
    pub inode: Option<u64>,
}

/// All that is not ignored.
pub(super) struct Tree {
    files: HashMap<OsString, Known>,
    folders: HashSet<OsString>,
    /// Those of the files, once they are needed.
    inodes: OnceCell<HashSet<u64>>,
}

impl Tree {
    pub fn has(&self, path: &Path) -> bool {
        self.files.contains_key(path.as_os_str())
    }

    pub fn has_folder(&self, path: &Path) -> bool {
        self.folders.contains(path.as_os_str())
    }

    pub fn differences<'a>(&'a self, newer: &'a Self) -> impl Iterator<Item = &'a Path> {
        let changed = self.files.iter().filter(|(path, old)| {
            newer.files.get(*path).is_none_or(|new| new.version != old.version)
        });
        let added = newer.files.iter().filter(|(path, _)| !self.files.contains_key(*path));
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
            let Some(Known { version, .. }) = self.files.get(path.as_os_str()) else { continue };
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
        if let Some(Known { version, .. }) = self.files.get(path.as_os_str()) {
            return Some(*version);
        }
        let file = root.join(path);
        let metadata = file.symlink_metadata().ok()?;
        // Where the file system keeps no time of birth, that of the last write stands in.
        let is_new = metadata.created().or(metadata.modified()).is_ok_and(|born| born >= began);
        let was_covered = || {
            self.inodes
                .get_or_init(|| self.files.values().filter_map(|it| it.inode).collect())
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
        (walking.join().and_then(|(files, folders)| Ok(([files, asking.join()?], folders))), known)
    });
    let ((found, folders), mut files) =
        (found.ok().context("the walk of the project failed")?, known?);
    let count = found.iter().map(Vec::len).sum::<usize>();
    ensure!(count <= MAX_FILES, "the project has over 300,000 files that are not ignored");
    let sizes =
        found.iter().flatten().map(|(_, it)| it.size).filter(|size| *size <= MAX_FILE_BYTES);
    ensure!(sizes.sum::<u64>() <= MAX_BYTES, "the project has over 1 GB that is not ignored");
    for (path, stat) in found.into_iter().flatten() {
        match files.get_mut(&path) {
            Some(known) if known.stamp == stat.stamp() => {
                (known.version.mode, known.inode) = (stat.mode, Some(stat.inode))
            }
            _ => {
                let version = keep(vault, &root.join(&path), &stat)?;
                if SystemTime::UNIX_EPOCH + Duration::from_nanos(stat.changed) < settled {
                    vault.remember_file(&path, stat.stamp(), version.hash)?;
                }
                files.insert(path, Known { stamp: stat.stamp(), version, inode: Some(stat.inode) });
            }
        }
    }
    files
        .extract_if(|_, it| it.inode.is_none())
        .try_for_each(|(gone, _)| vault.forget_file(&gone))?;
    Ok(Tree { files, folders, inodes: OnceCell::new() })
}

/// One file as it is now. A path through a link is no file of the project.
pub(super) fn file(vault: &Vault, root: &Path, path: &Path) -> anyhow::Result<Option<Version>> {
    let file = root.join(path);
    let stat = Stat::of(&file).filter(|_| is_direct(root, path));
    stat.map(|stat| keep(vault, &file, &stat)).transpose()
}

/// Whether no folder on the way to `path` is a link.
pub(super) fn is_direct(root: &Path, path: &Path) -> bool {
    let mut folders = path.ancestors().skip(1).filter(|it| !it.as_os_str().is_empty());
    !folders.any(|folder| root.join(folder).is_symlink())
}

/// The files and the folders.
fn walk(root: &Path, filter: &ReadFilter) -> (Vec<(OsString, Stat)>, HashSet<OsString>) {
    let found = Mutex::new((Vec::new(), HashSet::new()));
    let prefix = root.join("").as_os_str().len();
    filter.clone().walk(root).ignore(false).build_parallel().run(|| {
        Box::new(|entry| {
            let Ok(entry) = entry else { return WalkState::Continue };
            let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
            let stat = if is_folder { None } else { Stat::of(entry.path()) };
            let mut path = entry.into_path().into_os_string().into_vec();
            path.drain(..prefix.min(path.len()));
            let Ok(mut found) = found.lock() else { return WalkState::Quit };
            let (files, folders) = &mut *found;
            match stat {
                Some(stat) => files.push((OsString::from_vec(path), stat)),
                None => folders.extend(is_folder.then(|| OsString::from_vec(path))),
            }
            if files.len() > MAX_FILES { WalkState::Quit } else { WalkState::Continue }
        })
    });
    found.into_inner().unwrap_or_default()
}

/// Only git's index knows these. Without git there are none.
fn tracked_though_ignored(root: &Path, filter: &ReadFilter) -> Vec<(OsString, Stat)> {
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
        Stat::of(&root.join(&path)).filter(|_| is_ours).map(|stat| (path, stat))
    });
    found.collect()
}

/// A file that is too large or cannot be read goes by its stamp, under which the vault has nothing.
fn keep(vault: &Vault, file: &Path, stat: &Stat) -> anyhow::Result<Version> {
    let content = match stat.size {
        _ if stat.is_link => file.read_link().ok().map(|it| it.into_os_string().into_vec()),
        ..=MAX_FILE_BYTES => fs::read(file).ok(),
        _ => None,
    };
    let hash = content.as_ref().map_or(stat.stamp(), |content| Sha256::digest(content).into());
    content.iter().try_for_each(|content| vault.put(hash, content))?;
    Ok(Version { hash, mode: stat.mode })
}

/// What a walk learns of a file or a link. The times are in nanoseconds.
struct Stat {
    inode: u64,
    size: u64,
    modified: u64,
    changed: u64,
    mode: u32,
    is_link: bool,
}

impl Stat {
    fn of(file: &Path) -> Option<Self> {
        let found = file.symlink_metadata().ok().filter(|it| it.is_file() || it.is_symlink())?;
        let time =
            |seconds: i64, nanos| seconds.wrapping_mul(1_000_000_000).wrapping_add(nanos) as u64;
        Some(Self {
            inode: found.ino(),
            size: found.len(),
            modified: time(found.mtime(), found.mtime_nsec()),
            changed: time(found.ctime(), found.ctime_nsec()),
            mode: found.mode(),
            is_link: found.is_symlink(),
        })
    }

    fn stamp(&self) -> Stamp {
        let mut stamp = [0; 32];
        stamp.copy_from_slice(
            [self.inode, self.size, self.modified, self.changed]
                .map(u64::to_le_bytes)
                .as_flattened(),
        );
        stamp
    }
}
