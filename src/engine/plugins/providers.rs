//! What plugins do to providers and to the config: for the engine, and for a command line too.

use std::rc::{Rc, Weak};

use alta_plugin_api::{self as api, ModelList};
use anyhow::{Context, anyhow};
use futures_util::future::LocalBoxFuture;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::{
    config::{Config, Paths, ProviderConfig},
    plugins::Supervisor,
    protocol::{Answer, Form, Item},
    providers::{Catalog, Extension, ModelInfo, auth::Credential},
};

/// What plugins change in the config. It is laid over the files each time that they are read.
#[derive(Clone, Default, PartialEq)]
pub struct Adjustments {
    /// The providers that they add. The user's keys outrank these.
    added: Vec<(String, Map<String, Value>)>,
    /// The keys that their hooks have changed, which outrank the user's; none for a provider that
    /// they have taken out.
    changed: Vec<(String, Option<Map<String, Value>>)>,
    default_provider: Option<String>,
    /// These tables, if their hooks have changed them.
    tools: Option<Value>,
    sessions: Option<Value>,
    has_failure: bool,
}

impl Adjustments {
    /// Asks the plugins what they make of `config`, which is as the files have it.
    pub async fn gather(plugins: &Supervisor, config: &Config, paths: &Paths) -> Self {
        let added =
            plugins.roster().providers.into_iter().map(|it| (it.about.name, it.about.config));
        let mut this = Self { added: added.collect(), ..Self::default() };
        // Installing a plugin must not change which provider is in use.
        if !this.added.is_empty() && config.chat.default_provider.is_none() {
            this.default_provider = Catalog::new(config, paths).names().into_iter().next();
        }
        let hooks = plugins.hooks(None);
        if hooks.is_empty() {
            return this;
        }
        let mut config = config.clone();
        this.apply(&mut config);
        let shown = |(name, entry): (&String, &ProviderConfig)| {
            (name.clone(), keys(&ProviderConfig { api_key: None, ..entry.clone() }).into())
        };
        let providers = config.providers.iter().map(shown).collect();
        let before = api::Config {
            default_provider: config.chat.default_provider,
            providers,
            tools: json!(config.tools),
            sessions: json!(config.sessions),
        };
        let mut after = before.clone();
        this.has_failure = hooks.edit(&mut after).await.has_failure;
        if after.default_provider != before.default_provider {
            this.default_provider = after.default_provider;
        }
        this.tools = Some(after.tools).filter(|it| *it != before.tools);
        this.sessions = Some(after.sessions).filter(|it| *it != before.sessions);
        let gone = before.providers.keys().filter(|name| !after.providers.contains_key(*name));
        this.changed.extend(gone.map(|name| (name.clone(), None)));
        for (name, entry) in after.providers {
            let old = before.providers.get(&name).cloned().unwrap_or_default();
            let mut new = entry.as_object().cloned().unwrap_or_default();
            for key in old.as_object().into_iter().flat_map(Map::keys) {
                new.entry(key).or_insert(Value::Null);
            }
            new.retain(|key, value| old[key] != *value);
            this.changed.extend((!new.is_empty()).then_some((name, Some(new))));
        }
        this
    }

    /// Whether a hook failed, so that its changes are missing.
    pub fn has_failure(&self) -> bool {
        self.has_failure
    }

    /// What does not fit its key is left out, with a warning in the config.
    pub fn apply(&self, config: &mut Config) {
        for (name, added) in &self.added {
            let own = config.providers.get(name).map(keys).unwrap_or_default();
            put(config, name, added.clone(), own);
        }
        for (name, changed) in &self.changed {
            let own = config.providers.get(name).map(keys).unwrap_or_default();
            match changed {
                Some(changed) => put(config, name, own, changed.clone()),
                None => drop(config.providers.remove(name)),
            }
        }
        let Config { tools, sessions, warnings, .. } = config;
        warnings.extend(self.tools.as_ref().and_then(|it| replace(tools, "tools", it)));
        warnings.extend(self.sessions.as_ref().and_then(|it| replace(sessions, "sessions", it)));
        if self.default_provider.is_some() {
            config.chat.default_provider.clone_from(&self.default_provider);
        }
    }
}

/// The keys that an entry sets.
fn keys(entry: &ProviderConfig) -> Map<String, Value> {
    let mut keys = json!(entry).as_object().cloned().unwrap_or_default();
    keys.retain(|_, value| ![json!(null), json!({}), json!([])].contains(value));
    keys
}

fn put(config: &mut Config, name: &str, mut keys: Map<String, Value>, over: Map<String, Value>) {
    keys.extend(over);
    keys.retain(|_, value| !value.is_null());
    let ProviderConfig { from_project, displaced_url, .. } =
        config.providers.get(name).cloned().unwrap_or_default();
    match read(&format!("providers.{name}"), &Value::Object(keys)) {
        Ok(entry) => {
            let entry = ProviderConfig { from_project, displaced_url, ..entry };
            config.providers.insert(name.into(), entry);
        }
        Err(warning) => config.warnings.push(warning),
    }
}

/// Gives a warning instead if `with` does not fit.
fn replace<T: DeserializeOwned>(table: &mut T, name: &str, with: &Value) -> Option<String> {
    read(name, with).map(|new| *table = new).err()
}

fn read<T: DeserializeOwned>(name: &str, table: &Value) -> Result<T, String> {
    serde_path_to_error::deserialize(table)
        .map_err(|error| format!("A plugin's [{name}] is left out: {error}."))
}

/// It looks each handler up when it is needed, so that a provider outlives a reload of its plugin.
pub struct PluginProviders(Weak<Supervisor>);

impl PluginProviders {
    pub fn of(plugins: &Rc<Supervisor>) -> Rc<dyn Extension> {
        Rc::new(Self(Rc::downgrade(plugins)))
    }

    fn plugins(&self) -> anyhow::Result<Rc<Supervisor>> {
        self.0.upgrade().context("altatui is closing")
    }
}

impl Extension for PluginProviders {
    fn models<'a>(
        &'a self,
        provider: &'a str,
        listed: Vec<ModelInfo>,
    ) -> LocalBoxFuture<'a, Vec<ModelInfo>> {
        Box::pin(async move {
            let Ok(plugins) = self.plugins() else { return listed };
            let shown = |it: &ModelInfo| api::ModelInfo {
                id: it.id.clone(),
                context_window: it.context_window,
                max_output_tokens: it.max_output_tokens,
            };
            let mut list =
                ModelList { provider: provider.into(), models: listed.iter().map(shown).collect() };
            plugins.hooks(None).edit(&mut list).await;
            let restored = |api::ModelInfo { id, context_window, max_output_tokens }| {
                let known = listed.iter().find(|it| it.id == id).cloned();
                let mut model = known.unwrap_or_else(|| ModelInfo::named(id));
                (model.context_window, model.max_output_tokens) =
                    (context_window, max_output_tokens);
                model
            };
            list.models.into_iter().map(restored).collect()
        })
    }

    fn answer<'a>(
        &'a self,
        provider: &'a str,
        request: Value,
        chunks: Box<dyn Fn(Value)>,
    ) -> LocalBoxFuture<'a, anyhow::Result<()>> {
        Box::pin(async move {
            let offer =
                self.plugins()?.roster().providers.into_iter().find(|it| it.about.name == provider);
            let offer = offer.context("its plugin is not running")?;
            offer
                .ask_at_length(request, chunks.into())
                .await
                .map_err(|error| anyhow!("plugin {}: {error}", offer.plugin))
        })
    }

    fn sign_in<'a>(
        &'a self,
        provider: &'a str,
        has_oauth: bool,
    ) -> LocalBoxFuture<'a, anyhow::Result<Option<Credential>>> {
        Box::pin(async move {
            let plugins = self.plugins()?;
            let mut methods = plugins.roster().sign_ins;
            methods.retain(|method| method.about.provider == provider);
            let item =
                |label: &str, detail: &str| Item { label: label.into(), detail: detail.into() };
            let mut items: Vec<_> =
                methods.iter().map(|it| item(&it.about.label, &it.plugin)).collect();
            items.extend(has_oauth.then(|| item("With a browser on any device", "OAuth")));
            let chosen = if items.len() > 1 {
                let (title, form) =
                    (format!("Sign in to {provider}"), Form::Select { items, selected: 0 });
                let Answer::Chosen(index) = plugins.host().ask(None, title, None, form).await
                else {
                    anyhow::bail!("the sign-in was cancelled, so nothing was saved");
                };
                index
            } else {
                0
            };
            let Some(method) = methods.get(chosen) else { return Ok(None) };
            let credential = method.ask(Value::Null).await;
            Ok(Some(
                match credential.map_err(|error| anyhow!("plugin {}: {error}", method.plugin))? {
                    api::Credential::Key(key) => Credential::ApiKey { key: key.trim().into() },
                    api::Credential::Token(token) => Credential::Token(token),
                },
            ))
        })
    }

    fn refresh<'a>(
        &'a self,
        provider: &'a str,
        token: api::Token,
    ) -> LocalBoxFuture<'a, anyhow::Result<api::Token>> {
        Box::pin(async move {
            let offer =
                self.plugins()?.roster().refreshers.into_iter().find(|it| it.about == provider);
            let offer = offer.context("no running plugin renews its tokens")?;
            offer
                .ask_briefly(json!(token))
                .await
                .map_err(|error| anyhow!("plugin {}: {error}", offer.plugin))
        })
    }
}
