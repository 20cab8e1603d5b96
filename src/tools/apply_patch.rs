//! `apply_patch`, the edit format that OpenAI's models are trained on.

mod syntax;

use std::{ops::Range, os::unix::fs::PermissionsExt};

use anyhow::{Context, bail, ensure};
use bstr::ByteSlice;
use syntax::{Hunk, Line, Operation};

use super::{
    Builtin, Kind, Parameter, Signature, Workspace,
    change::{Change, Edit, Editing},
    text::Text,
    workspace::Knowledge,
};
use crate::policy::Place;

pub(super) const TOOL: Builtin = Builtin {
    signature: Signature {
        name: "apply_patch",
        description: "Edit files, all or none. Give about 3 lines of context around each change. Format:\n\
            *** Begin Patch\n*** Update File: path\n*** Move to: optional/new/path\n@@ optional line above, such as a function's head\n \
            context\n-old\n+new\n*** Add File: path\n+line\n*** Delete File: path\n*** End Patch",
        parameters: &[Parameter::required("input", Kind::Text, "")],
    },
    parse: |arguments, paths| {
        let files = syntax::parse(arguments["input"].as_str().unwrap_or_default(), |path| {
            Place::new(paths.absolute(path))
        })?;
        Ok(Editing::boxed(Patch(files), paths))
    },
};

struct Patch(Vec<(Place, Operation)>);

impl Edit for Patch {
    fn verb(&self) -> &'static str {
        "Edit"
    }

    fn places(&self) -> Vec<Place> {
        let both = |(place, operation): &(Place, Operation)| match operation {
            Operation::Update { move_to: Some(target), .. } => vec![place.clone(), target.clone()],
            // Removing a link changes the folder that it is in, wherever it leads.
            Operation::Delete if place.named().is_symlink() => place
                .named()
                .parent()
                .map(|it| Place::new(it.into()))
                .into_iter()
                .chain([place.clone()])
                .collect(),
            _ => vec![place.clone()],
        };
        self.0.iter().flat_map(both).collect()
    }

    fn plan(&self, workspace: &Workspace) -> anyhow::Result<Vec<Change>> {
        let mut plan = Plan { workspace, changes: Vec::new() };
        for (place, operation) in &self.0 {
            plan.add(place, operation).context("nothing was written")?;
        }
        Ok(plan.changes)
    }
}

/// The files as the patch has left them so far, since it may name one twice.
struct Plan<'a> {
    workspace: &'a Workspace,
    changes: Vec<Change>,
}

impl Plan<'_> {
    fn add(&mut self, place: &Place, operation: &Operation) -> anyhow::Result<()> {
        let workspace = self.workspace;
        match operation {
            Operation::Add(content) => self.create(place, content.clone().into_bytes(), None),
            Operation::Delete => self
                .change(place)?
                .after
                .take()
                .map_or_else(|| workspace.missing(place), |_| Ok(())),
            Operation::Update { hunks, move_to } => {
                let change = self.change(place)?;
                let Some(content) = change.after.take() else { return workspace.missing(place) };
                let updated = update(&content, hunks)
                    .with_context(|| format!("in {}", workspace.name(place)))?;
                match move_to.as_ref().filter(|target| target.real() != place.real()) {
                    Some(target) => {
                        ensure!(
                            !place.named().is_symlink(),
                            "{} is a link; move it with a command",
                            workspace.name(place)
                        );
                        self.create(
                            target,
                            updated,
                            place.real().metadata().ok().map(|it| it.permissions().mode()),
                        )
                    }
                    None => {
                        change.after = Some(updated);
                        Ok(())
                    }
                }
            }
        }
    }

    fn create(&mut self, place: &Place, content: Vec<u8>, mode: Option<u32>) -> anyhow::Result<()> {
        let workspace = self.workspace;
        let change = self.change(place)?;
        let unseen = |old: &Vec<u8>| {
            !old.is_empty() && workspace.knowledge(place.real(), old) != Knowledge::Whole
        };
        ensure!(
            !change.after.as_ref().is_some_and(unseen),
            "{} exists, with content that you have not read",
            workspace.name(place)
        );
        (change.after, change.mode) = (Some(content), mode);
        Ok(())
    }

    fn change(&mut self, place: &Place) -> anyhow::Result<&mut Change> {
        if let Some(index) =
            self.changes.iter().position(|change| change.place.real() == place.real())
        {
            let (earlier, name) = (&self.changes[index], self.workspace.name(place));
            let has_link = earlier.place.named().is_symlink() || place.named().is_symlink();
            ensure!(!has_link, "{name} is a link or its target, which a patch can name only once");
            return Ok(&mut self.changes[index]);
        }
        let before = self.workspace.read_whole(place)?;
        Ok(self.changes.push_mut(Change {
            place: place.clone(),
            after: before.clone(),
            before,
            mode: None,
        }))
    }
}

fn update(content: &[u8], hunks: &[Hunk]) -> anyhow::Result<Vec<u8>> {
    // With an end to the last line, every line is alike. It is taken off again below.
    let unended = !content.is_empty() && !content.ends_with(b"\n");
    let line_end = if content.rfind("\n").is_some_and(|at| content[..at].ends_with(b"\r")) {
        "\r\n"
    } else {
        "\n"
    };
    let ended = [content, if unended { line_end.as_bytes() } else { b"" }].concat();
    let text = Text::new(&ended);
    let lines: Vec<_> = text.plain().lines().collect();
    let starts: Vec<_> =
        [0].into_iter().chain(text.plain().find_iter("\n").map(|at| at + 1)).collect();
    let (mut edits, mut next): (Vec<(Range<usize>, String)>, _) = (Vec::new(), 0);
    for hunk in hunks {
        let mut at = locate(hunk, &lines, next, &text)?;
        for line in &hunk.lines {
            let (removed, added) = match line {
                Line::Kept(_) => {
                    at += 1;
                    continue;
                }
                Line::Removed(_) => (1, String::new()),
                Line::Added(added) => (0, format!("{added}\n")),
            };
            edits.push((starts[at]..starts[at + removed], added));
            at += removed;
        }
        next = at;
    }
    let mut result = text.splice(edits.iter().map(|(range, new)| (range.clone(), new.as_bytes())));
    if unended {
        let kept = result
            .strip_suffix(b"\r\n")
            .or(result.strip_suffix(b"\n"))
            .map_or(result.len(), <[u8]>::len);
        result.truncate(kept);
    }
    Ok(result)
}

type Trim = fn(&[u8]) -> &[u8];

/// The line at which a hunk applies: the first from `from` on, as the format has it.
fn locate(hunk: &Hunk, lines: &[&[u8]], mut from: usize, text: &Text) -> anyhow::Result<usize> {
    let mut after_anchor = None;
    for anchor in &hunk.anchors {
        let start = after_anchor.unwrap_or(from);
        let position =
            |found: &dyn Fn(&[u8]) -> bool| lines.iter().skip(start).position(|line| found(line));
        let found = position(&|line| line.trim() == anchor.as_bytes())
            .or_else(|| position(&|line| line.contains_str(anchor)));
        from = start
            + found.with_context(|| format!("there is no line `{anchor}` after line {start}"))?;
        after_anchor = Some(from + 1);
    }
    let old: Vec<_> = hunk.lines.iter().filter_map(Line::old).collect();
    const UNPLACED: &str =
        "line numbers are not used; give lines around the change that occur only once";
    if old.is_empty() {
        ensure!(!hunk.is_numbered || lines.is_empty(), UNPLACED);
        return Ok(after_anchor.filter(|_| !hunk.at_end).unwrap_or(lines.len()));
    }
    let from = if hunk.at_end { from.max(lines.len().saturating_sub(old.len())) } else { from };
    let leniencies: [Trim; 3] = [|line| line, |line| line.trim_end(), |line| line.trim()];
    for trim in leniencies {
        let fits = |window: &[&[u8]]| {
            window.iter().zip(&old).all(|(line, wanted)| trim(line) == trim(wanted.as_bytes()))
        };
        let mut windows = lines.get(from..).unwrap_or_default().windows(old.len());
        if let Some(offset) = windows.position(fits) {
            ensure!(!hunk.is_numbered || after_anchor.is_some() || !windows.any(fits), UNPLACED);
            return Ok(from + offset);
        }
    }
    let (wanted, nearest) = (
        old.join("\n"),
        text.nearest(&old.join("\n")).map(|lines| format!("\nThe nearest match is:\n{lines}")),
    );
    bail!("these lines do not follow line {from}:\n{wanted}{}", nearest.unwrap_or_default())
}
