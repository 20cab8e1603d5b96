//! The ruling on a shell command. Every part must be allowed, and what is not understood asks.

use std::path::{Path, PathBuf};

use super::{
    CommandAccess, Decision, Place, Policy, Request, Ruling, Script,
    shell::{
        Command, Word,
        programs::{self, Reach},
    },
};
use crate::{config::Rule, protocol::PermissionMode};

const TOOL: &str = "shell_command";
/// Past these, a command counts as not understood.
const MAX_FOLDERS: usize = 16;
const MAX_GLOB_MATCHES: usize = 10_000;

pub(super) struct CommandJudge<'a> {
    policy: &'a Policy,
    access: &'a CommandAccess,
    script: Script,
    /// Every folder that a part may run in, since a `cd` can fail or be skipped.
    folders: Vec<PathBuf>,
}

impl<'a> CommandJudge<'a> {
    pub fn new(policy: &'a Policy, access: &'a CommandAccess) -> Self {
        let (mut script, mut folders) =
            (Script::parse(&access.command), vec![access.workdir.real().to_owned()]);
        for command in &script.commands {
            if let ["cd", target] = command.texts()[..] {
                let entered: Vec<_> = folders
                    .iter()
                    .map(|from| Place::new(join(policy, from, target)).real().to_owned())
                    .collect();
                folders.extend(entered.into_iter().filter(|folder| folder.is_dir()));
                script.opaque |=
                    folders.len() > MAX_FOLDERS || command.words.iter().any(|word| word.is_glob);
                folders.truncate(MAX_FOLDERS);
            }
        }
        Self { policy, access, script, folders }
    }

    pub fn rule(&self, mode: PermissionMode, has_sandbox: bool) -> Ruling {
        let script = &self.script;
        let read_only = !script.opaque
            && script.writes.is_empty()
            && script.commands.iter().all(|it| self.only_reads(it));
        let confined =
            has_sandbox && matches!(mode, PermissionMode::Default | PermissionMode::Plan);
        let sandboxed = confined && self.access.leave_sandbox.is_none();
        let named = self.named_places();
        let ruling = |decision| Ruling { decision, sandboxed, read_only };
        if let Some(denial) = self.denial(&named, sandboxed) {
            return ruling(denial);
        }
        if mode == PermissionMode::Auto {
            return ruling(Decision::Allow);
        }
        // In `plan` the sandbox has nothing writable, so without a network anything in it only reads.
        let is_inert =
            mode == PermissionMode::Plan && sandboxed && !self.policy.sandbox_has_network;
        if mode == PermissionMode::Plan && !read_only && !is_inert {
            return ruling(Decision::refused_in_plan("only read-only commands run"));
        }
        let deletes = script
            .commands
            .iter()
            .any(|it| programs::deletes_recursively(&it.texts()) && !self.is_spelled_out(it));
        if named.iter().any(|place| self.policy.is_guarded_credential(place))
            || (!sandboxed && self.sweeps_credentials())
        {
            // The sandbox would hide what the user has just agreed to show.
            let decision = Decision::ask("It may read credentials.", Vec::new());
            return Ruling { decision, sandboxed: sandboxed && !read_only, read_only };
        }
        if is_inert {
            return Ruling { decision: Decision::Allow, sandboxed, read_only: true };
        }
        let rules = self.missing_rules();
        let request = |reason: String| Request {
            reason,
            rules: rules.clone().unwrap_or_default(),
            plugin: None,
        };
        let leaving = self
            .access
            .leave_sandbox
            .as_ref()
            .filter(|_| confined)
            .map(|why| format!("It would run outside the sandbox: {why}"));
        ruling(match leaving {
            _ if deletes => Decision::Ask(request(
                format!("It deletes recursively. {}", leaving.unwrap_or_default()).trim().into(),
            )),
            _ if rules.as_ref().is_some_and(Vec::is_empty) => Decision::Allow,
            Some(reason) => Decision::Ask(request(reason)),
            None if sandboxed => Decision::AllowIfUndoable(request(String::new())),
            None => Decision::Ask(request(String::new())),
        })
    }

    fn denial(&self, named: &[Place], sandboxed: bool) -> Option<Decision> {
        let deny = &self.policy.deny;
        let readings = self
            .script
            .commands()
            .flat_map(|words| programs::readings(&words))
            .map(|words| words.join(" "));
        let mut texts = readings.chain([self.access.command.trim().to_owned()]);
        let by_command = texts.find_map(|text| deny.matching(TOOL, &text).next().cloned());
        let operands = self
            .script
            .commands
            .iter()
            .flat_map(|it| &it.words[programs::written_operands(&it.texts())]);
        let written: Vec<_> =
            self.script.writes.iter().chain(operands).flat_map(|word| self.places(word)).collect();
        let by_path = || {
            let read = named
                .iter()
                .chain([&self.access.workdir])
                .find_map(|place| self.policy.hides(place));
            read.or_else(|| written.iter().find_map(|place| self.policy.seals(place))).cloned()
        };
        if let Some(rule) = by_command.or_else(by_path) {
            return Some(Decision::denied_by(&rule));
        }
        // The sandbox masks denied files, but not their copies in git.
        let met = self.sweeps(sandboxed).find_map(|(folder, reach)| {
            let filters = |walk: &mut ignore::WalkBuilder| {
                _ = walk
                    .standard_filters(reach != Reach::Everything)
                    .hidden(reach == Reach::NotIgnoredOrHidden)
            };
            deny.reads.under(&folder, filters).into_iter().next()
        })?;
        let file = self.policy.landmarks.paths.display(&met);
        Some(Decision::Deny(format!(
            "it would read {file}, which a deny rule forbids; name narrower paths, or use the grep tool"
        )))
    }

    fn only_reads(&self, command: &Command) -> bool {
        // A file named `--output=x` would turn `*` into an option, and two files into `uniq`'s output.
        let expanded: Vec<_> = command.words.iter().flat_map(|word| self.expand(word)).collect();
        let words: Vec<_> = expanded.iter().map(String::as_str).collect();
        // Git would take a folder with a `HEAD` for a repository, and run what its `config` names.
        let poses_as_repository = |folder: &PathBuf| {
            folder
                .ancestors()
                .take_while(|it| !it.join(".git").exists())
                .any(|it| it.join("HEAD").exists())
        };
        let unsafe_git =
            words.first() == Some(&"git") && self.folders.iter().any(poses_as_repository);
        words.len() < MAX_GLOB_MATCHES && programs::is_read_only(&words) && !unsafe_git
    }

    /// The rules that it would take to allow the whole command: none if it is allowed already, and
    /// `None` if no rule could.
    fn missing_rules(&self) -> Option<Vec<Rule>> {
        let (allow, whole) = (&self.policy.allow, self.access.command.trim());
        if allow.whole_tool(TOOL).is_some()
            || allow
                .matching(TOOL, whole)
                .any(|rule| matches!(rule.pattern.as_deref(), Some(it) if it == whole || it == "*"))
        {
            return Some(Vec::new());
        }
        let may_write = |place: Place| {
            self.policy.judge_write("write_file", &place, PermissionMode::Ask) == Decision::Allow
        };
        let exactly = || (!whole.contains(['*', '\n'])).then(|| vec![Rule::new(TOOL, whole)]);
        if self.script.opaque
            || !self.script.writes.iter().flat_map(|word| self.places(word)).all(may_write)
        {
            return exactly();
        }
        let mut rules = Vec::new();
        for command in self
            .script
            .commands
            .iter()
            .filter(|command| !self.only_reads(command) && !self.is_allowed(command))
        {
            let rule = Rule::new(TOOL, programs::pattern_for(&command.texts())?);
            if !rules.contains(&rule) {
                rules.push(rule);
            }
        }
        Some(rules)
    }

    /// A wildcard does not stand for an option that writes or runs something, nor for a recursive delete.
    fn is_allowed(&self, command: &Command) -> bool {
        let words = command.texts();
        if programs::deletes_recursively(&words) {
            return self.is_spelled_out(command);
        }
        let risky = programs::risky_arguments(&words);
        let spells_risks = |rule: &Rule| {
            risky.iter().all(|it| {
                rule.pattern.iter().any(|pattern| pattern.split(' ').any(|word| word == *it))
            })
        };
        self.policy.allow.matching(TOOL, &words.join(" ")).any(spells_risks)
    }

    fn is_spelled_out(&self, command: &Command) -> bool {
        let texts = [command.texts().join(" "), self.access.command.trim().into()];
        texts.iter().any(|text| {
            self.policy.allow.matching(TOOL, text).any(|rule| rule.pattern.as_ref() == Some(text))
        })
    }

    /// Everything in the command that may be a path.
    fn named_places(&self) -> Vec<Place> {
        let prints_text =
            |command: &&Command| matches!(command.texts()[..], ["echo" | "printf", ..]);
        let arguments = self
            .script
            .commands
            .iter()
            .filter(|it| !prints_text(it))
            .flat_map(|command| command.words.iter().skip(1));
        let mut places = Vec::new();
        for word in arguments.chain(&self.script.reads) {
            places.extend(self.places(word));
            // `--file=PATH`, `-fPATH`, and git's `REVISION:PATH`.
            let attached = word.text.strip_prefix('-').and_then(|rest| rest.get(1..));
            for inner in
                word.text.split_once(['=', ':']).map(|(_, rest)| rest).into_iter().chain(attached)
            {
                places.extend(self.places(&Word { text: inner.into(), is_glob: false }));
            }
        }
        places
    }

    /// The folders whose whole content some part reads.
    fn sweeps(&self, only_git: bool) -> impl Iterator<Item = (PathBuf, Reach)> {
        self.script.commands.iter().flat_map(move |command| {
            let is_git = command.texts().first() == Some(&"git");
            let Some(reach) =
                programs::recursive_reach(&command.texts()).filter(|_| is_git || !only_git)
            else {
                return Vec::new();
            };
            // The first operand of a search is its pattern, and that of git its verb.
            let skipped = usize::from(command.texts().first() != Some(&"diff"));
            let operands: Vec<_> =
                command.words.iter().skip(1).filter(|word| !word.text.starts_with('-')).collect();
            let existing = |words: &[&Word]| -> Vec<PathBuf> {
                words
                    .iter()
                    .flat_map(|word| self.places(word))
                    .map(|place| place.real().to_owned())
                    .filter(|path| path.exists())
                    .collect()
            };
            let mut roots = existing(&operands);
            if existing(operands.get(skipped..).unwrap_or_default()).is_empty() {
                roots.extend(
                    self.folders
                        .iter()
                        .cloned()
                        .chain(is_git.then(|| self.policy.landmarks.paths.project.clone())),
                );
            }
            roots.into_iter().map(|root| (root, reach)).collect()
        })
    }

    fn sweeps_credentials(&self) -> bool {
        self.sweeps(false)
            .any(|(folder, _)| self.policy.landmarks.credentials_under(&folder).next().is_some())
    }

    fn places(&self, word: &Word) -> Vec<Place> {
        let may_be_path = |text: &String| !text.is_empty() && text.len() < 4096;
        let texts: Vec<_> = self.expand(word).into_iter().filter(may_be_path).collect();
        self.folders
            .iter()
            .flat_map(|folder| texts.iter().map(|text| Place::new(join(self.policy, folder, text))))
            .collect()
    }

    /// The words that the shell makes of this one.
    fn expand(&self, word: &Word) -> Vec<String> {
        let mut matches = Vec::new();
        for folder in self.folders.iter().filter(|_| word.is_glob) {
            let escaped = PathBuf::from(glob::Pattern::escape(&folder.to_string_lossy()));
            // To the shell `**` is `*`, and `[^a]` is `[!a]`.
            let pattern =
                join(self.policy, &escaped, &word.text.replace("**", "*").replace("[^", "[!"));
            let options = glob::MatchOptions {
                require_literal_leading_dot: !word.text.starts_with('.')
                    && !word.text.contains("/."),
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
}

fn join(policy: &Policy, folder: &Path, text: &str) -> PathBuf {
    let in_home = ["$HOME/", "${HOME}/"]
        .iter()
        .find_map(|home| text.strip_prefix(home))
        .map(|rest| format!("~/{rest}"));
    let path = Path::new(in_home.as_deref().unwrap_or(text));
    if path.starts_with("~") { policy.landmarks.paths.absolute(path) } else { folder.join(path) }
}
