//! What the patterns of rules match.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use globset::{Glob, GlobBuilder, GlobMatcher};
use ignore::{WalkBuilder, WalkState};

use super::{Place, shell::files::Reach};
use crate::config::{Paths, Rule};

/// A path in a rule for one of these applies to all of them, and to commands.
const READERS: &[&str] = &["read_file", "grep", "list_dir"];
const WRITERS: &[&str] = &["write_file", "replace_in_file", "apply_patch"];
/// What stands for the tool in a rule about commands that leave the sandbox. No `*` stands for it.
pub(super) const OUTSIDE_SANDBOX: &str = "outside_sandbox";

/// The allow rules or the deny rules.
#[derive(Clone, Default)]
pub(super) struct RuleSet {
    all: Vec<Rule>,
    pub reads: PathRules,
    pub writes: PathRules,
}

impl RuleSet {
    pub fn allow(&mut self, rule: &Rule, paths: &Paths) {
        self.add(rule, rule.pattern.as_deref(), paths);
    }

    /// `/key` may mean the project's file, as it would in `.gitignore`, so it denies both.
    pub fn deny(&mut self, rule: &Rule, paths: &Paths) {
        let pattern = rule.pattern.as_deref();
        let in_project = pattern.filter(|it| it.starts_with('/')).map(|it| format!(".{it}"));
        self.add(rule, pattern.into_iter().chain(in_project.as_deref()), paths);
    }

    fn add<'a>(&mut self, rule: &Rule, patterns: impl IntoIterator<Item = &'a str>, paths: &Paths) {
        for pattern in patterns {
            for (tools, rules) in [(READERS, &mut self.reads), (WRITERS, &mut self.writes)] {
                if tools.iter().any(|tool| is_for(rule, tool)) {
                    rules.add(rule, pattern, paths);
                }
            }
        }
        self.all.push(rule.clone());
    }

    /// A rule that names the tool and has no pattern.
    pub fn whole_tool(&self, tool: &str) -> Option<&Rule> {
        self.all.iter().find(|rule| rule.pattern.is_none() && is_for(rule, tool))
    }

    /// The rules for the tool whose patterns match `text`.
    pub fn matching(&self, tool: &str, text: &str) -> impl Iterator<Item = &Rule> {
        let matches =
            |pattern: &str| wildcard(pattern, text) || pattern.strip_suffix(" *") == Some(text);
        let all = self.all.iter();
        all.filter(move |rule| is_for(rule, tool) && rule.pattern.as_deref().is_some_and(matches))
    }

    /// Whether a rule is meant for this host. A `*` in a host cannot reach into the rest of the URL.
    pub fn admits_url(&self, tool: &str, host: &str, url: &str) -> bool {
        let is_for_host = |rule: &Rule| {
            let after_scheme = rule.pattern.as_deref().and_then(|it| it.split_once("://"));
            let written = after_scheme.and_then(|(_, rest)| rest.split(['/', '?', '#']).next());
            written.is_some_and(|written| wildcard(written, host))
        };
        self.whole_tool(tool).is_some()
            || self.matching(tool, host).next().is_some()
            || self.matching(tool, url).any(is_for_host)
    }
}

fn is_for(rule: &Rule, tool: &str) -> bool {
    if tool == OUTSIDE_SANDBOX { rule.tool == tool } else { wildcard(&rule.tool, tool) }
}

/// Whether `text` is `pattern`, in which `*` stands for anything and nothing else is special.
fn wildcard(pattern: &str, text: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text.strip_prefix(head).and_then(|text| text.strip_suffix(tail));
    inner
        .and_then(|inner| {
            middle.split('*').try_fold(inner, |rest, part| Some(rest.split_once(part)?.1))
        })
        .is_some()
}

/// Patterns for paths, as in `.gitignore`: one without a slash matches at any depth, a relative one
/// starts at the project's root, and a folder's match covers all that is in it.
#[derive(Clone, Default)]
pub(super) struct PathRules(Arc<Vec<PathRule>>);

#[derive(Clone)]
struct PathRule {
    rule: Rule,
    matcher: GlobMatcher,
    /// The folder or file at or below which every match in reach lies.
    root: PathBuf,
    is_literal: bool,
}

impl PathRules {
    fn add(&mut self, rule: &Rule, pattern: &str, paths: &Paths) {
        let name = pattern.trim_end_matches('/');
        let anywhere = !name.contains('/') && !matches!(name, "" | "." | ".." | "~");
        let pattern = Path::new(pattern.strip_suffix("/**").unwrap_or(pattern));
        let literal: PathBuf = pattern
            .iter()
            .take_while(|part| !part.to_string_lossy().contains(['*', '?', '[', '{']))
            .collect();
        let rest = pattern.strip_prefix(&literal).unwrap_or(pattern).to_string_lossy();
        let root = if literal.starts_with("~") {
            paths.absolute(&literal)
        } else {
            paths.project.join(&literal)
        };
        let root = Place::new(root);
        let mut push = |glob: String, root: &Path, is_literal| {
            let built = GlobBuilder::new(&glob).literal_separator(true).build();
            // What is no glob, such as a lone `[`, means itself.
            if let Ok(glob) = built.or_else(|_| Glob::new(&globset::escape(&glob))) {
                let matcher = glob.compile_matcher();
                Arc::make_mut(&mut self.0).push(PathRule {
                    rule: rule.clone(),
                    matcher,
                    root: root.into(),
                    is_literal,
                });
            }
        };
        if anywhere {
            push(format!("**/{name}"), &paths.project, false);
        }
        for base in root.both() {
            let glob = Path::new(&globset::escape(&base.to_string_lossy())).join(&*rest);
            push(
                glob.components().collect::<PathBuf>().to_string_lossy().into_owned(),
                base,
                rest.is_empty(),
            );
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn matching(&self, path: &Path) -> Option<&Rule> {
        self.all_matching(path).next().map(|(rule, _)| rule)
    }

    /// Each with the folder or file that it spells out.
    pub fn all_matching<'a>(&'a self, path: &Path) -> impl Iterator<Item = (&'a Rule, &'a Path)> {
        let covers = move |it: &&PathRule| path.ancestors().any(|path| it.matcher.is_match(path));
        self.0.iter().filter(covers).map(|it| (&it.rule, it.root.as_path()))
    }

    /// A rule that matches the place by its name or by where it leads.
    pub fn touching(&self, place: &Place) -> Option<&Rule> {
        place.both().into_iter().find_map(|path| self.matching(path))
    }

    /// Every file and folder that exists and matches, as far as the project and the patterns reach.
    pub fn existing(&self) -> Vec<PathBuf> {
        let mut roots: Vec<_> =
            self.0.iter().filter(|it| !it.is_literal).map(|it| it.root.as_path()).collect();
        roots.sort();
        roots.dedup_by(|below, above| below.starts_with(above));
        let literal =
            self.0.iter().filter(|it| it.is_literal && it.root.exists()).map(|it| it.root.clone());
        let all_under = |root| self.under(root, Reach::Everything, WalkState::Skip);
        literal.chain(roots.into_iter().flat_map(all_under)).collect()
    }

    /// A match that a walk of `folder` meets.
    pub fn any_under(&self, folder: &Path, reach: Reach) -> Option<PathBuf> {
        self.under(folder, reach, WalkState::Quit).pop()
    }

    fn under(&self, folder: &Path, reach: Reach, after_a_match: WalkState) -> Vec<PathBuf> {
        if self.is_empty() {
            return Vec::new();
        }
        let (mut walk, found) = (WalkBuilder::new(folder), Mutex::new(Vec::new()));
        walk.standard_filters(reach != Reach::Everything)
            .hidden(reach == Reach::NotIgnoredOrHidden);
        walk.build_parallel().run(|| {
            Box::new(|entry| match entry {
                Ok(entry) if self.0.iter().any(|it| it.matcher.is_match(entry.path())) => {
                    found.lock().iter_mut().for_each(|found| found.push(entry.path().to_owned()));
                    after_a_match
                }
                _ => WalkState::Continue,
            })
        });
        found.into_inner().unwrap_or_default()
    }
}
