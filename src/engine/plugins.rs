//! Where the engine meets the plugin supervisor: what a run needs of plugins.
//!
//! Each hook has a function in the file of its moment, which the engine calls at that moment.

mod calls;
mod events;
mod host;
mod models;
mod providers;
mod request;
mod requests;
mod run;
mod screen;
mod sessions;
mod tool;

use std::{
    cell::{Cell, OnceCell, RefCell},
    collections::HashMap,
    rc::{Rc, Weak},
    time::Duration,
};

use alta_plugin_api::{Event, FrontEnd, Tool, wire::Hook};
use anyhow::Context;
use tokio::{
    sync::Notify,
    task::{AbortHandle, spawn_local},
    time::timeout,
};
use tokio_util::sync::CancellationToken;

pub use self::providers::{Adjustments, PluginProviders};
pub(super) use self::{
    calls::{Caller, after_tool, before_foreign_tool, before_tool, permits, shell_env},
    events::{observe, observe_entry, observe_model, observe_response},
    request::{ModelRequest, screened, tuned},
    requests::{handle, reload, run_errand},
    run::{Run, await_hook, before_compaction, intercept},
    screen::{rendered, run_command},
};
use self::{host::EngineHost, models::Adaptation, tool::ToolAction};
use super::{
    Engine,
    agent::Agent,
    env::Env,
    turn::{Halt, unless_stopped},
};
use crate::{
    config::Config,
    plugins::{Hooks, Launch, Offer, Roster, Supervisor},
    protocol::{CommandInfo, Size, Tone},
    providers::{Catalog, ToolSpec},
    tools::{Action, Arguments},
};

/// How many events are kept for plugins that are still starting.
const EARLY_EVENTS: usize = 256;

#[derive(Default)]
pub(super) struct Plugins {
    supervisor: OnceCell<Rc<Supervisor>>,
    /// Those of every open session, sub-agents' too.
    agents: RefCell<Vec<Weak<Agent>>>,
    /// By session, what plugins offered when its current step began.
    steps: RefCell<HashMap<String, Rc<Roster>>>,
    /// By session, what is cancelled when that step ends.
    step_ends: RefCell<HashMap<String, CancellationToken>>,
    /// The latest search of a picker.
    search: Cell<Option<AbortHandle>>,
    /// By session, the on-demand tools of its current run.
    demanded: RefCell<HashMap<String, Vec<String>>>,
    /// How many runs wait for plugins, and the user's way out of that.
    waiting: Rc<()>,
    skip: Notify,
    skipped: Cell<bool>,
    /// Events wait here until the plugins of the launch are up.
    early: RefCell<Vec<(Option<String>, Event)>>,
    are_up: Cell<bool>,
    adaptation: Adaptation,
}

/// One step of a run. While it lasts, a reload does not change its tools.
pub(super) struct Step<'a> {
    plugins: &'a Plugins,
    session: String,
}

impl Drop for Step<'_> {
    fn drop(&mut self) {
        self.plugins.steps.borrow_mut().remove(&self.session);
        self.plugins.step_ends.borrow_mut().remove(&self.session).inspect(|end| end.cancel());
    }
}

/// None if no plugin has this hook, which then costs nothing more.
fn hooks<H: Hook>(agent: &Agent) -> Option<Hooks<'_, H>> {
    Some(agent.env.plugins.supervisor.get()?.hooks(Some(agent.id()))).filter(|it| !it.is_empty())
}

/// The providers of `config`, with what plugins add to them.
pub(super) fn catalog<'a>(env: &Env, config: &'a Config) -> Catalog<'a> {
    Catalog::new(config, &env.paths).extended(env.plugins.supervisor.get().map(PluginProviders::of))
}

impl Plugins {
    /// Called at start, and again when the workspace has become trusted.
    pub fn start(&self, engine: &Rc<Engine>) {
        let env = engine.env.clone();
        let (configs, trusted) =
            (env.settings.config().plugins.clone(), env.settings.project_is_trusted());
        if let Some(supervisor) = self.supervisor.get() {
            // The files may have changed while the user was deciding.
            if env.settings.check_trust().is_ok_and(|(_, trust)| trust.holds()) {
                supervisor.registry.set_trusted(trusted, configs);
            }
            return;
        }
        let is_tui = env.questions.is_interactive();
        let front_end = Some(if is_tui { FrontEnd::Tui } else { FrontEnd::Headless });
        let launch =
            Launch { paths: env.paths.clone(), front_end, no_plugins: env.options.no_plugins };
        let host = Rc::new(EngineHost::new(engine));
        self.supervisor.get_or_init(|| Supervisor::new(launch, host, configs, trusted)).start();
        spawn_local(models::follow_config(env.clone()));
        spawn_local(async move { env.plugins.settle(&env).await });
    }

    pub fn supervisor(&self) -> anyhow::Result<&Rc<Supervisor>> {
        self.supervisor.get().context("the plugins have not been started")
    }

    /// Whether a plugin that has yet to start could add a provider.
    pub fn may_bring_model(&self) -> bool {
        self.supervisor.get().is_some_and(|supervisor| supervisor.registry.awaits_source_plugin())
    }

    /// Waits until every plugin runs or has failed, and what they make of the config is in force.
    pub async fn settle(&self, env: &Env) {
        if let Some(supervisor) = self.supervisor.get() {
            supervisor.registry.settled().await;
        }
        self.tell_early_events();
        models::adapt(env).await;
    }

    /// Makes a session that has been opened known to plugins.
    pub fn adopt(&self, agent: Rc<Agent>) -> Rc<Agent> {
        self.agents.borrow_mut().retain(|it| it.strong_count() > 0);
        self.agents.borrow_mut().push(Rc::downgrade(&agent));
        let resumed = !agent.session().info().title.is_empty();
        self.tell(Some(&agent), || Event::SessionOpened { resumed });
        agent
    }

    /// Tells the observers, and waits for none.
    pub fn tell(&self, agent: Option<&Agent>, event: impl FnOnce() -> Event) {
        let session = agent.map(Agent::id);
        match self.supervisor.get() {
            Some(supervisor) if self.are_up.get() => supervisor.tell_event(session, event),
            _ if self.early.borrow().len() >= EARLY_EVENTS => {}
            _ => self.early.borrow_mut().push((session, event())),
        }
    }

    /// Tells them that this session has come to the front.
    pub fn tell_shown(&self, agent: &Agent) {
        match self.supervisor.get() {
            Some(supervisor) if self.are_up.get() => supervisor.tell_shown(Some(agent.id())),
            _ => self.tell(Some(agent), || Event::SessionShown),
        }
    }

    /// Holds a step back until no guard could be bypassed by a race, then fixes its tools.
    pub async fn begin_step(
        &self,
        agent: &Agent,
        cancel: &CancellationToken,
    ) -> Result<Step<'_>, Halt> {
        let supervisor = self.supervisor()?;
        let pending = supervisor.registry.pending().join(", ");
        if pending.is_empty() {
            self.skipped.set(false);
        } else if !self.skipped.get() {
            let _waiting = agent.env.questions.is_interactive().then(|| self.waiting.clone());
            agent.set_activity(&format!("Waiting for plugin {pending} (Esc skips)"));
            tokio::select! {
                settled = unless_stopped(cancel, supervisor.registry.settled()) => settled?,
                () = self.skip.notified() => {
                    agent.record_notice(Tone::Warning, format!("Going on without plugin {pending}."));
                }
            }
        }
        supervisor.registry.check_required()?;
        self.tell_early_events();
        unless_stopped(cancel, models::adapt(&agent.env)).await?;
        models::settle(agent)?;
        self.steps.borrow_mut().insert(agent.id(), Rc::new(self.roster()));
        self.step_ends.borrow_mut().insert(agent.id(), CancellationToken::new());
        Ok(Step { plugins: self, session: agent.id() })
    }

    /// Gives the current step the tools as they are now, as after its own reload of a plugin.
    pub fn renew_tools(&self, agent: &Agent) {
        let roster = Rc::new(self.roster());
        self.steps.borrow_mut().entry(agent.id()).and_modify(|step| *step = roster);
    }

    /// Ends a wait for plugins. False if there is none.
    pub fn skip_wait(&self) -> bool {
        let waits = Rc::strong_count(&self.waiting) > 1;
        if waits {
            self.skipped.set(true);
            self.skip.notify_waiters();
        }
        waits
    }

    pub fn tools(&self, agent: &Agent) -> Vec<ToolSpec> {
        let roster = self.roster_of(agent);
        let offered = roster.tools.iter().filter(|tool| self.offers(agent, &tool.about));
        let spec = |Tool { name, description, schema, .. }| ToolSpec {
            name,
            description,
            parameters: schema,
        };
        offered.map(|tool| spec(tool.about.clone())).collect()
    }

    pub fn action(
        &self,
        agent: &Agent,
        name: &str,
        arguments: Arguments,
    ) -> Option<Box<dyn Action>> {
        // A plugin that has crashed since the step began may be up again.
        let anew = || self.roster().tools.into_iter().find(|tool| tool.about.name == name);
        let tool = self.offered(agent, name).filter(Offer::is_running).or_else(anew)?;
        let tool = Some(tool).filter(|tool| self.offers(agent, &tool.about))?;
        Some(Box::new(ToolAction { tool, session: agent.id(), arguments }))
    }

    pub fn commands(&self) -> Vec<CommandInfo> {
        let info = |Offer { plugin, about, .. }: Offer<alta_plugin_api::Command>| CommandInfo {
            name: about.name,
            description: about.description,
            label: about.label,
            key: about.key,
            availability: about.availability,
            is_settings_page: about.is_settings_page,
            plugin: Some(plugin),
        };
        self.roster().commands.into_iter().map(info).collect()
    }

    /// Waits for the tasks that have asked the engine to stay. False if there are none, or if
    /// they outlast `limit`.
    pub async fn lasting_tasks_end(&self, limit: Duration) -> bool {
        let Some(supervisor) = self.supervisor.get().filter(|it| it.keeps_engine()) else {
            return false;
        };
        timeout(limit, supervisor.engine_released()).await.is_ok()
    }

    pub fn resize(&self, size: Size) {
        self.supervisor.get().inspect(|supervisor| supervisor.screen.resize(size));
    }

    pub async fn shut_down(&self) {
        if let Some(supervisor) = self.supervisor.get() {
            supervisor.shutdown().await;
        }
    }

    /// What the running plugins offer now.
    pub fn roster(&self) -> Roster {
        self.supervisor.get().map(|supervisor| supervisor.roster()).unwrap_or_default()
    }

    /// What they offer this session: during a step, what they did when that began.
    pub fn roster_of(&self, agent: &Agent) -> Rc<Roster> {
        self.steps.borrow().get(&agent.id()).cloned().unwrap_or_else(|| Rc::new(self.roster()))
    }

    fn offered(&self, agent: &Agent, name: &str) -> Option<Offer<Tool>> {
        self.roster_of(agent).tools.iter().find(|tool| tool.about.name == name).cloned()
    }

    fn offers(&self, agent: &Agent, tool: &Tool) -> bool {
        let demanded = self.demanded.borrow();
        !tool.on_demand || demanded.get(&agent.id()).is_some_and(|names| names.contains(&tool.name))
    }

    fn agents(&self) -> Vec<Rc<Agent>> {
        self.agents.borrow().iter().filter_map(Weak::upgrade).collect()
    }

    fn agent(&self, session: &str) -> Option<Rc<Agent>> {
        self.agents().into_iter().rfind(|agent| agent.id() == session)
    }

    fn tell_early_events(&self) {
        self.are_up.set(true);
        let Some(supervisor) = self.supervisor.get() else { return };
        for (session, event) in self.early.take() {
            match event {
                Event::SessionShown => supervisor.tell_shown(session),
                event => supervisor.tell_event(session, || event),
            }
        }
    }
}
