//! `/mcp` for the user, and `alta mcp` for the model.

use std::time::Duration;

use alta_plugin_api::prelude::*;
use tokio::time::{Instant, timeout};

use super::{
    Cx,
    config::{Address, Entry},
    follow_files, oauth,
    server::{Server, Status, until},
    view::ServersView,
};

pub(super) const SLASH_HELP: &str =
    "Show the MCP servers; or list, reload, restart NAME, login NAME, logout NAME";
pub(super) const ALTA_HELP: &str = "MCP servers
  mcp list          Each server, its state and its tools
  mcp check         Wait for those that are starting, and say what is wrong
  mcp restart NAME  Connect to one again";
const CHECK_LIMIT: Duration = Duration::from_secs(30);

pub(super) async fn slash(cx: Cx, args: String) -> Result {
    let (verb, name) =
        args.split_once(' ').map_or((&*args, ""), |(verb, name)| (verb, name.trim()));
    if verb.is_empty() {
        cx.ui().full_screen("MCP servers", &mut ServersView::new(cx.clone())).await;
        return Ok(());
    }
    let began = Instant::now();
    act(&cx, verb, name).await?;
    if verb != "list" {
        settled(&cx).await;
    }
    // The user was warned of each when it went down.
    let line = |(name, server): (&String, &Server)| match &server.status {
        status if verb == "list" || !status.is_down() => {
            Some(format!("{name} {}", status.describe(name)))
        }
        _ if server.started >= began => None,
        Status::NeedsSignIn => Some(format!("{name} still needs a sign-in")),
        _ => Some(format!("{name} stays down until /mcp restart {name}")),
    };
    let lines: Vec<_> = cx.read(|servers| servers.all.iter().filter_map(line).collect());
    if cx.read(|servers| servers.all.is_empty()) {
        cx.ui().notify(no_server(&cx));
    } else if !lines.is_empty() {
        cx.ui().notify(lines.join("\n"));
    }
    Ok(())
}

pub(super) async fn act(cx: &Cx, verb: &str, name: &str) -> Result {
    match verb {
        "list" => {}
        "reload" => follow_files(cx).await,
        "restart" => restart(cx, name)?,
        "login" | "logout" => {
            let Address::Url { url, oauth: client, .. } = entry(cx, name)?? else {
                return Err(format!("server {name} is a program, and has no sign-in").into());
            };
            if verb == "login" {
                oauth::sign_in(cx, &url, &client).await?;
            } else if !oauth::sign_out(cx, &url)? {
                return Err(format!("you are not signed in to server {name}").into());
            }
            restart(cx, name)?;
        }
        _ => return Err(format!("there is no `{verb}`. {SLASH_HELP}").into()),
    }
    Ok(())
}

pub(super) async fn complete(cx: Cx, typed: String) -> Result<Vec<Choice>> {
    let names: Vec<_> = cx.read(|servers| servers.all.keys().cloned().collect());
    let named = names
        .iter()
        .flat_map(|name| ["restart", "login", "logout"].map(|verb| format!("{verb} {name}")));
    let all = ["list".to_owned(), "reload".into()].into_iter().chain(named);
    Ok(all.filter(|line| line.starts_with(&typed)).map(|line| Choice::new(line, "")).collect())
}

pub(super) fn no_server(cx: &Cx) -> String {
    format!("There is no server. List them in {}.", cx.alta_home().join("mcp.json").display())
}

pub(super) async fn alta(cx: Cx, args: Vec<String>) -> Result<Value> {
    match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["list"] => {}
        ["check"] => return check(&cx).await,
        ["restart", name] => {
            restart(&cx, name)?;
            settled(&cx).await;
        }
        _ => return Err(ALTA_HELP.into()),
    }
    let record = |(name, server): (&String, &Server)| match &server.status {
        Status::Ready(tools) => json!({ "name": name, "state": "ready", "tools": tools }),
        Status::Starting => json!({ "name": name, "state": "starting" }),
        down => json!({ "name": name, "state": "down", "reason": down.describe(name) }),
    };
    Ok(cx.read(|servers| servers.all.iter().map(record).collect()))
}

/// A line for each server, or an error with only what is wrong. `altatui doctor` prints either.
async fn check(cx: &Cx) -> Result<Value> {
    let _ = timeout(CHECK_LIMIT, settled(cx)).await;
    cx.read(|servers| {
        let (mut good, mut bad) = (Vec::new(), servers.faults.clone());
        for (name, Server { status, .. }) in &servers.all {
            match status {
                Status::Ready(_) => good.push(format!("{name} {}", status.describe(name))),
                Status::Starting => {
                    bad.push(format!("{name} has not answered within {} s", CHECK_LIMIT.as_secs()))
                }
                _ => bad.push(format!("{name} {}", status.describe(name))),
            }
        }
        if bad.is_empty() { Ok(good.into()) } else { Err(bad.join("; ").into()) }
    })
}

fn entry(cx: &Cx, name: &str) -> Result<Entry> {
    let entry = cx.read(|servers| Some(servers.all.get(name)?.entry.clone()));
    Ok(entry.ok_or_else(|| format!("there is no server `{name}`"))?)
}

fn restart(cx: &Cx, name: &str) -> Result {
    let entry = entry(cx, name)?;
    // The old one's tools go first, or the new one's would clash with them.
    drop(cx.update(|servers| servers.all.remove(name)));
    let server = Server::start(cx, name, entry);
    cx.update(|servers| servers.all.insert(name.into(), server));
    Ok(())
}

/// Waits until no server is starting.
async fn settled(cx: &Cx) {
    until(cx, |servers| servers.all.values().all(|it| it.status != Status::Starting)).await;
}
