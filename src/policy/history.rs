//! Denied files in a repository's commits, which git shows whether or not they are on the disk.

use std::{
    collections::HashSet,
    ffi::OsStr,
    io::{BufRead, BufReader},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use bstr::ByteSlice;

use super::{
    Policy,
    sandbox::find_program,
    shell::files::{Commits, Reach, Sweep},
};

/// How many of git's objects are looked through.
const MAX_OBJECTS: usize = 500_000;

/// A file at or below `root` that may not be read, and is in a commit that `sweep` shows. Where
/// git cannot tell, any such file on the disk counts, ignored or not.
pub(super) fn denied_in_commits(policy: &Policy, sweep: &Sweep, root: &Path) -> Option<PathBuf> {
    let denied = &policy.deny.reads;
    let revisions: Vec<_> = match sweep.commits {
        _ if denied.is_empty() => return None,
        Commits::None => return None,
        Commits::All => vec!["--all", "--reflog"],
        Commits::Named => {
            let ends = sweep.operands.iter().flat_map(|it| it.split(".."));
            let named =
                ends.map(|it| it.trim_start_matches(['.', '-', '^'])).filter(|it| !it.is_empty());
            ["--no-walk", "HEAD"].into_iter().chain(named).collect()
        }
    };
    let is_denied = |file: &Path| file.starts_with(root) && denied.matching(file).is_some();
    search(policy, repository_of(root)?, &revisions, is_denied)
        .unwrap_or_else(|| denied.any_under(root, Reach::Everything))
}

/// As git finds it.
pub(super) fn repository_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}

/// None if git failed, or has too much to list.
fn search(
    policy: &Policy,
    repository: &Path,
    revisions: &[&str],
    is_wanted: impl Fn(&Path) -> bool,
) -> Option<Option<PathBuf>> {
    // This is outside the sandbox, and the agent may have written the repository's config. So git
    // must not make a diff, read the index or fetch, each of which can run a program.
    let mut git = Command::new(find_program(&policy.landmarks.paths, "git")?)
        .args(["--git-dir=.git", "-c", "core.fsmonitor=false", "--no-pager", "rev-list"])
        .args(["--objects", "--missing=allow-any", "--ignore-missing"])
        .args(revisions)
        .arg("--")
        .env("GIT_ALLOW_PROTOCOL", "none")
        .current_dir(repository)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .ok()?;
    let mut lines = BufReader::new(git.stdout.take()?).split(b'\n').map_while(Result::ok);
    let mut seen = HashSet::new();
    let found = lines.by_ref().take(MAX_OBJECTS).find_map(|line| {
        let file = repository.join(OsStr::from_bytes(line.split_once_str(" ")?.1));
        (seen.insert(file.clone()) && is_wanted(&file)).then_some(file)
    });
    let has_ended = found.is_none() && lines.next().is_none();
    if !has_ended {
        let _ = git.kill();
    }
    let is_complete = git.wait().is_ok_and(|status| status.success()) && has_ended;
    (found.is_some() || is_complete).then_some(found)
}
