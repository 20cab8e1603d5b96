//! Where the engine meets the plugin supervisor: what a run needs of plugins.

mod host;
mod requests;
mod tool;

use std::{
    cell::{Cell, OnceCell, RefCell},
    collections::HashMap,
    rc::Rc,
};

use anyhow::{Context, anyhow};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

pub(super) use self::requests::{handle, reload, run_errand};
use self::{host::EngineHost, tool::ToolAction};
use super::{
    Engine,
    agent::Agent,
    calls::Call,
    turn::{Halt, unless_stopped},
};
use crate::{
    plugins::{self, Launch, PluginTool, Roster, Supervisor},
    protocol::{CommandInfo, Size, Tone},
    providers::ToolSpec,
    tools::{Action, Arguments, Output},
};

#[derive(Default)]
pub(super) struct Plugins {
    supervisor: OnceCell<Rc<Supervisor>>,
    /// By session, the tools that its current step began with.
    steps: RefCell<HashMap<String, Vec<PluginTool>>>,
    /// How many runs wait for plugins, and the user's way out of that.
    waiting: Rc<()>,
    skip: Notify,
    skipped: Cell<bool>,
}

/// One step of a run. While it lasts, a reload does not change its tools.
pub(super) struct Step<'a> {
    plugins: &'a Plugins,
    session: String,
}

impl Drop for Step<'_> {
    fn drop(&mut self) {
        self.plugins.steps.borrow_mut().remove(&self.session);
    }
}

impl Plugins {
    /// Called at start, and again when the workspace has become trusted.
    pub fn start(&self, engine: &Rc<Engine>) {
        let env = &engine.env;
        let (configs, trusted) =
            (env.settings.config().plugins.clone(), env.settings.project_is_trusted());
        if let Some(supervisor) = self.supervisor.get() {
            // The files may have changed while the user was deciding.
            if env.settings.check_trust().is_ok_and(|(_, trust)| trust.holds()) {
                supervisor.set_trusted(trusted, configs);
            }
            return;
        }
        let headless = !env.questions.is_interactive();
        let launch =
            Launch { paths: env.paths.clone(), headless, no_plugins: env.options.no_plugins };
        let host = Rc::new(EngineHost::new(engine));
        self.supervisor.get_or_init(|| Supervisor::new(launch, host, configs, trusted)).start();
    }

    pub fn supervisor(&self) -> anyhow::Result<&Rc<Supervisor>> {
        self.supervisor.get().context("the plugins have not been started")
    }

    /// Holds a step back until no guard could be bypassed by a race, then fixes its tools.
    pub async fn begin_step(
        &self,
        agent: &Agent,
        cancel: &CancellationToken,
    ) -> Result<Step<'_>, Halt> {
        let supervisor = self.supervisor()?;
        let pending = supervisor.pending().join(", ");
        if pending.is_empty() {
            self.skipped.set(false);
        } else if !self.skipped.get() {
            let _waiting = agent.env.questions.is_interactive().then(|| self.waiting.clone());
            agent.set_activity(&format!("Waiting for plugin {pending} (Esc skips)"));
            tokio::select! {
                settled = unless_stopped(cancel, supervisor.settled()) => settled?,
                () = self.skip.notified() => {
                    agent.record_notice(Tone::Warning, format!("Going on without plugin {pending}."));
                }
            }
        }
        supervisor.check_required()?;
        self.renew_tools(agent);
        Ok(Step { plugins: self, session: agent.id() })
    }

    /// Gives the current step the tools as they are now, as after its own reload of a plugin.
    pub fn renew_tools(&self, agent: &Agent) {
        self.steps.borrow_mut().insert(agent.id(), self.roster().tools);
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
        let spec = |PluginTool { name, description, schema, .. }| ToolSpec {
            name,
            description,
            parameters: schema,
        };
        self.tools_of(agent).into_iter().map(spec).collect()
    }

    pub fn action(
        &self,
        agent: &Agent,
        name: &str,
        arguments: Arguments,
    ) -> Option<Box<dyn Action>> {
        // A plugin that has crashed since the step began may be up again.
        let offered = self.tools_of(agent).into_iter().filter(PluginTool::is_running);
        let tool = offered.chain(self.roster().tools).find(|tool| tool.name == name)?;
        Some(Box::new(ToolAction { tool, arguments }))
    }

    /// An error blocks the call, and is what the model reads.
    pub async fn before_tool(&self, call: &mut Call) -> Result<(), String> {
        let Some(supervisor) = self.supervisor.get() else { return Ok(()) };
        let outcome = plugins::before_tool(supervisor, &call.tool, &mut call.arguments).await;
        outcome.map_err(|blocked| blocked.to_string())
    }

    pub async fn after_tool(&self, call: &Call, output: &mut Output) {
        if let Some(supervisor) = self.supervisor.get() {
            let text = &mut output.content.text;
            plugins::after_tool(supervisor, &call.tool, &call.arguments, text, output.failed).await;
        }
    }

    pub fn commands(&self) -> Vec<CommandInfo> {
        let commands = self.roster().commands.into_iter();
        commands
            .map(|it| CommandInfo {
                name: it.name,
                description: it.description,
                plugin: Some(it.plugin),
            })
            .collect()
    }

    /// None if no plugin has this command. One that is still starting is waited for.
    pub async fn run_command(&self, name: &str, args: &str) -> Option<anyhow::Result<()>> {
        let find = || self.roster().commands.into_iter().find(|command| command.name == name);
        let command = match find() {
            Some(command) => command,
            None => {
                self.supervisor.get()?.settled().await;
                find()?
            }
        };
        let plugin = command.plugin.clone();
        Some(
            command
                .run(args)
                .await
                .map_err(|error| anyhow!("/{name} of plugin {plugin} failed: {error}")),
        )
    }

    pub fn resize(&self, size: Size) {
        self.supervisor.get().inspect(|supervisor| supervisor.resize(size.columns));
    }

    pub async fn shut_down(&self) {
        if let Some(supervisor) = self.supervisor.get() {
            supervisor.shutdown().await;
        }
    }

    fn roster(&self) -> Roster {
        self.supervisor.get().map(|supervisor| supervisor.roster()).unwrap_or_default()
    }

    fn tools_of(&self, agent: &Agent) -> Vec<PluginTool> {
        self.steps.borrow().get(&agent.id()).cloned().unwrap_or_else(|| self.roster().tools)
    }
}
