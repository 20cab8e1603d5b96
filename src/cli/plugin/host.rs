//! What the supervisor is given by a command line, which has no engine.

use std::{
    io::{self, IsTerminal, Write},
    path::Path,
};

use futures_util::future::LocalBoxFuture;

use crate::{
    cli::{auth::Console, warn},
    config::{Config, Paths},
    engine::ProjectFiles,
    plugins::{Host, PluginConfigs, Secrets},
    policy::trust::Fingerprint,
    protocol::{Answer, BuildProgress, Form, PluginEvent, Tone},
    providers::{Catalog, auth::Prompter},
};

const BAR: usize = 24;

pub struct ShellHost {
    paths: Paths,
    project_files: ProjectFiles,
    trusted: bool,
    /// Whether questions are put on the terminal. Otherwise each is cancelled.
    pub asks: bool,
}

impl ShellHost {
    pub fn new(paths: &Paths, project_files: ProjectFiles) -> anyhow::Result<Self> {
        Ok(Self {
            paths: paths.clone(),
            project_files,
            trusted: project_files.are_used(paths)?,
            asks: false,
        })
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

    fn ask(&self, title: String, _: Option<String>, form: Form) -> LocalBoxFuture<'_, Answer> {
        Box::pin(async move {
            let options = match form {
                _ if !self.asks => return Answer::Cancelled,
                Form::Input { secret, .. } => {
                    return Console
                        .ask(&title, secret)
                        .await
                        .map_or(Answer::Cancelled, Answer::Text);
                }
                Form::Select { items, .. } => items.into_iter().map(|item| item.label).collect(),
                Form::Decision { options, .. } => options,
                Form::Approval { .. } => return Answer::Cancelled,
            };
            (1..).zip(&options).for_each(|(number, option)| warn(&format!("{number}. {option}")));
            let number = Console.ask(&title, false).await.and_then(|it| it.parse::<usize>().ok());
            let index = number.and_then(|it| it.checked_sub(1)).filter(|it| *it < options.len());
            index.map_or(Answer::Cancelled, Answer::Chosen)
        })
    }

    fn is_trusted(&self, file: &Path) -> bool {
        self.trusted && self.project_files.cover(&self.paths, file)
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
