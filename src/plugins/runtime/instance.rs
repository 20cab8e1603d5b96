//! The host's side of the conversation with one running version of a plugin.

use std::{
    cell::{Cell, Ref, RefCell},
    collections::{BTreeMap, HashMap},
    ops::Deref,
    rc::Rc,
    time::Duration,
};

use alta_plugin_api::{
    SettingChange, StatusItem,
    frame::Place,
    wire::{About, Contribution, FromPlugin, Hook, Key, Reply, Setup, ToPlugin, VERSION},
};
use serde_json::{Map, Value, json};
use tokio::{
    sync::{mpsc, oneshot, watch},
    task::spawn_local,
    time::{Instant, sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{Letter, Link, News, courier::Courier, services::Services, surfaces::Surfaces};
use crate::plugins::{env::Env, names::describe};

const HANDSHAKE: Duration = Duration::from_secs(10);
/// A plugin that takes longer to drop a cancelled call is stuck, and is ended.
const ACKNOWLEDGE: Duration = Duration::from_secs(3);
const HOOK_LIMIT: Duration = Duration::from_secs(10);
/// For the last events to be taken, and then again for the plugin to stop.
const STOP: Duration = Duration::from_secs(1);
const MAX_CONTRIBUTIONS: usize = 1000;

/// Whoever an instance answers to.
pub trait Owner {
    /// A plugin's id and setup, from what it says of itself. No setup switches it off.
    fn admit(&self, about: &About) -> Result<(String, Option<Setup>), String>;
    /// Tells the user of a failure that nobody waits for.
    fn report(&self, problem: &str);
    /// Keeps a problem for the plugin's report, without a word to the user.
    fn note(&self, problem: &str);
    fn log(&self, line: &str);
    fn wants_reload(self: Rc<Self>);
}

/// One call of a contribution.
pub struct Invocation {
    pub key: Key,
    pub session: Option<String>,
    pub input: Value,
    /// How long it may go without news. Time spent waiting for the user does not count.
    pub limit: Option<Duration>,
    /// Takes its news. Without this, any is ignored.
    pub progress: Option<Rc<dyn Fn(Value)>>,
}

impl Invocation {
    pub fn new(key: Key, input: Value) -> Self {
        Self { key, session: None, input, limit: None, progress: None }
    }
}

/// A call that has not been answered yet.
struct Waiting {
    reply: oneshot::Sender<Reply>,
    progress: Option<Rc<dyn Fn(Value)>>,
    last_news: Option<Instant>,
}

pub struct StartError {
    /// Completes "it …".
    pub reason: String,
    /// Whether the binary never spoke, and so may be damaged.
    pub mute: bool,
}

pub struct Instance {
    env: Rc<Env>,
    to_plugin: mpsc::Sender<ToPlugin>,
    /// Each plugin of the process, with its id.
    members: Vec<(String, About)>,
    contributions: RefCell<BTreeMap<Key, (Contribution, Option<StatusItem>)>>,
    /// What each plugin was last told of its keys in the config.
    options: RefCell<Vec<Map<String, Value>>>,
    number: u64,
    owner: Rc<dyn Owner>,
    pub(super) courier: Courier,
    calls: RefCell<HashMap<u64, Waiting>>,
    next_call: Cell<u64>,
    services: Rc<Services>,
    ready: watch::Sender<Option<Result<(), String>>>,
    ended: watch::Sender<Option<String>>,
    stopping: CancellationToken,
}

/// Keeps an instance running. When the last lease goes, it is stopped; so a version that has been
/// replaced finishes the calls that it has.
pub struct Lease(Rc<Instance>);

impl Lease {
    /// The instance, without keeping it running.
    pub fn share(&self) -> Rc<Instance> {
        self.0.clone()
    }
}

impl Deref for Lease {
    type Target = Instance;

    fn deref(&self) -> &Instance {
        &self.0
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.0.stopping.cancel();
    }
}

fn late() -> String {
    format!("was not ready within {} s", HANDSHAKE.as_secs())
}

impl Link {
    /// What the plugins of a process say of themselves before any is started.
    pub async fn hello(&mut self) -> Result<Vec<About>, StartError> {
        let failed = |reason| Err(StartError { reason, mute: false });
        tokio::select! {
            biased;
            Some(hello) = self.from_plugin.recv() => match hello {
                FromPlugin::Hello { version: VERSION, plugins } => Ok(plugins),
                _ => failed("was built for another version of altatui".into()),
            },
            reason = &mut self.driver => Err(StartError { reason, mute: true }),
            () = sleep(HANDSHAKE) => failed(late()),
        }
    }
}

impl Instance {
    /// Shakes hands, and waits until the plugin is ready.
    pub async fn start(
        env: Rc<Env>,
        mut link: Link,
        owner: Rc<dyn Owner>,
    ) -> Result<Lease, StartError> {
        let deadline = Instant::now() + HANDSHAKE;
        let failed = |reason| StartError { reason, mute: false };
        let plugins = link.hello().await?;
        let (mut members, mut setups) = (Vec::new(), Vec::new());
        for about in plugins {
            let (id, setup) = owner.admit(&about).map_err(failed)?;
            if members.iter().any(|(other, _)| *other == id) {
                return Err(failed(format!("has two plugins named {id}")));
            }
            members.push((id, about));
            setups.push(setup);
        }
        let lease = Lease(Rc::new(Self {
            services: Services::new(env.clone(), owner.clone(), link.to_plugin.clone()),
            options: RefCell::new(
                setups.iter().map(|it| it.clone().unwrap_or_default().options).collect(),
            ),
            number: env.starts.replace(env.starts.get() + 1),
            owner,
            courier: Courier::default(),
            stopping: env.closing.child_token(),
            env,
            to_plugin: link.to_plugin.clone(),
            members,
            contributions: RefCell::default(),
            calls: RefCell::default(),
            next_call: Cell::new(0),
            ready: watch::Sender::new(None),
            ended: watch::Sender::new(None),
        }));
        spawn_local(lease.share().converse(link, lease.env.processes.subscribe()));
        lease.send(ToPlugin::Start { setups });
        let ready = tokio::select! {
            biased;
            ready = once_set(&lease.ready) => ready.map_err(|error| format!("did not start: {error}")),
            reason = lease.ended() => Err(reason),
            () = tokio::time::sleep_until(deadline) => Err(late()),
        };
        ready.map_err(failed)?;
        Ok(lease)
    }

    pub fn members(&self) -> &[(String, About)] {
        &self.members
    }

    /// In the order of registration. Every key's plugin is among the members.
    pub fn contributions(&self) -> Ref<'_, BTreeMap<Key, (Contribution, Option<StatusItem>)>> {
        self.contributions.borrow()
    }

    /// Tells it from every other instance of this launch.
    pub fn number(&self) -> u64 {
        self.number
    }

    pub fn hook_limit(&self, key: Key) -> Duration {
        self.members[key.plugin].1.hook_timeout_ms.map_or(HOOK_LIMIT, Duration::from_millis)
    }

    pub fn note_failure(&self, key: Key, error: &str) {
        let what = self.contributions().get(&key).map(|(it, _)| describe(it));
        self.owner.note(&format!("{} failed: {error}", what.unwrap_or("a hook".into())));
    }

    pub fn option(&self, plugin: usize, key: &str) -> Option<Value> {
        self.options.borrow()[plugin].get(key).cloned()
    }

    /// The keys of the settings that it declares.
    pub fn setting_keys(&self) -> Vec<String> {
        let all = self.contributions();
        let keys = all.values().filter_map(|(contribution, _)| match contribution {
            Contribution::Setting(setting) => Some(setting.key.clone()),
            _ => None,
        });
        keys.collect()
    }

    /// Gives a plugin its keys as they are now, and tells it which of its settings have changed.
    pub fn configure(self: &Rc<Self>, plugin: usize, options: Map<String, Value>) {
        let old = std::mem::replace(&mut self.options.borrow_mut()[plugin], options.clone());
        if old == options {
            return;
        }
        self.send(ToPlugin::Options(plugin, options.clone()));
        for (_, (contribution, _)) in self.contributions().iter().filter(|it| it.0.plugin == plugin)
        {
            if let Contribution::Setting(setting) = contribution
                && setting.value(old.get(&setting.key)) != setting.value(options.get(&setting.key))
            {
                self.tell_own(Some(plugin), &SettingChange { key: setting.key.clone() });
            }
        }
    }

    /// Calls a hook of one of its plugins, or of all, without waiting.
    pub fn tell_own<H: Hook>(self: &Rc<Self>, plugin: Option<usize>, news: &H) {
        for (&key, (contribution, _)) in self.contributions().iter() {
            let is_hook = matches!(contribution, Contribution::Hook(name) if name == H::NAME);
            if is_hook && plugin.is_none_or(|plugin| plugin == key.plugin) {
                self.tell(Letter { key, session: None, news: News::Other(json!(news)) });
            }
        }
    }

    pub fn tell(self: &Rc<Self>, letter: Letter) {
        self.courier.post(self, letter);
    }

    pub fn surfaces(&self) -> &Surfaces {
        &self.services.surfaces
    }

    /// Its first contribution that is `wanted`.
    pub fn find(&self, wanted: impl Fn(&Contribution) -> bool) -> Option<Key> {
        self.contributions().iter().find(|(_, (it, _))| wanted(it)).map(|(key, _)| *key)
    }

    /// Opens the views that the version before it has open.
    pub fn reopen_views(self: &Rc<Self>, old: &Self) {
        for surface in old.surfaces().shown() {
            if let Place::View { command: Some((name, args)), session, .. } = surface.place
                && let Some(key) =
                    self.find(|it| matches!(it, Contribution::Command(it) if it.name == name))
            {
                let call = Invocation { session, ..Invocation::new(key, args.into()) };
                let this = self.clone();
                self.env.spawn(async move {
                    let reply = this.clone().call(call).await;
                    reply.inspect_err(|error| this.note_failure(key, error))
                });
            }
        }
    }

    /// Waits until its status items are up to date.
    pub async fn draw_status(&self) {
        let id = self.next_call.replace(self.next_call.get() + 1);
        let (reply, drawn) = oneshot::channel();
        self.calls.borrow_mut().insert(id, Waiting { reply, progress: None, last_news: None });
        self.send(ToPlugin::Draw(id));
        let _ = timeout(ACKNOWLEDGE, drawn).await;
    }

    pub fn cancel_dialogs(&self) {
        self.services.cancel_dialogs();
    }

    pub fn is_running(&self) -> bool {
        self.ended.borrow().is_none()
    }

    /// Waits for its end, and completes "it …".
    pub async fn ended(&self) -> String {
        once_set(&self.ended).await
    }

    /// Dropping the future cancels the call.
    pub async fn call(self: Rc<Self>, call: Invocation) -> Reply {
        let Invocation { key, session, input, limit, progress } = call;
        let id = self.next_call.replace(self.next_call.get() + 1);
        let (sender, mut reply) = oneshot::channel();
        if self.is_running() && self.send(ToPlugin::Call { id, key, session, input }) {
            self.calls
                .borrow_mut()
                .insert(id, Waiting { reply: sender, progress, last_news: None });
        } else {
            return Err("it is not running".into());
        }
        let _open = OpenCall(&self, id);
        let Some(limit) = limit else { return reply.await.unwrap_or_else(|e| Err(e.to_string())) };
        let mut since = Instant::now();
        loop {
            if let Ok(reply) = timeout(limit.saturating_sub(since.elapsed()), &mut reply).await {
                return reply.unwrap_or_else(|error| Err(error.to_string()));
            }
            let news = self.calls.borrow().get(&id).and_then(|call| call.last_news);
            match self.services.last_dialog().max(news) {
                Some(sign_of_life) if sign_of_life > since => since = sign_of_life,
                _ => return Err(format!("it did not answer within {} s", limit.as_secs_f32())),
            }
        }
    }

    fn send(&self, message: ToPlugin) -> bool {
        self.to_plugin.try_send(message).is_ok()
    }

    /// The first reason stands.
    fn end(&self, reason: String) {
        if self.is_running() {
            self.ended.send_replace(Some(reason));
        }
    }

    async fn converse(self: Rc<Self>, mut link: Link, _alive: watch::Receiver<()>) {
        let listen = async {
            while let Some(message) = link.from_plugin.recv().await {
                if let Err(fault) = self.receive(message) {
                    return fault;
                }
            }
            std::future::pending().await
        };
        let stop = async {
            self.stopping.cancelled().await;
            self.cancel_dialogs();
            let _ = timeout(STOP, self.courier.done()).await;
            self.send(ToPlugin::Stop);
            sleep(STOP).await;
            self.owner
                .note(&format!("It did not stop within {} s, and was ended.", STOP.as_secs()));
        };
        let reason = tokio::select! {
            biased;
            reason = self.ended() => reason,
            () = stop => "did not stop when asked".into(),
            reason = &mut link.driver => reason,
            fault = listen => fault,
        };
        drop(link.driver);
        while let Ok(message) = link.from_plugin.try_recv() {
            let _ = self.receive(message);
        }
        let reason = if self.stopping.is_cancelled() { "was stopped".into() } else { reason };
        for (_, call) in self.calls.take() {
            let _ = call.reply.send(Err(format!("it {reason}")));
        }
        self.services.end();
        self.end(reason);
    }

    fn receive(&self, message: FromPlugin) -> Result<(), String> {
        let member = |index: usize| self.members.get(index).ok_or("named a plugin it lacks");
        match message {
            FromPlugin::Reply(id, reply) => {
                if let Some(call) = self.calls.borrow_mut().remove(&id) {
                    let _ = call.reply.send(reply);
                }
                return Ok(());
            }
            FromPlugin::Progress(id, news) => {
                let progress = self.calls.borrow_mut().get_mut(&id).and_then(|call| {
                    call.last_news = call.progress.is_some().then(Instant::now);
                    call.progress.clone()
                });
                if let Some(progress) = progress {
                    progress(news);
                }
                return Ok(());
            }
            FromPlugin::Request { id, plugin, service } => {
                return self.services.serve(&member(plugin)?.0, id, service);
            }
            FromPlugin::Patch(id, patch) => self.surfaces().patch(id, patch),
            FromPlugin::Cancel(id) => self.services.withdraw(id),
            FromPlugin::Hello { .. } => return Err("said hello twice".into()),
            FromPlugin::Ready(outcome) => drop(self.ready.send_replace(Some(outcome))),
            FromPlugin::Add(key, contribution) => {
                member(key.plugin)?;
                if self.contributions.borrow().len() >= MAX_CONTRIBUTIONS {
                    return Err(format!("made over {MAX_CONTRIBUTIONS} contributions"));
                }
                self.contributions.borrow_mut().insert(key, (contribution, None));
            }
            FromPlugin::Withdraw(key) => drop(self.contributions.borrow_mut().remove(&key)),
            FromPlugin::Show(key, view) => {
                self.contributions.borrow_mut().entry(key).and_modify(|it| it.1 = Some(view));
            }
        }
        self.env.changed();
        Ok(())
    }
}

/// Cancels a call whose caller has stopped waiting.
struct OpenCall<'a>(&'a Rc<Instance>, u64);

impl Drop for OpenCall<'_> {
    fn drop(&mut self) {
        let (instance, id) = (self.0.clone(), self.1);
        let (sender, acknowledged) = oneshot::channel();
        match instance.calls.borrow_mut().get_mut(&id) {
            Some(waiting) if !instance.stopping.is_cancelled() => {
                *waiting = Waiting { reply: sender, progress: None, last_news: None }
            }
            _ => return,
        }
        instance.send(ToPlugin::Cancel(id));
        self.0.env.spawn(async move {
            if timeout(ACKNOWLEDGE, acknowledged).await.is_err() {
                instance.end("was stuck in a handler".into());
            }
        });
    }
}

async fn once_set<T: Clone>(value: &watch::Sender<Option<T>>) -> T {
    let mut changes = value.subscribe();
    loop {
        if let Some(value) = changes.borrow_and_update().clone() {
            return value;
        }
        // The sender is borrowed, so this cannot fail.
        let _ = changes.changed().await;
    }
}
