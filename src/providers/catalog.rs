//! The providers that the config, the presets and the environment make available.

use std::{env, fmt, rc::Rc, str::FromStr};

use anyhow::{Context, bail, ensure};

use super::{
    AgentCommand, AgentPreset, Extension, Model, PRESETS, Preset, Protocol, Provider,
    auth::{self, Credential, Credentials, Prompter},
};
use crate::config::{Config, Paths, ProviderConfig};

/// `provider:model@effort`, of which any part may be left out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ModelChoice {
    /// Since a model's name may have a colon too, only a catalog can tell the two apart.
    name: String,
    effort: Option<String>,
}

impl ModelChoice {
    pub const EFFORTS: [&str; 7] = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];

    pub fn is_of(&self, provider: &str) -> bool {
        self.name.split(':').next() == Some(provider)
    }
}

impl FromStr for ModelChoice {
    type Err = std::convert::Infallible;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // A model's name may have an `@` too, as in `claude@20250101`.
        Ok(
            match text
                .trim()
                .rsplit_once('@')
                .filter(|(_, effort)| Self::EFFORTS.contains(effort) || *effort == "default")
            {
                Some((name, effort)) => Self { name: name.into(), effort: Some(effort.into()) },
                None => Self { name: text.trim().into(), effort: None },
            },
        )
    }
}

impl fmt::Display for ModelChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.effort.iter().try_for_each(|effort| write!(f, "@{effort}"))
    }
}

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
                && (preset.key_env.and_then(variable).is_some()
                    || !matches!(self.credentials.get(preset.name), Ok(None)))
        };
        let presets = PRESETS.iter().filter(has_key).map(|preset| preset.name.to_owned());
        configured.map(|(name, _)| name.clone()).chain(presets).collect()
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
        let saved = self
            .credentials
            .providers()
            .into_iter()
            .filter_map(|name| Some(self.credentials.get(&name).ok()??.secret().into()));
        self.key_variables()
            .iter()
            .filter_map(|name| variable(name))
            .chain(written)
            .chain(saved)
            .collect()
    }

    /// The model that `choice` names, completed from the defaults. None if there is no provider at all.
    pub fn model(&self, choice: &ModelChoice) -> anyhow::Result<Option<Model>> {
        let known = |name: &str| self.knows(name);
        let (name, model) = match choice.name.split_once(':') {
            Some((provider, model)) if known(provider) => (provider.to_owned(), model),
            None if known(&choice.name) => (choice.name.clone(), ""),
            _ => match self.default_name() {
                Some(name) => (name, choice.name.as_str()),
                None => return Ok(None),
            },
        };
        let provider = Rc::new(self.provider(&name)?);
        let id = Some(model.to_owned())
            .filter(|id| !id.is_empty())
            .or(provider.settings().model.clone());
        let effort = choice
            .effort
            .clone()
            .or(provider.settings().reasoning_effort.clone())
            .filter(|it| it != "default");
        Ok(Some(Model::new(provider, id, effort)))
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
        let client = entry.and_then(|entry| entry.oauth.as_ref());
        if let Some(plugins) = &self.plugins
            && let Some(credential) = plugins.sign_in(name, client.is_some()).await?
        {
            return self.credentials.save(name, &credential);
        }
        self.credentials.save(name, &auth::sign_in(name, client, user).await?)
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
        let (preset, agent) = (Preset::named(name), AgentCommand::of(name, &entry)?);
        let protocol = match &entry.kind {
            // Neither has a wire of ours.
            _ if agent.is_some() => Protocol::Plugin,
            Some(kind) => Protocol::named(kind).with_context(|| unsupported(name, kind))?,
            None => preset.map_or(Protocol::OpenAiChat, |preset| preset.protocol),
        };
        // A type without a URL means its maker's own service.
        let maker = || {
            let protocol =
                if protocol == Protocol::OpenAiChat { Protocol::OpenAiResponses } else { protocol };
            PRESETS
                .iter()
                .find(|preset| preset.protocol == protocol)
                .filter(|_| entry.kind.is_some())
        };
        let service = preset.or_else(|| maker().filter(|_| entry.api_url.is_none()));
        let service_url = || {
            service.map(|it| it.url_env().and_then(|name| variable(&name)).unwrap_or(it.url.into()))
        };
        let url = entry
            .api_url
            .clone()
            .or_else(service_url)
            // It is never contacted.
            .or_else(|| (protocol == Protocol::Plugin).then(|| "http://plugin.invalid".into()))
            .with_context(|| format!("[providers.{name}] needs an api_url"))?;
        entry.model = entry.model.or_else(|| Some(service?.model?.into()));
        let key_env = entry.api_key_env.as_deref().or(service.and_then(|it| it.key_env));
        let key = match entry.api_key.clone().or_else(|| variable(key_env?)) {
            Some(key) => Some(Credential::ApiKey { key: key.trim().into() }),
            None => self.credentials.get(name)?,
        };
        ensure!(
            key.is_some() || entry.oauth.is_none(),
            "you are not signed in to {name}: use /login, or run `altatui auth login {name}`"
        );
        if let (None, Some(variable)) = (&key, key_env)
            && (entry.api_key_env.is_some() || entry.api_url.is_none())
        {
            bail!("{name} has no key: set {variable}, or run `altatui auth login {name}`");
        }
        let mut provider =
            Provider::new(name, protocol, &url, key, self.credentials.clone(), entry)?;
        provider.plugins.clone_from(&self.plugins);
        provider.agent = agent;
        Ok(provider)
    }
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.trim().is_empty())
}

fn unsupported_type(entry: &ProviderConfig) -> Option<&str> {
    entry
        .kind
        .as_deref()
        .filter(|kind| Protocol::named(kind).is_none() && !AgentCommand::is_type(kind))
}

fn unsupported(name: &str, kind: &str) -> String {
    let supported = Protocol::ALL.map(Protocol::name).join(", ");
    format!(
        "[providers.{name}] has the unsupported type `{kind}`; altatui speaks {supported} and acp"
    )
}
