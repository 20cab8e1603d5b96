//! The life of one plugin folder: started, swapped, restarted, stopped.

use std::{
    cell::{Ref, RefCell},
    fs,
    rc::Rc,
    time::{Duration, Instant},
};

use alta_plugin_api::{Event, wire::Activated};
use anyhow::{Context, anyhow};
use tokio::{sync::Mutex, task::JoinHandle};

use super::{
    build::{Builder, Sources},
    consent::Cause,
    discover::Found,
    env::Env,
    journal::Journal,
    owner::SlotOwner,
    report::{guards, note_start},
    runtime::{self, Instance, Lease, StartError},
    source::Source,
};
use crate::protocol::{PluginState, Tone};

/// The waits before each restart in a row. After the last it stays down.
const BACKOFF: [Duration; 3] =
    [Duration::from_millis(100), Duration::from_millis(500), Duration::from_secs(2)];
/// A plugin that has run this long starts the count again.
const STEADY: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    /// Nothing is under way, and nothing went wrong that left it down.
    Quiet,
    Building,
    Starting,
    Failed,
}

pub(super) struct Running {
    pub lease: Rc<Lease>,
    /// Of its source.
    pub hash: String,
    /// What it was started with.
    found: Found,
}

pub(super) struct Standing {
    pub found: Found,
    pub phase: Phase,
    pub running: Option<Running>,
}

impl Standing {
    /// Whether it is on its way up, with no earlier version standing in.
    pub fn is_pending(&self) -> bool {
        let just_crashed = self.running.as_ref().is_some_and(|it| !it.lease.line.is_running());
        just_crashed || (self.is_down() && self.phase != Phase::Failed)
    }

    /// Whether it should be running and is not.
    pub fn is_down(&self) -> bool {
        self.found.held.is_none() && self.running.is_none() && self.phase != Phase::Quiet
    }
}

pub(super) struct Slot {
    env: Rc<Env>,
    pub source: Source,
    pub journal: Journal,
    /// One load or restart at a time.
    turn: Mutex<()>,
    standing: RefCell<Standing>,
}

impl Slot {
    pub fn new(env: Rc<Env>, builder: Rc<Builder>, found: Found) -> Rc<Self> {
        Rc::new(Self {
            source: Source::new(env.clone(), builder, &found),
            journal: Journal::new(env.clone(), &found.id),
            turn: Mutex::new(()),
            standing: RefCell::new(Standing { found, phase: Phase::Quiet, running: None }),
            env,
        })
    }

    pub fn standing(&self) -> Ref<'_, Standing> {
        self.standing.borrow()
    }

    pub fn found(&self) -> Found {
        self.standing().found.clone()
    }

    pub fn id(&self) -> String {
        self.standing().found.id.clone()
    }

    /// The version that runs, without keeping it running.
    pub fn instance(&self) -> Option<Rc<Instance>> {
        Some(self.standing().running.as_ref()?.lease.share())
    }

    /// Whether its file had a plugin of this full id when it last started.
    pub fn has_member(&self, id: &str) -> bool {
        self.source.record().members.iter().any(|member| member == id)
    }

    /// Whether a reload would change anything.
    pub fn is_outdated(&self) -> bool {
        let (standing, on_disk) = (self.standing(), self.source.on_disk());
        let current = |it: &Running| {
            Some(&it.hash) == on_disk.as_ref()
                && it.found.same_options(&standing.found, &it.lease.setting_keys())
        };
        standing.found.held.is_none()
            && !standing.is_pending()
            && !standing.running.as_ref().is_some_and(current)
    }

    /// Takes in what a new look at folders and config found, and stops it if that says so.
    pub fn update(&self, found: Found) {
        self.change(|it| {
            if found.held.is_some() {
                retire(it.running.take());
                it.phase = Phase::Quiet;
            }
            it.found = found;
        });
        self.pass_on_options();
    }

    fn pass_on_options(&self) {
        if let Some(instance) = self.instance() {
            for (index, (id, _)) in instance.members().iter().enumerate() {
                instance.configure(index, self.standing().found.options_of(id));
            }
        }
    }

    /// Stops it for good: its folder is gone.
    pub fn abandon(&self) {
        self.update(Found { held: Some(PluginState::Disabled), ..self.found() });
    }

    /// Reads the source again. Returns whether it changed.
    pub async fn look(&self) -> bool {
        let (found, before) = (self.found(), self.source.on_disk());
        if found.has_live_source()
            && let Err(error) = self.source.read(&found).await
        {
            self.journal.list(error.to_string());
        }
        self.source.on_disk() != before
    }

    /// Builds it if need be and swaps it in. If that fails, the last good version runs.
    pub fn load(self: &Rc<Self>, cause: Cause) -> JoinHandle<Option<anyhow::Result<()>>> {
        // At once, so that no run slips in ahead of it.
        self.change(|it| {
            if it.running.is_none() && !it.is_pending() {
                it.phase = Phase::Starting;
            }
        });
        let slot = self.clone();
        self.env.spawn(async move {
            let _turn = slot.turn.lock().await;
            let outcome = match slot.swap(cause).await {
                Ok(()) => Ok(()),
                Err(error) => Err(anyhow!(slot.fall_back(&error).await)),
            };
            slot.rest();
            outcome
        })
    }

    /// Loads it in the background, and tells the user how that went.
    pub fn load_and_tell(self: &Rc<Self>, cause: Cause) {
        let (slot, began, loading) = (self.clone(), Instant::now(), self.load(cause));
        self.env.spawn(async move {
            let (id, host) = (slot.id(), &slot.env.host);
            match loading.await.ok().flatten() {
                Some(Err(error)) => host.notice(Tone::Error, error.to_string()),
                Some(Ok(())) if cause != Cause::Launch => {
                    let seconds = began.elapsed().as_secs_f32();
                    host.notice(Tone::Success, format!("Plugin {id} loaded in {seconds:.1} s."));
                }
                _ => {}
            }
        });
    }

    /// Builds it without starting it.
    pub async fn build_only(&self) -> anyhow::Result<()> {
        let _turn = self.turn.lock().await;
        let sources = self.source.read_approved(&self.found(), Cause::Asked).await?;
        let phase = self.standing().phase;
        // A crash meanwhile has set a phase of its own, on which the restart depends.
        let _restore = OnDrop(|| {
            if self.standing().phase == Phase::Building {
                self.change(|it| it.phase = phase);
            }
        });
        let binary = self.source.binary(&self.provide(&sources, Cause::Asked).await?);
        // `--help` names its command lines, though it may never have run.
        if let Ok(mut link) = runtime::spawn(&self.env, &binary, self.journal.log.clone())
            && let Ok(plugins) = link.hello().await
        {
            let lines = plugins.into_iter().flat_map(|about| about.command_lines).collect();
            self.source.remember(|record| record.command_lines = lines);
        }
        Ok(())
    }

    fn change<T>(&self, change: impl FnOnce(&mut Standing) -> T) -> T {
        self.env.changed();
        change(&mut self.standing.borrow_mut())
    }

    fn rest(&self) {
        self.change(|it| {
            let as_it_should = it.running.is_some() || it.found.held.is_some();
            it.phase = if as_it_should { Phase::Quiet } else { Phase::Failed };
        });
    }

    async fn swap(self: &Rc<Self>, cause: Cause) -> anyhow::Result<()> {
        let failed = |error: StartError| anyhow!("Plugin {} {}.", self.id(), error.reason);
        if self.standing().found.built_in.is_some() {
            return self.start("", 0).await.map_err(failed);
        }
        let sources = self.source.read_approved(&self.found(), cause).await?;
        self.journal.forget_problems();
        let cached = self.source.binary(sources.hash());
        let was_cached = cached.exists();
        let mut started = self.start(&self.provide(&sources, cause).await?, 0).await;
        if was_cached && started.as_ref().is_err_and(|error| error.mute) {
            // The file may have been cut short by a crash or a full disk.
            fs::remove_file(cached).context("cannot remove a damaged binary from the cache")?;
            started = self.start(&self.provide(&sources, cause).await?, 0).await;
        }
        started.map_err(failed)
    }

    /// Starts the last good version if none runs. Returns what to tell the user.
    async fn fall_back(self: &Rc<Self>, error: &anyhow::Error) -> String {
        let good = self.source.last_good().filter(|_| self.standing().is_down());
        if let Some(hash) = good {
            let _ = self.start(&hash, 0).await;
        }
        let stands_in = self.standing().running.is_some();
        let comfort = if stands_in { " The last good version is running." } else { "" };
        self.journal.note(&format!("{error:#}{comfort}"))
    }

    async fn provide(&self, sources: &Sources, cause: Cause) -> anyhow::Result<String> {
        if !self.source.binary(sources.hash()).exists() {
            self.change(|it| it.phase = Phase::Building);
        }
        self.source.provide(&self.found(), sources, cause).await
    }

    /// Starts a binary, and only once it is ready lets go of the one before.
    async fn start(self: &Rc<Self>, hash: &str, restarts: usize) -> Result<(), StartError> {
        let found = self.found();
        let switched_off = || StartError { reason: "was switched off".into(), mute: false };
        if found.held.is_some() {
            return Err(switched_off());
        }
        self.change(|it| it.phase = Phase::Starting);
        let link = match found.built_in {
            Some(built_in) => runtime::host((built_in.make)(built_in.description)),
            None => runtime::spawn(&self.env, &self.source.binary(hash), self.journal.log.clone())
                .map_err(|e| StartError { reason: format!("cannot be run: {e}"), mute: true })?,
        };
        let owner = SlotOwner::new(&self.env, self, found.clone());
        let lease = Rc::new(Instance::start(self.env.clone(), link, Rc::new(owner)).await?);
        if self.standing().found.held.is_some() {
            return Err(switched_off());
        }
        self.keep_up(lease.share(), restarts);
        let (instance, running) = (lease.share(), Running { lease, hash: hash.into(), found });
        if running.found.built_in.is_none() {
            self.source.remember(|record| note_start(record, hash, &instance));
        }
        let old = self.change(|it| it.running.replace(running));
        old.iter().for_each(|old| instance.reopen_views(&old.lease));
        retire(old);
        instance.tell_own(None, None, &Activated);
        if let Some(session) = self.env.shown_session.borrow().clone() {
            instance.tell_own(None, Some(session), &Event::SessionShown);
        }
        self.pass_on_options();
        Ok(())
    }

    /// Restarts the instance if it ends while it is the one that runs.
    fn keep_up(self: &Rc<Self>, instance: Rc<Instance>, restarts: usize) {
        let (slot, since) = (self.clone(), Instant::now());
        self.env.spawn(async move {
            let reason = instance.line.ended().await;
            if slot.env.closing.is_cancelled() {
                return;
            }
            let current = |it: &mut Running| Rc::ptr_eq(&it.lease.share(), &instance);
            let Some(Running { hash, .. }) = slot.change(|it| it.running.take_if(current)) else {
                return;
            };
            slot.change(|it| it.phase = Phase::Starting);
            if slot.standing().found.built_in.is_none() {
                // It may have added one since it started.
                slot.source.remember(|record| record.guards = guards(&instance));
            }
            slot.restart(&hash, reason, if since.elapsed() < STEADY { restarts } else { 0 }).await;
        });
    }

    async fn restart(self: &Rc<Self>, hash: &str, mut reason: String, mut restarts: usize) {
        let (_turn, id) = (self.turn.lock().await, self.id());
        // A reload that was under way may have brought it up.
        while self.standing().is_down() {
            let Some(wait) = BACKOFF.get(restarts) else {
                self.journal.warn(&format!(
                    "Plugin {id} {reason}. It keeps failing, and stays down until `/reload {id}`."
                ));
                break;
            };
            self.journal.warn(&format!("Plugin {id} {reason}. It is being restarted."));
            tokio::time::sleep(*wait).await;
            restarts += 1;
            // The cache may have been emptied, or taken over by newer versions.
            if self.standing().found.built_in.is_none() && !self.source.binary(hash).exists() {
                if let Err(error) = self.swap(Cause::Unasked).await {
                    self.journal.warn(&format!("{error:#}"));
                }
                break;
            }
            if let Err(error) = self.start(hash, restarts).await {
                reason = error.reason;
            }
        }
        self.rest();
    }
}

/// Lets go of a version. It stops once the calls that it has are done.
fn retire(running: Option<Running>) {
    if let Some(running) = running {
        running.lease.retire();
    }
}

struct OnDrop<F: Fn()>(F);

impl<F: Fn()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}
