//! The checks on this login: its terminal, and whether a run would outlive it.

use std::{env, process::Command};

use anyhow::ensure;

use crate::{config::Paths, tui};

pub(super) fn terminal(_: &Paths) -> anyhow::Result<String> {
    let term = env::var("TERM").unwrap_or_default();
    if matches!(&*term, "" | "dumb") {
        return Ok("there is none that can move its cursor; `altatui run` needs none".into());
    }
    let mut found = format!("{term}, {}", tui::Depth::of_terminal());
    if env::var_os("TMUX").is_some() {
        let clipboard = output("tmux", &["show-options", "-sv", "set-clipboard"]);
        ensure!(
            clipboard.is_none_or(|it| it == "on"),
            "tmux drops what /copy sends; add `set -s set-clipboard on` to ~/.tmux.conf"
        );
        found.push_str(", in tmux");
    }
    Ok(found)
}

pub(super) fn logout(_: &Paths) -> anyhow::Result<String> {
    Paths::sockets()?;
    let manager =
        ["org.freedesktop.login1", "/org/freedesktop/login1", "org.freedesktop.login1.Manager"];
    let query = [&["--timeout=2", "get-property"], &manager[..], &["KillUserProcesses"]].concat();
    ensure!(
        output("busctl", &query).is_none_or(|it| it != "b true"),
        "systemd kills your processes at logout (KillUserProcesses), and a run with them; \
         run `loginctl enable-linger` once, and start with `systemd-run --user --scope altatui`"
    );
    Ok("nothing was found that would end a run at logout".into())
}

fn output(program: &str, arguments: &[&str]) -> Option<String> {
    let output = Command::new(program).args(arguments).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().into())
}
