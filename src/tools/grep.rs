//! `grep`, on ripgrep's libraries.

use std::{
    path::Path,
    sync::{
        atomic::{AtomicUsize, Ordering::Relaxed},
        mpsc,
    },
};

use anyhow::Context as _;
use bstr::ByteSlice;
use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, sinks};
use ignore::{WalkBuilder, WalkState};
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::{
    Action, Builtin, Context, Kind, Output, Parameter, Running, Signature, blocking, counted,
    walk::{PathGlob, walker},
};
use crate::{
    config::Paths,
    policy::{Access, Place},
};

const SHOWN_OF_A_LINE: usize = 300;
/// A file with a longer line is not searched to its end.
const LINE_LIMIT: usize = 8 << 20;

pub(super) const TOOL: Builtin = Builtin {
    signature: Signature {
        name: "grep",
        description: "Search files with a regular expression, as ripgrep does. Gives path:line:text. Skips what git ignores.",
        parameters: &[
            Parameter::required("pattern", Kind::Text, "Start with (?i) to ignore case"),
            Parameter::optional("path", Kind::Text, "A file or folder"),
            Parameter::optional("glob", Kind::Text, "Only such files, as in *.rs"),
        ],
    },
    parse: |arguments, paths| {
        let Arguments { pattern, path, glob } = serde_json::from_value(arguments)?;
        let mut builder = RegexMatcherBuilder::new();
        let matcher = builder
            .multi_line(true)
            .crlf(true)
            .line_terminator(Some(b'\n'))
            .build(&pattern)
            .context("`pattern` is not valid")?;
        let within: Vec<_> = path.iter().chain(&glob).map(String::as_str).collect();
        let subject =
            if within.is_empty() { pattern } else { format!("{pattern} in {}", within.join(" ")) };
        let root = Place::new(paths.absolute(path.unwrap_or_default()));
        Ok(Box::new(Grep {
            root,
            subject,
            matcher,
            glob: glob.as_deref().map(PathGlob::new).transpose()?,
        }))
    },
};

#[derive(Deserialize)]
struct Arguments {
    pattern: String,
    path: Option<String>,
    glob: Option<String>,
}

struct Grep {
    root: Place,
    subject: String,
    matcher: RegexMatcher,
    glob: Option<PathGlob>,
}

impl Action for Grep {
    fn heading(&self) -> (String, String) {
        ("Search".into(), self.subject.clone())
    }

    fn access(&self) -> Access {
        Access::Read(self.root.clone())
    }

    fn run(self: Box<Self>, context: Context) -> Running {
        let walk = walker(&self.root, &context);
        let Context { workspace, output_limit, cancel, .. } = context;
        blocking(move || Ok(self.search(&walk?, &workspace.paths, output_limit / 2, &cancel)))
    }
}

/// What one file gave.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Found {
    name: String,
    lines: Vec<String>,
    problem: Option<String>,
}

impl Grep {
    fn search(
        &self,
        walk: &WalkBuilder,
        paths: &Paths,
        budget: usize,
        cancel: &CancellationToken,
    ) -> Output {
        let (used, (sender, receiver)) = (AtomicUsize::new(0), mpsc::channel());
        walk.build_parallel().run(|| {
            let (used, sender, matcher) = (&used, sender.clone(), self.matcher.clone());
            let mut searcher = SearcherBuilder::new()
                .binary_detection(BinaryDetection::quit(0))
                .heap_limit(Some(LINE_LIMIT))
                .build();
            Box::new(move |entry| {
                let wanted = |path: &Path| {
                    self.glob
                        .as_ref()
                        .is_none_or(|glob| glob.admits(path, [self.root.real(), &paths.cwd]))
                };
                if let Some(file) = entry.ok().filter(|it| {
                    it.file_type().is_some_and(|kind| kind.is_file()) && wanted(it.path())
                }) {
                    let room =
                        |bytes| used.fetch_add(bytes, Relaxed) < budget && !cancel.is_cancelled();
                    search_file(&mut searcher, &matcher, file.path(), paths, room)
                        .map(|found| sender.send(found));
                }
                if used.load(Relaxed) >= budget || cancel.is_cancelled() {
                    WalkState::Quit
                } else {
                    WalkState::Continue
                }
            })
        });
        let mut files: Vec<Found> = receiver.try_iter().collect();
        files.sort();
        let count = files.iter().map(|file| file.lines.len()).sum();
        let mut text: String = if count == 0 {
            "No matches.\n".into()
        } else {
            files.iter().flat_map(|file| &file.lines).map(String::as_str).collect()
        };
        text.extend(
            files
                .iter()
                .filter_map(|file| {
                    Some(format!(
                        "[{} was not searched whole: {}]\n",
                        file.name,
                        file.problem.as_ref()?
                    ))
                })
                .take(5),
        );
        if used.into_inner() < budget {
            return Output::new(text, counted(count, "match"));
        }
        Output::new(
            text + "[There may be more; narrow the search.]\n",
            format!("over {}", counted(count, "match")),
        )
    }
}

/// `room` is told the size of each line, and says whether there was room for it.
fn search_file(
    searcher: &mut Searcher,
    matcher: &RegexMatcher,
    path: &Path,
    paths: &Paths,
    room: impl Fn(usize) -> bool,
) -> Option<Found> {
    let mut lines = Vec::new();
    let sink = sinks::Bytes(|number, line| {
        // Of a long line, the part around the match.
        let at = matcher.find(line).ok().flatten().map_or(0, |found| found.start());
        let start =
            if line.len() > SHOWN_OF_A_LINE { at.saturating_sub(SHOWN_OF_A_LINE / 3) } else { 0 };
        let end = line.len().min(start + SHOWN_OF_A_LINE);
        let (before, after) =
            (if start > 0 { "…" } else { "" }, if end < line.len() { "…" } else { "" });
        let shown = format!(
            "{}:{number}:{before}{}{after}\n",
            paths.display(path),
            line[start..end].trim_end().to_str_lossy()
        );
        let fits = room(shown.len());
        lines.extend(fits.then_some(shown));
        Ok(fits)
    });
    let problem = searcher.search_path(matcher, path, sink).err().map(|error| error.to_string());
    (problem.is_some() || !lines.is_empty()).then(|| Found {
        name: paths.display(path),
        lines,
        problem,
    })
}
