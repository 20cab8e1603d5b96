//! The files that a shell command names, sweeps or changes. Finding them blocks on the disk.

use std::path::{Path, PathBuf};

use super::{
    CommandAccess, Place, Policy, Script, history,
    shell::{
        Word,
        files::{self, Reach, Sweep, Written},
        programs,
    },
};
use crate::config::Rule;

/// Past these, a command counts as not understood.
const MAX_FOLDERS: usize = 16;
const MAX_GLOB_MATCHES: usize = 10_000;

/// A script with its globs expanded.
pub(super) struct Footprint<'a> {
    policy: &'a Policy,
    /// Every folder that a part may run in, since a `cd` can fail or be skipped.
    folders: Vec<PathBuf>,
    /// Whether there may be others.
    is_lost: bool,
    /// The words of each command, in the script's order.
    commands: Vec<Vec<String>>,
    /// What it redirects.
    reads: Vec<String>,
    writes: Vec<String>,
}

/// Whether it takes more than a look at the paths that the script spells out.
pub(super) fn may_walk(policy: &Policy, script: &Script) -> bool {
    let words = script.commands.iter().flat_map(|command| &command.words);
    let is_deep = |it: &Written| !matches!(it, Written::File(_));
    let walks = |words: Vec<&str>| {
        (!policy.deny.reads.is_empty() && files::sweep(&words).is_some())
            || (!policy.deny.writes.is_empty() && files::written(&words).iter().any(is_deep))
    };
    words.chain(&script.reads).chain(&script.writes).any(|word| word.is_glob)
        || script.commands().any(walks)
}

impl<'a> Footprint<'a> {
    pub fn new(policy: &'a Policy, access: &CommandAccess) -> Self {
        let (script, mut is_lost) = (access.script(), false);
        let mut folders = vec![access.workdir.real().to_owned()];
        for command in &script.commands {
            if let ["cd", target] = command.texts()[..] {
                let entered: Vec<_> = folders
                    .iter()
                    .map(|from| Place::new(join(policy, from, target)).real().to_owned())
                    .collect();
                folders.extend(entered.into_iter().filter(|folder| folder.is_dir()));
                is_lost |= folders.len() > MAX_FOLDERS || command.words.iter().any(|it| it.is_glob);
                folders.truncate(MAX_FOLDERS);
            }
        }
        let expanded = |words: &[Word]| -> Vec<_> {
            words.iter().flat_map(|word| expand(policy, &folders, word)).collect()
        };
        let commands = script.commands.iter().map(|command| expanded(&command.words)).collect();
        let (reads, writes) = (expanded(&script.reads), expanded(&script.writes));
        Self { policy, folders, is_lost, commands, reads, writes }
    }

    /// Whether it may work in a folder that is not known.
    pub fn is_lost(&self) -> bool {
        self.is_lost
    }

    /// For each command, whether it only reads. That depends on the files: one named `--output=x`
    /// would turn `*` into an option, and two would give `uniq` an output.
    pub fn only_reads(&self) -> impl Iterator<Item = bool> {
        // Git would take a folder with a `HEAD` for a repository, and run what its `config` names.
        let poses_as_repository = |folder: &PathBuf| {
            folder
                .ancestors()
                .take_while(|it| !it.join(".git").exists())
                .any(|it| it.join("HEAD").exists())
        };
        self.commands().map(move |words| {
            let unsafe_git =
                words.first() == Some(&"git") && self.folders.iter().any(poses_as_repository);
            words.len() < MAX_GLOB_MATCHES && programs::is_read_only(&words) && !unsafe_git
        })
    }

    /// Everything in it that may be a path.
    pub fn named(&self) -> Vec<Place> {
        let arguments = self
            .commands()
            .filter(|words| !matches!(words[..], ["echo" | "printf", ..]))
            .flat_map(|words| words.into_iter().skip(1));
        let texts = arguments.chain(self.reads.iter().map(String::as_str)).flat_map(|text| {
            // `--file=PATH`, `-fPATH`, and git's `REVISION:PATH`.
            let value = text.split_once(['=', ':']).map(|(_, rest)| rest);
            [Some(text), value, text.strip_prefix('-').and_then(|rest| rest.get(1..))]
        });
        texts.flatten().flat_map(|text| self.places(text)).collect()
    }

    /// Where it redirects output to.
    pub fn outputs(&self) -> impl Iterator<Item = Place> {
        self.writes.iter().flat_map(|text| self.places(text))
    }

    /// The deny rule for something that it would change.
    pub fn sealed_by(&self) -> Option<&'a Rule> {
        let (policy, denied) = (self.policy, &self.policy.deny.writes);
        let file = |place: Place| policy.seals(&place);
        let tree = |place: Place| {
            // Removing or moving a link leaves what it leads to.
            let is_folder = place.named().symlink_metadata().is_ok_and(|it| it.is_dir());
            let within =
                || denied.any_under(Some(place.real()).filter(|_| is_folder)?, Reach::Everything);
            policy.seals(&place).or_else(|| denied.matching(&within()?))
        };
        let by_program = |written| match written {
            Written::File(path) => self.places(path).find_map(file),
            Written::Tree(path) => self.places(path).find_map(tree),
            Written::Copy { source, target } => {
                let name = source.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
                let folders = self.places(target).filter(|place| place.real().is_dir());
                folders.map(|folder| Place::new(folder.named().join(name))).find_map(tree)
            }
        };
        let mut by_programs = self.commands().flat_map(|words| files::written(&words));
        self.outputs().find_map(file).or_else(|| by_programs.find_map(by_program))
    }

    /// A file that may not be read, and that it would show without naming it.
    pub fn swept_secret(&self, only_by_git: bool) -> Option<PathBuf> {
        let denied = Some(&self.policy.deny.reads).filter(|rules| !rules.is_empty())?;
        self.sweeps().filter(|sweep| sweep.is_git || !only_by_git).find_map(|sweep| {
            self.roots(&sweep).iter().find_map(|root| {
                let on_disk = denied.any_under(root, sweep.reach);
                on_disk.or_else(|| history::denied_in_commits(self.policy, &sweep, root))
            })
        })
    }

    pub fn sweeps_credentials(&self) -> bool {
        let mut roots = self.sweeps().flat_map(|sweep| self.roots(&sweep));
        roots.any(|root| self.policy.landmarks.credentials_under(&root).next().is_some())
    }

    fn commands(&self) -> impl Iterator<Item = Vec<&str>> {
        self.commands.iter().map(|words| words.iter().map(String::as_str).collect())
    }

    fn sweeps(&self) -> impl Iterator<Item = Sweep<'_>> {
        self.commands().filter_map(|words| files::sweep(&words))
    }

    /// The files and folders whose whole content it reads.
    fn roots(&self, sweep: &Sweep) -> Vec<PathBuf> {
        let real =
            |from: &Path, text: &&str| Place::new(join(self.policy, from, text)).real().to_owned();
        let enter = |folder: &PathBuf| {
            sweep.entered.iter().fold(folder.clone(), |from, to| real(&from, to))
        };
        let folders: Vec<_> = self.folders.iter().map(enter).collect();
        let existing = |operands: &[&str]| -> Vec<_> {
            let texts = operands.iter().filter(|text| may_be_path(text));
            let paths = texts.flat_map(|text| folders.iter().map(|folder| real(folder, text)));
            paths.filter(|path| path.exists()).collect()
        };
        let (pattern, paths) =
            sweep.operands.split_at(sweep.operands.len().min(sweep.has_pattern.into()));
        let mut roots = existing(paths);
        if roots.is_empty() {
            roots.extend(folders.iter().map(|folder| {
                history::repository_of(folder).filter(|_| sweep.is_git).unwrap_or(folder).to_owned()
            }));
        }
        [roots, existing(pattern)].concat()
    }

    fn places(&self, text: &str) -> impl Iterator<Item = Place> {
        let folders = self.folders.iter().filter(|_| may_be_path(text));
        folders.map(|folder| Place::new(join(self.policy, folder, text)))
    }
}

fn may_be_path(text: &str) -> bool {
    !text.is_empty() && text.len() < 4096
}

/// The words that the shell makes of this one.
fn expand(policy: &Policy, folders: &[PathBuf], word: &Word) -> Vec<String> {
    let mut matches = Vec::new();
    for folder in folders.iter().filter(|_| word.is_glob) {
        let escaped = PathBuf::from(glob::Pattern::escape(&folder.to_string_lossy()));
        // To the shell `**` is `*`, and `[^a]` is `[!a]`.
        let pattern = join(policy, &escaped, &word.text.replace("**", "*").replace("[^", "[!"));
        let options = glob::MatchOptions {
            require_literal_leading_dot: !word.text.starts_with('.') && !word.text.contains("/."),
            ..glob::MatchOptions::new()
        };
        let found = glob::glob_with(&pattern.to_string_lossy(), options)
            .into_iter()
            .flatten()
            .flatten()
            .take(MAX_GLOB_MATCHES);
        let as_written = |path: PathBuf| {
            path.strip_prefix(folder)
                .ok()
                .filter(|_| !word.text.contains('/'))
                .unwrap_or(&path)
                .to_string_lossy()
                .into_owned()
        };
        matches.extend(found.map(as_written));
    }
    if matches.is_empty() { vec![word.text.clone()] } else { matches }
}

fn join(policy: &Policy, folder: &Path, text: &str) -> PathBuf {
    let in_home = ["$HOME/", "${HOME}/"]
        .iter()
        .find_map(|home| text.strip_prefix(home))
        .map(|rest| format!("~/{rest}"));
    let path = Path::new(in_home.as_deref().unwrap_or(text));
    if path.starts_with("~") { policy.landmarks.paths.absolute(path) } else { folder.join(path) }
}
