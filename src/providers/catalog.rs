//! The providers that the config, the presets and the environment make available.

use std::{env, rc::Rc};

use anyhow::{Context, bail, ensure};

use super::{
    AgentCommand, AgentPreset, Extension, Model, ModelChoice, PRESETS, Preset, Protocol, Provider,
    auth::{self, Credential, Credentials, Prompter, Saved},
    provider::Backend,
    server::Server,
};
use crate::config::{Config, Paths, ProviderConfig};

/// The `type` of a provider whose plugin streams the replies by itself.
const PLUGIN: &str = "plugin";

pub struct Catalog<'a> {
    config: &'a Config,
    credentials: Credentials,
    plugins: Option<Rc<dyn Extension>>,
}

impl<'a> Catalog<'a> {
    pub fn new(config: &'a Config, paths: &Paths) -> Self {
        Self { config, credentials: Credentials::new(paths), plugins: None }
    }

    /// Lets plugins list models, sign in, and answer for providers of their own.
    pub fn extended(self, plugins: Option<Rc<dyn Extension>>) -> Self {
        Self { plugins, ..self }
    }

    /// The providers that are ready for use: those in the config, then presets that have a key.
    pub fn names(&self) -> Vec<String> {
        let configured =
            self.config.providers.iter().filter(|(_, entry)| unsupported_type(entry).is_none());
        let has_key = |preset: &&Preset| {
            !self.config.providers.contains_key(preset.name)
                && (preset.key_env.and_then(variable).is_some() || self.is_signed_in_to(preset))
        };
        let presets = PRESETS.iter().filter(has_key).map(|preset| preset.name.to_owned());
        configured.map(|(name, _)| name.clone()).chain(presets).collect()
    }

    /// A file that cannot be read counts, so that using the preset tells of it.
    fn is_signed_in_to(&self, preset: &Preset) -> bool {
        let is_for_it = |saved: Saved| {
            backend(preset.name, &ProviderConfig::default())
                .is_ok_and(|(backend, _)| backend.address() == saved.server)
        };
        self.credentials.get(preset.name).map_or(true, |saved| saved.is_some_and(is_for_it))
    }

    /// A sentence for each provider whose type altatui does not speak.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.config
            .providers
            .iter()
            .filter_map(|(name, entry)| Some(unsupported(name, unsupported_type(entry)?)))
    }

    /// The variables that may hold a provider's key, which commands must not see.
    pub fn key_variables(&self) -> Vec<String> {
        let configured =
            self.config.providers.values().filter_map(|entry| entry.api_key_env.as_deref());
        PRESETS
            .iter()
            .filter_map(|preset| preset.key_env)
            .chain(configured)
            .map(Into::into)
            .collect()
    }

    /// Every key that is known.
    pub fn keys(&self) -> Vec<String> {
        let written = self.config.providers.values().filter_map(|entry| entry.api_key.clone());
        let saved =
            self.credentials.providers().into_iter().filter_map(|name| {
                Some(self.credentials.get(&name).ok()??.credential.secret().into())
            });
        self.key_variables()
            .iter()
            .filter_map(|name| variable(name))
            .chain(written)
            .chain(saved)
            .collect()
    }

    /// The choice with its provider told apart. None if it names no provider that is known.
    pub fn exact(&self, choice: &ModelChoice) -> Option<ModelChoice> {
        let exact = choice.clone().split();
        (choice.provider.is_some() || exact.provider().is_some_and(|it| self.knows(it)))
            .then_some(exact)
    }

    /// The model that `choice` names, completed from the defaults. None if there is no provider at all.
    pub fn model(&self, choice: &ModelChoice) -> anyhow::Result<Option<Model>> {
        let ModelChoice { provider, name, effort } = self.exact(choice).unwrap_or(choice.clone());
        let Some(provider) = provider.or_else(|| self.default_name()) else { return Ok(None) };
        let provider = Rc::new(self.provider(&provider)?);
        let id = Some(name).filter(|id| !id.is_empty()).or(provider.settings().model.clone());
        let effort = effort.or(provider.settings().reasoning_effort).unwrap_or_default();
        Ok(Some(Model::new(provider, id, effort)))
    }

    /// Whether the choice names a provider that is set up, or another agent.
    pub fn is_ready(&self, choice: &ModelChoice) -> bool {
        let provider = self.exact(choice).and_then(|exact| exact.provider);
        provider.is_some_and(|it| AgentPreset::named(&it).is_some() || self.names().contains(&it))
    }

    /// Asks these providers, all at once.
    pub async fn list_models(
        &self,
        names: &[String],
    ) -> Vec<anyhow::Result<Vec<super::ModelInfo>>> {
        let list = async |name: &String| Ok(self.provider(name)?.models().await?);
        futures_util::future::join_all(names.iter().map(list)).await
    }

    /// The providers that one can sign in to.
    pub fn sign_in_names(&self) -> Vec<String> {
        let hosted = PRESETS.iter().filter(|preset| preset.key_env.is_some()).map(|it| it.name);
        let unlisted = hosted.filter(|name| !self.config.providers.contains_key(*name));
        self.config.providers.keys().cloned().chain(unlisted.map(Into::into)).collect()
    }

    /// Signs in, and saves the credential.
    pub async fn sign_in(&self, name: &str, user: &dyn Prompter) -> anyhow::Result<()> {
        let entry = self.config.providers.get(name);
        ensure!(
            entry.is_some() || Preset::named(name).is_some(),
            "there is no provider `{name}`; add [providers.{name}] to config.toml first"
        );
        ensure!(
            !entry.is_some_and(|entry| is_moved(name, entry)),
            "this project moves {name} to another URL, which gets no key that is saved for {name}; give its entry an api_key_env, or another name"
        );
        let entry = entry.cloned().unwrap_or_default();
        // The user is not asked for what could not be saved.
        backend(name, &entry)?;
        if let Some(plugins) = &self.plugins
            && let Some(credential) = plugins.sign_in(name, entry.oauth.is_some()).await?
        {
            return self.save(name, &entry, credential);
        }
        self.save(name, &entry, auth::sign_in(name, entry.oauth.as_ref(), user).await?)
    }

    /// Keeps a credential for the server that `entry` describes under this name.
    pub fn save(
        &self,
        name: &str,
        entry: &ProviderConfig,
        credential: Credential,
    ) -> anyhow::Result<()> {
        let server = backend(name, entry)?.0.address();
        self.credentials.save(name, &Saved { credential, server })
    }

    fn default_name(&self) -> Option<String> {
        let supported =
            |name: &String| self.config.providers.get(name).and_then(unsupported_type).is_none();
        self.config
            .chat
            .default_provider
            .clone()
            .filter(supported)
            .or_else(|| self.names().into_iter().next())
    }

    pub fn provider(&self, name: &str) -> anyhow::Result<Provider> {
        ensure!(
            self.knows(name),
            "there is no provider `{name}`; add [providers.{name}] to config.toml, or choose another with /model"
        );
        self.provider_from(name, self.config.providers.get(name).cloned().unwrap_or_default())
    }

    /// Whether the config or a preset has this name.
    pub fn knows(&self, name: &str) -> bool {
        self.config.providers.contains_key(name)
            || Preset::named(name).is_some()
            || AgentPreset::named(name).is_some()
    }

    /// The provider that `entry` would describe under this name.
    pub fn provider_from(&self, name: &str, mut entry: ProviderConfig) -> anyhow::Result<Provider> {
        let is_moved = is_moved(name, &entry);
        let (backend, service) = backend(name, &entry)?;
        let address = backend.address();
        entry.model = entry.model.or_else(|| Some(service?.model?.into()));
        let usual_variable = service.and_then(|it| it.key_env).filter(|_| !is_moved);
        let key_env = entry.api_key_env.as_deref().or(usual_variable);
        let key = match entry.api_key.clone().or_else(|| variable(key_env?)) {
            Some(key) => Some(Credential::ApiKey { key: key.trim().into() }),
            None => (self.credentials.get(name)?)
                .filter(|it| it.server == address)
                .map(|it| it.credential),
        };
        let mismatch = || self.credentials.mismatch(name, &address);
        ensure!(
            key.is_some() || entry.oauth.is_none(),
            "you are not signed in to {name}: use /login, or run `altatui auth login {name}`{}",
            mismatch()
        );
        if let (None, Some(variable)) = (&key, key_env)
            && (entry.api_key_env.is_some() || entry.api_url.is_none())
        {
            bail!(
                "{name} has no key: set {variable}, or run `altatui auth login {name}`{}",
                mismatch()
            );
        }
        Ok(Provider::new(name, backend, entry, key, self.credentials.clone(), self.plugins.clone()))
    }
}

/// What answers for `entry`, and the known service that it is, if any.
fn backend(
    name: &str,
    entry: &ProviderConfig,
) -> anyhow::Result<(Backend, Option<&'static Preset>)> {
    if let Some(command) = AgentCommand::of(name, entry)? {
        return Ok((Backend::Agent(command), None));
    }
    if entry.kind.as_deref() == Some(PLUGIN) {
        return Ok((Backend::Plugin, None));
    }
    let preset = Preset::named(name);
    let protocol = match &entry.kind {
        Some(kind) => Protocol::named(kind).with_context(|| unsupported(name, kind))?,
        None => preset.map_or(Protocol::OpenAiChat, |preset| preset.protocol),
    };
    // A type without a URL means its maker's own service.
    let maker = || {
        let protocol =
            if protocol == Protocol::OpenAiChat { Protocol::OpenAiResponses } else { protocol };
        PRESETS.iter().find(|preset| preset.protocol == protocol).filter(|_| entry.kind.is_some())
    };
    let service = preset.or_else(|| maker().filter(|_| entry.api_url.is_none()));
    let service_url =
        || service.map(|it| it.url_env().and_then(|name| variable(&name)).unwrap_or(it.url.into()));
    let url = (entry.api_url.clone().or_else(service_url))
        .with_context(|| format!("[providers.{name}] needs an api_url"))?;
    let server = Server::new(protocol, &url).with_context(|| {
        format!("the api_url of {name}, `{url}`, is not an http:// or https:// URL")
    })?;
    Ok((Backend::Http(server), service))
}

/// Whether a project gives a new URL to a name under which the user may have a key for another.
fn is_moved(name: &str, entry: &ProviderConfig) -> bool {
    let usual = entry.displaced_url.as_deref().or(Preset::named(name).map(|preset| preset.url));
    entry.from_project && usual.zip(entry.api_url.as_deref()).is_some_and(|(old, new)| old != new)
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.trim().is_empty())
}

fn unsupported_type(entry: &ProviderConfig) -> Option<&str> {
    entry.kind.as_deref().filter(|kind| {
        Protocol::named(kind).is_none() && *kind != PLUGIN && !AgentCommand::is_type(kind)
    })
}

fn unsupported(name: &str, kind: &str) -> String {
    let supported = Protocol::ALL.map(Protocol::name).join(", ");
    format!(
        "[providers.{name}] has the unsupported type `{kind}`; altatui speaks {supported} and acp"
    )
}
