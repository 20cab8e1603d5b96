//! What every part of the supervisor shares.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeSet,
    rc::Rc,
};

use alta_plugin_api::FrontEnd;
use tokio::{
    sync::{Notify, watch},
    task::JoinHandle,
};
use tokio_util::sync::CancellationToken;

use super::{Host, Launch, Secrets};
use crate::{config::Paths, protocol::Size};

pub(super) struct Env {
    pub paths: Paths,
    /// None on a command line.
    pub front_end: Option<FrontEnd>,
    /// Every plugin is switched off for this launch.
    pub off: bool,
    pub host: Rc<dyn Host>,
    /// The terminal's size, once a front end has told it.
    pub size: Cell<Option<Size>>,
    /// How many surfaces have been opened.
    pub surfaces: Cell<u64>,
    /// The session that the front end shows.
    pub shown_session: RefCell<Option<String>>,
    /// Notified when a surface has changed, and nothing else has.
    pub redrawn: Notify,
    /// Cuts short the pause between two frames, for one that the user is waiting to see.
    pub hurry: Notify,
    /// Cancelled when the supervisor shuts down.
    pub closing: CancellationToken,
    /// Each live plugin process holds a receiver.
    pub processes: watch::Sender<()>,
    /// Each task that wants the engine to stay holds a receiver.
    pub holds: watch::Sender<()>,
    /// How many instances have been started.
    pub starts: Cell<u64>,
    key_variables: RefCell<BTreeSet<String>>,
    changes: watch::Sender<()>,
}

impl Env {
    pub fn new(launch: Launch, host: Rc<dyn Host>) -> Self {
        let switch = std::env::var_os("ALTA_DISABLE_PLUGINS");
        Self {
            off: launch.no_plugins || switch.is_some_and(|value| !value.is_empty() && value != "0"),
            paths: launch.paths,
            front_end: launch.front_end,
            host,
            size: Cell::new(None),
            surfaces: Cell::new(0),
            shown_session: RefCell::default(),
            redrawn: Notify::new(),
            key_variables: RefCell::default(),
            hurry: Notify::new(),
            closing: CancellationToken::new(),
            processes: watch::Sender::new(()),
            holds: watch::Sender::new(()),
            starts: Cell::new(0),
            changes: watch::Sender::new(()),
        }
    }

    pub fn is_headless(&self) -> bool {
        self.front_end != Some(FrontEnd::Tui)
    }

    /// Says that something which is shown, or waited for, may have changed.
    pub fn changed(&self) {
        self.changes.send_replace(());
    }

    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    /// Counts these among the variables that hold a provider's key.
    pub fn hide_variables(&self, names: &[String]) {
        self.key_variables.borrow_mut().extend(names.iter().cloned());
    }

    pub fn secrets(&self) -> Secrets {
        let mut secrets = self.host.secrets();
        secrets.variables.extend(self.key_variables.borrow().iter().cloned());
        secrets
    }

    /// Runs `work` until it ends or the supervisor shuts down.
    pub fn spawn<T: 'static>(
        &self,
        work: impl Future<Output = T> + 'static,
    ) -> JoinHandle<Option<T>> {
        tokio::task::spawn_local(self.closing.clone().run_until_cancelled_owned(work))
    }
}
