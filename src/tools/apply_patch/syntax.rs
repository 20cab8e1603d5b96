//! The text of a patch, parsed.

use anyhow::{bail, ensure};

use crate::policy::Place;

pub(super) enum Operation {
    Add(String),
    Delete,
    Update { move_to: Option<Place>, hunks: Vec<Hunk> },
}

#[derive(Default)]
pub(super) struct Hunk {
    /// Lines to find first, one after the other.
    pub anchors: Vec<String>,
    pub lines: Vec<Line>,
    pub at_end: bool,
    /// Whether it counts on line numbers to say where it goes.
    pub is_numbered: bool,
}

pub(super) enum Line {
    Kept(String),
    Removed(String),
    Added(String),
}

impl Line {
    /// The line as it is before the patch.
    pub fn old(&self) -> Option<&str> {
        match self {
            Self::Kept(text) | Self::Removed(text) => Some(text),
            Self::Added(_) => None,
        }
    }
}

pub(super) fn parse(
    input: &str,
    place: impl Fn(&str) -> Place,
) -> anyhow::Result<Vec<(Place, Operation)>> {
    let lines: Vec<_> = input.lines().collect();
    let begin = lines.iter().position(|line| line.trim() == "*** Begin Patch");
    let end = lines.iter().rposition(|line| line.trim() == "*** End Patch");
    let Some((begin, end)) = begin.zip(end).filter(|(begin, end)| begin < end) else {
        bail!(
            "a patch starts with the line `*** Begin Patch` and ends with the line `*** End Patch`"
        );
    };
    let mut files: Vec<(Place, Operation)> = Vec::new();
    for (index, line) in lines.iter().enumerate().take(end).skip(begin + 1) {
        let header = line
            .strip_prefix("*** ")
            .and_then(|rest| rest.split_once(':'))
            .map(|(word, path)| (word, path.trim()));
        match (header, files.last_mut().map(|(_, operation)| operation)) {
            (Some(("Add File", path)), _) => {
                files.push((place(path), Operation::Add(String::new())))
            }
            (Some(("Delete File", path)), _) => files.push((place(path), Operation::Delete)),
            (Some(("Update File", path)), _) => {
                files.push((place(path), Operation::Update { move_to: None, hunks: Vec::new() }))
            }
            (Some(("Move to", path)), Some(Operation::Update { move_to, .. })) => {
                *move_to = Some(place(path))
            }
            (None, Some(Operation::Add(content))) if line.starts_with('+') => {
                content.extend([&line[1..], "\n"])
            }
            (None, Some(Operation::Update { hunks, .. })) => {
                ensure!(add_to_hunks(hunks, line), not_understood(index, line))
            }
            // A blank line between files means nothing; in a new file, it has lost its `+`.
            (None, Some(Operation::Add(content))) if line.is_empty() => {
                if lines[index..end]
                    .iter()
                    .find(|it| !it.is_empty())
                    .is_some_and(|next| next.starts_with('+'))
                {
                    content.push('\n');
                }
            }
            _ if line.trim().is_empty() => {}
            _ => bail!(not_understood(index, line)),
        }
    }
    ensure!(!files.is_empty(), "the patch names no file");
    for (place, operation) in &mut files {
        if let Operation::Update { hunks, move_to } = operation {
            for hunk in hunks.iter_mut() {
                while hunk
                    .lines
                    .pop_if(|line| matches!(line, Line::Kept(text) if text.is_empty()))
                    .is_some()
                {}
            }
            let changes = hunks
                .iter()
                .flat_map(|hunk| &hunk.lines)
                .any(|line| !matches!(line, Line::Kept(_)));
            ensure!(
                changes || move_to.is_some(),
                "the patch has no change for {}",
                place.named().display()
            );
        }
    }
    Ok(files)
}

fn not_understood(index: usize, line: &str) -> String {
    format!(
        "line {} of the patch is not understood: `{line}`. A line starts with `*** `, `@@`, a space, `-` or `+`",
        index + 1
    )
}

/// False if it is no line of a hunk.
fn add_to_hunks(hunks: &mut Vec<Hunk>, line: &str) -> bool {
    if hunks.last().is_none_or(|hunk| line.starts_with("@@") && !hunk.lines.is_empty()) {
        hunks.push(Hunk::default());
    }
    let Some(hunk) = hunks.last_mut() else { return false };
    match line.split_at_checked(1).unwrap_or((line, "")) {
        (" " | "", text) => hunk.lines.push(Line::Kept(text.into())),
        ("-", text) => hunk.lines.push(Line::Removed(text.into())),
        ("+", text) => hunk.lines.push(Line::Added(text.into())),
        _ if line.trim() == "*** End of File" => hunk.at_end = true,
        _ if line.starts_with("@@") => {
            // Models also write the header of a unified diff, whose line numbers are seldom right.
            let numbered =
                line.strip_prefix("@@ -").map(|rest| rest.split_once("@@").unwrap_or_default().1);
            let anchor = numbered.unwrap_or(line).trim_matches(['@', ' ']);
            hunk.anchors.extend((!anchor.is_empty()).then(|| anchor.into()));
            hunk.is_numbered |= numbered.is_some();
        }
        _ => return false,
    }
    true
}
