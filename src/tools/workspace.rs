//! The files as one session's model has seen them.

use std::{
    collections::HashMap,
    fs::{self, File},
    hash::{BuildHasher, RandomState},
    io::{self, Read},
    ops::Range,
    path::{Path, PathBuf},
    sync::Mutex,
};

use anyhow::{Context, bail, ensure};

use crate::{
    config::Paths,
    policy::{Place, Sandbox},
};

/// The largest file that is held in memory whole, and so can be edited.
pub(super) const WHOLE_FILE_LIMIT: u64 = 16 << 20;

/// The numbers of all the lines of a file, however long.
pub(super) const ALL_LINES: Range<usize> = 1..usize::MAX;

/// A file as the model last read or wrote it.
#[derive(Default)]
struct Seen {
    hash: u64,
    /// The lines that it was shown, in order.
    lines: Vec<Range<usize>>,
}

/// What the model knows of a file's present content.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Knowledge {
    Unread,
    Outdated,
    /// Not this line, though all before it.
    Before(usize),
    Whole,
}

pub struct Workspace {
    pub paths: Paths,
    seen: Mutex<HashMap<PathBuf, Seen>>,
    hasher: RandomState,
}

impl Workspace {
    pub fn new(paths: Paths) -> Self {
        Self { paths, seen: Mutex::default(), hasher: RandomState::new() }
    }

    pub(super) fn name(&self, place: &Place) -> String {
        self.paths.display(place.named())
    }

    /// Adds to what the model knows of this content.
    pub(super) fn mark_seen(&self, path: &Path, content: &[u8], lines: Range<usize>) {
        let (hash, Ok(mut all)) = (self.hasher.hash_one(content), self.seen.lock()) else { return };
        let seen = all.entry(path.into()).or_default();
        if std::mem::replace(&mut seen.hash, hash) != hash {
            seen.lines.clear();
        }
        seen.lines.insert(seen.lines.partition_point(|it| it.start < lines.start), lines);
    }

    pub(super) fn knowledge(&self, path: &Path, content: &[u8]) -> Knowledge {
        let (hash, all) = (self.hasher.hash_one(content), self.seen.lock().ok());
        let Some(seen) = all.as_ref().and_then(|all| all.get(path)) else {
            return Knowledge::Unread;
        };
        let reach =
            |next: usize, it: &Range<usize>| if it.start <= next { next.max(it.end) } else { next };
        match seen.lines.iter().fold(ALL_LINES.start, reach) {
            _ if seen.hash != hash => Knowledge::Outdated,
            usize::MAX => Knowledge::Whole,
            line => Knowledge::Before(line),
        }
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
        ensure!(
            !Sandbox::has_own(place.real(), &self.paths),
            "{} does not exist; if a sandboxed command made it, only another command can read it",
            self.name(place)
        );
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
