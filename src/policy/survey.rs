//! What the sandbox must protect in the project, which takes a walk to find. It blocks on the disk.

use std::path::{Path, PathBuf};

use super::Policy;

/// Folders that are large, and hold nobody's own repository.
const GENERATED: [&str; 3] = ["node_modules", "target", ".venv"];

#[derive(Default)]
pub struct Survey {
    /// What commands may not read.
    pub hidden: Vec<PathBuf>,
    /// What they may not write.
    pub sealed: Vec<PathBuf>,
}

impl Policy {
    /// The work of finding both, for another thread. A command that only reads needs only the first.
    pub fn surveyor(
        &self,
        for_writing: bool,
    ) -> impl FnOnce() -> (Vec<PathBuf>, Option<Vec<PathBuf>>) + Send + use<> {
        let (reads, writes) = (self.deny.reads.clone(), self.deny.writes.clone());
        let project = self.landmarks.writable_project().map(Path::to_owned);
        let sealed = move || {
            [writes.existing(), project.as_deref().map(repositories).unwrap_or_default()].concat()
        };
        move || (reads.existing(), for_writing.then(sealed))
    }
}

/// The `.git` of every repository in the project, ignored or not.
fn repositories(project: &Path) -> Vec<PathBuf> {
    let (mut found, mut folders) = (Vec::new(), vec![project.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let name = entry.file_name();
            if name == ".git" {
                found.push(entry.path());
            } else if entry.file_type().is_ok_and(|it| it.is_dir())
                && !GENERATED.iter().any(|it| name == *it)
            {
                folders.push(entry.path());
            }
        }
    }
    found
}
