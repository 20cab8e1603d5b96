//! The files as one session's model has seen them.

use std::{
    collections::HashMap,
    fs::{self, File},
    hash::{BuildHasher, RandomState},
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Mutex,
};

use anyhow::{Context, bail, ensure};

use crate::{config::Paths, policy::Place};

/// The largest file that is held in memory whole, and so can be edited.
pub(super) const WHOLE_FILE_LIMIT: u64 = 16 << 20;

pub struct Workspace {
    pub paths: Paths,
    /// A hash of each file's content when the model last read or wrote it.
    seen: Mutex<HashMap<PathBuf, u64>>,
    hasher: RandomState,
}

impl Workspace {
    pub fn new(paths: Paths) -> Self {
        Self { paths, seen: Mutex::default(), hasher: RandomState::new() }
    }

    pub(super) fn name(&self, place: &Place) -> String {
        self.paths.display(place.named())
    }

    pub(super) fn mark_seen(&self, path: &Path, content: &[u8]) {
        if let Ok(mut seen) = self.seen.lock() {
            seen.insert(path.into(), self.hasher.hash_one(content));
        }
    }

    /// Whether this is the content that the model knows; `None` if it knows none.
    pub(super) fn is_as_seen(&self, path: &Path, content: &[u8]) -> Option<bool> {
        Some(*self.seen.lock().ok()?.get(path)? == self.hasher.hash_one(content))
    }

    /// Opens a regular file, and gives its size. Opening anything else, such as a FIFO, could block for ever.
    pub(super) fn open(&self, place: &Place) -> anyhow::Result<Option<(File, u64)>> {
        let name = self.name(place);
        let found = match fs::metadata(place.real()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            other => other.with_context(|| format!("cannot read {name}"))?,
        };
        ensure!(!found.is_dir(), "{name} is a folder; use list_dir");
        ensure!(found.is_file(), "{name} is not a regular file");
        Ok(Some((
            File::open(place.real()).with_context(|| format!("cannot read {name}"))?,
            found.len(),
        )))
    }

    /// The content of a file that is to be changed; `None` if there is none.
    pub(super) fn read_whole(&self, place: &Place) -> anyhow::Result<Option<Vec<u8>>> {
        let Some((file, size)) = self.open(place)? else { return Ok(None) };
        ensure!(
            size <= WHOLE_FILE_LIMIT,
            "{} is over 16 MB, too large to edit; use a command",
            self.name(place)
        );
        let mut content = Vec::new();
        file.take(WHOLE_FILE_LIMIT * 2)
            .read_to_end(&mut content)
            .with_context(|| format!("cannot read {}", self.name(place)))?;
        Ok(Some(content))
    }

    /// The error for a file that is not there, with a neighbour that may have been meant.
    pub(super) fn missing<T>(&self, place: &Place) -> anyhow::Result<T> {
        let wanted = place.real().file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let neighbours = place
            .real()
            .parent()
            .and_then(|folder| folder.read_dir().ok())
            .into_iter()
            .flatten()
            .flatten();
        let names =
            neighbours.take(2000).map(|entry| entry.file_name().to_string_lossy().into_owned());
        let similar = names
            .map(|name| (strsim::jaro_winkler(&wanted, &name.to_lowercase()), name))
            .filter(|(score, _)| *score > 0.85);
        match similar.max_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((_, name)) => bail!("{} does not exist; did you mean {name}?", self.name(place)),
            None => bail!("{} does not exist", self.name(place)),
        }
    }
}
