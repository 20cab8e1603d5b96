//! One server: its address, its key, and HTTP to it.

use std::{
    cell::{Cell, RefCell},
    time::Duration,
};

use anyhow::Context;
use bytes::Bytes;
use reqwest::{
    Client, Method, Url,
    header::{HeaderMap, HeaderName, HeaderValue},
};
use tokio::sync::OnceCell;

use super::{
    Fault, ModelInfo, Protocol, ProviderError,
    auth::{Credential, Credentials},
    error, http, listing,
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
            client: OnceCell::new(),
            has_answered: Cell::new(false),
        })
    }

    pub fn name(&self) -> &str {
        &self.name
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

    pub async fn models(&self) -> Result<Vec<ModelInfo>, ProviderError> {
        let fetch = async { read_body(self.send(self.wire().models_path(), None).await?).await };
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
    ) -> Result<reqwest::Response, ProviderError> {
        let body = body.map(Bytes::from);
        let renewed = self.renew_grant(false).await?;
        match self.send_once(path, body.clone()).await {
            Err(error) if error.fault == Fault::Unauthorized && !renewed => {
                if self.renew_grant(true).await? {
                    self.send_once(path, body).await
                } else {
                    Err(error)
                }
            }
            other => other,
        }
    }

    /// Renews an OAuth grant that is due, or that the server has refused. False if there is none.
    async fn renew_grant(&self, refused: bool) -> Result<bool, ProviderError> {
        let grant = match &*self.credential.borrow() {
            Some(Credential::OAuth(grant)) if refused || grant.is_due() => grant.clone(),
            _ => return Ok(false),
        };
        let name = &self.name;
        let fresh = self.credentials.refresh(name, &grant).await.map_err(|error| {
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
    ) -> Result<reqwest::Response, ProviderError> {
        let method = if body.is_some() { Method::POST } else { Method::GET };
        let mut request =
            self.client().await?.request(method, self.endpoint(path)).headers(self.headers()?);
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

    fn headers(&self) -> Result<HeaderMap, ProviderError> {
        let own = match &*self.credential.borrow() {
            Some(Credential::OAuth(grant)) => {
                let bearer = ("authorization", format!("Bearer {}", grant.access_token));
                self.wire().headers(None).into_iter().chain([bearer]).collect()
            }
            key => self.wire().headers(key.as_ref().map(Credential::secret)),
        };
        let extra =
            self.settings.headers.iter().map(|(name, value)| (name.as_str(), value.clone()));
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
