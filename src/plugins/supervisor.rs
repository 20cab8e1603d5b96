//! All the plugins of a launch: starting and stopping them, and what the user can have done to them.

use std::{path::PathBuf, rc::Rc};

use alta_plugin_api::{
    Delta, Event,
    wire::{Hook, Key},
};
use anyhow::{Context, ensure};

use super::{
    Hooks, Host, Launch, PluginConfigs, Registry, Roster, Screen, TestRun, consent::Cause,
    env::Env, manage, publish::Publisher, roster, runtime::News, watch,
};
use crate::protocol::{PluginScope, PluginState, Tone};

pub struct Supervisor {
    pub registry: Rc<Registry>,
    pub screen: Screen,
    env: Rc<Env>,
    publisher: Rc<Publisher>,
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
        let registry = Registry::new(env.clone(), configs, trusted);
        let (screen, publisher) = (Screen::new(registry.clone()), Publisher::new(registry.clone()));
        Rc::new(Self { registry, screen, env, publisher })
    }

    /// Brings up every plugin in the background.
    pub fn start(&self) {
        self.report_progress();
        self.registry.start();
        let all = self.registry.slots().into_iter().map(|slot| slot.found());
        for found in all.filter(|found| found.held == Some(PluginState::Unsupported)) {
            let text = format!("Plugin {} is left alone. {}", found.id, found.remarks.join(" "));
            self.env.host.notice(Tone::Warning, text);
        }
        if !self.env.is_headless() && !self.env.off {
            let registry = self.registry.clone();
            self.env.spawn(async move {
                let warn = |error| tracing::warn!("cannot watch the plugins' files: {error}");
                tokio::join!(
                    async { watch::watch_sources(&registry).await.unwrap_or_else(warn) },
                    async { watch::watch_config(&registry).await.unwrap_or_else(warn) },
                )
            });
        }
    }

    /// Brings up only the plugins that have a source, since no built-in one concerns providers.
    pub fn start_for_providers(&self) {
        self.report_progress();
        self.registry.scan();
        for slot in self.registry.slots().iter().filter(|slot| slot.found().has_live_source()) {
            slot.load_and_tell(Cause::Launch);
        }
    }

    /// Brings up one plugin alone, unless it is switched off.
    pub async fn start_alone(&self, id: &str) -> anyhow::Result<()> {
        self.registry.scan();
        let slot = self.registry.slot(id)?;
        if slot.found().held.is_some() {
            return Ok(());
        }
        slot.load(Cause::Launch).await?.context("altatui is closing")?
    }

    /// Sends the host what plugins show, and the progress of builds, from now on.
    pub fn report_progress(&self) {
        self.publisher.start();
    }

    /// While on, the host is sent the overview, and every change to it.
    pub async fn observe(&self, on: bool) {
        self.publisher.observe(on);
        if on {
            self.registry.refresh().await;
            self.publisher.publish();
        }
    }

    /// Stops every plugin and every build, and waits until the plugins are gone.
    pub async fn shutdown(&self) {
        // A short run may be over before a clash was told.
        self.publisher.publish();
        self.env.closing.cancel();
        self.env.processes.closed().await;
        self.registry.clear();
    }

    /// Whether a background task has asked the engine to stay.
    pub fn keeps_engine(&self) -> bool {
        !self.env.holds.is_closed()
    }

    /// Waits until none has.
    pub async fn engine_released(&self) {
        self.env.holds.closed().await;
    }

    pub fn host(&self) -> &dyn Host {
        &*self.env.host
    }

    pub fn roster(&self) -> Roster {
        self.registry.roster()
    }

    /// Names what adds providers or changes models or the config.
    pub fn model_shapers(&self) -> Vec<(u64, Key)> {
        roster::model_shapers(&self.registry)
    }

    pub fn hooks<H: Hook>(&self, session: Option<String>) -> Hooks<'_, H> {
        Hooks::of(self, &self.registry.slots(), session)
    }

    /// Tells the observers, if there are any, and waits for none.
    pub fn tell_event(&self, session: Option<String>, event: impl FnOnce() -> Event) {
        self.hooks::<Event>(session).tell(|| News::event(&event()));
    }

    /// Tells them which session is in front, as it will those that start later.
    pub fn tell_shown(&self, session: Option<String>) {
        // A front end that attaches is shown the session that was in front already.
        if self.env.shown_session.replace(session.clone()) != session {
            self.tell_event(session, || Event::SessionShown);
        }
    }

    pub fn tell_delta(&self, session: String, delta: impl FnOnce() -> Delta) {
        self.hooks::<Delta>(Some(session)).tell(|| News::Delta(delta()));
    }

    /// Builds a plugin that the user named or approved, and swaps it in if plugins run here.
    pub async fn reload(&self, id: &str) -> anyhow::Result<()> {
        self.registry.reconfigure();
        let slot = self.registry.slot(id)?;
        match self.registry.is_started() {
            true => slot.load(Cause::Asked).await?.context("altatui is closing")?,
            false => slot.build_only().await,
        }
    }

    /// Like `reload`, but in the background, and the user is told how it went.
    pub fn reload_and_tell(&self, id: &str) -> anyhow::Result<()> {
        self.registry.reconfigure();
        self.registry.slot(id)?.load_and_tell(Cause::Asked);
        Ok(())
    }

    /// Reloads, in the background, those whose source or options changed or which are not running.
    /// Returns their number.
    pub async fn reload_outdated(&self) -> usize {
        self.registry.refresh().await;
        let mut slots = self.registry.slots();
        slots.retain(|slot| slot.is_outdated());
        slots.iter().for_each(|slot| slot.load_and_tell(Cause::Unasked));
        slots.len()
    }

    pub async fn build(&self, id: &str) -> anyhow::Result<()> {
        self.registry.slot(id)?.build_only().await
    }

    pub async fn test(&self, id: &str) -> anyhow::Result<TestRun> {
        let slot = self.registry.slot(id)?;
        slot.source.test(&slot.found()).await
    }

    /// Begins to compile what every plugin needs.
    pub fn prepare(&self) {
        let builder = self.registry.builder.clone();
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
        let slot = self.registry.slot(id)?;
        let kept = manage::remove(&self.env.paths, &slot.found())?;
        slot.source.clear_cache();
        self.registry.reconfigure();
        self.start_stopped(id);
        Ok(kept)
    }

    /// Switches a plugin, or one of the several in a file, on or off for good.
    pub fn set_enabled(&self, id: &str, enabled: bool) -> anyhow::Result<()> {
        let slot = self.registry.slot(id)?;
        let id = id.split('@').next().unwrap_or(id);
        manage::set_key(&self.env.paths.user_config(), id, "enabled", Some(enabled.into()))?;
        self.registry.reconfigure();
        let holds = self.registry.is_enabled(id) == Some(enabled);
        ensure!(holds, "the project's .alta/config.toml decides whether plugin {id} is enabled");
        if self.registry.is_started() && slot.is_outdated() && (enabled || slot.id() != id) {
            slot.load_and_tell(Cause::Unasked);
        }
        Ok(())
    }

    fn welcome(&self, folder: PathBuf, scope: PluginScope) {
        if scope == PluginScope::Project {
            self.env.host.approve(&folder);
        }
        self.registry.reconfigure();
    }

    /// Starts a plugin that nothing holds back any longer.
    fn start_stopped(&self, id: &str) {
        if let Ok(slot) = self.registry.slot(id)
            && self.registry.is_started()
            && slot.is_outdated()
        {
            slot.load_and_tell(Cause::Unasked);
        }
    }
}
