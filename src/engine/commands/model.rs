//! `/model` and `/effort`.

use std::rc::Rc;

use anyhow::Context;

use super::setup;
use crate::{
    config::{Effort, set_or_remove, table_at},
    engine::{Engine, plugins},
    protocol::Tone,
    providers::{ModelChoice, ModelInfo},
};

pub(super) async fn choose(engine: &Rc<Engine>, args: &str) -> anyhow::Result<()> {
    let env = &engine.env;
    env.settings.reload().unwrap_or_else(|error| env.outbox.error(&error));
    if !args.is_empty() {
        return switch(engine, &args.parse()?);
    }
    let config = env.settings.config();
    let catalog = plugins::catalog(env, &config);
    let names = catalog.names();
    if names.is_empty() {
        return setup::add_provider(engine).await;
    }
    let mut choices = Vec::new();
    for (name, listed) in names.iter().zip(catalog.list_models(&names).await) {
        let mut models = listed
            .inspect_err(|error| env.outbox.notice(Tone::Warning, format!("{error:#}")))
            .unwrap_or_default();
        let configured = config.providers.get(name).and_then(|entry| entry.model.clone());
        if let Some(id) = configured.filter(|id| models.iter().all(|model| model.id != *id)) {
            models.insert(0, ModelInfo::named(id));
        }
        choices.extend(models.into_iter().map(|model| {
            (Some(ModelChoice::of(name, &model.id)), model.id.clone(), detail(name, &model))
        }));
    }
    let current = engine.agent().model().map(|it| ModelChoice::of(it.provider().name(), it.id()));
    let selected = choices.iter().position(|(choice, ..)| *choice == current).unwrap_or(0);
    choices.push((None, "Add a provider…".into(), String::new()));
    match env.questions.select("Model", choices, selected).await {
        Some(Some(choice)) => switch(engine, &choice),
        Some(None) => setup::add_provider(engine).await,
        None => Ok(()),
    }
}

pub(super) fn detail(provider: &str, model: &ModelInfo) -> String {
    model
        .context_window
        .map_or(provider.into(), |tokens| format!("{provider} · {}k", tokens / 1000))
}

pub(super) async fn effort(engine: &Rc<Engine>, args: &str) -> anyhow::Result<()> {
    let model = engine.agent().model().context("Choose a model first, with /model.")?;
    let effort = if args.is_empty() {
        let selected = Effort::ALL.iter().position(|it| *it == model.effort()).unwrap_or(0);
        let choices = Effort::ALL.map(|it| (it, it.to_string(), String::new())).into();
        let chosen = engine.env.questions.select("Reasoning effort", choices, selected).await;
        let Some(effort) = chosen else { return Ok(()) };
        effort
    } else {
        let names = || Effort::ALL.map(Effort::name).join(", ");
        Effort::named(args).with_context(|| format!("The effort is one of {}.", names()))?
    };
    switch(engine, &model.choice().at(effort))
}

/// Uses the model from the next request on, and saves it as the default.
pub(super) fn switch(engine: &Engine, choice: &ModelChoice) -> anyhow::Result<()> {
    let (env, agent) = (&engine.env, engine.agent());
    agent.choose_model(choice)?;
    agent.model_slot.settle();
    let model = agent.model().context("No provider is set up. Add one with /model.")?;
    let provider = model.provider().name();
    let source =
        if model.label() == provider { String::new() } else { format!(" from {provider}") };
    env.outbox.notice(Tone::Info, format!("Using {}{source}.", model.label()));
    // A provider that only the project defines means nothing in the user's file.
    if model.provider().settings().from_project {
        return Ok(());
    }
    env.settings.edit(|document| {
        set_or_remove(table_at(document, &["chat"])?, "default_provider", Some(provider));
        let entry = table_at(document, &["providers", provider])?;
        for (key, setting) in [
            ("model", Some(model.id()).filter(|id| !id.is_empty())),
            ("reasoning_effort", model.effort().level()),
        ] {
            set_or_remove(entry, key, setting);
        }
        Ok(())
    })
}
