//! What the editing tools share: changes are planned, shown as diffs, and written all or none.

use std::{fs, io, ops::Range, time::Duration};

use anyhow::Context as _;
use similar::TextDiff;

use super::{
    Action, CARD_LIMIT, Context, Output, Running, Workspace, blocking, excerpt,
    text::Text,
    workspace::{ALL_LINES, Knowledge},
};
use crate::{
    config::{lock_folder, write_atomically},
    policy::{Access, Place},
    protocol::{Diff, Subject, ToolBody},
};

/// One file before and after. `None` is no file.
pub(super) struct Change {
    pub place: Place,
    pub before: Option<Vec<u8>>,
    pub after: Option<Vec<u8>>,
    /// The permissions for a new file, where it takes another's place.
    pub mode: Option<u32>,
}

/// A tool that changes files.
pub(super) trait Edit: Send + 'static {
    fn verb(&self) -> &'static str;

    fn places(&self) -> Vec<Place>;

    /// The changes, from the files as they are now. It is asked anew after an approval, so that
    /// what someone changed in the meantime is not lost.
    fn plan(&self, workspace: &Workspace) -> anyhow::Result<Vec<Change>>;
}

/// An [`Edit`] as an action.
pub(super) struct Editing<E> {
    edit: E,
    subject: String,
}

impl<E: Edit> Editing<E> {
    pub fn boxed(edit: E, paths: &crate::config::Paths) -> Box<dyn Action> {
        let names: Vec<_> =
            edit.places().iter().map(|place| paths.display(place.named())).collect();
        Box::new(Self { edit, subject: names.join(", ") })
    }
}

impl<E: Edit> Action for Editing<E> {
    fn heading(&self) -> (String, String) {
        (self.edit.verb().into(), self.subject.clone())
    }

    fn access(&self) -> Access {
        Access::Write(self.edit.places())
    }

    fn preview(&self, workspace: &Workspace) -> anyhow::Result<Subject> {
        let changes = self.edit.plan(workspace)?;
        // Where a link leads is what the user is asked about.
        Ok(Subject::Diffs(
            changes
                .iter()
                .map(|change| change.diff(workspace.paths.display(change.place.real())))
                .collect(),
        ))
    }

    fn run(self: Box<Self>, context: Context) -> Running {
        let workspace = context.workspace;
        blocking(move || {
            let _turn = lock_folder(&workspace.paths.project);
            let changes = self.edit.plan(&workspace)?;
            commit(&changes, &workspace)?;
            Ok(report(&changes, &workspace))
        })
    }
}

impl Change {
    fn diff(&self, path: String) -> Diff {
        diff(
            path,
            self.before.as_deref().unwrap_or_default(),
            self.after.as_deref().unwrap_or_default(),
        )
    }

    fn set(&self, content: Option<&[u8]>) -> io::Result<()> {
        match content {
            Some(content) => {
                write_atomically(self.place.real(), content, self.mode.unwrap_or(0o666))
            }
            // Deleting a link leaves its target.
            None if self.before.is_some() => fs::remove_file(self.place.named()),
            None => fs::remove_file(self.place.real()),
        }
    }
}

/// The hunks between two versions of a file.
pub fn diff(path: String, before: &[u8], after: &[u8]) -> Diff {
    let plain = |bytes| String::from_utf8_lossy(Text::new(bytes).plain()).into_owned();
    let (before, after) = (plain(before), plain(after));
    let lines =
        TextDiff::configure().timeout(Duration::from_millis(500)).diff_lines(&before, &after);
    let hunks = lines
        .unified_diff()
        .missing_newline_hint(false)
        .iter_hunks()
        .map(|hunk| hunk.to_string())
        .collect();
    Diff { path, hunks }
}

fn commit(changes: &[Change], workspace: &Workspace) -> anyhow::Result<()> {
    // Deletions go last: they are the hardest to take back.
    let mut ordered: Vec<_> =
        changes.iter().filter(|change| change.before != change.after).collect();
    ordered.sort_by_key(|change| change.after.is_none());
    for (index, change) in ordered.iter().enumerate() {
        if let Err(error) = change.set(change.after.as_deref()) {
            let stuck: Vec<_> = ordered[..index]
                .iter()
                .filter(|done| done.set(done.before.as_deref()).is_err())
                .map(|done| workspace.name(&done.place))
                .collect();
            let others = if stuck.is_empty() {
                "nothing was changed".into()
            } else {
                format!("these stay changed: {}", stuck.join(", "))
            };
            return Err(error).with_context(|| {
                format!("cannot write {} ({others})", workspace.name(&change.place))
            });
        }
    }
    for Change { place, before, after, .. } in changes {
        let before = before.as_ref().filter(|before| !before.is_empty());
        let known = match before.map(|before| workspace.knowledge(place.real(), before)) {
            None | Some(Knowledge::Whole) => ALL_LINES,
            // The edit may have moved the lines that it had read.
            Some(Knowledge::Before(_)) => Range::default(),
            Some(Knowledge::Unread | Knowledge::Outdated) => continue,
        };
        after.iter().for_each(|after| workspace.mark_seen(place.real(), after, known.clone()));
    }
    Ok(())
}

fn report(changes: &[Change], workspace: &Workspace) -> Output {
    let mut diffs: Vec<_> =
        changes.iter().map(|change| change.diff(workspace.name(&change.place))).collect();
    let lines = |sign| {
        diffs
            .iter()
            .flat_map(|diff| diff.hunks.lines())
            .filter(|line| line.starts_with(sign))
            .count()
    };
    let summary = format!("+{} -{}", lines('+'), lines('-'));
    let sentences =
        changes.iter().zip(&diffs).map(|(change, diff)| match (&change.before, &change.after) {
            (None, _) => format!("Created {}.", diff.path),
            (_, None) => format!("Deleted {}.", diff.path),
            _ => format!("Edited {}.", diff.path),
        });
    let text = sentences.collect::<Vec<_>>().join("\n");
    diffs.iter_mut().for_each(|diff| diff.hunks = excerpt(&diff.hunks, CARD_LIMIT));
    Output { body: ToolBody::Diffs(diffs), ..Output::new(text, summary) }
}
