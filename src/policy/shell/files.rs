//! Which files common programs show or change, as far as their words tell.

use super::programs::{gives_any, one_of};

const WRITERS: &[&str] =
    &["chmod", "cp", "install", "ln", "mv", "perl", "rm", "sed", "tee", "touch", "truncate"];
const SWEEPERS: &[&str] = &["diff", "git", "grep", "rg"];
const GREP_RECURSIVE: &[&str] =
    &["-r", "-R", "-d", "--recursive", "--dereference-recursive", "--directories"];
const RG_WIDENING: &[&str] =
    &["-u", "-.", "-g", "-t", "--hidden", "--unrestricted", "--glob", "--iglob", "--type"];
/// Git's own options whose value may be the next word.
const GIT_VALUED: &[&str] = &["-C", "-c", "--git-dir", "--work-tree", "--namespace"];
const GIT_NAMES_ONLY: &[&str] = &["--stat", "--name-only", "--name-status", "--numstat"];
#[rustfmt::skip]
const GIT_PATCHES: &[&str] = &[
    "-p", "-u", "-U", "-L", "-c", "-W", "--cc", "--dd", "--patch-with-stat", "--patch-with-raw",
    "--unified", "--word-diff", "--remerge-diff", "--diff-merges", "--function-context", "--binary",
];
/// The options of `git show` that are known to leave it with the commits that it is given.
#[rustfmt::skip]
const GIT_LAYOUT: &[&str] = &[
    "--", "-p", "-s", "-w", "--patch", "--no-patch", "--stat", "--shortstat", "--summary",
    "--oneline", "--format", "--pretty", "--date", "--color", "--no-color", "--unified",
    "--word-diff", "--no-ext-diff",
];

/// What a program changes.
pub enum Written<'a> {
    File(&'a str),
    /// With all that is in it.
    Tree(&'a str),
    /// What `source` is put over: `target`, or if that is a folder, its namesake in there.
    Copy {
        source: &'a str,
        target: &'a str,
    },
}

pub fn written<'a>(words: &[&'a str]) -> Vec<Written<'a>> {
    let Some((program, arguments)) = one_of(WRITERS, words) else { return Vec::new() };
    let mut operands = operands(arguments);
    let kind = match program {
        "cp" | "install" | "ln" | "mv" => {
            let flagged = arguments.windows(2).find(|pair| pair[0] == "-t").map(|pair| pair[1]);
            let Some(target) = flagged.or(operands.last().copied()) else { return Vec::new() };
            operands.retain(|operand| *operand != target);
            let moved = operands.iter().copied().filter(|_| program == "mv").map(Written::Tree);
            let copies = operands.iter().map(|source| Written::Copy { source, target });
            return moved.chain(copies).chain([Written::File(target)]).collect();
        }
        "rm" | "chmod" if gives_any(arguments, &["-r", "-R", "--recursive"]) => Written::Tree,
        "sed" | "perl" if !gives_any(arguments, &["-i", "--in-place"]) => return Vec::new(),
        _ => Written::File,
    };
    operands.into_iter().map(kind).collect()
}

/// Which of the files on the disk below its operands a program shows the content of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Everything,
    NotIgnored,
    NotIgnoredOrHidden,
}

/// Which commits git shows the files of, besides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Commits {
    None,
    /// `HEAD`, and those among its operands.
    Named,
    /// Its operands or else `HEAD`, with their parents.
    Shown,
    All,
}

/// A program that shows the content of whole folders.
pub struct Sweep<'a> {
    pub reach: Reach,
    pub commits: Commits,
    pub is_git: bool,
    /// The folders that it enters first, one after another.
    pub entered: Vec<&'a str>,
    pub operands: Vec<&'a str>,
    /// Whether the first of those is likely a pattern, rather than a path.
    pub has_pattern: bool,
}

pub fn sweep<'a>(words: &[&'a str]) -> Option<Sweep<'a>> {
    let (program, arguments) = one_of(SWEEPERS, words)?;
    let widens = |it: &&str| gives_any(&[it], RG_WIDENING) || it.starts_with("--no-ignore");
    let reach = match program {
        "git" => {
            let mut sweep = git_sweep(arguments)?;
            // It may be fed any commit.
            if sweep.commits != Commits::None && words.iter().any(|it| it.ends_with("xargs")) {
                sweep.commits = Commits::All;
            }
            return Some(sweep);
        }
        "grep" if !gives_any(arguments, GREP_RECURSIVE) => return None,
        "rg" if !arguments.iter().any(widens) => Reach::NotIgnoredOrHidden,
        _ => Reach::Everything,
    };
    Some(Sweep {
        reach,
        commits: Commits::None,
        is_git: false,
        entered: Vec::new(),
        operands: operands(arguments),
        has_pattern: program != "diff",
    })
}

fn git_sweep<'a>(mut arguments: &[&'a str]) -> Option<Sweep<'a>> {
    let mut entered = Vec::new();
    let (verb, rest) = loop {
        arguments = match arguments {
            [option, value, rest @ ..] if GIT_VALUED.contains(option) => {
                entered.extend((*option == "-C").then_some(*value));
                rest
            }
            [option, rest @ ..] if option.starts_with('-') => rest,
            _ => break arguments.split_first()?,
        }
    };
    let patches =
        gives_any(rest, GIT_PATCHES) || rest.iter().any(|it| it.starts_with("--color-words"));
    let shows_content = patches || !gives_any(rest, GIT_NAMES_ONLY);
    let mut options = rest.iter().filter(|it| it.starts_with('-') && !it.starts_with("-U"));
    let only_lays_out =
        options.all(|it| GIT_LAYOUT.contains(&it.split_once('=').map_or(*it, |(name, _)| name)));
    let (reach, commits) = match *verb {
        _ if gives_any(rest, &["--no-index", "--untracked"]) => (Reach::Everything, Commits::None),
        "grep" => (Reach::NotIgnored, Commits::Named),
        "diff" if shows_content && rest.contains(&"--merge-base") => {
            (Reach::NotIgnored, Commits::All)
        }
        "diff" if shows_content => (Reach::NotIgnored, Commits::Named),
        "status" if gives_any(rest, &["-v", "--verbose"]) => (Reach::NotIgnored, Commits::Named),
        "show" if shows_content && only_lays_out => (Reach::NotIgnored, Commits::Shown),
        "show" if shows_content => (Reach::NotIgnored, Commits::All),
        "format-patch" | "range-diff" => (Reach::NotIgnored, Commits::All),
        "log" | "reflog" | "whatchanged" | "diff-tree" if patches => {
            (Reach::NotIgnored, Commits::All)
        }
        "stash" if patches && matches!(rest, ["show" | "list", ..]) => {
            (Reach::NotIgnored, Commits::All)
        }
        _ => return None,
    };
    let (operands, has_pattern) = (operands(rest), *verb == "grep");
    Some(Sweep { reach, commits, is_git: true, entered, operands, has_pattern })
}

fn operands<'a>(arguments: &[&'a str]) -> Vec<&'a str> {
    arguments.iter().copied().filter(|argument| !argument.starts_with('-')).collect()
}
