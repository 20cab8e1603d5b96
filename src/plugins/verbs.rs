//! `altatui plugin …` and the model's `alta plugin …`: one set of verbs for both.

use std::{fmt::Write, path::PathBuf};

use anyhow::Context;
use serde_json::{Value, json};

use super::{
    Supervisor, TestRun,
    api_docs::api_docs,
    runtime::Trial,
    samples::{STARTER, sample_source},
};
use crate::protocol::{KeyPress, PluginReport, PluginScope, PluginState, Size, SourceLocation};

#[derive(Clone, Debug, clap::Subcommand)]
pub enum Verb {
    /// Write a new plugin and build it
    Create {
        id: String,
        /// Keep it in this project's .alta/plugins
        #[arg(long)]
        project: bool,
        /// The sample to start from
        #[arg(long, value_name = "SAMPLE", default_value = STARTER, value_parser = template_names())]
        template: String,
    },
    /// List every plugin
    List,
    /// Show a plugin's state, contributions, errors and log
    Status { id: String },
    /// Build a plugin without starting it
    Build { id: String },
    /// Build a plugin and swap it in wherever it runs
    Reload { id: String },
    /// Run a plugin's own tests
    Test { id: String },
    /// Try a plugin's slash command, and print what the user would see
    Run {
        id: String,
        /// The command, without its slash
        command: String,
        /// What is typed after it
        args: Vec<String>,
        /// For its next dialog: a text, or an option as it is labelled; may be repeated
        #[arg(long)]
        answer: Vec<String>,
        /// For its first custom dialog or view, such as 'down space enter'
        #[arg(long, value_delimiter = ' ')]
        keys: Vec<KeyPress>,
        #[command(flatten)]
        room: Room,
    },
    /// Print a plugin's status items and the widgets around the prompt, as text
    Render {
        id: String,
        #[command(flatten)]
        room: Room,
    },
    /// Print a type or method of the plugin API, or list them all
    Api {
        name: Option<String>,
        /// Print a sample plugin instead
        #[arg(long, value_name = "SAMPLE", conflicts_with = "name", value_parser = template_names())]
        sample: Option<String>,
    },
    /// Open a plugin in the editor, at its first error if it has one
    Open { id: String },
    /// Switch a plugin on
    Enable { id: String },
    /// Switch a plugin off
    Disable { id: String },
    /// Copy a plugin from a folder or a git URL, and build it
    Add {
        /// A folder or a git URL, with plugin.rs at its top
        source: String,
        /// Its id, if not the last part of SOURCE
        #[arg(long)]
        id: Option<String>,
        /// Keep it in this project's .alta/plugins
        #[arg(long)]
        project: bool,
    },
    /// Move a plugin's folder to the trash
    Remove { id: String },
}

#[derive(Clone, Debug, clap::Args)]
pub struct Room {
    /// The width of the terminal
    #[arg(long, default_value_t = 80, value_parser = clap::value_parser!(u16).range(1..=500))]
    columns: u16,
    /// Its height
    #[arg(long, default_value_t = 24, value_parser = clap::value_parser!(u16).range(1..=200))]
    rows: u16,
}

impl From<Room> for Size {
    fn from(Room { columns, rows }: Room) -> Self {
        Self { columns, rows }
    }
}

fn template_names() -> clap::builder::PossibleValuesParser {
    let values = super::samples::names()
        .map(|(name, shows)| clap::builder::PossibleValue::new(name).help(shows));
    clap::builder::PossibleValuesParser::new(values)
}

/// What a verb has to tell.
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

/// What a verb does that the model needs leave for.
pub enum Effect {
    None,
    /// Compiles and runs the source in this folder.
    Builds(PathBuf),
    /// Changes which plugins there are, or which run.
    Chooses,
}

fn scope(project: bool) -> PluginScope {
    if project { PluginScope::Project } else { PluginScope::User }
}

impl Verb {
    pub fn effect(&self, plugins: &Supervisor) -> Effect {
        match self {
            Self::List
            | Self::Status { .. }
            | Self::Api { .. }
            | Self::Open { .. }
            | Self::Render { .. } => Effect::None,
            Self::Run { id, .. } => match plugins.folder_of(id, None) {
                // A built-in plugin has no folder that an approval could cover.
                folder if folder.as_os_str().is_empty() => Effect::Chooses,
                folder => Effect::Builds(folder),
            },
            Self::Create { id, project, .. } => {
                Effect::Builds(plugins.folder_of(id, Some(scope(*project))))
            }
            Self::Build { id } | Self::Reload { id } | Self::Test { id } => {
                Effect::Builds(plugins.folder_of(id, None))
            }
            Self::Add { .. } | Self::Enable { .. } | Self::Disable { .. } | Self::Remove { .. } => {
                Effect::Chooses
            }
        }
    }

    pub async fn run(self, plugins: &Supervisor) -> anyhow::Result<Output> {
        let built = |id: &str, outcome: anyhow::Result<()>| {
            Ok(Output::Built(plugins.report(id)?, outcome.err().map(|error| format!("{error:#}"))))
        };
        let switch = |id: String, enabled| {
            plugins.set_enabled(&id, enabled).map(|()| Output::Switched { id, enabled })
        };
        plugins.refresh().await;
        match self {
            Self::Create { id, project, template } => {
                plugins.create(&id, &template, scope(project))?;
                built(&id, plugins.reload(&id).await)
            }
            Self::Add { source, id, project } => {
                let id = plugins.add(&source, id.as_deref(), scope(project)).await?;
                built(&id, plugins.reload(&id).await)
            }
            Self::List => Ok(Output::List(plugins.overview().plugins)),
            Self::Status { id } => plugins.report(&id).map(Output::Status),
            Self::Build { id } => built(&id, plugins.build(&id).await),
            Self::Reload { id } => built(&id, plugins.reload(&id).await),
            Self::Test { id } => plugins.test(&id).await.map(Output::Tested),
            Self::Run { id, command, args, answer, keys, room } => {
                let command = Some((command.trim_start_matches('/'), args.join(" ")));
                let trial = Trial::new(room.into(), keys, answer);
                plugins.try_out(&id, command, trial).await.map(Output::Tried)
            }
            Self::Render { id, room } => {
                let trial = Trial::new(room.into(), Vec::new(), Vec::new());
                plugins.try_out(&id, None, trial).await.map(Output::Tried)
            }
            Self::Api { sample: Some(sample), .. } => sample_source(&sample).map(Output::Docs),
            Self::Api { name, .. } => api_docs(name.as_deref()).map(Output::Docs),
            Self::Open { id } => place_to_edit(plugins.report(&id)?).map(Output::Open),
            Self::Enable { id } => switch(id, true),
            Self::Disable { id } => switch(id, false),
            Self::Remove { id } => plugins.remove(&id).map(|kept| Output::Removed { id, kept }),
        }
    }
}

fn place_to_edit(report: PluginReport) -> anyhow::Result<SourceLocation> {
    let file = report.source.context("a built-in plugin has no source to open")?;
    let error = report.diagnostics.into_iter().filter(|it| it.is_error).find_map(|it| it.location);
    Ok(error.unwrap_or(SourceLocation { file, line: 1, column: 1 }))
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
