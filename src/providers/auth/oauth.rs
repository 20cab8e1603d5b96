//! OAuth without a browser on this host: a device code (RFC 8628), or PKCE (RFC 7636) with a pasted code.

use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use jiff::Timestamp;
use oauth2::{
    AuthType, AuthUrl, AuthorizationCode, ClientId, ClientSecret, CsrfToken,
    DeviceAuthorizationUrl, EndpointNotSet, EndpointSet, ErrorResponse, HttpRequest, HttpResponse,
    PkceCodeChallenge, RedirectUrl, RefreshToken, RequestTokenError, Scope,
    StandardDeviceAuthorizationResponse, TokenResponse, TokenUrl,
    basic::{BasicClient, BasicTokenResponse},
};
use reqwest::Url;
use serde::{Deserialize, Serialize};

use super::{CANCELLED, Prompter};
use crate::{config::OAuthClient, providers::http};

const TIMEOUT: Duration = Duration::from_secs(30);
/// A token is replaced this long before it expires, so that it does not do so on its way.
const MARGIN_SECONDS: i64 = 60;
/// Nothing listens here. The user copies the address from the browser's error page.
const DEFAULT_REDIRECT: &str = "http://127.0.0.1/callback";

/// The tokens of a sign-in, and the client that can renew them.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Grant {
    pub access_token: String,
    refresh_token: Option<String>,
    /// Seconds since the Unix epoch.
    expires_at: Option<i64>,
    client: OAuthClient,
}

impl Grant {
    fn new(client: &OAuthClient, response: &BasicTokenResponse) -> Self {
        let now = Timestamp::now().as_second();
        Self {
            access_token: response.access_token().secret().clone(),
            refresh_token: response.refresh_token().map(|token| token.secret().clone()),
            expires_at: response.expires_in().map(|it| now.saturating_add_unsigned(it.as_secs())),
            client: client.clone(),
        }
    }

    /// Whether it can be renewed, and should be by now.
    pub fn is_due(&self) -> bool {
        self.refresh_token.is_some() && expires_soon(self.expires_at)
    }

    pub(super) async fn refreshed(self) -> anyhow::Result<Self> {
        let token = RefreshToken::new(self.refresh_token.clone().context("it has expired")?);
        let client = oauth_client(&self.client)?;
        let response = client.exchange_refresh_token(&token).request_async(&send).await;
        let fresh = Self::new(&self.client, &response.map_err(explain)?);
        Ok(Self { refresh_token: fresh.refresh_token.clone().or(self.refresh_token), ..fresh })
    }
}

pub(super) fn expires_soon(expires_at: Option<i64>) -> bool {
    expires_at.is_some_and(|end| end <= Timestamp::now().as_second() + MARGIN_SECONDS)
}

pub async fn sign_in(client: &OAuthClient, user: &dyn Prompter) -> anyhow::Result<Grant> {
    let response = match (&client.device_url, &client.authorize_url) {
        (Some(url), _) => by_device_code(client, secure(url)?, user).await?,
        (_, Some(url)) => by_pasted_code(client, secure(url)?, user).await?,
        _ => bail!("an OAuth client needs a device_url or an authorize_url"),
    };
    Ok(Grant::new(client, &response))
}

async fn by_device_code(
    settings: &OAuthClient,
    url: Url,
    user: &dyn Prompter,
) -> anyhow::Result<BasicTokenResponse> {
    let client =
        oauth_client(settings)?.set_device_authorization_url(DeviceAuthorizationUrl::from_url(url));
    let request = client.exchange_device_code().add_scopes(scopes(settings));
    let device: StandardDeviceAuthorizationResponse =
        request.request_async(&send).await.map_err(explain)?;
    let (page, code) = (device.verification_uri(), device.user_code().secret());
    user.show(&format!("On any device, open {page} and enter the code {code}"));
    let polling =
        client.exchange_device_access_token(&device).request_async(&send, tokio::time::sleep, None);
    tokio::select! {
        response = polling => response.map_err(explain),
        () = user.cancelled() => bail!(CANCELLED),
    }
}

async fn by_pasted_code(
    settings: &OAuthClient,
    url: Url,
    user: &dyn Prompter,
) -> anyhow::Result<BasicTokenResponse> {
    let redirect = settings.redirect_url.as_deref().unwrap_or(DEFAULT_REDIRECT);
    let client = oauth_client(settings)?
        .set_auth_uri(AuthUrl::from_url(url))
        .set_redirect_uri(RedirectUrl::new(redirect.into()).context("redirect_url is no URL")?);
    let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
    let request = client.authorize_url(CsrfToken::new_random).add_scopes(scopes(settings));
    let (page, state) = request.set_pkce_challenge(challenge).url();
    user.show(&format!("On any device, open {page}"));
    let pasted = user.ask("The code, or the address that the browser ends at", false).await;
    let code = AuthorizationCode::new(code_in(&pasted.context(CANCELLED)?, state.secret())?);
    client
        .exchange_code(code)
        .set_pkce_verifier(verifier)
        .request_async(&send)
        .await
        .map_err(explain)
}

/// People paste the code, `CODE#STATE`, or the whole address.
fn code_in(pasted: &str, our_state: &str) -> anyhow::Result<String> {
    let (code, state) = match http::parse_url(pasted) {
        Some(url) => {
            let field = |name| {
                url.query_pairs().find(|(key, _)| key == name).map(|(_, it)| it.into_owned())
            };
            if let Some(error) = field("error") {
                bail!("the sign-in was refused: {}", field("error_description").unwrap_or(error));
            }
            (field("code").unwrap_or_default(), field("state"))
        }
        None => pasted
            .split_once('#')
            .map_or((pasted.into(), None), |(code, state)| (code.into(), Some(state.into()))),
    };
    ensure!(!code.is_empty(), "there is no code in what was pasted");
    ensure!(
        state.is_none_or(|it| it == our_state),
        "that code is from another sign-in; start again"
    );
    Ok(code)
}

type Client =
    BasicClient<EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointSet>;

fn oauth_client(settings: &OAuthClient) -> anyhow::Result<Client> {
    let client = BasicClient::new(ClientId::new(settings.client_id.clone()))
        .set_auth_type(AuthType::RequestBody)
        .set_token_uri(TokenUrl::from_url(secure(&settings.token_url)?));
    Ok(match &settings.client_secret {
        Some(secret) => client.set_client_secret(ClientSecret::new(secret.clone())),
        None => client,
    })
}

fn scopes(settings: &OAuthClient) -> impl Iterator<Item = Scope> {
    settings.scopes.iter().cloned().map(Scope::new)
}

/// Tokens never cross a network in the clear.
fn secure(url: &str) -> anyhow::Result<Url> {
    http::parse_url(url)
        .filter(|url| url.scheme() == "https" || http::is_loopback(url))
        .with_context(|| format!("`{url}` is not an https:// URL"))
}

async fn send(request: HttpRequest) -> reqwest::Result<HttpResponse> {
    let mut request = reqwest::Request::try_from(request)?;
    *request.timeout_mut() = Some(TIMEOUT);
    let response = http::client(request.url())?.execute(request).await?;
    let mut answer = HttpResponse::default();
    (*answer.status_mut(), *answer.headers_mut()) = (response.status(), response.headers().clone());
    *answer.body_mut() = http::read_start(response, 1 << 20).await?;
    Ok(answer)
}

fn explain(
    error: RequestTokenError<reqwest::Error, impl ErrorResponse + 'static>,
) -> anyhow::Error {
    match error {
        RequestTokenError::ServerResponse(said) => anyhow!("the sign-in server said {said}"),
        RequestTokenError::Request(error) => {
            anyhow!("cannot reach the sign-in server: {}", http::cause(&error))
        }
        other => anyhow!("the sign-in server's answer is not OAuth: {}", http::cause(&other)),
    }
}
