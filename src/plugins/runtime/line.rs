//! The calls that are open to one process: their replies, their time limits, and what ends it.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    rc::Rc,
    time::Duration,
};

use alta_plugin_api::wire::{Key, Payload, Reply, ToPlugin};
use serde_json::Value;
use tokio::{
    sync::{mpsc, oneshot, watch},
    task::spawn_local,
    time::{Instant, timeout, timeout_at},
};
use tokio_util::sync::CancellationToken;

/// A plugin that takes longer to drop a cancelled call is stuck, and is ended.
const ACKNOWLEDGE: Duration = Duration::from_secs(3);
/// So is one whose thread is taken for this long while the user waits for it.
const PATIENCE: Duration = Duration::from_secs(10);

/// One call of a contribution.
pub struct Invocation {
    pub key: Key,
    pub session: Option<String>,
    pub input: Payload,
    /// How long it may go without news. Time in a dialog that it has opened does not count.
    pub limit: Option<Duration>,
    /// Takes its news. Without this, any is ignored.
    pub progress: Option<Rc<dyn Fn(Value)>>,
    /// Runs while it has a dialog open.
    pub dialog_time: Option<Rc<Stopwatch>>,
}

impl Invocation {
    pub fn new(key: Key, input: impl Into<Payload>) -> Self {
        Self {
            key,
            session: None,
            input: input.into(),
            limit: None,
            progress: None,
            dialog_time: None,
        }
    }
}

#[derive(Default)]
pub struct Stopwatch {
    earlier: Cell<Duration>,
    since: Cell<Option<Instant>>,
}

impl Stopwatch {
    pub fn total(&self) -> Duration {
        self.earlier.get() + self.since.get().map_or(Duration::ZERO, |it| it.elapsed())
    }

    fn set_running(&self, runs: bool) {
        self.earlier.set(self.total());
        self.since.set(runs.then(Instant::now));
    }
}

pub struct Line {
    to_plugin: mpsc::Sender<ToPlugin>,
    waiting: RefCell<HashMap<u64, Waiting>>,
    next_id: Cell<u64>,
    ended: watch::Sender<Option<String>>,
    /// Cancelled when the process is to stop.
    pub(super) stopping: CancellationToken,
}

/// A call that has not been answered yet.
struct Waiting {
    reply: oneshot::Sender<Reply>,
    session: Option<String>,
    progress: Option<Rc<dyn Fn(Value)>>,
    last_news: Instant,
    dialogs: usize,
    dialog_time: Option<Rc<Stopwatch>>,
}

impl Waiting {
    fn set_dialogs(&mut self, open: usize) {
        (self.dialogs, self.last_news) = (open, Instant::now());
        self.dialog_time.iter().for_each(|it| it.set_running(open > 0));
    }
}

impl Line {
    pub fn new(to_plugin: mpsc::Sender<ToPlugin>, stopping: CancellationToken) -> Rc<Self> {
        let (waiting, next_id, ended) = Default::default();
        Rc::new(Self { to_plugin, waiting, next_id, ended, stopping })
    }

    /// False if the plugin has left too much unread.
    pub(super) fn send(&self, message: ToPlugin) -> bool {
        self.to_plugin.try_send(message).is_ok()
    }

    /// Sends a call at once. Dropping the result cancels it.
    pub fn call(self: &Rc<Self>, call: Invocation) -> impl Future<Output = Reply> + use<> {
        self.begin(call).reply()
    }

    /// The same, for a caller that needs the call's id.
    pub fn begin(self: &Rc<Self>, call: Invocation) -> OpenCall {
        let Invocation { key, session, input, limit, progress, dialog_time } = call;
        let id = self.new_id();
        let message = ToPlugin::Call { id, key, session: session.clone(), input };
        let reply = self.expect(id, message);
        self.amend(id, |it| {
            (it.session, it.progress, it.dialog_time) = (session, progress, dialog_time)
        });
        OpenCall { line: self.clone(), id, limit, reply }
    }

    /// Waits until its status items are up to date.
    pub async fn draw_status(&self) {
        let _ = timeout(ACKNOWLEDGE, self.ping()).await;
    }

    /// Ends it unless its thread comes free in time.
    pub fn check_pulse(self: &Rc<Self>) {
        self.end_unless(self.ping(), PATIENCE, "was stuck in a handler or a widget");
    }

    pub fn is_running(&self) -> bool {
        self.ended.borrow().is_none()
    }

    /// Waits for its end, and completes "it …".
    pub async fn ended(&self) -> String {
        once_set(&self.ended).await
    }

    /// The first reason stands.
    pub(super) fn end(&self, reason: String) {
        if self.is_running() {
            self.ended.send_replace(Some(reason));
        }
    }

    pub(super) fn fail_all(&self, reason: &str) {
        for (_, call) in self.waiting.take() {
            let _ = call.reply.send(Err(format!("it {reason}")));
        }
    }

    pub(super) fn take_reply(&self, id: u64, reply: Reply) {
        if let Some(call) = self.waiting.borrow_mut().remove(&id) {
            let _ = call.reply.send(reply);
        }
    }

    pub(super) fn take_progress(&self, id: u64, news: Value) {
        if let Some(progress) = self.amend(id, |it| it.progress.clone()).flatten() {
            self.amend(id, |it| it.last_news = Instant::now());
            progress(news);
        }
    }

    /// The session of a call that is still open.
    pub(super) fn session_of(&self, id: u64) -> Option<String> {
        self.amend(id, |it| it.session.clone())?
    }

    /// Stops the clock of a call until the result is dropped.
    pub(super) fn pause(self: &Rc<Self>, id: u64) -> Pause {
        self.amend(id, |it| it.set_dialogs(it.dialogs + 1));
        Pause(self.clone(), id)
    }

    fn new_id(&self) -> u64 {
        self.next_id.replace(self.next_id.get() + 1)
    }

    fn amend<T>(&self, id: u64, change: impl FnOnce(&mut Waiting) -> T) -> Option<T> {
        self.waiting.borrow_mut().get_mut(&id).map(change)
    }

    fn ping(&self) -> oneshot::Receiver<Reply> {
        let id = self.new_id();
        self.expect(id, ToPlugin::Draw(id))
    }

    /// Sends a message whose reply has this id.
    fn expect(&self, id: u64, message: ToPlugin) -> oneshot::Receiver<Reply> {
        let (reply, replied) = oneshot::channel();
        if self.is_running() && self.send(message) {
            let last_news = Instant::now();
            let waiting = Waiting {
                reply,
                session: None,
                progress: None,
                last_news,
                dialogs: 0,
                dialog_time: None,
            };
            self.waiting.borrow_mut().insert(id, waiting);
        }
        replied
    }

    fn end_unless(
        self: &Rc<Self>,
        reply: oneshot::Receiver<Reply>,
        limit: Duration,
        reason: &'static str,
    ) {
        let line = self.clone();
        spawn_local(async move {
            if timeout(limit, reply).await.is_err() {
                line.end(reason.into());
            }
        });
    }
}

pub struct OpenCall {
    line: Rc<Line>,
    pub id: u64,
    limit: Option<Duration>,
    reply: oneshot::Receiver<Reply>,
}

impl OpenCall {
    pub async fn reply(mut self) -> Reply {
        let unsent = |_| Err("it is not running".into());
        let Some(limit) = self.limit else { return (&mut self.reply).await.unwrap_or_else(unsent) };
        let mut since = Instant::now();
        loop {
            if let Ok(reply) = timeout_at(since + limit, &mut self.reply).await {
                return reply.unwrap_or_else(unsent);
            }
            let last_sign =
                |it: &mut Waiting| if it.dialogs > 0 { Instant::now() } else { it.last_news };
            match self.line.amend(self.id, last_sign) {
                Some(sign_of_life) if sign_of_life > since => since = sign_of_life,
                _ => return Err(format!("it did not answer within {} s", limit.as_secs_f32())),
            }
        }
    }
}

impl Drop for OpenCall {
    fn drop(&mut self) {
        let (line, id) = (&self.line, self.id);
        if line.waiting.borrow().contains_key(&id) && !line.stopping.is_cancelled() {
            let acknowledged = line.expect(id, ToPlugin::Cancel(id));
            line.end_unless(acknowledged, ACKNOWLEDGE, "was stuck in a handler");
        }
    }
}

pub(super) struct Pause(Rc<Line>, u64);

impl Drop for Pause {
    fn drop(&mut self) {
        self.0.amend(self.1, |it| it.set_dialogs(it.dialogs.saturating_sub(1)));
    }
}

pub(super) async fn once_set<T: Clone>(value: &watch::Sender<Option<T>>) -> T {
    let mut changes = value.subscribe();
    loop {
        if let Some(value) = changes.borrow_and_update().clone() {
            return value;
        }
        // The sender is borrowed, so this cannot fail.
        let _ = changes.changed().await;
    }
}
