//! What commands are started with: the login's variables, no keys, and the sandbox.

use std::{
    cell::{OnceCell, RefCell},
    path::Path,
};

use super::agent::Agent;
use crate::{
    policy::{Confinement, Sandbox, Survey},
    protocol::PermissionMode,
    providers::Catalog,
    tools::Launcher,
};

#[derive(Default)]
pub(super) struct Shell {
    login: RefCell<Vec<(String, Option<String>)>>,
    survey: RefCell<Survey>,
    /// Tried out at the first command that could use it.
    sandbox: OnceCell<Result<Sandbox, String>>,
}

impl Shell {
    pub fn set_login(&self, variables: Vec<(String, Option<String>)>) {
        self.login.replace(variables);
    }

    /// The sandbox, if the mode calls for one and there is one.
    pub fn sandbox(&self, agent: &Agent) -> Option<&Sandbox> {
        let env = &agent.env;
        let wanted = matches!(agent.mode(), PermissionMode::Default | PermissionMode::Plan);
        if !wanted || env.settings.config().sandbox.enabled == Some(false) {
            return None;
        }
        let probe = || {
            Sandbox::probe(&env.paths).inspect_err(|reason| tracing::info!("no sandbox: {reason}"))
        };
        self.sandbox.get_or_init(probe).as_ref().ok()
    }

    /// Looks through the project anew, for the sandboxed commands to come.
    pub async fn survey(&self, agent: &Agent, for_writing: bool) -> anyhow::Result<()> {
        let (hidden, sealed) =
            tokio::task::spawn_blocking(agent.policy().surveyor(for_writing)).await?;
        let mut survey = self.survey.borrow_mut();
        survey.hidden = hidden;
        sealed.into_iter().for_each(|sealed| survey.sealed = sealed);
        Ok(())
    }

    /// Why commands ask rather than run in the sandbox, once that has been found.
    pub fn missing_sandbox(&self) -> Option<&str> {
        self.sandbox.get()?.as_ref().err().map(String::as_str)
    }

    pub fn launcher(
        &self,
        agent: &Agent,
        confinement: Confinement,
        workdir: &Path,
    ) -> anyhow::Result<Launcher> {
        let env = &agent.env;
        let config = env.settings.config();
        let catalog = Catalog::new(&config, &env.paths);
        let wrapper = match (confinement, self.sandbox.get()) {
            (Confinement::None, _) => Vec::new(),
            (_, Some(Ok(sandbox))) => sandbox.wrapper(
                &agent.policy(),
                &self.survey.borrow(),
                &config.sandbox,
                workdir,
                confinement == Confinement::Writable,
            )?,
            _ => anyhow::bail!("there is no sandbox to run it in"),
        };
        let (mut set_variables, mut hidden_variables) = (Vec::new(), catalog.key_variables());
        for (name, value) in self.login.borrow().iter().cloned() {
            match value {
                Some(value) => set_variables.push((name, value)),
                None => hidden_variables.push(name),
            }
        }
        Ok(Launcher { wrapper, set_variables, hidden_variables, secrets: catalog.keys() })
    }
}
