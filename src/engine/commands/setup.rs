//! The short set-up: a provider, its address or key, and one of its models.

use std::rc::Rc;

use super::{login, model};
use crate::{
    config::{ProviderConfig, set_or_remove, table_at},
    engine::{Engine, env::Env},
    protocol::Tone,
    providers::{
        AGENT_PRESETS, Catalog, Fault, ModelChoice, ModelInfo, PRESETS, Preset, ProviderError,
        auth::Credential,
    },
};

enum Choice {
    /// None is any URL.
    Server(Option<&'static Preset>),
    Agent(&'static str),
}

/// What has been gathered. Nothing is saved until the user has chosen a model.
struct Draft {
    name: String,
    /// What the user has typed.
    entry: ProviderConfig,
    /// The user's own entry for a hosted service, which may lead to a proxy.
    configured: Option<ProviderConfig>,
}

impl Draft {
    /// The entry as it will be in force.
    fn outcome(&self) -> ProviderConfig {
        let Some(configured) = self.configured.clone() else { return self.entry.clone() };
        ProviderConfig { api_key: self.entry.api_key.clone().or(configured.api_key), ..configured }
    }
}

pub(super) async fn add_provider(engine: &Rc<Engine>) -> anyhow::Result<()> {
    let env = &engine.env;
    if let Some(name) = awaiting_sign_in(engine)
        && env
            .questions
            .decide(
                &format!("Sign in to {name}?"),
                String::new(),
                &["Sign in", "Use another provider"],
            )
            .await
            == Some(0)
    {
        return login::login(engine, &name).await;
    }
    loop {
        let detail = |preset: &Preset| {
            if preset.key_env.is_some() { "with an API key" } else { "a local server" }
        };
        let presets = PRESETS.iter().map(|preset| {
            (Choice::Server(Some(preset)), preset.label.to_owned(), detail(preset).to_owned())
        });
        let agents = AGENT_PRESETS.iter().filter(|agent| agent.is_installed()).map(|agent| {
            (
                Choice::Agent(agent.name),
                agent.label.to_owned(),
                "installed here, with its own login".to_owned(),
            )
        });
        let choices = agents
            .chain(presets)
            .chain([(
                Choice::Server(None),
                "Any URL".into(),
                "a server compatible with OpenAI's API".into(),
            )])
            .collect();
        let Some(choice) = env.questions.select("Where does your model run?", choices, 0).await
        else {
            if engine.agent().model().is_none() {
                env.outbox.notice(
                    Tone::Info,
                    "No model is set up. Commands and plugins work; choose one later with /model.",
                );
            }
            return Ok(());
        };
        let preset = match choice {
            Choice::Agent(name) => return model::switch(engine, &ModelChoice::of(name, "")),
            Choice::Server(preset) => preset,
        };
        let Some((draft, models)) = connect(env, preset).await else { continue };
        let Some(id) = pick_model(env, &draft, preset, models).await else { continue };
        save(env, &draft)?;
        return model::switch(engine, &ModelChoice::of(&draft.name, &id));
    }
}

/// A provider that the config describes in full, when there is no model for want of a sign-in.
fn awaiting_sign_in(engine: &Engine) -> Option<String> {
    let config = engine.env.settings.config();
    let catalog = Catalog::new(&config, &engine.env.paths);
    let mut waiting = config
        .providers
        .iter()
        .filter(|(name, it)| it.oauth.is_some() && catalog.provider(name).is_err());
    waiting.next().filter(|_| engine.agent().model().is_none()).map(|(name, _)| name.clone())
}

/// Asks for an address or a key until the server lists its models, or the user goes back.
async fn connect(env: &Env, preset: Option<&Preset>) -> Option<(Draft, Vec<ModelInfo>)> {
    let config = env.settings.config();
    let catalog = Catalog::new(&config, &env.paths);
    let is_hosted = preset.is_some_and(|preset| preset.key_env.is_some());
    let name = preset.map_or("", |preset| preset.name);
    let configured = config.providers.get(name).filter(|it| is_hosted && !it.from_project).cloned();
    let mut draft = Draft { name: name.into(), entry: ProviderConfig::default(), configured };
    let mut needs_key = is_hosted && catalog.provider_from(&draft.name, draft.outcome()).is_err();
    loop {
        if needs_key {
            let key = env
                .questions
                .input("API key", "", "It is saved in auth/, where only you can read it.", true)
                .await?;
            draft.entry.api_key = Some(key).filter(|key| !key.is_empty());
        } else if !is_hosted {
            let initial = draft
                .entry
                .api_url
                .as_deref()
                .or(preset.map(|preset| preset.url))
                .unwrap_or_default();
            let url = env
                .questions
                .input("The server's URL", initial, "Such as http://127.0.0.1:8080/v1", false)
                .await?;
            let url = if url.contains("://") { url } else { format!("http://{url}") };
            if preset.is_none() {
                let taken = |name: &String| {
                    config
                        .providers
                        .get(name)
                        .is_some_and(|entry| entry.api_url.as_ref() != Some(&url))
                };
                draft.name = (1..)
                    .map(|n| if n == 1 { "custom".into() } else { format!("custom-{n}") })
                    .find(|name| !taken(name))?;
            }
            draft.entry.api_url = Some(url);
        }
        let listing = async {
            anyhow::Ok(catalog.provider_from(&draft.name, draft.outcome())?.models().await?)
        };
        let error = match listing.await {
            Ok(models) => return Some((draft, models)),
            Err(error) => error,
        };
        let refused = error
            .downcast_ref::<ProviderError>()
            .is_some_and(|error| error.fault == Fault::Unauthorized);
        // A server that wants a key has done nothing wrong by saying so.
        if needs_key || !refused {
            env.outbox.error(&error);
        }
        needs_key = is_hosted || refused;
    }
}

async fn pick_model(
    env: &Env,
    draft: &Draft,
    preset: Option<&Preset>,
    models: Vec<ModelInfo>,
) -> Option<String> {
    if models.is_empty() {
        return env
            .questions
            .input("The model's name", "", "The server lists none.", false)
            .await
            .filter(|id| !id.is_empty());
    }
    let selected = models
        .iter()
        .position(|model| Some(model.id.as_str()) == preset.and_then(|preset| preset.model))
        .unwrap_or(0);
    let choices = models
        .iter()
        .map(|it| (it.id.clone(), it.id.clone(), model::detail(&draft.name, it)))
        .collect();
    env.questions.select("Model", choices, selected).await
}

fn save(env: &Env, draft: &Draft) -> anyhow::Result<()> {
    let Draft { name, entry, .. } = draft;
    if let Some(key) = &entry.api_key {
        let key = Credential::ApiKey { key: key.clone() };
        Catalog::new(&env.settings.config(), &env.paths).save(name, &draft.outcome(), key)?;
    }
    env.settings.edit(|document| {
        let table = table_at(document, &["providers", name])?;
        if let Some(url) = &entry.api_url {
            set_or_remove(table, "type", Some("openai-chat"));
            set_or_remove(table, "api_url", Some(url));
        } else if table.is_empty() {
            set_or_remove(table, "model", Preset::named(name).and_then(|preset| preset.model));
        }
        Ok(())
    })
}
