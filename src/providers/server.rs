//! A model server: its address, and HTTP to it.

use std::{cell::Cell, time::Duration};

use bytes::Bytes;
use reqwest::{
    Client, Method, Response, Url,
    header::{HeaderMap, HeaderName, HeaderValue},
};
use tokio::{sync::OnceCell, time::timeout};

use super::{
    ModelInfo, Protocol, ProviderError,
    assembler::Assembler,
    auth::Credential,
    error, http, listing,
    pace::paced,
    stream::{self, Patience},
};

/// For a body that is not a stream: an error, or a list of models.
const BODY_TIMEOUT: Duration = Duration::from_secs(10);
const BODY_LIMIT: usize = 16 << 20;

pub(super) struct Server {
    protocol: Protocol,
    url: Url,
    client: OnceCell<Client>,
    has_answered: Cell<bool>,
}

impl Server {
    /// None unless `url` is an `http://` or `https://` URL.
    pub fn new(protocol: Protocol, url: &str) -> Option<Self> {
        let mut url = http::parse_url(url)?;
        let path = url.path().trim_matches('/').to_owned();
        // Anthropic's SDKs add `/v1` themselves, so services that imitate it publish URLs without.
        if path.is_empty() || (protocol == Protocol::Anthropic && !path.ends_with("v1")) {
            url.set_path(&format!("{path}/{}", protocol.default_path()));
        }
        Some(Self { protocol, url, client: OnceCell::new(), has_answered: Cell::new(false) })
    }

    pub fn protocol(&self) -> Protocol {
        self.protocol
    }

    /// The URL without what may be secret in it.
    pub fn address(&self) -> String {
        self.url.origin().ascii_serialization() + self.url.path().trim_end_matches('/')
    }

    pub fn has_answered(&self) -> bool {
        self.has_answered.get()
    }

    /// The protocol's own headers, with `added` over them.
    pub fn headers<'a>(
        &self,
        credential: Option<Credential>,
        added: impl IntoIterator<Item = (&'a String, &'a String)>,
    ) -> Result<HeaderMap, ProviderError> {
        let wire = self.protocol.wire();
        let own = match credential {
            Some(token @ (Credential::OAuth(_) | Credential::Token(_))) => {
                let bearer = ("authorization", format!("Bearer {}", token.secret()));
                wire.headers(None).into_iter().chain([bearer]).collect()
            }
            key => wire.headers(key.as_ref().map(Credential::secret)),
        };
        let added = added.into_iter().map(|(name, value)| (name.as_str(), value.clone()));
        let mut headers = HeaderMap::new();
        for (name, value) in own.into_iter().chain(added) {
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

    pub async fn models(&self, headers: HeaderMap) -> Result<Vec<ModelInfo>, ProviderError> {
        let path = self.protocol.wire().models_path();
        let fetch = async { read_body(self.send(path, None, headers).await?).await };
        let late = |_| ProviderError::transient("no list of models came in time");
        let body = timeout(BODY_TIMEOUT, fetch).await.map_err(late)??;
        let listing = serde_json::from_str(&body).map_err(|_| {
            ProviderError::fatal(format!("{} is not a model server's URL", self.address()))
        })?;
        Ok(listing::parse(&listing))
    }

    /// Posts a request for this model, and waits for the answer to begin.
    pub async fn ask(
        &self,
        model: &str,
        body: Bytes,
        headers: HeaderMap,
    ) -> Result<Response, ProviderError> {
        self.send(&self.protocol.wire().path(model), Some(body), headers).await
    }

    /// Reads that answer to its end.
    pub async fn read(
        &self,
        response: Response,
        patience: Patience,
        reply: &mut Assembler<'_>,
    ) -> Result<(), ProviderError> {
        let (wire, media_type) = (self.protocol.wire(), http::content_type(&response));
        if media_type.starts_with("text/html") {
            Err(ProviderError::fatal("the server answered with a web page; check its api_url"))
        } else if media_type.starts_with("application/json") {
            stream::decode_whole(wire, patience.wait(read_body(response)).await??, reply).await
        } else {
            stream::decode(wire, paced(response.bytes_stream()), patience, reply).await
        }
    }

    /// A GET, or with a body a POST. Any status but success is an error.
    async fn send(
        &self,
        path: &str,
        body: Option<Bytes>,
        headers: HeaderMap,
    ) -> Result<Response, ProviderError> {
        let method = if body.is_some() { Method::POST } else { Method::GET };
        let mut request =
            self.client().await?.request(method, self.endpoint(path)).headers(headers);
        if let Some(body) = body {
            request = request.header("content-type", "application/json").body(body);
        }
        let response = request.send().await.map_err(|error| {
            let message = format!("cannot reach {}: {}", self.address(), http::cause(&error));
            // A server that was never reached is misconfigured; one that was may be restarting.
            if error.is_connect() && !self.has_answered() {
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
        let body = timeout(BODY_TIMEOUT, read_body(response)).await.ok().and_then(Result::ok);
        Err(ProviderError::from_response(status.into(), &body.unwrap_or_default(), wait))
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

    async fn client(&self) -> Result<&Client, ProviderError> {
        let build = async { http::client(&self.url) };
        self.client
            .get_or_try_init(|| build)
            .await
            .map_err(|error| ProviderError::fatal(http::cause(&error)))
    }
}

/// The start of a body, as text.
async fn read_body(response: Response) -> Result<String, ProviderError> {
    match http::read_start(response, BODY_LIMIT).await {
        Ok(body) => Ok(String::from_utf8_lossy(&body).into_owned()),
        Err(error) => Err(ProviderError::transient(http::cause(&error))),
    }
}
