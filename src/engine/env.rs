//! What all the sessions of one engine share.

use std::path::{Path, PathBuf};

use tokio_util::sync::CancellationToken;

use super::{
    board::Board, flushes::Flushes, outbox::Outbox, plugins::Plugins, questions::Questions,
    settings::Settings, shell::Shell,
};
use crate::{
    config::{Paths, Rule},
    policy::trust::Fingerprint,
    protocol::PermissionMode,
    providers::ModelChoice,
    store::Store,
};

/// How an engine was launched.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub resume: Resume,
    pub model: Option<ModelChoice>,
    pub mode: Option<PermissionMode>,
    pub allow: Vec<Rule>,
    pub project_files: ProjectFiles,
    pub no_plugins: bool,
    /// Where front ends attach. Without one the engine is headless, and never asks.
    pub socket: Option<PathBuf>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Resume {
    #[default]
    No,
    Latest,
    Id(String),
    Pick,
}

/// What to do with a project's `.alta/`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ProjectFiles {
    #[default]
    IfTrusted,
    TrustOnce,
    Ignore,
}

impl ProjectFiles {
    pub fn are_used(self, paths: &Paths) -> anyhow::Result<bool> {
        Ok(match self {
            Self::IfTrusted => Fingerprint::take(paths)?.check(paths)?.holds(),
            other => other == Self::TrustOnce,
        })
    }

    /// Whether one of them may be used as it is now, given that they are in use at all.
    pub fn cover(self, paths: &Paths, file: &Path) -> bool {
        self == Self::TrustOnce || Fingerprint::is_approved(paths, file)
    }
}

pub(super) struct Env {
    pub paths: Paths,
    pub options: Options,
    pub settings: Settings,
    pub store: Store,
    pub flushes: Flushes,
    pub outbox: Outbox,
    pub board: Board,
    pub questions: Questions,
    pub shell: Shell,
    pub plugins: Plugins,
    /// Fires once trust and the model are settled. Runs wait for it.
    pub ready: CancellationToken,
}

impl Env {
    pub fn new(paths: Paths, options: Options) -> anyhow::Result<Self> {
        let outbox = Outbox::default();
        Ok(Self {
            settings: Settings::load(&paths, &options)?,
            store: Store::open(&paths)?,
            questions: Questions::new(outbox.clone(), options.socket.is_some()),
            flushes: Flushes::new(outbox.clone()),
            board: Board::new(outbox.clone()),
            shell: Shell::default(),
            plugins: Plugins::default(),
            ready: CancellationToken::new(),
            outbox,
            paths,
            options,
        })
    }
}
