//! `replace_in_file`.

use anyhow::{bail, ensure};
use bstr::ByteSlice;
use serde::Deserialize;

use super::{
    Builtin, Kind, Parameter, Signature, Workspace,
    change::{Change, Edit, Editing},
    text::{Text, plain},
};
use crate::policy::Place;

pub(super) const TOOL: Builtin = Builtin {
    signature: Signature {
        name: "replace_in_file",
        description: "Replace exact text in a file. old_string must occur once, unless replace_all is set.",
        parameters: &[
            Parameter::required("path", Kind::Text, ""),
            Parameter::required(
                "old_string",
                Kind::Text,
                "With its indentation, without line numbers",
            ),
            Parameter::required("new_string", Kind::Text, ""),
            Parameter::optional("replace_all", Kind::Flag, ""),
        ],
    },
    parse: |arguments, paths| {
        let Arguments { path, old_string, new_string, replace_all } =
            serde_json::from_value(arguments)?;
        let (old, new) = (plain(&old_string), plain(&new_string));
        ensure!(!old.is_empty(), "old_string is empty; use write_file to create a file");
        ensure!(old != new, "old_string and new_string are the same");
        Ok(Editing::boxed(
            Replace { place: Place::new(paths.absolute(path)), old, new, all: replace_all },
            paths,
        ))
    },
};

#[derive(Deserialize)]
struct Arguments {
    path: String,
    old_string: String,
    new_string: String,
    #[serde(default)]
    replace_all: bool,
}

struct Replace {
    place: Place,
    old: String,
    new: String,
    all: bool,
}

impl Edit for Replace {
    fn verb(&self) -> &'static str {
        "Edit"
    }

    fn places(&self) -> Vec<Place> {
        vec![self.place.clone()]
    }

    fn plan(&self, workspace: &Workspace) -> anyhow::Result<Vec<Change>> {
        let Some(before) = workspace.read_whole(&self.place)? else {
            return workspace.missing(&self.place);
        };
        let (text, name) = (Text::new(&before), workspace.name(&self.place));
        let mut found: Vec<_> = text.plain().find_iter(&self.old).collect();
        if let ([only], false) = (&found[..], self.all) {
            // A second place may overlap the first.
            found.extend(text.plain().rfind(&self.old).filter(|last| last != only));
        }
        if found.is_empty() {
            let nearest =
                text.nearest(&self.old).map(|lines| format!(" The nearest match is:\n{lines}"));
            bail!(
                "old_string is not in {name}, so nothing was written.{}",
                nearest.unwrap_or_default()
            );
        }
        if found.len() > 1 && !self.all {
            let lines: Vec<_> =
                found.iter().take(10).map(|at| text.line_at(*at).to_string()).collect();
            let (count, lines) = (found.len(), lines.join(", "));
            bail!(
                "old_string occurs {count} times in {name} (lines {lines}), so nothing was written; include more of its surroundings, or set replace_all"
            );
        }
        ensure!(
            found.len().saturating_mul(self.new.len()) < 64 << 20,
            "the result would be over 64 MB, so nothing was written"
        );
        let after =
            text.splice(found.into_iter().map(|at| (at..at + self.old.len(), self.new.as_bytes())));
        Ok(vec![Change {
            place: self.place.clone(),
            before: Some(before),
            after: Some(after),
            mode: None,
        }])
    }
}
