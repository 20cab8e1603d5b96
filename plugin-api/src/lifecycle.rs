//! Where a plugin runs, the moments of its life, and its background work.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::task::AbortHandle;

use crate::{
    Context, Plugin, Result,
    member::Job,
    wire::{Activated, Service},
};

impl<S: 'static> Plugin<S> {
    /// Runs it in one front end only. Otherwise it runs in both, so that its guards hold everywhere.
    pub fn only_in(self, front_end: FrontEnd) -> Self {
        self.cx.member.about.borrow_mut().only_in = Some(front_end);
        self
    }

    /// Runs before any other handler, while an older version may still be in use. If it fails or
    /// takes 10 seconds, the plugin does not start; hand long work and dialogs to [`Context::spawn`].
    pub fn on_start(self, handler: impl AsyncFnOnce(Context<S>) -> Result + 'static) -> Self {
        self.cx.member.on_start.borrow_mut().push(self.cx.job(handler));
        self
    }

    /// Runs once all that the plugin adds is in use, in place of any older version's.
    pub fn on_activate(self, handler: impl AsyncFn(Context<S>) -> Result + 'static) -> Self {
        self.hook(async move |cx, Activated| handler(cx).await)
    }

    /// Runs when the plugin is replaced or switched off, or altatui exits, while its background
    /// tasks still run. It shares a second with [`on_stop`](Self::on_stop).
    pub fn on_deactivate(self, handler: impl AsyncFnOnce(Context<S>) -> Result + 'static) -> Self {
        self.cx.member.on_deactivate.borrow_mut().push(self.cx.job(handler));
        self
    }

    /// Runs last, once its background tasks are cancelled. It can still save data.
    pub fn on_stop(self, handler: impl AsyncFnOnce(Context<S>) -> Result + 'static) -> Self {
        self.cx.member.on_stop.borrow_mut().push(self.cx.job(handler));
        self
    }
}

impl<S: 'static> Context<S> {
    /// Runs `work` in the background until it ends or the plugin stops. A failure is reported.
    pub fn spawn(&self, work: impl AsyncFnOnce(Self) -> Result + 'static) -> Task {
        Task(self.member.clone().spawn(self.job(work)))
    }

    /// Like [`spawn`](Self::spawn), but altatui stays for it after its terminal has gone, as it
    /// does for a run.
    pub fn spawn_lasting(&self, work: impl AsyncFnOnce(Self) -> Result + 'static) -> Task {
        let hold = self.member.clone().ask(Service::KeepEngine);
        Task(self.member.clone().spawn(holding(hold, self.job(work))))
    }

    /// Asks altatui to build this plugin again and replace it. It returns at once.
    pub fn reload(&self) {
        self.member.tell(Service::Reload);
    }

    fn job(&self, work: impl AsyncFnOnce(Self) -> Result + 'static) -> Job {
        let cx = self.clone();
        Box::pin(async move { work(cx).await.map(|()| Value::Null) })
    }
}

/// Keeps the request `hold` open for as long as `work` takes.
fn holding(hold: Job, mut work: Job) -> Job {
    Box::pin(async move {
        tokio::select! {
            outcome = &mut work => outcome,
            _ = hold => work.await,
        }
    })
}

/// Background work, from [`Context::spawn`]. Dropping this leaves it running.
pub struct Task(AbortHandle);

impl Task {
    /// Drops the work at its next `await`.
    pub fn cancel(&self) {
        self.0.abort();
    }
}

/// How altatui was started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum FrontEnd {
    /// In a terminal, with a user.
    #[default]
    Tui,
    /// As `altatui run`, where nothing is drawn and every dialog is cancelled.
    Headless,
}
