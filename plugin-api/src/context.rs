//! What a handler is given: its plugin's state, and where it runs.
//!
//! Each service adds its own methods to [`Context`], in the file of its subject.

use std::{cell::RefCell, ffi::OsStr, ops::Range, path::Path, process::Stdio, rc::Rc};

use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::process::Command;

use crate::{
    FrontEnd, Plugin, Result, Ui,
    member::{Member, Origin},
    wire::{Service, Setup},
};

/// The first argument of every handler. `S` is the plugin's state. Clones are cheap and share it.
pub struct Context<S = ()> {
    pub(crate) member: Rc<Member>,
    pub(crate) state: Rc<RefCell<S>>,
    pub(crate) origin: Origin,
}

impl<S> Clone for Context<S> {
    fn clone(&self) -> Self {
        self.serving(self.origin.clone())
    }
}

impl<S> Context<S> {
    pub(crate) fn serving(&self, origin: Origin) -> Self {
        Self { member: self.member.clone(), state: self.state.clone(), origin }
    }
}

impl<S: 'static> Context<S> {
    /// Looks at the state: `cx.read(|notes| notes.len())`.
    pub fn read<R>(&self, look: impl FnOnce(&S) -> R) -> R {
        look(&self.state.borrow())
    }

    /// Changes the state, and redraws the plugin's status items and widgets.
    ///
    /// `change` must not call `read` or `update` itself.
    pub fn update<R>(&self, change: impl FnOnce(&mut S) -> R) -> R {
        self.member.invalidate();
        change(&mut self.state.borrow_mut())
    }

    /// Notices and dialogs.
    pub fn ui(&self) -> Ui {
        Ui { member: self.member.clone(), origin: self.origin.clone() }
    }

    /// The plugin's own keys under `[plugins.ID]` in `config.toml`, as a type of yours. For values
    /// that users should find in `/settings`, declare a [`crate::Setting`] instead.
    pub fn options<T: DeserializeOwned>(&self) -> Result<T> {
        let options = Value::Object(self.member.options.borrow().clone());
        T::deserialize(options).map_err(|error| format!("[plugins.{}]: {error}", self.id()).into())
    }

    /// The plugin's id: its folder's name, or `folder.name` for one of several in a file.
    pub fn id(&self) -> &str {
        &self.member.setup().id
    }

    /// The folder of the plugin's source and resources.
    pub fn folder(&self) -> &Path {
        &self.member.setup().folder
    }

    /// The root of the project: of its git worktree, or else the working folder.
    pub fn project(&self) -> &Path {
        &self.member.setup().project
    }

    /// The spaces that the user's config keeps this plugin to. With none, it runs in every project.
    pub fn spaces(&self) -> &[String] {
        &self.member.setup().spaces
    }

    /// The root of the repository's main worktree. It is the project's, unless that is a linked one.
    pub fn repository(&self) -> &Path {
        &self.member.setup().repository
    }

    /// The folder that the agent works in.
    pub fn working_folder(&self) -> &Path {
        &self.member.setup().working_folder
    }

    /// The user's folder of altatui's files, which is usually `~/.alta`.
    pub fn alta_home(&self) -> &Path {
        &self.member.setup().alta_home
    }

    /// How altatui was started.
    pub fn front_end(&self) -> FrontEnd {
        self.member.setup().front_end
    }

    /// Adds a line to the plugin's log, with the time.
    pub fn log(&self, line: impl Into<String>) {
        self.member.tell(Service::Log(line.into()));
    }

    /// A program to start in the working folder, with no input and none of the providers' keys. It
    /// is killed when what waits for it is dropped. No rule or sandbox applies.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        command(self.member.setup(), program.as_ref())
    }

    /// Runs a line in `sh` as a [`program`](Self::program), and gives what it printed. If it
    /// fails, that is the error.
    pub async fn shell(&self, line: &str) -> Result<String> {
        shell(self.member.setup(), line).await
    }

    /// Adds commands, tools, hooks, status items or widgets while the plugin runs:
    /// `cx.contribute(|plugin| plugin.tool(…))`.
    ///
    /// What holds for the whole plugin cannot be added so: its names, `only_in`, `on_start`,
    /// `hook_timeout`, `on_hook_failure` and command lines.
    pub fn contribute(&self, add: impl FnOnce(Plugin<S>) -> Plugin<S>) -> Contributed {
        let (first, about) = (self.member.next_serial(), self.member.about.borrow().clone());
        drop(add(Plugin { cx: self.serving(Origin::default()) }));
        self.member.keep_to(about);
        Contributed { member: self.member.clone(), serials: first..self.member.next_serial() }
    }
}

fn command(setup: &Setup, program: &OsStr) -> Command {
    let mut command = Command::new(program);
    command.current_dir(&setup.working_folder).stdin(Stdio::null()).kill_on_drop(true);
    for name in &setup.hidden_variables {
        command.env_remove(name);
    }
    command
}

async fn shell(setup: &Setup, line: &str) -> Result<String> {
    let output = command(setup, "sh".as_ref()).args(["-c", line]).output().await?;
    let [printed, complaint] =
        [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    if output.status.success() {
        return Ok(printed.into());
    }
    Err(format!("`{line}` ended with {}\n{printed}{complaint}", output.status).trim_end().into())
}

/// What one call of [`Context::contribute`] added. Dropping this leaves it all in place.
pub struct Contributed {
    member: Rc<Member>,
    serials: Range<u32>,
}

impl Contributed {
    /// Takes it all back.
    pub fn withdraw(self) {
        self.serials.for_each(|serial| self.member.withdraw(serial));
    }
}
