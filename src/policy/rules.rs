//! What the patterns of rules match.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use globset::{Glob, GlobBuilder, GlobMatcher};
use ignore::{WalkBuilder, WalkState};

use super::Place;
use crate::config::{Paths, Rule};

/// A path in a rule for one of these applies to all of them, and to commands.
const READERS: &[&str] = &["read_file", "grep", "list_dir"];
const WRITERS: &[&str] = &["write_file", "replace_in_file", "apply_patch"];

/// The allow rules or the deny rules.
#[derive(Clone, Default)]
pub(super) struct RuleSet {
    all: Vec<Rule>,
    pub reads: PathRules,
    pub writes: PathRules,
}

impl RuleSet {
    pub fn add(&mut self, rule: Rule, paths: &Paths) {
        if READERS.contains(&rule.tool.as_str()) {
            self.reads.add(&rule, paths);
        } else if WRITERS.contains(&rule.tool.as_str()) {
            self.writes.add(&rule, paths);
        }
        self.all.push(rule);
    }

    /// A rule that names the tool and has no pattern.
    pub fn whole_tool(&self, tool: &str) -> Option<&Rule> {
        self.all.iter().find(|rule| rule.pattern.is_none() && wildcard(&rule.tool, tool))
    }

    /// The rules for the tool whose patterns match `text`.
    pub fn matching(&self, tool: &str, text: &str) -> impl Iterator<Item = &Rule> {
        let matches =
            |pattern: &str| wildcard(pattern, text) || pattern.strip_suffix(" *") == Some(text);
        self.all.iter().filter(move |rule| {
            wildcard(&rule.tool, tool) && rule.pattern.as_deref().is_some_and(matches)
        })
    }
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
    fn add(&mut self, rule: &Rule, paths: &Paths) {
        let Some(pattern) = &rule.pattern else { return };
        let pattern = Path::new(pattern.strip_suffix("/**").unwrap_or(pattern));
        let anywhere = pattern.components().count() == 1
            && !pattern.has_root()
            && !matches!(pattern.to_str(), Some("." | "~"));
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
            push(format!("**/{}", pattern.display()), &paths.project, false);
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

    pub fn matching(&self, path: &Path) -> Option<&Rule> {
        self.all_matching(path).next()
    }

    pub fn all_matching<'a>(&'a self, path: &Path) -> impl Iterator<Item = &'a Rule> {
        let covers = move |it: &&PathRule| path.ancestors().any(|path| it.matcher.is_match(path));
        self.0.iter().filter(covers).map(|it| &it.rule)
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
        literal
            .chain(
                roots
                    .into_iter()
                    .flat_map(|root| self.under(root, |walk| _ = walk.standard_filters(false))),
            )
            .collect()
    }

    /// The matches that a walk of `folder` meets.
    pub fn under(&self, folder: &Path, configure: impl FnOnce(&mut WalkBuilder)) -> Vec<PathBuf> {
        if self.0.is_empty() {
            return Vec::new();
        }
        let (mut walk, found) = (WalkBuilder::new(folder), Mutex::new(Vec::new()));
        configure(&mut walk);
        walk.build_parallel().run(|| {
            Box::new(|entry| match entry {
                Ok(entry) if self.0.iter().any(|it| it.matcher.is_match(entry.path())) => {
                    found.lock().iter_mut().for_each(|found| found.push(entry.path().to_owned()));
                    WalkState::Skip
                }
                _ => WalkState::Continue,
            })
        });
        found.into_inner().unwrap_or_default()
    }
}
