//! The life of one plugin folder: built, started, swapped, restarted, stopped.

use std::{
    cell::{Ref, RefCell},
    fs,
    rc::Rc,
    time::{Duration, Instant},
};

use alta_plugin_api::{OnFailure, wire::Activated};
use anyhow::{Context, anyhow, bail, ensure};
use tokio::{sync::Mutex, task::JoinHandle};

use super::{
    build::{Builder, Cache, Job, Sources, TestRun},
    consent::{Cause, Consent},
    discover::Found,
    env::Env,
    owner::SlotOwner,
    runtime::{self, Instance, Log, StartError},
    standing::{Phase, Running, Standing, remember},
};
use crate::protocol::{PluginReport, PluginScope, PluginState, Tone};

/// The waits before each restart in a row. After the last it stays down.
const BACKOFF: [Duration; 3] =
    [Duration::from_millis(100), Duration::from_millis(500), Duration::from_secs(2)];
/// A plugin that has run this long starts the count again.
const STEADY: Duration = Duration::from_secs(60);

pub(super) struct Slot {
    env: Rc<Env>,
    builder: Rc<Builder>,
    cache: Cache,
    log: Rc<Log>,
    consent: Consent,
    /// One load or restart at a time.
    turn: Mutex<()>,
    standing: RefCell<Standing>,
}

impl Slot {
    pub fn new(env: Rc<Env>, builder: Rc<Builder>, found: Found) -> Rc<Self> {
        let cache = Cache::new(&env.paths, &found.id, &found.folder);
        Rc::new(Self {
            log: Rc::new(Log::new(env.clone(), &found.id)),
            standing: RefCell::new(Standing::new(found, cache.record())),
            consent: Consent::default(),
            turn: Mutex::new(()),
            env,
            builder,
            cache,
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

    pub fn report(&self) -> PluginReport {
        let standing = self.standing();
        let is_built = standing.on_disk.as_ref().is_some_and(|it| self.cache.binary(it).exists());
        standing.report(is_built, self.log.tail())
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

    pub fn log(&self) -> &Log {
        &self.log
    }

    fn pass_on_options(&self) {
        let standing = self.standing();
        if let Some(instance) = standing.running.as_ref().map(|running| running.lease.share()) {
            for (index, (id, _)) in instance.members().iter().enumerate() {
                instance.configure(index, standing.found.options_of(id));
            }
        }
    }

    /// Stops it for good: its folder is gone.
    pub fn abandon(&self) {
        self.update(Found { held: Some(PluginState::Disabled), ..self.found() });
    }

    pub fn clear_cache(&self) {
        self.cache.clear();
    }

    /// Reads the source again. Returns whether it changed.
    pub async fn look(&self) -> bool {
        let found = self.found();
        if !found.has_live_source() {
            return false;
        }
        let sources = Sources::read(&found.folder).await;
        self.change(|it| {
            if let Err(error) = &sources {
                it.add_problem(unreadable(&found, error).to_string());
            }
            it.saw(sources.as_ref().ok())
        })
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
        let sources = self.approved_sources(Cause::Asked).await?;
        let phase = self.standing().phase;
        let _restore = OnDrop(|| self.change(|it| it.phase = phase));
        let binary = self.cache.binary(&self.binary_for(&sources, Cause::Asked).await?);
        // `--help` names its command lines, though it may never have run.
        if let Ok(mut link) = runtime::spawn(&self.env, &binary, self.log.clone())
            && let Ok(plugins) = link.hello().await
        {
            let lines = plugins.into_iter().flat_map(|about| about.command_lines).collect();
            let record = self.cache.update(|record| record.command_lines = lines);
            self.change(|it| it.record = record);
        }
        Ok(())
    }

    pub async fn test(&self) -> anyhow::Result<TestRun> {
        let (found, sources) = (self.found(), self.approved_sources(Cause::Asked).await?);
        self.builder.test(self.job(&found, &sources, false)).await
    }

    /// Before it has started, so that no call goes unjudged if it never does.
    pub fn expect_guard(&self, guard: (String, OnFailure)) {
        self.change(|it| {
            it.record.guards.retain(|(id, _)| *id != guard.0);
            it.record.guards.push(guard);
        });
    }

    pub fn count_hook(&self, time: Duration) {
        self.change(|it| (it.hook_calls, it.hook_time) = (it.hook_calls + 1, it.hook_time + time));
    }

    /// Keeps a problem for its report and its log. Returns it as kept.
    pub fn note(&self, problem: &str) -> String {
        self.log.note(problem);
        let problem = self.log.redact(problem);
        self.change(|it| it.add_problem(problem.clone()));
        problem
    }

    /// Notes a problem, and tells the user too.
    pub fn warn(&self, problem: &str) {
        self.env.host.notice(Tone::Warning, self.note(problem));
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

    async fn approved_sources(&self, cause: Cause) -> anyhow::Result<Sources> {
        let found = self.found();
        let id = &found.id;
        match found.held {
            None => {
                ensure!(found.built_in.is_none(), "Plugin {id} is built in, and has no source.")
            }
            Some(PluginState::Disabled) if found.remarks.is_empty() => {
                bail!("Plugin {id} is switched off; `altatui plugin enable {id}` switches it on.")
            }
            Some(_) => bail!("Plugin {id} cannot run. {}", found.remarks.join(" ")),
        }
        let sources = Sources::read(&found.folder).await;
        self.change(|it| it.saw(sources.as_ref().ok()));
        let sources = sources.map_err(|error| unreadable(&found, &error))?;
        let given = self.consent.obtain(&self.env, &found, sources.hash(), cause).await;
        ensure!(given, "Plugin {id} has changed and was not built; `/reload {id}` builds it.");
        Ok(sources)
    }

    async fn swap(self: &Rc<Self>, cause: Cause) -> anyhow::Result<()> {
        let failed = |error: StartError| anyhow!("Plugin {} {}.", self.id(), error.reason);
        if self.standing().found.built_in.is_some() {
            return self.start("", 0).await.map_err(failed);
        }
        let sources = self.approved_sources(cause).await?;
        self.change(|it| it.problems.clear());
        let cached = self.cache.binary(sources.hash());
        let was_cached = cached.exists();
        let mut started = self.start(&self.binary_for(&sources, cause).await?, 0).await;
        if was_cached && started.as_ref().is_err_and(|error| error.mute) {
            // The file may have been cut short by a crash or a full disk.
            fs::remove_file(cached).context("cannot remove a damaged binary from the cache")?;
            started = self.start(&self.binary_for(&sources, cause).await?, 0).await;
        }
        started.map_err(failed)
    }

    /// Starts the last good version if none runs. Returns what to tell the user.
    async fn fall_back(self: &Rc<Self>, error: &anyhow::Error) -> String {
        let good = self.cache.record().good.filter(|_| self.standing().is_down());
        if let Some(hash) = good {
            let _ = self.start(&hash, 0).await;
        }
        let stands_in = self.standing().running.is_some();
        let comfort = if stands_in { " The last good version is running." } else { "" };
        self.note(&format!("{error:#}{comfort}"))
    }

    /// The hash under which the cache holds the binary of these sources, built now if need be.
    async fn binary_for(&self, sources: &Sources, cause: Cause) -> anyhow::Result<String> {
        let found = self.found();
        let vouched = found.scope == PluginScope::Project && cause != Cause::Launch;
        let mut hash = sources.hash().to_owned();
        if self.cache.binary(&hash).exists() {
            // An edit that did not compile may have been undone.
            let record = self.cache.update(|record| {
                if record.build.take_if(|build| !build.succeeded).is_some() {
                    record.diagnostics.clear();
                }
            });
            self.change(|it| it.record = record);
        } else {
            hash = self.build(&found, sources, vouched || found.scope == PluginScope::User).await?;
        }
        // Only what was built is approved: the folder may have changed again meanwhile.
        if vouched && Sources::read(&found.folder).await.is_ok_and(|now| now.hash() == hash) {
            self.env.host.approve(&found.folder);
        }
        Ok(hash)
    }

    async fn build(
        &self,
        found: &Found,
        sources: &Sources,
        may_pin: bool,
    ) -> anyhow::Result<String> {
        self.change(|it| it.phase = Phase::Building);
        let build = self.builder.build(self.job(found, sources, may_pin)).await;
        let record = self.cache.update(|record| {
            (record.build, record.diagnostics) = (Some(build.summary), build.diagnostics);
        });
        let first = record.diagnostics.first().map(|error| match &error.location {
            Some(at) => {
                let file = self.env.paths.display(&at.file);
                format!("{file}:{}:{}: {}", at.line, at.column, error.message)
            }
            None => error.message.clone(),
        });
        self.change(|it| {
            it.record = record;
            // The lock file that the build wrote is no edit.
            if it.on_disk.as_deref() == Some(sources.hash()) && build.hash.is_some() {
                it.on_disk.clone_from(&build.hash);
            }
        });
        let failed =
            || format!("Plugin {} did not build: {}.", found.id, first.unwrap_or_default());
        build.hash.with_context(failed)
    }

    fn job<'a>(&'a self, found: &'a Found, sources: &'a Sources, may_pin: bool) -> Job<'a> {
        Job { id: &found.id, folder: &found.folder, sources, cache: &self.cache, may_pin }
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
            None => runtime::spawn(&self.env, &self.cache.binary(hash), self.log.clone())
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
            let record = self.cache.update(|record| remember(record, &running));
            self.change(|it| it.record = record);
        }
        let old = self.change(|it| it.running.replace(running));
        old.iter().for_each(|old| instance.reopen_views(&old.lease));
        retire(old);
        instance.tell_own(None, &Activated);
        self.pass_on_options();
        Ok(())
    }

    /// Restarts the instance if it ends while it is the one that runs.
    fn keep_up(self: &Rc<Self>, instance: Rc<Instance>, restarts: usize) {
        let (slot, since) = (self.clone(), Instant::now());
        self.env.spawn(async move {
            let reason = instance.ended().await;
            if slot.env.closing.is_cancelled() {
                return;
            }
            let current = |it: &mut Running| Rc::ptr_eq(&it.lease.share(), &instance);
            let Some(Running { hash, .. }) = slot.change(|it| it.running.take_if(current)) else {
                return;
            };
            slot.change(|it| it.phase = Phase::Starting);
            slot.restart(&hash, reason, if since.elapsed() < STEADY { restarts } else { 0 }).await;
        });
    }

    async fn restart(self: &Rc<Self>, hash: &str, mut reason: String, mut restarts: usize) {
        let (_turn, id) = (self.turn.lock().await, self.id());
        // A reload that was under way may have brought it up.
        while self.standing().is_down() {
            let Some(wait) = BACKOFF.get(restarts) else {
                self.warn(&format!(
                    "Plugin {id} {reason}. It keeps failing, and stays down until `/reload {id}`."
                ));
                break;
            };
            self.warn(&format!("Plugin {id} {reason}. It is being restarted."));
            tokio::time::sleep(*wait).await;
            restarts += 1;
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
        running.lease.cancel_dialogs();
    }
}

fn unreadable(found: &Found, error: &anyhow::Error) -> anyhow::Error {
    anyhow!("Plugin {} cannot be built: {error:#}.", found.id)
}

struct OnDrop<F: Fn()>(F);

impl<F: Fn()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}
