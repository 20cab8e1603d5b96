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
    path::Path,
    pin::Pin,
    rc::Rc,
    task::Poll,
};

use serde_json::{Map, Value};
use tokio::{
    sync::{
        Mutex, Notify,
        mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel},
        oneshot, watch,
    },
    task::{AbortHandle, JoinSet},
};

use crate::{
    Region, Result, SettingKind, StatusItem,
    frame::{Input, Patch, Place},
    surface::{Factory, Source, show},
    wire::{About, Contribution, FromPlugin, Key, Payload, Reply, Service, Setup},
};

pub(crate) type Job = Pin<Box<dyn Future<Output = Result<Value>>>>;

/// The call that a handler serves, if it serves one.
#[derive(Clone, Default)]
pub(crate) struct Origin {
    pub call: Option<u64>,
    pub session: Option<String>,
}

#[derive(Clone)]
pub(crate) enum Handler {
    None,
    Call(Rc<dyn Fn(Origin, Payload) -> Job>),
    Status(Rc<dyn Fn() -> StatusItem>),
    Region(Region, Factory),
}

/// The way to the host, which the plugins of a process share.
pub(crate) struct Outbox {
    sender: UnboundedSender<FromPlugin>,
    requests: RefCell<BTreeMap<u64, oneshot::Sender<Reply>>>,
    /// The way to each open request that is a surface.
    surfaces: RefCell<BTreeMap<u64, UnboundedSender<Input>>>,
    next_request: Cell<u64>,
    pub(crate) redraw: Notify,
}

impl Outbox {
    pub(crate) fn new(sender: UnboundedSender<FromPlugin>) -> Self {
        let (requests, surfaces) = Default::default();
        Self { sender, requests, surfaces, next_request: 0.into(), redraw: Notify::new() }
    }

    pub(crate) fn send(&self, message: FromPlugin) {
        // With the host gone, the process is about to end.
        let _ = self.sender.send(message);
    }

    /// Fails every request that is open. The host has gone.
    pub(crate) fn hang_up(&self) {
        self.requests.take();
    }

    pub(crate) fn pass_on(&self, id: u64, input: Input) {
        if let Some(surface) = self.surfaces.borrow().get(&id) {
            let _ = surface.send(input);
        }
    }

    pub(crate) fn answer(&self, id: u64, reply: Reply) {
        if let Some(waiting) = self.requests.borrow_mut().remove(&id) {
            let _ = waiting.send(reply);
        }
    }
}

/// Dropping it withdraws the request.
pub(crate) struct OpenRequest {
    outbox: Rc<Outbox>,
    id: u64,
    pub(crate) reply: oneshot::Receiver<Reply>,
}

impl OpenRequest {
    pub(crate) fn listen(&self) -> UnboundedReceiver<Input> {
        let (sender, inputs) = unbounded_channel();
        self.outbox.surfaces.borrow_mut().insert(self.id, sender);
        inputs
    }

    pub(crate) fn patch(&self, patch: Patch) {
        self.outbox.send(FromPlugin::Patch(self.id, patch));
    }
}

impl Drop for OpenRequest {
    fn drop(&mut self) {
        self.outbox.surfaces.borrow_mut().remove(&self.id);
        if self.outbox.requests.borrow_mut().remove(&self.id).is_some() {
            self.outbox.send(FromPlugin::Cancel(self.id));
        }
    }
}

struct Entry {
    contribution: Contribution,
    handler: Handler,
    /// What a status item last said.
    shown: Option<StatusItem>,
    /// What keeps a region on screen.
    surface: Option<AbortHandle>,
}

struct Hosted {
    outbox: Rc<Outbox>,
    index: usize,
    setup: Setup,
}

#[derive(Default)]
pub(crate) struct Member {
    pub(crate) about: RefCell<About>,
    pub(crate) on_start: RefCell<Vec<Job>>,
    pub(crate) on_deactivate: RefCell<Vec<Job>>,
    pub(crate) on_stop: RefCell<Vec<Job>>,
    pub(crate) options: RefCell<Map<String, Value>>,
    pub(crate) tasks: RefCell<JoinSet<()>>,
    /// Tells the surfaces that the state may have changed.
    pub(crate) changes: watch::Sender<()>,
    /// Held by each update of a saved value, so that they are made in order.
    pub(crate) updating: Mutex<()>,
    last_number: Cell<u64>,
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

    pub(crate) fn connect(self: &Rc<Self>, outbox: Rc<Outbox>, index: usize, mut setup: Setup) {
        self.options.replace(std::mem::take(&mut setup.options));
        self.hosted.get_or_init(|| Hosted { outbox, index, setup });
        for (serial, entry) in self.entries.borrow_mut().iter_mut() {
            self.put_to_use(*serial, entry);
        }
        self.invalidate();
    }

    /// Drops the handlers. They hold the state, and this member too.
    pub(crate) fn release(&self) {
        drop((self.entries.take(), self.tasks.take()));
        drop([&self.on_start, &self.on_deactivate, &self.on_stop].map(RefCell::take));
    }

    pub(crate) fn setup(&self) -> &Setup {
        self.hosted.get().map_or(&self.blank, |hosted| &hosted.setup)
    }

    pub(crate) fn next_serial(&self) -> u32 {
        self.next_serial.get()
    }

    /// A number that is never 0, and never comes twice.
    pub(crate) fn next_number(&self) -> u64 {
        self.last_number.update(|last| last + 1);
        self.last_number.get()
    }

    pub(crate) fn setting(&self, key: &str) -> Result<Value> {
        let (entries, options) = (self.entries.borrow(), self.options.borrow());
        let declared = entries.values().find_map(|entry| match &entry.contribution {
            Contribution::Setting(setting) if setting.key == key => Some(setting),
            _ => None,
        });
        let setting = declared.ok_or_else(|| format!("no setting `{key}` is declared"))?;
        let value = setting.value(options.get(key));
        let is_path = |text: &&str| setting.kind == SettingKind::Path && !text.is_empty();
        let Some(path) = value.as_str().filter(is_path).map(Path::new) else {
            return Ok(value.clone());
        };
        let path = match (path.strip_prefix("~"), std::env::home_dir()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => self.setup().project.join(path),
        };
        Ok(path.to_string_lossy().into())
    }

    pub(crate) fn add(self: &Rc<Self>, contribution: Contribution, handler: Handler) {
        let serial = self.next_serial.replace(self.next_serial.get() + 1);
        let mut entry = Entry { contribution, handler, shown: None, surface: None };
        self.put_to_use(serial, &mut entry);
        self.entries.borrow_mut().insert(serial, entry);
        self.invalidate();
    }

    fn put_to_use(self: &Rc<Self>, serial: u32, entry: &mut Entry) {
        self.announce(serial, |key| FromPlugin::Add(key, entry.contribution.clone()));
        if let (Handler::Region(region, make), Some(_)) = (&entry.handler, self.hosted.get()) {
            let shown =
                show(self.clone(), None, Place::Region(*region), Source::Made(make.clone()));
            entry.surface = Some(self.clone().spawn(Box::pin(async { Ok(shown.await.into()) })));
        }
    }

    /// Reports what has been said of it since it was `before`, which is too late.
    pub(crate) fn keep_to(&self, before: About) {
        let now = self.about.replace(before.clone());
        if (About { judges_calls: before.judges_calls, ..now }) != before {
            let complaint = "`contribute` cannot set a name, `only_in`, `hook_timeout`, \
                `on_hook_failure` or a command line; set those before `run`";
            self.tell(Service::Report(complaint.into()));
        }
    }

    pub(crate) fn withdraw(&self, serial: u32) {
        let removed = self.entries.borrow_mut().remove(&serial);
        if let Some(entry) = removed {
            entry.surface.iter().for_each(AbortHandle::abort);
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

    pub(crate) fn call(&self, serial: u32, origin: Origin, input: Payload) -> Option<Job> {
        match self.handler(serial)? {
            Handler::Call(handler) => Some(handler(origin, input)),
            _ => None,
        }
    }

    pub(crate) fn progress(&self, origin: &Origin, news: Value) {
        if let (Some(hosted), Some(call)) = (self.hosted.get(), origin.call) {
            hosted.outbox.send(FromPlugin::Progress(call, news));
        }
    }

    pub(crate) fn invalidate(&self) {
        self.outdated.set(true);
        self.changes.send_replace(());
        if let Some(hosted) = self.hosted.get() {
            hosted.outbox.redraw.notify_one();
        }
    }

    /// Sends each status item that differs from what was last sent.
    pub(crate) fn draw(&self) {
        if !self.outdated.take() {
            return;
        }
        let serials: Vec<u32> = self.entries.borrow().keys().copied().collect();
        for serial in serials {
            let Some(Handler::Status(draw)) = self.handler(serial) else { continue };
            let view = catch_unwind(AssertUnwindSafe(|| draw())).unwrap_or_else(|panic| {
                format!("{} {}", self.setup().id, panicked(&*panic)).into()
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
        self.tell_for(None, service);
    }

    /// `call` is the one whose handler tells it.
    pub(crate) fn tell_for(&self, call: Option<u64>, service: Service) {
        if let Some(Hosted { outbox, index, .. }) = self.hosted.get() {
            outbox.send(FromPlugin::Request { id: None, plugin: *index, call, service });
        }
    }

    pub(crate) fn request(&self, call: Option<u64>, service: Service) -> Result<OpenRequest> {
        let Hosted { outbox, index, .. } = self.hosted.get().ok_or("not started yet")?;
        let id = outbox.next_request.replace(outbox.next_request.get() + 1);
        let (sender, reply) = oneshot::channel();
        outbox.requests.borrow_mut().insert(id, sender);
        outbox.send(FromPlugin::Request { id: Some(id), plugin: *index, call, service });
        Ok(OpenRequest { outbox: outbox.clone(), id, reply })
    }

    pub(crate) fn ask(self: Rc<Self>, service: Service) -> Job {
        self.ask_for(None, service)
    }

    pub(crate) fn ask_for(self: Rc<Self>, call: Option<u64>, service: Service) -> Job {
        Box::pin(async move {
            let mut request = self.request(call, service)?;
            Ok((&mut request.reply).await.map_err(|_| "altatui has gone")??)
        })
    }

    pub(crate) fn spawn(self: Rc<Self>, job: Job) -> AbortHandle {
        let (member, mut tasks) = (self.clone(), self.tasks.borrow_mut());
        while tasks.try_join_next().is_some() {}
        tasks.spawn_local(async move {
            if let Err(error) = finish(job).await {
                member.tell(Service::Report(format!("a background task failed: {error}")));
            }
        })
    }
}

/// `after`, or null if that is what the host has already.
pub(crate) fn changed(before: &Value, after: Value) -> Value {
    if *before == after { Value::Null } else { after }
}

/// Runs a task to its end. A panic is one more way to fail.
pub(crate) async fn finish(mut task: Job) -> Reply {
    poll_fn(|cx| match catch_unwind(AssertUnwindSafe(|| task.as_mut().poll(cx))) {
        Ok(poll) => poll.map_err(|error| error.to_string()),
        Err(panic) => Poll::Ready(Err(panicked(&*panic))),
    })
    .await
}

pub(crate) fn panicked(panic: &(dyn Any + Send)) -> String {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    let message = formatted.or_else(|| panic.downcast_ref::<&str>().copied());
    format!("panicked: {}", message.unwrap_or("see its log"))
}
