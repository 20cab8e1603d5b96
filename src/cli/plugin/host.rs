//! What the supervisor is given by a command line, which has no engine and asks nothing.

use std::{
    io::{self, IsTerminal, Write},
    path::Path,
};

use futures_util::future::LocalBoxFuture;

use crate::{
    cli::warn,
    config::{Config, Paths},
    engine::ProjectFiles,
    plugins::{Host, PluginConfigs, Secrets},
    policy::trust::Fingerprint,
    protocol::{Answer, BuildProgress, Form, PluginEvent, Tone},
    providers::Catalog,
};

const BAR: usize = 24;

pub struct ShellHost {
    paths: Paths,
    project_files: ProjectFiles,
    trusted: bool,
}

impl ShellHost {
    pub fn new(paths: &Paths, project_files: ProjectFiles) -> anyhow::Result<Self> {
        Ok(Self { paths: paths.clone(), project_files, trusted: project_files.are_used(paths)? })
    }

    pub fn trusted(&self) -> bool {
        self.trusted
    }
}

impl Host for ShellHost {
    fn emit(&self, event: PluginEvent) {
        let (PluginEvent::Building(progress), true) = (event, io::stderr().is_terminal()) else {
            return;
        };
        let line =
            progress.filter(|it| it.total > 0).map(|BuildProgress { plugin, done, total }| {
                let filled = "=".repeat(BAR * done.min(total) as usize / total as usize);
                format!("Building {plugin:.30} [{filled:BAR$}] {done}/{total}")
            });
        let _ = write!(io::stderr(), "\r{}\x1b[K", line.unwrap_or_default());
    }

    fn notice(&self, _tone: Tone, text: String) {
        warn(&text);
    }

    fn ask(&self, _: String, _: Option<String>, _: Form) -> LocalBoxFuture<'_, Answer> {
        Box::pin(async { Answer::Cancelled })
    }

    fn configs(&self) -> anyhow::Result<PluginConfigs> {
        Ok(Config::load(&self.paths, self.trusted)?.plugins)
    }

    fn secrets(&self) -> Secrets {
        let config = Config::load(&self.paths, self.trusted).unwrap_or_default();
        let catalog = Catalog::new(&config, &self.paths);
        Secrets { variables: catalog.key_variables(), values: catalog.keys() }
    }

    fn is_approved(&self, folder: &Path) -> bool {
        Fingerprint::is_approved(&self.paths, folder)
    }

    fn approve(&self, folder: &Path) {
        if self.trusted && self.project_files == ProjectFiles::IfTrusted {
            let approved = Fingerprint::take(&self.paths)
                .and_then(|it| it.narrowed_to(&self.paths, folder).approve(&self.paths));
            approved.unwrap_or_else(|error| warn(&format!("{error:#}")));
        }
    }
}
