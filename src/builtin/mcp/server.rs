//! The life of one server: connected, its tools kept on offer, and its end told.

use std::time::Duration;

use alta_plugin_api::prelude::*;
use tokio::time::{Instant, timeout};

use super::{
    Cx, Servers,
    config::Entry,
    connection::{self, Unauthorized},
    process::Process,
    tools::Offered,
};

/// A first `npx` or `uvx` downloads the server.
const START_LIMIT: Duration = Duration::from_secs(120);
const LIST_LIMIT: Duration = Duration::from_secs(30);
/// Longer than it takes to hear a process's last words.
const REASON_LIMIT: Duration = Duration::from_secs(2);
const CLOSED: &str = "it closed the connection";

/// Dropping it disconnects.
pub(super) struct Server {
    pub entry: Entry,
    pub status: Status,
    pub started: Instant,
    task: Task,
}

#[derive(Clone, PartialEq)]
pub(super) enum Status {
    Starting,
    /// With the names that the model knows its tools by.
    Ready(Vec<String>),
    NeedsSignIn,
    Failed(String),
}

impl Server {
    pub fn start(cx: &Cx, name: &str, entry: Entry) -> Self {
        let (name, listed) = (name.to_owned(), entry.clone());
        let task = cx.spawn(async move |cx| {
            keep(&cx, &name, listed).await;
            Ok(())
        });
        Self { entry, status: Status::Starting, started: Instant::now(), task }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.cancel();
    }
}

impl Status {
    pub fn is_down(&self) -> bool {
        matches!(self, Self::NeedsSignIn | Self::Failed(_))
    }

    pub fn describe(&self, name: &str) -> String {
        match self {
            Self::Starting => "is starting".into(),
            Self::Ready(tools) if tools.len() == 1 => "has 1 tool".into(),
            Self::Ready(tools) => format!("has {} tools", tools.len()),
            Self::NeedsSignIn => format!("needs a sign-in: /mcp login {name}"),
            Self::Failed(reason) => format!("is down: {reason}"),
        }
    }
}

async fn keep(cx: &Cx, name: &str, entry: Entry) {
    let mut process = None;
    let Err(error) = serve(cx, name, entry, &mut process).await;
    let last_words = async { process.as_mut()?.last_words().await }.await;
    let status = match error.is::<Unauthorized>() {
        true => Status::NeedsSignIn,
        false => Status::Failed(last_words.unwrap_or(error.to_string())),
    };
    cx.ui().warn(format!("Server {name} {}", status.describe(name)));
    set_status(cx, name, status);
}

/// Ends only with the reason why the server is down.
async fn serve(
    cx: &Cx,
    name: &str,
    entry: Entry,
    process: &mut Option<Process>,
) -> Result<std::convert::Infallible> {
    let address = entry?;
    let connecting = timeout(START_LIMIT, connection::connect(cx, name, &address, process));
    let service = connecting.await.map_err(|_| "it did not answer within 2 minutes")??;
    let (peer, listener) = (service.peer().clone(), service.service().clone());
    let has_tools = peer.peer_info().is_none_or(|info| info.capabilities.tools.is_some());
    let mut offered = Offered::new(name, peer.clone(), listener.progress);
    let follow = async {
        loop {
            if has_tools {
                let listing = timeout(LIST_LIMIT, peer.list_all_tools()).await;
                offered.update(cx, listing.map_err(|_| "it did not list its tools within 30 s")??);
            }
            set_status(cx, name, Status::Ready(offered.names()));
            listener.tools_changed.notified().await;
        }
    };
    tokio::select! {
        failure = follow => failure,
        _ = service.waiting() => Err(CLOSED.into()),
    }
}

/// For a call that has lost its connection, which it learns before the reason is known.
pub(super) async fn reason_of_end(cx: &Cx, name: &str) -> String {
    let status = |servers: &Servers| Some(servers.all.get(name)?.status.clone());
    let is_known = |servers: &Servers| !matches!(status(servers), Some(Status::Ready(_)));
    let _ = timeout(REASON_LIMIT, until(cx, is_known)).await;
    if let Some(Status::Failed(reason)) = cx.read(status) { reason } else { CLOSED.into() }
}

/// Waits until the servers' statuses are such.
pub(super) async fn until(cx: &Cx, holds: impl Fn(&Servers) -> bool) {
    let mut changes = cx.read(|servers| servers.changes.subscribe());
    while !cx.read(&holds) && changes.changed().await.is_ok() {}
}

fn set_status(cx: &Cx, name: &str, status: Status) {
    cx.update(|servers| {
        servers.all.entry(name.into()).and_modify(|server| server.status = status);
        servers.changes.send_replace(());
    });
}
