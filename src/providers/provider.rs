//! One provider: what answers for it, and the credential that it is asked with.

use std::{cell::RefCell, rc::Rc, time::Duration};

use alta_plugin_api::ModelParams;
use bytes::Bytes;
use serde_json::Value;

use super::{
    AgentCommand, Extension, Fault, Model, ModelInfo, Protocol, ProviderError,
    assembler::Assembler,
    auth::{Credential, Credentials},
    extension,
    server::Server,
    stream::Patience,
    wire::Draft,
};
use crate::config::ProviderConfig;

pub struct Provider {
    name: String,
    backend: Backend,
    settings: ProviderConfig,
    credential: RefCell<Option<Credential>>,
    /// Where a grant is renewed.
    credentials: Credentials,
    plugins: Option<Rc<dyn Extension>>,
}

/// What answers for a provider.
pub(super) enum Backend {
    Http(Server),
    /// The plugin that adds it, which streams the replies by itself.
    Plugin,
    /// Another agent. It takes whole turns, over ACP, and no requests.
    Agent(AgentCommand),
}

impl Backend {
    /// Whom a credential is given to.
    pub fn address(&self) -> String {
        match self {
            Self::Http(server) => server.address(),
            Self::Plugin => "a plugin".into(),
            Self::Agent(_) => "another agent".into(),
        }
    }
}

impl Provider {
    pub(super) fn new(
        name: &str,
        backend: Backend,
        settings: ProviderConfig,
        credential: Option<Credential>,
        credentials: Credentials,
        plugins: Option<Rc<dyn Extension>>,
    ) -> Self {
        let credential = RefCell::new(credential);
        Self { name: name.into(), backend, settings, credential, credentials, plugins }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// How it is started, if it is another agent.
    pub fn agent(&self) -> Option<&AgentCommand> {
        if let Backend::Agent(command) = &self.backend { Some(command) } else { None }
    }

    pub fn settings(&self) -> &ProviderConfig {
        &self.settings
    }

    /// Whether it could be a server that cuts a long prompt and says nothing. Hosted services refuse
    /// one instead, and a gateway's counts may come from a different model each time.
    pub fn may_cut_prompts(&self) -> bool {
        super::Preset::named(&self.name).is_none_or(|preset| preset.key_env.is_none())
    }

    pub(super) fn speaks(&self, protocol: Protocol) -> bool {
        matches!(&self.backend, Backend::Http(server) if server.protocol() == protocol)
    }

    /// Whether this failure says only that the server is not up, or not ready, just now.
    pub(super) fn may_recover_from(&self, error: &ProviderError) -> bool {
        matches!(error.fault, Fault::Transient { .. })
            || matches!(&self.backend, Backend::Http(server) if !server.has_answered())
    }

    /// As the server lists them, and plugins leave them.
    pub async fn models(&self) -> Result<Vec<ModelInfo>, ProviderError> {
        let listed = match &self.backend {
            Backend::Http(server) => {
                let list =
                    async |key| server.models(server.headers(key, &self.settings.headers)?).await;
                self.signed_in(list).await.map_err(|error| self.explain(error))
            }
            Backend::Plugin => {
                Ok(self.settings.model.iter().cloned().map(ModelInfo::named).collect())
            }
            Backend::Agent(_) => Ok(vec![ModelInfo::named(Model::AGENTS_OWN.into())]),
        };
        let Some(plugins) = &self.plugins else { return listed };
        let edited = plugins.models(&self.name, listed.clone().unwrap_or_default()).await;
        if edited.is_empty() { listed.and(Ok(edited)) } else { Ok(edited) }
    }

    /// A request in the terms of whatever answers it.
    pub(super) fn encode(&self, draft: &Draft, params: &ModelParams) -> Vec<u8> {
        let Backend::Http(server) = &self.backend else {
            let mut body = extension::body(draft, params);
            merge(&mut body, &params.options);
            return body.to_string().into_bytes();
        };
        let wire = server.protocol().wire();
        let mut fields = wire.fields(draft);
        server.protocol().add_sampling(&mut fields, params);
        merge(&mut fields, &params.options);
        wire.encode(&fields, draft)
    }

    /// Sends such a request, and writes the answer into `reply` as it comes.
    pub(super) async fn ask(
        &self,
        params: &ModelParams,
        model: &str,
        body: Bytes,
        stall: Duration,
        reply: &mut Assembler<'_>,
    ) -> Result<(), ProviderError> {
        match (&self.backend, &self.plugins) {
            (Backend::Http(server), _) => {
                let post = async |key| {
                    let added = self.settings.headers.iter().chain(&params.headers);
                    server.ask(model, body.clone(), server.headers(key, added)?).await
                };
                let patience = Patience::new(stall);
                let response = patience.wait(self.signed_in(post)).await??;
                server.read(response, patience, reply).await
            }
            (Backend::Plugin, Some(plugins)) => {
                let ask = async |key| {
                    extension::ask(&**plugins, &self.name, &body, key, Patience::new(stall), reply)
                        .await
                };
                self.signed_in(ask).await
            }
            (Backend::Plugin, None) => Err(ProviderError::fatal("its plugin is not running")),
            (Backend::Agent(_), _) => Err(ProviderError::fatal("it is an agent, not a model")),
        }
    }

    /// Makes an attempt with a token that is fresh, and once more with another if that is refused.
    async fn signed_in<T>(
        &self,
        mut attempt: impl AsyncFnMut(Option<Credential>) -> Result<T, ProviderError>,
    ) -> Result<T, ProviderError> {
        let (renewed, current) =
            (self.renew_grant(false).await?, || self.credential.borrow().clone());
        match attempt(current()).await {
            Err(error) if error.fault == Fault::Unauthorized && !renewed => {
                if self.renew_grant(true).await? { attempt(current()).await } else { Err(error) }
            }
            other => other,
        }
    }

    /// Renews a token that is due, or that the server has refused. False if there is none.
    async fn renew_grant(&self, refused: bool) -> Result<bool, ProviderError> {
        let stale = match &*self.credential.borrow() {
            None | Some(Credential::ApiKey { .. }) => return Ok(false),
            Some(token) if refused || token.is_due() => token.clone(),
            Some(_) => return Ok(false),
        };
        let (name, server) = (&self.name, self.backend.address());
        let fresh = self
            .credentials
            .refresh(name, server, stale, self.plugins.clone())
            .await
            .map_err(|error| {
                let remedy = format!("sign in again with /login or `altatui auth login {name}`");
                ProviderError::fatal(format!("cannot renew the sign-in ({error:#}); {remedy}"))
            })?;
        self.credential.replace(Some(fresh));
        Ok(true)
    }

    /// Names this provider in the error, and keeps its key out, which some servers echo.
    pub(super) fn explain(&self, error: ProviderError) -> ProviderError {
        let (name, mut said) = (&self.name, error.message);
        let credential = self.credential.borrow();
        if let Some(key) = credential.as_ref().map(Credential::secret).filter(|key| key.len() >= 8)
        {
            said = said.replace(key, "[key]");
        }
        let message = match error.fault {
            Fault::Unauthorized if credential.is_none() => {
                let mismatch = self.credentials.mismatch(name, &self.backend.address());
                format!("{name} wants a key, and was sent none: {said}{mismatch}")
            }
            Fault::Unauthorized => format!("{name} did not accept the key: {said}"),
            _ => format!("{name}: {said}"),
        };
        ProviderError { message, ..error }
    }
}

/// Lays `extra` over `body`, table by table.
fn merge(body: &mut Value, extra: &serde_json::Map<String, Value>) {
    for (key, value) in extra {
        match (&mut body[key], value) {
            (existing @ Value::Object(_), Value::Object(more)) => merge(existing, more),
            (slot, _) => *slot = value.clone(),
        }
    }
}
