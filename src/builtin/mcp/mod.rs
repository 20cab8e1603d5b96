//! MCP servers, whose tools become the model's.
//!
//! [`config`] reads `mcp.json`, [`server`] keeps one server's tools on offer, and [`connection`]
//! reaches it, if need be by starting its [`process`].

mod commands;
mod config;
mod connection;
mod oauth;
mod process;
mod server;
mod tools;
mod view;

use std::{collections::BTreeMap, time::Duration};

use alta_plugin_api::prelude::*;
use tokio::{sync::watch, time::timeout_at};
use tokio_util::task::TaskTracker;

use self::server::{Server, Status};

/// How long a run waits for a server that is starting, counted from that start.
const WAIT: &str = "wait_seconds";
const LONGEST_WAIT: u16 = 60;

#[derive(Default)]
struct Servers {
    all: BTreeMap<String, Server>,
    /// Why a file is left out.
    faults: Vec<String>,
    /// What the plugin adds only while there is a server.
    extras: Option<Contributed>,
    /// Is sent to whenever a server's status changes.
    changes: watch::Sender<()>,
    /// The processes that are being ended.
    ending: TaskTracker,
}

type Cx = Context<Servers>;

pub fn plugin(description: &str) -> NamedPlugin {
    Plugin::with_state(description, Servers::default())
        .display_name("MCP")
        .hook_timeout(Duration::from_secs(u64::from(LONGEST_WAIT) + 5))
        .command_with_args("mcp", commands::SLASH_HELP, commands::slash)
        .completion("mcp", commands::complete)
        .alta_command("mcp", commands::ALTA_HELP, commands::alta)
        .on_start(async |cx| {
            follow_files(&cx).await;
            Ok(())
        })
        .on_stop(async |cx| {
            let (servers, ending) =
                cx.update(|it| (std::mem::take(&mut it.all), it.ending.clone()));
            drop(servers);
            ending.close();
            ending.wait().await;
            Ok(())
        })
        .into()
}

/// Starts and stops servers until they are those that the files list.
async fn follow_files(cx: &Cx) {
    let (listed, faults) = config::load(cx).await;
    faults.iter().for_each(|fault| cx.ui().warn(fault));
    let mut old = cx.update(|servers| std::mem::take(&mut servers.all));
    old.retain(|name, server| listed.get(name) == Some(&server.entry));
    let keep = |(name, entry): (String, _)| {
        let server = old.remove(&name).unwrap_or_else(|| Server::start(cx, &name, entry));
        (name, server)
    };
    let all: BTreeMap<_, _> = listed.into_iter().map(keep).collect();
    if !all.is_empty() && cx.read(|servers| servers.extras.is_none()) {
        let wait = Setting::integer(WAIT, "Wait for servers", 5, 0..=LONGEST_WAIT.into())
            .description("How many seconds a run waits for a server that is starting.")
            .keywords(&["timeout"]);
        let extras = cx.contribute(|plugin| plugin.setting(wait).on_run_start(wait_for_servers));
        cx.update(|servers| servers.extras = Some(extras));
    }
    cx.update(|servers| (servers.all, servers.faults) = (all, faults));
}

async fn wait_for_servers(cx: Cx, _run: &mut RunStart) -> Result {
    let starting = || {
        cx.read(|servers| {
            let starting = servers.all.iter().filter(|(_, it)| it.status == Status::Starting);
            starting.map(|(name, it)| (it.started, name.clone())).collect::<Vec<_>>()
        })
    };
    let (wait, mut changes) =
        (Duration::from_secs(cx.setting(WAIT)?), cx.read(|it| it.changes.subscribe()));
    while let Some((started, _)) = starting().into_iter().max()
        && timeout_at(started + wait, changes.changed()).await.is_ok()
    {}
    for (_, name) in starting() {
        cx.ui()
            .notify(format!("Server {name} is still starting. Its tools come when it is ready."));
    }
    Ok(())
}
