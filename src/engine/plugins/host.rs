//! The engine as the supervisor sees it.

use std::{
    path::Path,
    rc::{Rc, Weak},
};

use anyhow::Context;
use futures_util::future::LocalBoxFuture;
use serde_json::Value;

use super::{models, screen, sessions};
use crate::{
    engine::{Engine, agent::Agent, alta, commands, env::Env, toolbox},
    plugins::{Host, PluginConfigs, Secrets, SessionRequest},
    policy::trust::Fingerprint,
    protocol::{Answer, Event, Form, LocalCommand, PluginCard, PluginEvent, Theme, Tone},
    providers::{Catalog, auth::Prompter},
};

/// The engine owns the supervisor, which owns this.
pub(super) struct EngineHost(Weak<Engine>);

impl EngineHost {
    pub fn new(engine: &Rc<Engine>) -> Self {
        Self(Rc::downgrade(engine))
    }

    fn with<T: Default>(&self, work: impl FnOnce(&Env) -> T) -> T {
        self.0.upgrade().map(|engine| work(&engine.env)).unwrap_or_default()
    }
}

impl Host for EngineHost {
    fn emit(&self, event: PluginEvent) {
        self.with(|env| env.outbox.send(Event::Plugin(event)));
    }

    fn notice(&self, tone: Tone, text: String) {
        self.with(|env| env.outbox.notice(tone, text));
    }

    fn show_verbatim(&self, line: String) {
        self.with(|env| Prompter::show(env, &line));
    }

    fn ask(
        &self,
        session: Option<String>,
        title: String,
        plugin: Option<String>,
        form: Form,
    ) -> LocalBoxFuture<'_, Answer> {
        Box::pin(async move {
            let Some(engine) = self.0.upgrade() else { return Answer::Cancelled };
            // A session that the user has closed is never looked at.
            let is_open = |it: &Rc<Agent>| engine.open_session(&it.with_root(Agent::id)).is_some();
            match session.and_then(|id| engine.env.plugins.agent(&id)).filter(is_open) {
                Some(agent) => agent.ask(&title, plugin.as_deref(), form).await,
                None => engine.env.questions.ask(&title, plugin.as_deref(), form).await,
            }
        })
    }

    fn theme(&self) -> Theme {
        self.with(|env| env.settings.config().ui.theme)
    }

    fn step_ended(&self, session: Option<String>) -> LocalBoxFuture<'_, ()> {
        Box::pin(async move {
            if let Some(engine) = self.0.upgrade() {
                screen::step_ended(&engine, session).await;
            }
        })
    }

    fn keep_card(&self, session: Option<String>, card: PluginCard) {
        self.0.upgrade().inspect(|engine| screen::keep_card(engine, session, card));
    }

    fn commands_changed(&self) {
        self.0
            .upgrade()
            .filter(|engine| engine.env.questions.is_interactive())
            .inspect(|engine| commands::publish(engine));
    }

    fn has_command(&self, name: &str) -> bool {
        commands::is_built_in(name) || LocalCommand::named(name).is_some()
    }

    fn has_tool(&self, name: &str) -> bool {
        toolbox::is_built_in(name)
    }

    fn has_alta_command(&self, name: &str) -> bool {
        alta::is_built_in(name)
    }

    fn model_shapers_changed(&self) {
        if let Some(engine) = self.0.upgrade() {
            tokio::task::spawn_local(async move { models::adapt(&engine.env).await });
        }
    }

    fn in_session(&self, request: SessionRequest) -> LocalBoxFuture<'_, anyhow::Result<Value>> {
        Box::pin(async move {
            sessions::serve(&self.0.upgrade().context("altatui is closing")?, request).await
        })
    }

    fn is_trusted(&self, file: &Path) -> bool {
        self.with(|env| {
            env.settings.project_is_trusted() && env.options.project_files.cover(&env.paths, file)
        })
    }

    fn configs(&self) -> anyhow::Result<PluginConfigs> {
        let Some(engine) = self.0.upgrade() else { return Ok(PluginConfigs::new()) };
        engine.env.settings.reload()?;
        Ok(engine.env.settings.config().plugins.clone())
    }

    fn secrets(&self) -> Secrets {
        self.with(|env| {
            let config = env.settings.config();
            let catalog = Catalog::new(&config, &env.paths);
            Secrets { variables: catalog.key_variables(), values: catalog.keys() }
        })
    }

    fn is_approved(&self, folder: &Path) -> bool {
        self.with(|env| Fingerprint::is_approved(&env.paths, folder))
    }

    fn approve(&self, folder: &Path) {
        self.with(|env| {
            env.settings.approve_change(folder).unwrap_or_else(|error| env.outbox.error(&error))
        });
    }
}
