//! `altatui plugin …` and the model's `alta plugin …`: one set of verbs for both.

mod output;

use std::path::PathBuf;

use anyhow::Context;
pub use output::Output;

use super::{
    Supervisor,
    api_docs::api_docs,
    runtime::Trial,
    samples::{STARTER, sample_source},
};
use crate::protocol::{KeyPress, PluginReport, PluginScope, Size, SourceLocation};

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
            Self::Run { id, .. } => match plugins.registry.folder_of(id, None) {
                // A built-in plugin has no folder that an approval could cover.
                folder if folder.as_os_str().is_empty() => Effect::Chooses,
                folder => Effect::Builds(folder),
            },
            Self::Create { id, project, .. } => {
                Effect::Builds(plugins.registry.folder_of(id, Some(scope(*project))))
            }
            Self::Build { id } | Self::Reload { id } | Self::Test { id } => {
                Effect::Builds(plugins.registry.folder_of(id, None))
            }
            Self::Add { .. } | Self::Enable { .. } | Self::Disable { .. } | Self::Remove { .. } => {
                Effect::Chooses
            }
        }
    }

    pub async fn run(self, plugins: &Supervisor) -> anyhow::Result<Output> {
        let built = |id: &str, outcome: anyhow::Result<()>| {
            Ok(Output::Built(
                plugins.registry.report(id)?,
                outcome.err().map(|error| format!("{error:#}")),
            ))
        };
        let switch = |id: String, enabled| {
            plugins.set_enabled(&id, enabled).map(|()| Output::Switched { id, enabled })
        };
        plugins.registry.refresh().await;
        match self {
            Self::Create { id, project, template } => {
                plugins.create(&id, &template, scope(project))?;
                built(&id, plugins.reload(&id).await)
            }
            Self::Add { source, id, project } => {
                let id = plugins.add(&source, id.as_deref(), scope(project)).await?;
                built(&id, plugins.reload(&id).await)
            }
            Self::List => Ok(Output::List(plugins.registry.overview().plugins)),
            Self::Status { id } => plugins.registry.report(&id).map(Output::Status),
            Self::Build { id } => built(&id, plugins.build(&id).await),
            Self::Reload { id } => built(&id, plugins.reload(&id).await),
            Self::Test { id } => plugins.test(&id).await.map(Output::Tested),
            Self::Run { id, command, args, answer, keys, room } => {
                let command = Some((command.trim_start_matches('/'), args.join(" ")));
                let trial = Trial::new(room.into(), keys, answer);
                plugins.screen.try_out(&id, command, trial).await.map(Output::Tried)
            }
            Self::Render { id, room } => {
                let trial = Trial::new(room.into(), Vec::new(), Vec::new());
                plugins.screen.try_out(&id, None, trial).await.map(Output::Tried)
            }
            Self::Api { sample: Some(sample), .. } => sample_source(&sample).map(Output::Docs),
            Self::Api { name, .. } => api_docs(name.as_deref()).map(Output::Docs),
            Self::Open { id } => place_to_edit(plugins.registry.report(&id)?).map(Output::Open),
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
