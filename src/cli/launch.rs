//! The flags that the TUI and `altatui run` share.

use std::path::PathBuf;

use crate::{
    config::Rule,
    engine::{Options, ProjectFiles, Resume},
    protocol::PermissionMode,
    providers::ModelChoice,
};

#[derive(Clone, clap::Args)]
pub(super) struct Launch {
    /// Go on with this project's latest session
    #[arg(short = 'c', long = "continue", conflicts_with = "resume")]
    latest: bool,
    /// Go on with a session; the TUI offers a list if none is named
    #[arg(short, long, value_name = "ID")]
    resume: Option<Option<String>>,
    /// provider:model@effort; each part is optional
    #[arg(short, long)]
    model: Option<ModelChoice>,
    /// How much the agent may do unasked
    #[arg(long, value_name = "MODE")]
    permission_mode: Option<PermissionMode>,
    /// Allow calls such as 'shell_command(cargo test *)'; may be repeated
    #[arg(long, value_name = "RULE")]
    allow: Vec<Rule>,
    /// Start no plugin
    #[arg(long)]
    no_plugins: bool,
    /// Use the project's config and plugins this once, trusted or not
    #[arg(long, conflicts_with = "ignore_project")]
    trust: bool,
    /// Use none of the project's config and plugins, but its deny rules
    #[arg(long)]
    ignore_project: bool,
}

impl Launch {
    pub fn options(&self, socket: Option<PathBuf>) -> Options {
        Options {
            resume: match &self.resume {
                Some(Some(id)) => Resume::Id(id.clone()),
                Some(None) => Resume::Pick,
                None if self.latest => Resume::Latest,
                None => Resume::No,
            },
            model: self.model.clone(),
            mode: self.permission_mode,
            allow: self.allow.clone(),
            project_files: match (self.trust, self.ignore_project) {
                (_, true) => ProjectFiles::Ignore,
                (true, _) => ProjectFiles::TrustOnce,
                _ => ProjectFiles::IfTrusted,
            },
            no_plugins: self.no_plugins,
            socket,
        }
    }

    /// These flags again, for another process.
    pub fn arguments(&self) -> Vec<String> {
        let switches = [
            (self.latest, "--continue"),
            (self.no_plugins, "--no-plugins"),
            (self.trust, "--trust"),
            (self.ignore_project, "--ignore-project"),
        ];
        let mut arguments: Vec<_> =
            switches.iter().filter(|(on, _)| *on).map(|(_, flag)| (*flag).to_owned()).collect();
        arguments.extend(
            self.resume
                .iter()
                .map(|id| id.as_ref().map_or("--resume".into(), |id| format!("--resume={id}"))),
        );
        arguments.extend(self.model.iter().map(|model| format!("--model={model}")));
        arguments
            .extend(self.permission_mode.iter().map(|mode| format!("--permission-mode={mode}")));
        arguments.extend(self.allow.iter().map(|rule| format!("--allow={rule}")));
        arguments
    }

    /// Those of the arguments that do not say which session.
    pub fn settings(&self) -> Vec<String> {
        Self { latest: false, resume: None, ..self.clone() }.arguments()
    }

    pub fn continuing(self) -> Self {
        Self { latest: true, resume: None, ..self }
    }

    /// The same launch on another session, which keeps its own model.
    pub fn resuming(self, session: Option<Option<String>>) -> Self {
        Self {
            latest: false,
            model: self.model.filter(|_| session.is_none()),
            resume: session,
            ..self
        }
    }

    /// These flags, with those that were given before the subcommand.
    pub fn or(self, outer: Self) -> Self {
        Self {
            latest: self.latest || outer.latest,
            resume: self.resume.or(outer.resume),
            model: self.model.or(outer.model),
            permission_mode: self.permission_mode.or(outer.permission_mode),
            allow: [self.allow, outer.allow].concat(),
            no_plugins: self.no_plugins || outer.no_plugins,
            trust: self.trust || outer.trust,
            ignore_project: self.ignore_project || outer.ignore_project,
        }
    }
}
