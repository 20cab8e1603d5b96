//! Reaching one server: as a process of ours, or over streamable HTTP.

use std::{
    cell::RefCell, collections::BTreeMap, io, process::Stdio, rc::Rc, sync::Arc, time::Duration,
};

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
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    process::{Child, ChildStderr},
    sync::{Notify, broadcast},
    time::{sleep, timeout},
};
use tokio_util::task::TaskTracker;

use super::{Cx, config::Address, oauth};

/// How long a process has between being asked to end and being killed.
const GRACE: Duration = Duration::from_millis(500);
const MAX_LINE: u64 = 4 << 10;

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
            program.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
            let spawned = program.process_group(0).spawn();
            let mut child = spawned.map_err(|error| format!("cannot run {command}: {error}"))?;
            let pipes = child.stdout.take().zip(child.stdin.take()).ok_or("it has no pipes")?;
            *process = Some(Process::adopt(cx, name, child));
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

/// A server's process and all that it starts. Dropping this ends them.
pub(super) struct Process {
    running: Option<(Child, Group)>,
    ending: TaskTracker,
    last_line: Rc<RefCell<String>>,
}

/// Kills a process group when it is dropped.
struct Group(Option<Pid>);

impl Group {
    fn signal(&self, signal: Signal) {
        let _ = self.0.map(|group| kill_process_group(group, signal));
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
    }
}

impl Process {
    fn adopt(cx: &Cx, name: &str, mut child: Child) -> Self {
        let last_line = Rc::<RefCell<String>>::default();
        if let Some(output) = child.stderr.take() {
            let (name, last_line) = (name.to_owned(), last_line.clone());
            cx.spawn(async move |cx| Ok(log(&cx, &name, output, &last_line).await?));
        }
        let group = Group(child.id().and_then(|id| Pid::from_raw(id.cast_signed())));
        Self { running: Some((child, group)), ending: cx.read(|it| it.ending.clone()), last_line }
    }

    /// How it ended and what it last said, if it ends within a moment.
    pub async fn last_words(&mut self) -> Option<String> {
        let status = timeout(GRACE, self.running.as_mut()?.0.wait()).await.ok()?.ok()?;
        Some(format!("it ended with {status}. {}", self.last_line.borrow()).trim_end().into())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Some((mut child, group)) = self.running.take() {
            group.signal(Signal::TERM);
            self.ending.spawn(async move {
                let _ = timeout(GRACE, child.wait()).await;
                drop(group);
            });
        }
    }
}

async fn log(
    cx: &Cx,
    name: &str,
    output: ChildStderr,
    last_line: &RefCell<String>,
) -> io::Result<()> {
    let (mut output, mut bytes, mut count) = (BufReader::new(output), Vec::new(), 0_u64);
    while (&mut output).take(MAX_LINE).read_until(b'\n', &mut bytes).await? > 0 {
        let line = String::from_utf8_lossy(&bytes).trim().to_owned();
        if !line.is_empty() {
            cx.log(format!("{name}: {line}"));
            last_line.replace(line);
        }
        bytes.clear();
        count += 1;
        // One that prints without end slows only itself.
        if count.is_multiple_of(100) {
            sleep(Duration::from_millis(20)).await;
        }
    }
    Ok(())
}
