//! All the plugins of a launch.

use std::{
    cell::{Cell, RefCell},
    path::{Path, PathBuf},
    rc::Rc,
    sync::Arc,
    time::Duration,
};

use alta_plugin_api::{
    Config, Delta, Event, ModelList,
    wire::{Contribution, Hook, Key},
};
use anyhow::{Context, bail, ensure};
use tokio::sync::Notify;

use super::{
    Hooks, Host, Launch, PluginConfigs, Roster, TestRun,
    build::Builder,
    consent::Cause,
    discover::{discover, root},
    env::Env,
    manage,
    publish::Published,
    runtime::News,
    samples::templates,
    slot::Slot,
    watch,
};
use crate::{
    config::Paths,
    protocol::{PluginOverview, PluginReport, PluginScope, PluginState, Tone},
};

/// However fast plugins change what they show, the front end hears of it no more often than this.
const FRAME: Duration = Duration::from_millis(16);

pub struct Supervisor {
    pub(super) env: Rc<Env>,
    builder: Rc<Builder>,
    slots: RefCell<Vec<Rc<Slot>>>,
    configs: RefCell<PluginConfigs>,
    trusted: Cell<bool>,
    /// Whether it runs plugins. A command line only manages them.
    pub(super) started: Cell<bool>,
    observed: Cell<bool>,
    published: RefCell<Published>,
    /// Has the watcher look at the sources.
    stir: Arc<Notify>,
}

impl Supervisor {
    /// Reads nothing and starts nothing. `trusted` says whether the project's plugins may run.
    pub fn new(
        launch: Launch,
        host: Rc<dyn Host>,
        configs: PluginConfigs,
        trusted: bool,
    ) -> Rc<Self> {
        let env = Rc::new(Env::new(launch, host));
        Rc::new(Self {
            builder: Rc::new(Builder::new(env.clone())),
            env,
            slots: RefCell::default(),
            configs: RefCell::new(configs),
            trusted: Cell::new(trusted),
            started: Cell::new(false),
            observed: Cell::new(false),
            published: RefCell::default(),
            stir: Arc::default(),
        })
    }

    /// Brings up every plugin in the background, on the current `LocalSet`.
    pub fn start(self: &Rc<Self>) {
        self.started.set(true);
        self.report_progress();
        if self.env.off {
            return;
        }
        self.scan();
        self.launch();
        let unsupported = self.slots().into_iter().map(|slot| slot.found());
        for found in unsupported.filter(|found| found.held == Some(PluginState::Unsupported)) {
            let text = format!("Plugin {} is left alone. {}", found.id, found.remarks.join(" "));
            self.env.host.notice(Tone::Warning, text);
        }
        if !self.env.headless {
            let this = self.clone();
            self.env.spawn(async move {
                if let Err(error) = watch::watch(|| this.slots(), this.stir.clone()).await {
                    tracing::warn!("cannot watch the plugins' sources: {error}");
                }
            });
            self.env.spawn(self.clone().watch_config());
        }
    }

    /// Brings up only the plugins that have a source, since no built-in one concerns providers.
    pub fn start_for_providers(self: &Rc<Self>) {
        self.report_progress();
        self.scan();
        for slot in self.slots().iter().filter(|slot| slot.standing().found.has_live_source()) {
            slot.load_and_tell(Cause::Launch);
        }
    }

    /// Picks up edits by hand, from when the first plugin declares a setting.
    async fn watch_config(self: Rc<Self>) {
        let has_settings = |slot: &Rc<Slot>| {
            slot.standing().running.as_ref().is_some_and(|it| !it.lease.setting_keys().is_empty())
        };
        let (mut changes, paths) = (self.env.changes(), self.paths());
        while !self.slots().iter().any(has_settings) && changes.changed().await.is_ok() {}
        let files = [paths.user_config()].into_iter().chain(paths.project_config()).collect();
        if let Err(error) = watch::watch_files(files, || self.reconfigure()).await {
            tracing::warn!("cannot watch the config: {error}");
        }
    }

    /// Sends the host what plugins show, and the progress of builds, from now on.
    pub fn report_progress(self: &Rc<Self>) {
        let (this, mut changes) = (self.clone(), self.env.changes());
        self.env.spawn(async move {
            while changes.changed().await.is_ok() {
                this.publish();
                let _ = tokio::time::timeout(FRAME, this.env.hurry.notified()).await;
            }
        });
    }

    /// Starts or stops the project's plugins. Trust must have been checked just now.
    pub fn set_trusted(&self, trusted: bool, configs: PluginConfigs) {
        self.trusted.set(trusted);
        self.configs.replace(configs);
        self.scan();
        self.launch();
        // They read the project's files as they start.
        for slot in self.slots().iter().filter(|slot| slot.found().built_in.is_some()) {
            if slot.found().held.is_none() {
                slot.load_and_tell(Cause::Launch);
            }
        }
    }

    /// Stops every plugin and every build, and waits until the plugins are gone.
    pub async fn shutdown(&self) {
        // A short run may be over before a clash was told.
        self.publish();
        self.env.closing.cancel();
        self.env.processes.closed().await;
        self.slots.take();
    }

    /// Whether a background task has asked the engine to stay.
    pub fn keeps_engine(&self) -> bool {
        !self.env.holds.is_closed()
    }

    /// Waits until none has.
    pub async fn engine_released(&self) {
        self.env.holds.closed().await;
    }

    /// Whether a plugin that is not built in is still on its way up.
    pub fn awaits_source_plugin(&self) -> bool {
        self.slots()
            .iter()
            .any(|it| it.standing().is_pending() && it.standing().found.built_in.is_none())
    }

    /// The plugins that are still on their way up.
    pub fn pending(&self) -> Vec<String> {
        self.slots().iter().filter(|slot| slot.standing().is_pending()).map(|it| it.id()).collect()
    }

    /// Waits until every plugin runs or has failed.
    pub async fn settled(&self) {
        let mut changes = self.env.changes();
        while !self.pending().is_empty() && changes.changed().await.is_ok() {}
    }

    /// Fails while a plugin with `required = true` is not running.
    pub fn check_required(&self) -> anyhow::Result<()> {
        let runs = |id: &str| {
            self.slots().iter().any(|slot| {
                let standing = slot.standing();
                let Some(running) = &standing.running else { return false };
                standing.found.id == id || running.lease.members().iter().any(|it| it.0 == id)
            })
        };
        for (id, config) in self.configs.borrow().iter().filter(|_| !self.env.off) {
            if config.required && config.enabled != Some(false) && !runs(id) {
                bail!(
                    "The required plugin {id} is not running; `altatui plugin status {id}` says why."
                );
            }
        }
        Ok(())
    }

    pub fn roster(&self) -> Roster {
        Roster::of(&self.slots(), &*self.env.host)
    }

    /// Names what adds providers or changes models or the config. A reload gives it other names.
    pub fn model_shapers(&self) -> Vec<(u64, Key)> {
        let shapes = |contribution: &Contribution| match contribution {
            Contribution::Hook(name) => [Config::NAME, ModelList::NAME].contains(&name.as_str()),
            other => matches!(other, Contribution::Provider(_)),
        };
        let mut shapers = Vec::new();
        for slot in self.slots.borrow().iter() {
            if let Some(lease) = slot.standing().running.as_ref().map(|running| &running.lease) {
                let all = lease.contributions();
                let keys = all.iter().filter(|(_, (it, _))| shapes(it)).map(|(key, _)| *key);
                shapers.extend(keys.map(|key| (lease.number(), key)));
            }
        }
        shapers
    }

    pub fn hooks<H: Hook>(&self, session: Option<String>) -> Hooks<'_, H> {
        Hooks::of(self, &self.slots.borrow(), session)
    }

    /// Tells the observers, if there are any, and waits for none.
    pub fn tell_event(&self, session: Option<String>, event: impl FnOnce() -> Event) {
        self.hooks::<Event>(session).tell(|| News::event(&event()));
    }

    pub fn tell_delta(&self, session: String, delta: impl FnOnce() -> Delta) {
        self.hooks::<Delta>(Some(session)).tell(|| News::Delta(delta()));
    }

    /// While on, the host is sent the overview, and every change to it.
    pub async fn observe(&self, on: bool) {
        self.observed.set(on);
        self.published.borrow_mut().forget_overview();
        if on {
            self.refresh().await;
            self.publish();
        }
    }

    /// Looks at the config, the folders and the sources again. It starts nothing.
    pub async fn refresh(&self) {
        self.reconfigure();
        for slot in self.slots() {
            slot.look().await;
        }
    }

    pub fn overview(&self) -> PluginOverview {
        let clashes = self.roster().clashes;
        let report = |slot: &Rc<Slot>| {
            let mut report = slot.report();
            let own = clashes.iter().filter(|(id, _)| *id == report.id);
            report.problems.extend(own.map(|(_, clash)| clash.clone()));
            report
        };
        PluginOverview {
            plugins: self.slots().iter().map(report).collect(),
            templates: templates(),
            problems: self.builder.missing_toolchain().into_iter().collect(),
        }
    }

    pub fn report(&self, id: &str) -> anyhow::Result<PluginReport> {
        let id = self.slot(id)?.id();
        self.overview().plugins.into_iter().find(|report| report.id == id).context("it is gone")
    }

    /// The id of the plugin with this `plugin.rs`, if it is one that may run here.
    pub fn runs_as(&self, source: &Path) -> Option<String> {
        let mut all = self.slots().into_iter().map(|slot| slot.found());
        all.find(|it| it.has_live_source() && Some(&*it.folder) == source.parent()).map(|it| it.id)
    }

    /// Where the plugin of this id is now; with a scope, where a new one would be.
    pub(super) fn folder_of(&self, id: &str, new_in: Option<PluginScope>) -> PathBuf {
        self.reconfigure();
        match (new_in, self.slot(id)) {
            (None, Ok(slot)) => slot.found().folder,
            _ => root(&self.env.paths, new_in.unwrap_or(PluginScope::User))
                .unwrap_or_default()
                .join(id),
        }
    }

    /// Builds a plugin that the user named or approved, and swaps it in if plugins run here.
    pub async fn reload(&self, id: &str) -> anyhow::Result<()> {
        self.reconfigure();
        let slot = self.slot(id)?;
        match self.started.get() {
            true => slot.load(Cause::Asked).await?.context("altatui is closing")?,
            false => slot.build_only().await,
        }
    }

    /// Like `reload`, but in the background, and the user is told how it went.
    pub fn reload_and_tell(&self, id: &str) -> anyhow::Result<()> {
        self.reconfigure();
        self.slot(id)?.load_and_tell(Cause::Asked);
        Ok(())
    }

    /// Reloads, in the background, those whose source or options changed or which are not running.
    /// Returns their number.
    pub async fn reload_outdated(&self) -> usize {
        self.refresh().await;
        let mut slots = self.slots();
        slots.retain(|slot| slot.standing().is_outdated());
        slots.iter().for_each(|slot| slot.load_and_tell(Cause::Unasked));
        slots.len()
    }

    pub async fn build(&self, id: &str) -> anyhow::Result<()> {
        self.slot(id)?.build_only().await
    }

    pub async fn test(&self, id: &str) -> anyhow::Result<TestRun> {
        self.slot(id)?.test().await
    }

    /// Begins to compile what every plugin needs.
    pub fn prepare(&self) {
        let builder = self.builder.clone();
        self.env.spawn(async move { builder.prepare().await });
    }

    /// Writes a new plugin's folder. It is not built yet.
    pub fn create(&self, id: &str, template: &str, scope: PluginScope) -> anyhow::Result<()> {
        let folder = manage::create(&self.env.paths, id, template, scope)?;
        self.welcome(folder, scope);
        Ok(())
    }

    /// Copies a plugin from a folder or a git URL, and returns its id. It is not built yet.
    pub async fn add(
        &self,
        source: &str,
        id: Option<&str>,
        scope: PluginScope,
    ) -> anyhow::Result<String> {
        let (id, folder) = manage::add(&self.env, source, id, scope).await?;
        self.welcome(folder, scope);
        Ok(id)
    }

    /// Stops a plugin and moves its folder away. Returns where to.
    pub fn remove(&self, id: &str) -> anyhow::Result<PathBuf> {
        let slot = self.slot(id)?;
        let kept = manage::remove(&self.env.paths, &slot.found())?;
        slot.clear_cache();
        self.reconfigure();
        self.start_stopped(id);
        Ok(kept)
    }

    /// Switches a plugin, or one of the several in a file, on or off for good.
    pub fn set_enabled(&self, id: &str, enabled: bool) -> anyhow::Result<()> {
        let slot = self.slot(id)?;
        let id = id.split('@').next().unwrap_or(id);
        manage::set_key(&self.env.paths.user_config(), id, "enabled", Some(enabled.into()))?;
        self.reconfigure();
        let holds = self.configs.borrow().get(id).and_then(|it| it.enabled) == Some(enabled);
        ensure!(holds, "the project's .alta/config.toml decides whether plugin {id} is enabled");
        if self.started.get() && slot.standing().is_outdated() && (enabled || slot.id() != id) {
            slot.load_and_tell(Cause::Unasked);
        }
        Ok(())
    }

    pub fn host(&self) -> &dyn Host {
        &*self.env.host
    }

    pub(super) fn paths(&self) -> &Paths {
        &self.env.paths
    }

    pub(super) fn is_trusted(&self) -> bool {
        self.trusted.get()
    }

    pub(super) fn slots(&self) -> Vec<Rc<Slot>> {
        self.slots.borrow().clone()
    }

    /// By its id, or by `id.name` for one of the several in its file.
    pub(super) fn slot(&self, id: &str) -> anyhow::Result<Rc<Slot>> {
        let slots = self.slots();
        let member = format!("({id})");
        let holds = |slot: &&Rc<Slot>| {
            let standing = slot.standing();
            standing.found.members.contains_key(id)
                || standing.record.contributions.iter().any(|it| it.ends_with(&member))
        };
        let found = slots.iter().find(|slot| slot.id() == id).or_else(|| slots.iter().find(holds));
        found.cloned().with_context(|| {
            let ids: Vec<_> = slots.iter().map(|slot| slot.id()).collect();
            let known = if ids.is_empty() { "none".into() } else { ids.join(", ") };
            format!("there is no plugin `{id}`; installed: {known}")
        })
    }

    fn welcome(&self, folder: PathBuf, scope: PluginScope) {
        if scope == PluginScope::Project {
            self.env.host.approve(&folder);
        }
        self.reconfigure();
    }

    /// Starts a plugin that nothing holds back any longer.
    fn start_stopped(&self, id: &str) {
        if let Ok(slot) = self.slot(id)
            && self.started.get()
            && slot.standing().is_outdated()
        {
            slot.load_and_tell(Cause::Unasked);
        }
    }

    fn launch(&self) {
        for slot in self.slots().iter().filter(|_| self.started.get()) {
            let untried = slot.standing().running.is_none() && !slot.standing().is_down();
            if untried && slot.standing().found.held.is_none() {
                slot.load_and_tell(Cause::Launch);
            }
        }
    }

    /// Reads the config and the folders again. A broken config leaves the last one in force.
    pub(super) fn reconfigure(&self) {
        match self.env.host.configs() {
            Ok(configs) => drop(self.configs.replace(configs)),
            Err(error) => self.env.host.notice(Tone::Warning, format!("{error:#}")),
        }
        self.scan();
    }

    pub(super) fn scan(&self) {
        let mut old = self.slots.take();
        let before: Vec<_> = old.iter().map(|slot| slot.found()).collect();
        let may_shadow = |folder: &Path| {
            let stands = before
                .iter()
                .any(|it| it.folder == folder && it.held != Some(PluginState::Untrusted));
            before.is_empty() || stands || self.env.host.is_approved(folder)
        };
        let all = discover(&self.env.paths, &self.configs.borrow(), self.trusted.get(), may_shadow);
        for mut found in all {
            if self.env.off {
                found.hold(
                    PluginState::Disabled,
                    "Plugins are switched off for this launch.".into(),
                );
            }
            let same = |slot: &mut Rc<Slot>| {
                slot.id() == found.id && slot.standing().found.folder == found.folder
            };
            let slot = match old.extract_if(.., same).next() {
                Some(slot) => slot,
                None => Slot::new(self.env.clone(), self.builder.clone(), found.clone()),
            };
            if found.has_live_source() {
                self.stir.notify_one();
            }
            let is_due =
                self.started.get() && before.iter().any(|earlier| found.takes_over_from(earlier));
            slot.update(found);
            if is_due {
                slot.load_and_tell(Cause::Unasked);
            }
            self.slots.borrow_mut().push(slot);
        }
        old.iter().for_each(|slot| slot.abandon());
    }

    fn publish(&self) {
        let overview = self.observed.get().then(|| self.overview());
        let progress = self.builder.progress();
        // The theme may be another.
        self.refit();
        let mut published = self.published.borrow_mut();
        published.update_surfaces(&*self.env.host, self.surfaces());
        published.update(&*self.env.host, self.roster(), progress, overview);
        published.update_shapers(&*self.env.host, self.model_shapers());
    }
}
