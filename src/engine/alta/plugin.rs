//! `alta plugin`.

use std::rc::Rc;

use anyhow::Context as _;

use super::{Outcome, Records, Verb};
use crate::{
    engine::agent::Agent,
    plugins::{self, Effect, Output},
    policy::Access,
    protocol::{Event, PluginEvent},
    tools::Context,
};

impl Verb for plugins::Verb {
    fn access(&self, agent: &Agent) -> Access {
        match agent.env.plugins.supervisor().map_or(Effect::None, |plugins| self.effect(plugins)) {
            Effect::None => Access::Free,
            Effect::Builds(folder) => Access::BuildPlugin { folder },
            Effect::Chooses => {
                Access::UsersChoice { reason: "It changes which plugins run.".into() }
            }
        }
    }

    fn run(self: Box<Self>, agent: Rc<Agent>, context: Context) -> Records {
        Box::pin(async move {
            let env = &agent.env;
            let running = plugins::Verb::run(*self, env.plugins.supervisor()?);
            let output = context
                .cancel
                .run_until_cancelled(running)
                .await
                .context("the user stopped it")??;
            env.plugins.renew_tools(&agent);
            if let Output::Open(place) = &output {
                env.outbox.send(Event::Plugin(PluginEvent::Open(place.clone())));
            }
            Ok(Outcome { records: output.records(), exit_code: output.failed().into() })
        })
    }
}
