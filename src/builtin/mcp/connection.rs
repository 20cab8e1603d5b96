//! Reaching one server: as a process of ours, or over streamable HTTP.

use std::{collections::BTreeMap, sync::Arc};

use alta_plugin_api::prelude::*;
use rmcp::{
    ClientHandler, RoleClient, ServiceExt,
    model::{ClientConfig, Implementation, ProgressNotificationParam, ProtocolVersion},
    service::{ClientInitializeError, NotificationContext, RunningService},
    transport::{
        StreamableHttpClientTransport, auth::AuthClient,
        streamable_http_client::StreamableHttpClientTransportConfig,
    },
};
use tokio::sync::{Notify, broadcast};

use super::{Cx, config::Address, oauth, process::Process};

pub(super) type Service = RunningService<RoleClient, Listener>;

/// Takes what a server says unasked.
#[derive(Clone)]
pub(super) struct Listener {
    pub tools_changed: Arc<Notify>,
    pub progress: broadcast::Sender<ProgressNotificationParam>,
}

impl ClientHandler for Listener {
    async fn on_tool_list_changed(&self, _context: NotificationContext<RoleClient>) {
        self.tools_changed.notify_one();
    }

    async fn on_progress(
        &self,
        news: ProgressNotificationParam,
        _context: NotificationContext<RoleClient>,
    ) {
        let _ = self.progress.send(news);
    }

    fn get_info(&self) -> ClientConfig {
        let client = Implementation::new("altatui", env!("CARGO_PKG_VERSION"));
        ClientConfig::new(Default::default(), client)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }
}

/// The server wants the user to sign in.
#[derive(Debug, thiserror::Error)]
#[error("it needs a sign-in")]
pub(super) struct Unauthorized;

/// Connects and shakes hands. A process that it starts is left in `process`, also if that fails.
pub(super) async fn connect(
    cx: &Cx,
    name: &str,
    address: &Address,
    process: &mut Option<Process>,
) -> Result<Service> {
    let listener = Listener { tools_changed: Arc::default(), progress: broadcast::Sender::new(64) };
    let connected = match address {
        Address::Program { command, args, env, cwd } => {
            let mut program = cx.program(command);
            program.args(args).envs(env).current_dir(cwd.as_deref().unwrap_or(cx.working_folder()));
            let started = Process::start(cx, name, program);
            let (started, pipes) =
                started.map_err(|error| format!("cannot run {command}: {error}"))?;
            *process = Some(started);
            listener.serve(pipes).await
        }
        Address::Url { url, headers, .. } => {
            let (client, config) = (http_client(url)?, transport_config(url, headers)?);
            match oauth::restore(cx, url).await? {
                Some(manager) => {
                    let client = AuthClient::new(client, manager);
                    listener.serve(StreamableHttpClientTransport::with_client(client, config)).await
                }
                None => {
                    listener.serve(StreamableHttpClientTransport::with_client(client, config)).await
                }
            }
        }
    };
    connected.map_err(explain)
}

fn explain(error: ClientInitializeError) -> Error {
    match error {
        _ if error.is_authorization_required() => Unauthorized.into(),
        ClientInitializeError::TransportError { error, .. } => innermost(&*error.error).into(),
        ClientInitializeError::ConnectionClosed(_) => "it closed the connection".into(),
        other => other.into(),
    }
}

/// The cause that people can act on. Those around it name types, and a URL that may hold a key.
pub(super) fn innermost(error: &(dyn std::error::Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    causes.last().unwrap_or(error).to_string()
}

/// It follows no redirect, which would carry the headers to another host.
fn http_client(url: &str) -> Result<reqwest::Client> {
    let url = reqwest::Url::parse(url).map_err(|error| format!("its url is wrong: {error}"))?;
    install_tls();
    let builder = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    let is_local = url.scheme() == "http"
        && matches!(url.host_str(), Some("127.0.0.1" | "localhost" | "[::1]"));
    Ok(if is_local { builder.no_proxy().tls_certs_only([]) } else { builder }.build()?)
}

pub(super) fn install_tls() {
    #[expect(deprecated, reason = "it is the provider that altatui is built with")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

fn transport_config(
    url: &str,
    headers: &BTreeMap<String, String>,
) -> Result<StreamableHttpClientTransportConfig> {
    let mut config = StreamableHttpClientTransportConfig::with_uri(url);
    for (name, value) in headers {
        let invalid = || format!("the header `{name}` has a character that HTTP does not allow");
        config
            .custom_headers
            .insert(name.parse().map_err(|_| invalid())?, value.parse().map_err(|_| invalid())?);
    }
    Ok(config)
}
