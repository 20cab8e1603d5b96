//! One plugin with its types erased.
//!
//! All that is generic is compiled again on every edit of a plugin, so the work is done here, and
//! [`crate::Plugin`] and [`crate::Context`] only convert.

use std::{
    any::Any,
    cell::{Cell, OnceCell, RefCell},
    collections::BTreeMap,
    future::poll_fn,
    panic::{AssertUnwindSafe, catch_unwind},
    pin::Pin,
    rc::Rc,
    task::Poll,
};

use serde_json::Value;
use tokio::sync::{Notify, mpsc::UnboundedSender, oneshot};

use crate::{
    Result,
    wire::{About, Contribution, FromPlugin, Key, Reply, Service, Setup, View},
};

pub(crate) type Task = Pin<Box<dyn Future<Output = Result<Value>>>>;

#[derive(Clone)]
pub(crate) enum Handler {
    Call(Rc<dyn Fn(Value) -> Task>),
    /// Takes the width.
    Draw(Rc<dyn Fn(u16) -> View>),
}

/// The way to the host, which the plugins of a process share.
pub(crate) struct Outbox {
    sender: UnboundedSender<FromPlugin>,
    requests: RefCell<BTreeMap<u64, oneshot::Sender<Reply>>>,
    next_request: Cell<u64>,
    pub(crate) redraw: Notify,
}

impl Outbox {
    pub(crate) fn new(sender: UnboundedSender<FromPlugin>) -> Self {
        Self { sender, requests: RefCell::default(), next_request: 0.into(), redraw: Notify::new() }
    }

    pub(crate) fn send(&self, message: FromPlugin) {
        // With the host gone, the process is about to end.
        let _ = self.sender.send(message);
    }

    pub(crate) fn answer(&self, id: u64, reply: Reply) {
        if let Some(waiting) = self.requests.borrow_mut().remove(&id) {
            let _ = waiting.send(reply);
        }
    }
}

/// Withdraws a request whose caller has stopped waiting.
struct OpenRequest<'a>(&'a Outbox, u64);

impl Drop for OpenRequest<'_> {
    fn drop(&mut self) {
        if self.0.requests.borrow_mut().remove(&self.1).is_some() {
            self.0.send(FromPlugin::Cancel(self.1));
        }
    }
}

struct Entry {
    contribution: Contribution,
    handler: Handler,
    shown: Option<View>,
}

struct Hosted {
    outbox: Rc<Outbox>,
    index: usize,
    setup: Setup,
}

#[derive(Default)]
pub(crate) struct Member {
    pub(crate) about: RefCell<About>,
    pub(crate) on_start: RefCell<Vec<Task>>,
    pub(crate) on_stop: RefCell<Vec<Task>>,
    entries: RefCell<BTreeMap<u32, Entry>>,
    next_serial: Cell<u32>,
    outdated: Cell<bool>,
    hosted: OnceCell<Hosted>,
    /// What a context reads before the plugin has started.
    blank: Setup,
}

impl Member {
    pub(crate) fn new(description: &str) -> Rc<Self> {
        let member = Self::default();
        member.about.borrow_mut().description = description.into();
        Rc::new(member)
    }

    pub(crate) fn connect(&self, outbox: Rc<Outbox>, index: usize, setup: Setup) {
        self.hosted.get_or_init(|| Hosted { outbox, index, setup });
        for (serial, entry) in self.entries.borrow().iter() {
            self.announce(*serial, |key| FromPlugin::Add(key, entry.contribution.clone()));
        }
        self.invalidate();
    }

    /// Drops the handlers. They hold the state, and this member too.
    pub(crate) fn release(&self) {
        drop((self.entries.take(), self.on_start.take(), self.on_stop.take()));
    }

    pub(crate) fn setup(&self) -> &Setup {
        self.hosted.get().map_or(&self.blank, |hosted| &hosted.setup)
    }

    pub(crate) fn next_serial(&self) -> u32 {
        self.next_serial.get()
    }

    pub(crate) fn add(&self, contribution: Contribution, handler: Handler) {
        let serial = self.next_serial.replace(self.next_serial.get() + 1);
        self.announce(serial, |key| FromPlugin::Add(key, contribution.clone()));
        self.entries.borrow_mut().insert(serial, Entry { contribution, handler, shown: None });
        self.invalidate();
    }

    pub(crate) fn withdraw(&self, serial: u32) {
        let removed = self.entries.borrow_mut().remove(&serial);
        if removed.is_some() {
            self.announce(serial, FromPlugin::Withdraw);
        }
    }

    fn announce(&self, serial: u32, message: impl FnOnce(Key) -> FromPlugin) {
        if let Some(hosted) = self.hosted.get() {
            hosted.outbox.send(message(Key { plugin: hosted.index, serial }));
        }
    }

    fn handler(&self, serial: u32) -> Option<Handler> {
        Some(self.entries.borrow().get(&serial)?.handler.clone())
    }

    pub(crate) fn call(&self, serial: u32, input: Value) -> Option<Task> {
        match self.handler(serial)? {
            Handler::Call(handler) => Some(handler(input)),
            Handler::Draw(_) => None,
        }
    }

    pub(crate) fn invalidate(&self) {
        self.outdated.set(true);
        if let Some(hosted) = self.hosted.get() {
            hosted.outbox.redraw.notify_one();
        }
    }

    /// Sends each view that differs from what was last sent.
    pub(crate) fn draw(&self, width: u16) {
        if !self.outdated.take() {
            return;
        }
        let serials: Vec<u32> = self.entries.borrow().keys().copied().collect();
        for serial in serials {
            let Some(Handler::Draw(draw)) = self.handler(serial) else { continue };
            let view = catch_unwind(AssertUnwindSafe(|| draw(width))).unwrap_or_else(|panic| {
                View::Text(format!("{} {}", self.setup().id, panicked(&*panic)))
            });
            let mut entries = self.entries.borrow_mut();
            let Some(entry) = entries.get_mut(&serial) else { continue };
            if entry.shown.as_ref() != Some(&view) {
                entry.shown = Some(view.clone());
                self.announce(serial, |key| FromPlugin::Show(key, view));
            }
        }
    }

    pub(crate) fn tell(&self, service: Service) {
        if let Some(Hosted { outbox, index, .. }) = self.hosted.get() {
            outbox.send(FromPlugin::Request { id: None, plugin: *index, service });
        }
    }

    pub(crate) fn ask(self: Rc<Self>, service: Service) -> Task {
        Box::pin(async move {
            let Hosted { outbox, index, .. } = self.hosted.get().ok_or("not started yet")?;
            let id = outbox.next_request.replace(outbox.next_request.get() + 1);
            let (sender, reply) = oneshot::channel();
            outbox.requests.borrow_mut().insert(id, sender);
            let _open = OpenRequest(outbox, id);
            outbox.send(FromPlugin::Request { id: Some(id), plugin: *index, service });
            Ok(reply.await??)
        })
    }

    pub(crate) fn spawn(self: Rc<Self>, task: Task) {
        tokio::task::spawn_local(async move {
            if let Err(error) = finish(task).await {
                self.tell(Service::Report(format!("a background task failed: {error}")));
            }
        });
    }
}

/// Runs a task to its end. A panic is one more way to fail.
pub(crate) async fn finish(mut task: Task) -> Reply {
    poll_fn(|cx| match catch_unwind(AssertUnwindSafe(|| task.as_mut().poll(cx))) {
        Ok(poll) => poll.map_err(|error| error.to_string()),
        Err(panic) => Poll::Ready(Err(panicked(&*panic))),
    })
    .await
}

fn panicked(panic: &(dyn Any + Send)) -> String {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    let message = formatted.or_else(|| panic.downcast_ref::<&str>().copied());
    format!("panicked: {}", message.unwrap_or("see its log"))
}
