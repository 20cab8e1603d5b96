//! Where the engine meets the plugin supervisor.

use std::rc::Rc;

use tokio_util::sync::CancellationToken;

use super::{Engine, agent::Agent, calls::Call, turn::Halt};
use crate::{
    protocol::{CommandInfo, PluginRequest, Size},
    providers::ToolSpec,
    tools::{Action, Arguments, Output},
};

#[derive(Default)]
pub(super) struct Plugins {}

impl Plugins {
    /// Called at start, and again when the workspace has become trusted.
    pub fn start(&self, engine: &Rc<Engine>) {
        tracing::debug!(trusted = engine.env.settings.project_is_trusted(), "plugins");
    }

    /// Holds a run back until no guard could be bypassed by a race.
    pub async fn settled(
        &self,
        _agent: &Rc<Agent>,
        _cancel: &CancellationToken,
    ) -> Result<(), Halt> {
        Ok(())
    }

    pub fn tools(&self) -> Vec<ToolSpec> {
        Vec::new()
    }

    pub fn action(
        &self,
        _agent: &Rc<Agent>,
        _tool: &str,
        _arguments: Arguments,
    ) -> Option<Box<dyn Action>> {
        None
    }

    /// An error blocks the call, and is what the model reads.
    pub async fn before_tool(&self, _agent: &Rc<Agent>, _call: &mut Call) -> Result<(), String> {
        Ok(())
    }

    pub async fn after_tool(&self, _agent: &Rc<Agent>, _call: &Call, _output: &mut Output) {}

    pub fn commands(&self) -> Vec<CommandInfo> {
        Vec::new()
    }

    /// None if no plugin has this command.
    pub async fn run_command(
        &self,
        _engine: &Rc<Engine>,
        _name: &str,
        _args: &str,
    ) -> Option<anyhow::Result<()>> {
        None
    }

    pub fn handle(&self, _engine: &Rc<Engine>, _request: PluginRequest) {}

    pub fn resize(&self, _size: Size) {}

    pub async fn shut_down(&self) {}
}
