//! HTTP as all of altatui speaks it.

use std::time::Duration;

use reqwest::{Client, Response, Url};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);

/// A client for `url` that trusts the system's roots, obeys the proxy variables, and follows no
/// redirect, which would carry a key to another host.
pub fn client(url: &Url) -> reqwest::Result<Client> {
    #[expect(
        deprecated,
        reason = "ring has no post-quantum key exchange, but builds in a fraction of the time"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = Client::builder()
        .user_agent(concat!("altatui/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
        .redirect(reqwest::redirect::Policy::none());
    if url.scheme() == "http" && is_loopback(url) {
        // No proxy can reach this machine's loopback, and reading the roots takes longer than a turn.
        builder = builder.no_proxy().tls_certs_only([]);
    }
    builder.build()
}

pub fn is_loopback(url: &Url) -> bool {
    matches!(url.host_str(), Some("127.0.0.1" | "localhost" | "[::1]"))
}

/// None unless it is an `http://` or `https://` URL.
pub fn parse_url(text: &str) -> Option<Url> {
    Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// Empty if there is none.
pub fn content_type(response: &Response) -> &str {
    let header = response.headers().get("content-type");
    header.and_then(|value| value.to_str().ok()).unwrap_or_default()
}

/// The body, or its first `limit` bytes.
pub async fn read_start(mut response: Response, limit: usize) -> reqwest::Result<Vec<u8>> {
    let mut body = Vec::new();
    while body.len() < limit
        && let Some(chunk) = response.chunk().await?
    {
        body.extend(chunk);
    }
    body.truncate(limit);
    Ok(body)
}

/// The innermost cause of a failure below HTTP, which is the one that people can act on.
pub fn cause(error: &(dyn std::error::Error + 'static)) -> String {
    let innermost = std::iter::successors(Some(error), |error| error.source()).last();
    let cause = innermost.unwrap_or(error).to_string();
    cause.split(" (os error").next().unwrap_or_default().to_owned()
}

/// With the port, if the URL names one: another port is another service.
pub fn host_of(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default().trim_end_matches('.');
    url.port().map_or(host.into(), |port| format!("{host}:{port}"))
}
