//! The host's side of the conversation with one running version of a plugin.

use std::{
    cell::{Ref, RefCell, RefMut},
    collections::BTreeMap,
    ops::Deref,
    path::PathBuf,
    rc::Rc,
    time::Duration,
};

use alta_plugin_api::{
    SettingChange, StatusItem,
    frame::Place,
    wire::{About, Contribution, FromPlugin, Hook, Key, Setup, ToPlugin, VERSION},
};
use serde_json::{Map, Value, json};
use tokio::{
    sync::watch,
    task::spawn_local,
    time::{Instant, sleep, timeout},
};

use super::{
    Invocation, Letter, Link, News,
    courier::Courier,
    line::{Line, once_set},
    services::{Asker, Services},
    surfaces::Surfaces,
};
use crate::plugins::{env::Env, names::describe};

const HANDSHAKE: Duration = Duration::from_secs(10);
const HOOK_LIMIT: Duration = Duration::from_secs(10);
/// For the last events to be taken, and then again for the plugin to stop.
const STOP: Duration = Duration::from_secs(1);
const MAX_CONTRIBUTIONS: usize = 1000;

/// Each with what it shows, if it is a status item.
type Contributions = BTreeMap<Key, (Contribution, Option<StatusItem>)>;

/// Whoever an instance answers to.
pub trait Owner {
    /// A plugin's id and setup, from what it says of itself. No setup switches it off.
    fn admit(&self, about: &About) -> Result<(String, Option<Setup>), String>;
    /// Tells the user of a failure that nobody waits for.
    fn report(&self, problem: &str);
    /// Keeps a problem for the plugin's report, without a word to the user.
    fn note(&self, problem: &str);
    fn log(&self, line: &str);
    /// The name of the file of each of its plugins' databases.
    fn database_name(&self) -> PathBuf;
    fn wants_reload(self: Rc<Self>);
}

pub struct StartError {
    /// Completes "it …".
    pub reason: String,
    /// Whether the binary never spoke, and so may be damaged.
    pub mute: bool,
}

pub struct Instance {
    env: Rc<Env>,
    pub line: Rc<Line>,
    /// Each plugin of the process, with its id.
    members: Vec<(String, About)>,
    contributions: RefCell<Contributions>,
    /// What each plugin was last told of its keys in the config.
    options: RefCell<Vec<Map<String, Value>>>,
    number: u64,
    owner: Rc<dyn Owner>,
    pub(super) courier: Courier,
    services: Rc<Services>,
    ready: watch::Sender<Option<Result<(), String>>>,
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
        self.0.line.stopping.cancel();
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
        let line = Line::new(link.to_plugin.clone(), env.closing.child_token());
        let lease = Lease(Rc::new(Self {
            services: Services::new(env.clone(), owner.clone(), line.clone()),
            options: RefCell::new(
                setups.iter().map(|it| it.clone().unwrap_or_default().options).collect(),
            ),
            number: env.starts.replace(env.starts.get() + 1),
            owner,
            courier: Courier::default(),
            env,
            line,
            members,
            contributions: RefCell::default(),
            ready: watch::Sender::new(None),
        }));
        spawn_local(lease.share().converse(link, lease.env.processes.subscribe()));
        lease.line.send(ToPlugin::Start { setups });
        let ready = tokio::select! {
            biased;
            ready = once_set(&lease.ready) => ready.map_err(|error| format!("did not start: {error}")),
            reason = lease.line.ended() => Err(reason),
            () = tokio::time::sleep_until(deadline) => Err(late()),
        };
        ready.map_err(failed)?;
        Ok(lease)
    }

    pub fn members(&self) -> &[(String, About)] {
        &self.members
    }

    /// In the order of registration. Every key's plugin is among the members.
    pub fn contributions(&self) -> Ref<'_, Contributions> {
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
        self.line.send(ToPlugin::Options(plugin, options.clone()));
        for (_, (contribution, _)) in self.contributions().iter().filter(|it| it.0.plugin == plugin)
        {
            if let Contribution::Setting(setting) = contribution
                && setting.value(old.get(&setting.key)) != setting.value(options.get(&setting.key))
            {
                self.tell_own(Some(plugin), None, &SettingChange { key: setting.key.clone() });
            }
        }
    }

    /// Calls a hook of one of its plugins, or of all, without waiting.
    pub fn tell_own<H: Hook>(
        self: &Rc<Self>,
        plugin: Option<usize>,
        session: Option<String>,
        news: &H,
    ) {
        for key in self.hooks::<H>() {
            if plugin.is_none_or(|plugin| plugin == key.plugin) {
                self.tell(Letter { key, session: session.clone(), news: News::Other(json!(news)) });
            }
        }
    }

    pub fn tell(self: &Rc<Self>, letter: Letter) {
        self.courier.post(self, letter);
    }

    pub fn surfaces(&self) -> &Surfaces {
        &self.services.surfaces
    }

    /// Its contributions that are `wanted`.
    pub fn all(&self, wanted: impl Fn(&Contribution) -> bool) -> Vec<Key> {
        self.contributions().iter().filter(|(_, (it, _))| wanted(it)).map(|(key, _)| *key).collect()
    }

    /// The first of those.
    pub fn find(&self, wanted: impl Fn(&Contribution) -> bool) -> Option<Key> {
        self.all(wanted).first().copied()
    }

    pub fn hooks<H: Hook>(&self) -> Vec<Key> {
        self.all(|it| matches!(it, Contribution::Hook(name) if name == H::NAME))
    }

    /// Opens the views that the version before it has open.
    pub fn reopen_views(self: &Rc<Self>, old: &Self) {
        for surface in old.surfaces().shown() {
            if let Place::View { command: Some((name, args)), session, .. } = surface.place
                && let Some(key) =
                    self.find(|it| matches!(it, Contribution::Command(it) if it.name == name))
            {
                let call = Invocation { session, ..Invocation::new(key, Value::from(args)) };
                let this = self.clone();
                self.env.spawn(async move {
                    let reply = this.line.call(call).await;
                    reply.inspect_err(|error| this.note_failure(key, error))
                });
            }
        }
    }

    /// Takes its dialogs and views off the screen, for good.
    pub fn retire(&self) {
        self.services.retire();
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
            self.line.stopping.cancelled().await;
            self.retire();
            let _ = timeout(STOP, self.courier.done()).await;
            self.line.send(ToPlugin::Stop);
            sleep(STOP).await;
            self.owner
                .note(&format!("It did not stop within {} s, and was ended.", STOP.as_secs()));
        };
        let reason = tokio::select! {
            biased;
            reason = self.line.ended() => reason,
            () = stop => "did not stop when asked".into(),
            reason = &mut link.driver => reason,
            fault = listen => fault,
        };
        drop(link.driver);
        while let Ok(message) = link.from_plugin.try_recv() {
            let _ = self.receive(message);
        }
        let reason = if self.line.stopping.is_cancelled() { "was stopped".into() } else { reason };
        self.line.fail_all(&reason);
        self.services.end();
        self.line.end(reason);
    }

    fn receive(&self, message: FromPlugin) -> Result<(), String> {
        let member = |index: usize| self.members.get(index).ok_or("named a plugin it lacks");
        match message {
            FromPlugin::Reply(id, reply) => self.line.take_reply(id, reply),
            FromPlugin::Progress(id, news) => self.line.take_progress(id, news),
            FromPlugin::Request { id, plugin, call, service } => self
                .services
                .serve(Asker { plugin: member(plugin)?.0.clone(), id, call }, service)?,
            FromPlugin::Patch(id, patch) => self.surfaces().patch(id, patch),
            FromPlugin::Cancel(id) => self.services.withdraw(id),
            FromPlugin::Hello { .. } => return Err("said hello twice".into()),
            FromPlugin::Ready(outcome) => drop(self.ready.send_replace(Some(outcome))),
            FromPlugin::Add(key, contribution) => {
                member(key.plugin)?;
                if self.contributions.borrow().len() >= MAX_CONTRIBUTIONS {
                    return Err(format!("made over {MAX_CONTRIBUTIONS} contributions"));
                }
                self.change().insert(key, (contribution, None));
            }
            FromPlugin::Withdraw(key) => drop(self.change().remove(&key)),
            FromPlugin::Show(key, view) => {
                self.change().entry(key).and_modify(|it| it.1 = Some(view));
            }
        }
        Ok(())
    }

    fn change(&self) -> RefMut<'_, Contributions> {
        self.env.changed();
        self.contributions.borrow_mut()
    }
}
