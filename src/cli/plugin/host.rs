//! What the supervisor is given by a command line, which has no engine.

use std::{
    cell::RefCell,
    io::{self, IsTerminal, Read, Write},
    path::Path,
    rc::Rc,
};

use futures_util::future::LocalBoxFuture;
use tokio::{
    sync::{mpsc, oneshot, watch},
    task::spawn_blocking,
};

use crate::{
    cli::{auth::Console, warn},
    config::{Config, Paths},
    engine::ProjectFiles,
    plugins::{Host, PluginConfigs, Secrets},
    policy::trust::{Fingerprint, Trust},
    protocol::{Answer, BuildProgress, Form, Place, PluginEvent, Surface, Theme, Tone, printable},
    providers::{Catalog, auth::Prompter},
};

const BAR: usize = 24;
/// However it is escaped, this much fits in a message.
const MOST_INPUT: u64 = 2 << 20;

/// A title, the plugin that asks, a form, and the way back.
pub type Asked = (String, Option<String>, Form, oneshot::Sender<Answer>);

/// Notices go to stderr. While a surface has the terminal they wait, or they would spoil its rows.
#[derive(Clone, Default)]
pub struct Notices(Rc<RefCell<Option<Vec<String>>>>);

/// Lets the notices out when it is dropped.
pub struct Held<'a>(&'a Notices);

impl Notices {
    pub fn hold(&self) -> Held<'_> {
        self.0.replace(Some(Vec::new()));
        Held(self)
    }

    fn tell(&self, text: String) {
        match &mut *self.0.borrow_mut() {
            Some(held) => held.push(text),
            None => warn(&text),
        }
    }
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        self.0.0.take().into_iter().flatten().for_each(|text| warn(&text));
    }
}

pub struct ShellHost {
    paths: Paths,
    project_files: ProjectFiles,
    trusted: bool,
    /// Whether questions are put on the terminal. Otherwise each is cancelled.
    pub asks: bool,
    /// Whether notices are dropped.
    pub is_quiet: bool,
    pub surfaces: watch::Sender<Vec<Surface>>,
    /// Takes the questions that come while a surface has the terminal.
    pub questions: Option<mpsc::UnboundedSender<Asked>>,
    pub notices: Notices,
    theme: Theme,
}

impl ShellHost {
    pub fn new(paths: &Paths, project_files: ProjectFiles) -> anyhow::Result<Self> {
        let trusted = project_files.are_used(paths)?;
        Ok(Self {
            paths: paths.clone(),
            project_files,
            trusted,
            asks: false,
            is_quiet: false,
            questions: None,
            notices: Notices::default(),
            surfaces: watch::Sender::default(),
            theme: Config::load(paths, trusted).unwrap_or_default().ui.theme,
        })
    }

    /// Naming a plugin to build vouches for it, if it is all that has changed in a trusted project.
    pub fn vouch_for(&mut self, id: &str) -> anyhow::Result<()> {
        if !self.trusted && self.project_files == ProjectFiles::IfTrusted {
            let trust = Fingerprint::take(&self.paths)?.check(&self.paths)?;
            self.trusted = trust == Trust::Stale(vec![format!(".alta/plugins/{id}")]);
        }
        Ok(())
    }

    pub fn trusted(&self) -> bool {
        self.trusted
    }
}

impl Host for ShellHost {
    fn emit(&self, event: PluginEvent) {
        if let PluginEvent::Surfaces(all) = event {
            return drop(self.surfaces.send_replace(all));
        }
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
        if !self.is_quiet {
            self.notices.tell(text);
        }
    }

    fn ask(
        &self,
        _session: Option<String>,
        title: String,
        plugin: Option<String>,
        form: Form,
    ) -> LocalBoxFuture<'_, Answer> {
        Box::pin(async move {
            let has_terminal =
                |it: &Surface| matches!(it.place, Place::View { .. } | Place::Dialog(_));
            if let Some(questions) = &self.questions
                && self.surfaces.borrow().iter().any(has_terminal)
            {
                let (back, answer) = oneshot::channel();
                let _ = questions.send((title, plugin, form, back));
                return answer.await.unwrap_or(Answer::Cancelled);
            }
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
                Form::Text { .. } => {
                    return Console
                        .ask(&title, false)
                        .await
                        .map_or(Answer::Cancelled, Answer::Text);
                }
                Form::Approval { .. } | Form::Widget(_) => return Answer::Cancelled,
            };
            (1..).zip(&options).for_each(|(number, option)| warn(&format!("{number}. {option}")));
            let number = Console.ask(&title, false).await.and_then(|it| it.parse::<usize>().ok());
            let index = number.and_then(|it| it.checked_sub(1)).filter(|it| *it < options.len());
            index.map_or(Answer::Cancelled, Answer::Chosen)
        })
    }

    fn theme(&self) -> Theme {
        self.theme
    }

    fn print(&self, line: String) {
        let shown =
            if io::stdout().is_terminal() { printable(&line) } else { line.as_str().into() };
        // A reader that has gone has what it wanted.
        let _ = writeln!(io::stdout(), "{shown}");
    }

    fn stdin(&self) -> LocalBoxFuture<'_, anyhow::Result<String>> {
        let read = || {
            let mut bytes = Vec::new();
            io::stdin().take(MOST_INPUT + 1).read_to_end(&mut bytes)?;
            anyhow::ensure!(bytes.len() as u64 <= MOST_INPUT, "the input is over 2 MB");
            Ok(encoding_rs::UTF_8.decode(&bytes).0.into())
        };
        Box::pin(async move { spawn_blocking(read).await? })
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
