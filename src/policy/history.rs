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
    if denied.is_empty() {
        return None;
    }
    let repository = repository_of(root)?;
    let commits = match sweep.commits {
        Commits::None => return None,
        Commits::Named => named(policy, repository, &sweep.operands),
        Commits::Shown => shown(policy, repository, &sweep.operands),
        Commits::All => None,
    };
    let revisions = match &commits {
        Some(commits) => ["--no-walk"].into_iter().chain(commits.iter().map(|it| &**it)).collect(),
        None => vec!["--all", "--reflog"],
    };
    let is_denied = |file: &Path| file.starts_with(root) && denied.matching(file).is_some();
    search(policy, repository, &revisions, is_denied)
        .unwrap_or_else(|| denied.any_under(root, Reach::Everything))
}

/// `HEAD`, and whatever among the operands may be a commit. None if git cannot tell.
fn named(policy: &Policy, repository: &Path, operands: &[&str]) -> Option<Vec<String>> {
    let mut commits = vec!["HEAD".to_owned()];
    for operand in operands {
        // These stand for a parent or a merge base too, which `rev-list` would leave out.
        if ["^!", "^-", "..."].iter().any(|it| operand.contains(it)) {
            commits.extend(resolve(policy, repository, &[operand])?);
        } else {
            let ends = operand.split("..").map(|it| it.trim_start_matches(['.', '-', '^']));
            commits.extend(ends.filter(|it| !it.is_empty()).map(Into::into));
        }
    }
    Some(commits)
}

/// The operands and their parents. None unless each is a single commit.
fn shown(policy: &Policy, repository: &Path, operands: &[&str]) -> Option<Vec<String>> {
    if operands.iter().any(|it| it.contains("..") || it.contains(':') || it.starts_with('^')) {
        return None;
    }
    let operands = if operands.is_empty() { &["HEAD"] } else { operands };
    let with_parents = |it| [format!("{it}^{{commit}}"), format!("{it}^@")];
    resolve(policy, repository, &operands.iter().flat_map(with_parents).collect::<Vec<_>>())
}

/// The ids of all that `revisions` include or exclude. None if one of them is no revision.
fn resolve(
    policy: &Policy,
    repository: &Path,
    revisions: &[impl AsRef<OsStr>],
) -> Option<Vec<String>> {
    let output = git(policy, repository, "rev-parse")?.args(revisions).output().ok()?;
    let text = output.stdout.to_str().ok().filter(|_| output.status.success())?;
    let ids = text.lines().map(|line| line.trim_start_matches('^'));
    ids.map(|id| id.bytes().all(|it| it.is_ascii_hexdigit()).then(|| id.into())).collect()
}

/// This is outside the sandbox, and the agent may have written the repository's config. So git
/// must not make a diff, read the index or fetch, each of which can run a program.
fn git(policy: &Policy, repository: &Path, verb: &str) -> Option<Command> {
    let mut git = Command::new(find_program(&policy.landmarks.paths, "git")?);
    git.args(["--git-dir=.git", "-c", "core.fsmonitor=false", "--no-pager", verb])
        .env("GIT_ALLOW_PROTOCOL", "none")
        .current_dir(repository)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    Some(git)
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
    let mut git = git(policy, repository, "rev-list")?
        .args(["--objects", "--missing=allow-any", "--ignore-missing"])
        .args(revisions)
        .arg("--")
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
