//! A tool call that another agent runs by itself, in the terms of our timeline and our rules.

use agent_client_protocol::v1::schema::{
    ContentBlock, ToolCall, ToolCallContent, ToolCallStatus, ToolKind,
};
use serde_json::Value;

use crate::{
    config::Paths,
    policy::{Access, CommandAccess, Place},
    protocol::{Diff, Subject, ToolBody, ToolCard, ToolHeading, ToolOutcome},
    providers::http,
    tools::{self, Arguments, Output},
};

/// The protocol leaves a call's input to each agent. These are the names that they use.
const PATH_FIELDS: [&str; 4] = ["path", "file_path", "filePath", "filepath"];
const FOLDER_FIELDS: [&str; 2] = ["cwd", "workdir"];

#[derive(Clone)]
pub(in crate::engine) struct ForeignCall {
    pub call: ToolCall,
    pub paths: Paths,
}

impl ForeignCall {
    /// The built-in tool whose rules apply to it, else its own name.
    pub fn tool(&self) -> String {
        match self.access() {
            Access::Command(_) => "shell_command".into(),
            Access::Write(_) => "write_file".into(),
            Access::Read(_) => "read_file".into(),
            Access::Web { .. } => "webget".into(),
            _ => {
                let name = self.call.name.as_ref().unwrap_or(&self.call.title);
                name.chars()
                    .take(64)
                    .map(|it| if it.is_ascii_alphanumeric() { it } else { '_' })
                    .collect()
            }
        }
    }

    pub fn arguments(&self) -> Arguments {
        self.call.raw_input.as_ref().and_then(Value::as_object).cloned().unwrap_or_default()
    }

    pub fn card_heading(&self) -> ToolHeading {
        let (verb, subject) = self.heading();
        ToolHeading { id: self.call.tool_call_id.to_string(), tool: self.tool(), verb, subject }
    }

    pub fn is_over(&self) -> bool {
        matches!(self.call.status, ToolCallStatus::Completed | ToolCallStatus::Failed)
    }

    /// One that is not over was stopped.
    pub fn card(&self) -> ToolCard {
        let outcome = match self.call.status {
            ToolCallStatus::Completed => ToolOutcome::Done,
            ToolCallStatus::Failed => ToolOutcome::Failed,
            _ => ToolOutcome::Stopped,
        };
        let (diffs, is_lookup) = (
            self.diffs(),
            matches!(self.call.kind, ToolKind::Read | ToolKind::Search | ToolKind::Fetch),
        );
        let body = match outcome {
            ToolOutcome::Done if !diffs.is_empty() => ToolBody::Diffs(diffs),
            ToolOutcome::Done if is_lookup => ToolBody::None,
            _ => Output::shown(self.text(), false).body,
        };
        ToolCard {
            heading: self.card_heading(),
            outcome,
            summary: String::new(),
            body,
            details: Default::default(),
        }
    }

    fn text(&self) -> String {
        let texts = self.call.content.iter().filter_map(|part| match part {
            ToolCallContent::Content(part) => text_of(&part.content),
            _ => None,
        });
        texts.collect::<Vec<_>>().join("\n")
    }

    fn diffs(&self) -> Vec<Diff> {
        let diffs = self.call.content.iter().filter_map(|part| {
            let ToolCallContent::Diff(diff) = part else { return None };
            let before = diff.old_text.as_deref().unwrap_or_default();
            Some(tools::diff(
                self.paths.display(&diff.path),
                before.as_bytes(),
                diff.new_text.as_bytes(),
            ))
        });
        diffs.collect()
    }

    fn field(&self, names: &[&str]) -> Option<&Value> {
        names.iter().find_map(|name| self.call.raw_input.as_ref()?.get(name))
    }

    pub fn places(&self) -> Vec<Place> {
        let changed = self.call.content.iter().filter_map(|part| match part {
            ToolCallContent::Diff(diff) => Some(diff.path.clone()),
            _ => None,
        });
        let named = self.field(&PATH_FIELDS).and_then(Value::as_str).map(Into::into);
        let all = self.call.locations.iter().map(|it| it.path.clone()).chain(changed).chain(named);
        let mut paths: Vec<_> = all.map(|path| self.paths.absolute(path)).collect();
        paths.sort();
        paths.dedup();
        paths.into_iter().map(Place::new).collect()
    }

    /// Where it may read all that lies below. A command is judged by its words instead.
    pub fn searched(&self) -> Vec<Place> {
        match (self.call.kind, self.places()) {
            (ToolKind::Execute, _) => Vec::new(),
            (ToolKind::Search, places) if places.is_empty() => vec![self.folder()],
            (_, places) => places.into_iter().filter(|it| it.real().is_dir()).collect(),
        }
    }

    fn folder(&self) -> Place {
        let named = self.field(&FOLDER_FIELDS).and_then(Value::as_str);
        Place::new(self.paths.absolute(named.unwrap_or_default()))
    }

    fn command(&self) -> Option<String> {
        match self.field(&["command"])? {
            Value::Array(words) => {
                let words: Option<Vec<_>> = words.iter().map(Value::as_str).collect();
                shlex::try_join(words?).ok()
            }
            line => line.as_str().map(Into::into),
        }
    }

    /// None if its kind or its input does not say what it would do.
    pub fn understood(&self) -> Option<Access> {
        let text = |names| self.field(names).and_then(Value::as_str);
        let mut places = self.places();
        match self.call.kind {
            ToolKind::Execute => {
                Some(Access::Command(CommandAccess::new(self.command()?, self.folder(), None)))
            }
            ToolKind::Edit | ToolKind::Delete | ToolKind::Move if !places.is_empty() => {
                Some(Access::Write(places))
            }
            ToolKind::Read if places.len() == 1 => places.pop().map(Access::Read),
            ToolKind::Fetch => {
                Some(Access::Web { host: http::host_of(&http::parse_url(text(&["url"])?)?) })
            }
            _ => None,
        }
    }

    fn heading(&self) -> (String, String) {
        let names = |places: &[Place]| {
            places
                .iter()
                .map(|place| self.paths.display(place.named()))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let (verb, subject) = match self.access() {
            Access::Command(CommandAccess { command, .. }) => ("Run", command),
            Access::Write(places) if self.call.kind == ToolKind::Delete => {
                ("Delete", names(&places))
            }
            Access::Write(places) => ("Edit", names(&places)),
            Access::Read(place) => ("Read", names(&[place])),
            Access::Web { .. } => {
                ("Fetch", self.field(&["url"]).and_then(Value::as_str).unwrap_or_default().into())
            }
            _ if self.call.kind == ToolKind::Search => ("Search", self.call.title.clone()),
            _ => ("Use", self.call.title.clone()),
        };
        (verb.into(), subject)
    }

    pub fn access(&self) -> Access {
        self.understood()
            .unwrap_or(Access::Unknown { reason: "The agent runs it by itself.".into() })
    }

    /// What the user is asked to approve.
    pub fn preview(&self) -> Subject {
        let (diffs, subject) = (self.diffs(), self.heading().1);
        match self.access() {
            Access::Command(_) => Subject::Command(subject),
            Access::Write(places) if places.len() == diffs.len() => Subject::Diffs(diffs),
            _ => {
                let input = self.call.raw_input.as_ref().map(Value::to_string).unwrap_or_default();
                Subject::Text(format!("{subject}\n{input}\n{}", self.text()).trim().into())
            }
        }
    }
}

pub(super) fn text_of(block: &ContentBlock) -> Option<&str> {
    match block {
        ContentBlock::Text(text) => Some(&text.text),
        ContentBlock::ResourceLink(link) => Some(&link.uri),
        _ => None,
    }
}
