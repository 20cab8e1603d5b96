//! What a handler is given: its plugin's state, and the services of altatui.

use std::{cell::RefCell, ops::Range, path::Path, rc::Rc};

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{
    Plugin, Result, Ui,
    member::{Member, Task},
    wire::Service,
};

/// The first argument of every handler. `S` is the plugin's state. Clones are cheap and share it.
pub struct Context<S = ()> {
    pub(crate) member: Rc<Member>,
    pub(crate) state: Rc<RefCell<S>>,
}

impl<S> Clone for Context<S> {
    fn clone(&self) -> Self {
        Self { member: self.member.clone(), state: self.state.clone() }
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
        Ui::new(self.member.clone())
    }

    /// The plugin's own keys under `[plugins.ID]` in `config.toml`, as a type of yours.
    pub fn options<T: DeserializeOwned>(&self) -> Result<T> {
        let options = Value::Object(self.member.setup().options.clone());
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

    /// The root of the project that altatui works on.
    pub fn project(&self) -> &Path {
        &self.member.setup().project
    }

    /// Whether this is `altatui run`, where nothing is drawn and every dialog is cancelled.
    pub fn is_headless(&self) -> bool {
        self.member.setup().headless
    }

    /// Runs `work` in the background until it ends or the plugin stops. A failure is reported.
    pub fn spawn(&self, work: impl AsyncFnOnce(Self) -> Result + 'static) {
        self.member.clone().spawn(self.task(work));
    }

    /// Adds commands, tools, hooks, status items or widgets while the plugin runs:
    /// `cx.contribute(|plugin| plugin.tool(…))`.
    pub fn contribute(&self, add: impl FnOnce(Plugin<S>) -> Plugin<S>) -> Contributed {
        let first = self.member.next_serial();
        drop(add(Plugin { cx: self.clone() }));
        Contributed { member: self.member.clone(), serials: first..self.member.next_serial() }
    }

    /// Asks altatui to build this plugin again and replace it. It returns at once.
    pub fn reload(&self) {
        self.member.tell(Service::Reload);
    }

    pub(crate) fn task(&self, work: impl AsyncFnOnce(Self) -> Result + 'static) -> Task {
        let cx = self.clone();
        Box::pin(async move { work(cx).await.map(|()| Value::Null) })
    }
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
