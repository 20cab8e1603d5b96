//! A plugin's files, read once, so that what is hashed is exactly what is built.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};

use super::{ENTRY, LOCK, digest, manifest};

const MAX_BYTES: u64 = 32 << 20;
const MAX_ENTRIES: usize = 2000;

/// Made by altatui or by an editor's cargo. Trust does not cover them, so no build may see them.
const GENERATED: &[&str] = &["Cargo.toml", "Cargo.lock", "target"];

#[derive(Clone)]
pub struct Sources {
    /// By their paths within the plugin's folder.
    files: BTreeMap<PathBuf, Vec<u8>>,
    hash: String,
}

impl Sources {
    pub async fn read(folder: &Path) -> anyhow::Result<Self> {
        let folder = folder.to_owned();
        tokio::task::spawn_blocking(move || Self::read_now(&folder)).await?
    }

    pub fn read_now(folder: &Path) -> anyhow::Result<Self> {
        ensure!(folder.is_dir(), "there is no folder {}", folder.display());
        ensure!(folder.join(ENTRY).is_file(), "there is no {ENTRY} in {}", folder.display());
        let (mut files, mut bytes, mut entries) = (BTreeMap::new(), 0, 0);
        let mut folders = vec![PathBuf::new()];
        while let Some(within) = folders.pop() {
            let unreadable = |path: &Path| format!("cannot read {}", path.display());
            let here = folder.join(&within);
            for entry in fs::read_dir(&here).with_context(|| unreadable(&here))?.flatten() {
                let (name, path) = (within.join(entry.file_name()), entry.path());
                // A dangling link, or an editor's file that has just gone, is no source.
                let (true, Ok(kind)) = (is_source(&name), path.metadata()) else { continue };
                (entries, bytes) = (entries + 1, bytes + kind.len());
                ensure!(
                    entries <= MAX_ENTRIES && bytes <= MAX_BYTES,
                    "{} holds more than {MAX_ENTRIES} files or {} MB; move its data elsewhere",
                    folder.display(),
                    MAX_BYTES >> 20
                );
                if kind.is_dir() {
                    folders.push(name);
                } else if kind.is_file() {
                    files.insert(name, fs::read(&path).with_context(|| unreadable(&path))?);
                }
            }
        }
        Ok(Self::of(files))
    }

    /// A plugin that does nothing, whose build compiles what all others need.
    pub fn empty() -> Self {
        Self::of([(ENTRY.into(), b"fn main() {}".into())].into())
    }

    fn of(files: BTreeMap<PathBuf, Vec<u8>>) -> Self {
        let parts =
            files.iter().flat_map(|(name, text)| [name.as_os_str().as_encoded_bytes(), text]);
        let hash = digest(parts.chain([manifest::api_hash().as_bytes()]));
        Self { files, hash }
    }

    /// Names the binary: it covers the API as well, so an upgrade of altatui rebuilds.
    pub fn hash(&self) -> &str {
        &self.hash
    }

    pub fn text(&self, name: &str) -> Option<String> {
        Some(String::from_utf8_lossy(self.files.get(Path::new(name))?).into_owned())
    }

    /// The folders that hold its files, within the plugin's own.
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.files.keys().filter_map(|name| name.parent())
    }

    pub(super) fn with_lock(&self, lock: &str) -> Self {
        let mut files = self.files.clone();
        files.insert(LOCK.into(), lock.into());
        Self::of(files)
    }

    /// Makes `folder` hold these files and no others.
    pub fn copy_to(&self, folder: &Path) -> io::Result<()> {
        if folder.exists() {
            fs::remove_dir_all(folder)?;
        }
        self.files.iter().try_for_each(|(name, content)| {
            let path = folder.join(name);
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            fs::write(path, content)
        })
    }
}

fn is_source(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let scratch = name.starts_with(['.', '#']) || name.ends_with('~');
    !scratch && !GENERATED.iter().any(|generated| path == Path::new(generated))
}
