//! What a verb has to tell, as text for people and as JSON for programs and models.

use std::{fmt::Write, path::PathBuf};

use serde_json::{Value, json};

use crate::{
    plugins::TestRun,
    protocol::{PluginReport, PluginScope, PluginState, SourceLocation},
};

pub enum Output {
    List(Vec<PluginReport>),
    Status(PluginReport),
    /// After a build, with what went wrong if anything did.
    Built(PluginReport, Option<String>),
    Tested(TestRun),
    /// What the user would have seen: what each thing is, and its text.
    Tried(Vec<(String, String)>),
    /// The verb could not be carried out.
    Error(String),
    Docs(String),
    /// For the caller to show in an editor.
    Open(SourceLocation),
    Switched {
        id: String,
        enabled: bool,
    },
    Removed {
        id: String,
        kept: PathBuf,
    },
}

impl Output {
    pub fn failed(&self) -> bool {
        matches!(
            self,
            Self::Error(_) | Self::Built(_, Some(_)) | Self::Tested(TestRun { passed: false, .. })
        )
    }

    /// For programs and models: JSON objects, each with a `type`.
    pub fn records(&self) -> Vec<Value> {
        let report = |report: &PluginReport, left_out: &[&str]| {
            let mut record = serde_json::Map::from_iter([("type".into(), "plugin".into())]);
            record.append(json!(report).as_object_mut().unwrap_or(&mut Default::default()));
            record.retain(|key, _| !left_out.contains(&key.as_str()));
            Value::Object(record)
        };
        let history = ["readme", "log", "hook_calls", "hook_micros"];
        match self {
            Self::List(all) => {
                let details = [&history[..], &["diagnostics", "last_build"]].concat();
                all.iter().map(|one| report(one, &details)).collect()
            }
            Self::Status(one) => vec![report(one, &[])],
            Self::Built(one, error) => {
                let error = error.iter().flat_map(|error| Self::Error(error.clone()).records());
                [report(one, &history)].into_iter().chain(error).collect()
            }
            Self::Tested(TestRun { passed, output }) => {
                vec![json!({ "type": "test", "passed": passed, "output": output })]
            }
            Self::Tried(sights) => (sights.iter())
                .map(|(what, text)| json!({ "type": "shown", "what": what, "text": text }))
                .collect(),
            Self::Error(message) => vec![json!({ "type": "error", "message": message })],
            Self::Docs(text) => vec![json!({ "type": "api", "text": text })],
            Self::Open(SourceLocation { file, line, column }) => {
                vec![
                    json!({ "type": "open", "file": file.to_string_lossy(), "line": line, "column": column }),
                ]
            }
            Self::Switched { id, enabled } => {
                vec![json!({ "type": "switched", "id": id, "enabled": enabled })]
            }
            Self::Removed { id, kept } => {
                vec![json!({ "type": "removed", "id": id, "kept_in": kept.to_string_lossy() })]
            }
        }
    }

    /// For people.
    pub fn text(&self) -> String {
        match self {
            Self::List(all) if all.iter().all(|it| it.scope == PluginScope::BuiltIn) => {
                table(all) + "\n\n`altatui plugin create ID` makes one of your own."
            }
            Self::List(all) => table(all),
            Self::Status(report) => status(report),
            Self::Built(report, error) => {
                let source = report.source.clone().unwrap_or_default();
                let verb = if report.state == PluginState::Running { "running" } else { "built" };
                let success = format!("Plugin {} is {verb}, from {}", report.id, source.display());
                let mut parts: Vec<_> =
                    report.diagnostics.iter().map(|it| it.rendered.clone()).collect();
                parts.push(
                    error
                        .clone()
                        .unwrap_or_else(|| [&[success], &report.problems[..]].concat().join("\n")),
                );
                parts.join("\n\n")
            }
            Self::Tried(sights) if sights.is_empty() => "It shows nothing.".into(),
            Self::Tried(sights) => {
                let sights = sights.iter().map(|(what, text)| format!("── {what}\n{text}"));
                sights.map(|it| it.trim_end().to_owned()).collect::<Vec<_>>().join("\n")
            }
            Self::Tested(run) => run.output.trim().into(),
            Self::Error(text) | Self::Docs(text) => text.trim_end().into(),
            Self::Open(at) => format!("{}:{}:{}", at.file.display(), at.line, at.column),
            Self::Switched { id, enabled } => {
                format!("Plugin {id} is switched {}.", if *enabled { "on" } else { "off" })
            }
            Self::Removed { id, kept } => format!("Plugin {id} was moved to {}", kept.display()),
        }
    }
}

/// An enum's name, as `--json` gives it.
fn word(value: impl serde::Serialize) -> String {
    json!(value).as_str().unwrap_or_default().replace('_', "-")
}

fn state(report: &PluginReport) -> String {
    word(report.state) + if report.source_changed { ", source changed" } else { "" }
}

fn table(all: &[PluginReport]) -> String {
    let width = |cell: fn(&PluginReport) -> usize| all.iter().map(cell).max().unwrap_or(0);
    let (ids, states) = (width(|it| it.id.len()), width(|it| state(it).len()));
    let row = |it: &PluginReport| {
        let about = it.problems.last().unwrap_or(&it.description);
        let row = format!("{:ids$}  {:8}  {:states$}  {about}", it.id, word(it.scope), state(it));
        row.trim_end().to_owned()
    };
    all.iter().map(row).collect::<Vec<_>>().join("\n")
}

fn status(report: &PluginReport) -> String {
    let mut text = format!("{} ({}): {}\n", report.id, word(report.scope), state(report));
    let mut field = |name: &str, value: &str| {
        if !value.is_empty() {
            let _ = writeln!(text, "  {name:8} {value}");
        }
    };
    field("about", &report.description);
    field("source", &report.source.clone().unwrap_or_default().to_string_lossy());
    if let Some(build) = &report.last_build {
        let outcome = if build.succeeded { "succeeded" } else { "failed" };
        let when = jiff::Timestamp::from_second(build.finished_at).unwrap_or_default();
        let when = when.to_zoned_datetime(jiff::tz::TimeZone::system());
        field(
            "build",
            &format!("{outcome} in {} ms, {}", build.duration_ms, when.strftime("%F %R")),
        );
    }
    field("adds", &report.contributions.join(", "));
    if report.hook_calls > 0 {
        field("hooks", &format!("{} calls, {} ms", report.hook_calls, report.hook_micros / 1000));
    }
    report.problems.iter().for_each(|problem| field("problem", problem));
    for diagnostic in &report.diagnostics {
        let _ = write!(text, "\n{}\n", diagnostic.rendered);
    }
    if !report.log.is_empty() {
        let _ = write!(text, "\nThe end of its log:\n{}", report.log);
    }
    text.trim_end().into()
}
