//! One server: its address, its key, and HTTP to it.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    rc::Rc,
    time::Duration,
};

use anyhow::Context;
use bytes::Bytes;
use reqwest::{
    Client, Method, Url,
    header::{HeaderMap, HeaderName, HeaderValue},
};
use serde_json::Value;
use tokio::sync::{OnceCell, mpsc};

use super::{
    AgentCommand, Extension, Fault, Finish, Model, ModelInfo, Protocol, ProviderError,
    assembler::Assembler,
    auth::{Credential, Credentials},
    error, http, listing,
    stream::{Patience, RESPONSE_LIMIT},
    wire::Wire,
};
use crate::config::ProviderConfig;

/// For a body that is not a stream: an error, or a list of models.
const BODY_TIMEOUT: Duration = Duration::from_secs(10);
const BODY_LIMIT: usize = 16 << 20;

pub struct Provider {
    name: String,
    protocol: Protocol,
    url: Url,
    credential: RefCell<Option<Credential>>,
    /// Where a grant is renewed.
    credentials: Credentials,
    settings: ProviderConfig,
    pub(super) plugins: Option<Rc<dyn Extension>>,
    pub(super) agent: Option<AgentCommand>,
    client: OnceCell<Client>,
    has_answered: Cell<bool>,
}

impl Provider {
    pub(super) fn new(
        name: &str,
        protocol: Protocol,
        url: &str,
        credential: Option<Credential>,
        credentials: Credentials,
        settings: ProviderConfig,
    ) -> anyhow::Result<Self> {
        let mut url = http::parse_url(url).with_context(|| {
            format!("the api_url of {name}, `{url}`, is not an http:// or https:// URL")
        })?;
        let path = url.path().trim_matches('/').to_owned();
        // Anthropic's SDKs add `/v1` themselves, so services that imitate it publish URLs without.
        if path.is_empty() || (protocol == Protocol::Anthropic && !path.ends_with("v1")) {
            url.set_path(&format!("{path}/{}", protocol.default_path()));
        }
        Ok(Self {
            name: name.into(),
            protocol,
            url,
            credential: RefCell::new(credential),
            credentials,
            settings,
            plugins: None,
            agent: None,
            client: OnceCell::new(),
            has_answered: Cell::new(false),
        })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// How it is started, if it is another agent rather than a server.
    pub fn agent(&self) -> Option<&AgentCommand> {
        self.agent.as_ref()
    }

    pub fn settings(&self) -> &ProviderConfig {
        &self.settings
    }

    /// Whether it could be a server that cuts a long prompt and says nothing. Hosted services refuse
    /// one instead, and a gateway's counts may come from a different model each time.
    pub fn may_cut_prompts(&self) -> bool {
        super::Preset::named(&self.name).is_none_or(|preset| preset.key_env.is_none())
    }

    pub(super) fn protocol(&self) -> Protocol {
        self.protocol
    }

    pub(super) fn wire(&self) -> &'static dyn Wire {
        self.protocol.wire()
    }

    /// As the server lists them, and plugins leave them.
    pub async fn models(&self) -> Result<Vec<ModelInfo>, ProviderError> {
        let listed = match self.protocol {
            _ if self.agent.is_some() => Ok(vec![ModelInfo::named(Model::AGENTS_OWN.into())]),
            Protocol::Plugin => {
                Ok(self.settings.model.iter().cloned().map(ModelInfo::named).collect())
            }
            _ => self.fetch_models().await,
        };
        let Some(plugins) = &self.plugins else { return listed };
        let edited = plugins.models(&self.name, listed.clone().unwrap_or_default()).await;
        if edited.is_empty() { listed.and(Ok(edited)) } else { Ok(edited) }
    }

    async fn fetch_models(&self) -> Result<Vec<ModelInfo>, ProviderError> {
        let (path, headers) = (self.wire().models_path(), BTreeMap::new());
        let fetch = async { read_body(self.send(path, None, &headers).await?).await };
        let body = tokio::time::timeout(BODY_TIMEOUT, fetch).await;
        let body = body
            .unwrap_or_else(|_| Err(ProviderError::transient("no list of models came in time")));
        let listing = body.and_then(|body| {
            serde_json::from_str(&body).map_err(|_| {
                ProviderError::fatal(format!("{} is not a model server's URL", self.address()))
            })
        });
        listing.map(|listing| listing::parse(&listing)).map_err(|error| self.explain(error))
    }

    /// A GET, or with a body a POST. Any status but success is an error.
    pub(super) async fn send(
        &self,
        path: &str,
        body: Option<Vec<u8>>,
        headers: &BTreeMap<String, String>,
    ) -> Result<reqwest::Response, ProviderError> {
        let body = body.map(Bytes::from);
        self.signed_in(async || self.send_once(path, body.clone(), headers).await).await
    }

    /// Has the provider's plugin stream its reply to a request.
    pub(super) async fn ask_plugin(
        &self,
        request: &[u8],
        mut patience: Patience,
        reply: &mut Assembler<'_>,
    ) -> Result<(), ProviderError> {
        let plugins =
            self.plugins.as_ref().ok_or(ProviderError::fatal("its plugin is not running"))?;
        let attempt = async || {
            let mut request: Value = serde_json::from_slice(request).unwrap_or_default();
            request["key"] = self.credential.borrow().as_ref().map(Credential::secret).into();
            let (sender, mut chunks) = mpsc::unbounded_channel();
            let answer =
                plugins.answer(&self.name, request, Box::new(move |it| _ = sender.send(it)));
            let answer =
                async { answer.await.map_err(|it| ProviderError::fatal(format!("{it:#}"))) };
            let take = async {
                let mut bytes = 0;
                while let Some(chunk) = patience.wait(chunks.recv()).await? {
                    bytes += chunk.to_string().len();
                    if bytes > RESPONSE_LIMIT {
                        return Err(ProviderError::fatal("the answer is over 256 MB"));
                    }
                    self.wire().decode(&chunk, reply)?;
                    patience.renew(false);
                }
                Ok(())
            };
            tokio::try_join!(biased; take, answer)
        };
        self.signed_in(attempt).await?;
        reply.finish.get_or_insert(Finish::Complete);
        Ok(())
    }

    /// Makes an attempt with a token that is fresh, and once more with another if that is refused.
    async fn signed_in<T>(
        &self,
        mut attempt: impl AsyncFnMut() -> Result<T, ProviderError>,
    ) -> Result<T, ProviderError> {
        let renewed = self.renew_grant(false).await?;
        match attempt().await {
            Err(error) if error.fault == Fault::Unauthorized && !renewed => {
                if self.renew_grant(true).await? { attempt().await } else { Err(error) }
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
        let name = &self.name;
        let fresh =
            self.credentials.refresh(name, stale, self.plugins.clone()).await.map_err(|error| {
                let remedy = format!("sign in again with /login or `altatui auth login {name}`");
                ProviderError::fatal(format!("cannot renew the sign-in ({error:#}); {remedy}"))
            })?;
        self.credential.replace(Some(fresh));
        Ok(true)
    }

    async fn send_once(
        &self,
        path: &str,
        body: Option<Bytes>,
        headers: &BTreeMap<String, String>,
    ) -> Result<reqwest::Response, ProviderError> {
        let method = if body.is_some() { Method::POST } else { Method::GET };
        let mut request = self
            .client()
            .await?
            .request(method, self.endpoint(path))
            .headers(self.headers(headers)?);
        if let Some(body) = body {
            request = request.header("content-type", "application/json").body(body);
        }
        let response = request.send().await.map_err(|error| {
            let message = format!("cannot reach {}: {}", self.address(), http::cause(&error));
            // A server that was never reached is misconfigured; one that was may be restarting.
            if error.is_connect() && !self.has_answered.get() {
                ProviderError::fatal(message)
            } else {
                ProviderError::transient(message)
            }
        })?;
        self.has_answered.set(true);
        if response.status().is_success() {
            return Ok(response);
        }
        let (status, wait) = (response.status().as_u16(), error::retry_after(response.headers()));
        let body = tokio::time::timeout(BODY_TIMEOUT, read_body(response)).await;
        Err(ProviderError::from_response(
            status.into(),
            &body.ok().and_then(Result::ok).unwrap_or_default(),
            wait,
        ))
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
            Fault::Unauthorized => format!("{name} did not accept the key: {said}"),
            _ => format!("{name}: {said}"),
        };
        ProviderError { message, ..error }
    }

    /// The URL without what may be secret in it.
    fn address(&self) -> String {
        format!("{}{}", self.url.origin().ascii_serialization(), self.url.path())
    }

    fn endpoint(&self, path: &str) -> Url {
        let (path, query) = path.split_once('?').unwrap_or((path, ""));
        let mut url = self.url.clone();
        url.set_path(&format!("{}/{path}", self.url.path().trim_end_matches('/')));
        let queries: Vec<_> =
            self.url.query().into_iter().chain([query]).filter(|it| !it.is_empty()).collect();
        url.set_query(Some(queries.join("&")).filter(|it| !it.is_empty()).as_deref());
        url
    }

    fn headers(&self, added: &BTreeMap<String, String>) -> Result<HeaderMap, ProviderError> {
        let own = match &*self.credential.borrow() {
            Some(token @ (Credential::OAuth(_) | Credential::Token(_))) => {
                let bearer = ("authorization", format!("Bearer {}", token.secret()));
                self.wire().headers(None).into_iter().chain([bearer]).collect()
            }
            key => self.wire().headers(key.as_ref().map(Credential::secret)),
        };
        let extra = self
            .settings
            .headers
            .iter()
            .chain(added)
            .map(|(name, value)| (name.as_str(), value.clone()));
        let mut headers = HeaderMap::new();
        for (name, value) in own.into_iter().chain(extra) {
            let invalid = || {
                ProviderError::fatal(format!(
                    "the header `{name}` has a character that HTTP does not allow"
                ))
            };
            let mut value = HeaderValue::try_from(value).map_err(|_| invalid())?;
            value.set_sensitive(true);
            headers.insert(HeaderName::try_from(name).map_err(|_| invalid())?, value);
        }
        Ok(headers)
    }

    async fn client(&self) -> Result<&Client, ProviderError> {
        let build = async { http::client(&self.url) };
        self.client
            .get_or_try_init(|| build)
            .await
            .map_err(|error| ProviderError::fatal(http::cause(&error)))
    }
}

/// The start of a body, as text.
pub(super) async fn read_body(response: reqwest::Response) -> Result<String, ProviderError> {
    match http::read_start(response, BODY_LIMIT).await {
        Ok(body) => Ok(String::from_utf8_lossy(&body).into_owned()),
        Err(error) => Err(ProviderError::transient(http::cause(&error))),
    }
}
