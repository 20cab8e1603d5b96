//! `write_file`.

use anyhow::bail;
use serde::Deserialize;

use super::{
    Builtin, Kind, Parameter, Signature, Workspace,
    change::{Change, Edit, Editing},
    text::{Text, plain},
    workspace::Knowledge,
};
use crate::policy::Place;

pub(super) const TOOL: Builtin = Builtin {
    signature: Signature {
        name: "write_file",
        description: "Create a file, or replace all of one that you have read. Creates missing folders.",
        parameters: &[
            Parameter::required("path", Kind::Text, ""),
            Parameter::required("content", Kind::Text, ""),
        ],
    },
    parse: |arguments, paths| {
        let Arguments { path, content } = serde_json::from_value(arguments)?;
        Ok(Editing::boxed(WriteFile { place: Place::new(paths.absolute(path)), content }, paths))
    },
};

#[derive(Deserialize)]
struct Arguments {
    path: String,
    content: String,
}

struct WriteFile {
    place: Place,
    content: String,
}

impl Edit for WriteFile {
    fn verb(&self) -> &'static str {
        "Write"
    }

    fn places(&self) -> Vec<Place> {
        vec![self.place.clone()]
    }

    fn plan(&self, workspace: &Workspace) -> anyhow::Result<Vec<Change>> {
        let (before, name) = (workspace.read_whole(&self.place)?, workspace.name(&self.place));
        let after = match before.as_deref().filter(|before| !before.is_empty()) {
            None => self.content.clone().into_bytes(),
            Some(before) => match workspace.knowledge(self.place.real(), before) {
                Knowledge::Unread => bail!(
                    "{name} exists and you have not read it, so nothing was written; read it first"
                ),
                Knowledge::Before(line) => bail!(
                    "you have not read all of {name}, so nothing was written; read on from offset {line}, or edit a part of it"
                ),
                Knowledge::Outdated => bail!(
                    "{name} has changed since you read it, so nothing was written; read it again"
                ),
                // Line ends that the model spells out are its choice.
                Knowledge::Whole if self.content.contains("\r\n") => {
                    self.content.clone().into_bytes()
                }
                Knowledge::Whole => {
                    let text = Text::new(before);
                    text.splice([(0..text.plain().len(), plain(&self.content).as_bytes())])
                }
            },
        };
        Ok(vec![Change { place: self.place.clone(), before, after: Some(after), mode: None }])
    }
}
