//! A session under random keys, resizes, reloads, hangups, kills and cut streams.

use std::{fs, thread, time::Duration};

use fastrand::Rng;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::{dice, pick, rounds};
use crate::support::{
    Reply, World,
    model::Request,
    plugins::{self, PROBE, install_built, probe, records},
    terminal::*,
    wait_until,
    world::{AUTO, BINARY},
};

const KEYS: &[&str] = &[
    "a",
    "é",
    "字",
    " ",
    "@",
    "/",
    "\t",
    "\n",
    "\x7f",
    "\x17",
    "\x15",
    "\x19",
    "\x1f",
    "\x0c",
    "\x0f",
    "\x12",
    "\x1b",
    "\x1b[A",
    "\x1b[B",
    "\x1b[D",
    "\x1b[5~",
    "\x1b[200~one\rtwo\x1b[201~",
    "\x1b[",
    "q",
];
const LINES: &[&str] = &[
    "go",
    "go",
    "go",
    "go",
    "!echo hi",
    "/reload probe",
    "/new",
    "/fork",
    "/undo",
    "/diff",
    "/compact",
    "/context",
];

fn reply(dice: &mut Rng) -> Reply {
    let text = Reply::text("# Title\n\n| a | b |\n|---|---|\n| 字 | `x` |\n\n```rust\nfn")
        .and_text(" main() {}\n```\n");
    match dice.u8(..8) {
        0 => text.cut(),
        1 => text
            .thinking("hm")
            .and_call("list_dir", json!({}))
            .and_call("grep", json!({"pattern": "a"})),
        2 => Reply::shell(&format!("seq 200 > file; sleep 0.0{}", dice.u8(..10))),
        3 => probe("fine"),
        4 => Reply::alta(&["job", "start", "sleep 0.05"]),
        _ => text,
    }
}

/// The processes that were started in this world, with their command lines.
fn processes(world: &World) -> Vec<(Pid, String)> {
    let mark = format!("ALTA_TMPDIR={}", world.variables["ALTA_TMPDIR"].display());
    let of_world = |entry: fs::DirEntry| {
        let id = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let read = |name| fs::read_to_string(entry.path().join(name)).ok();
        read("environ")?.split('\0').any(|it| it == mark).then_some((id, read("cmdline")?))
    };
    fs::read_dir("/proc").unwrap().flatten().filter_map(of_world).collect()
}

fn kill(world: &World, part: &str) {
    for (id, _) in processes(world).into_iter().filter(|(_, line)| line.contains(part)) {
        kill_process(id, Signal::KILL).ok();
    }
}

/// The most private memory that one of altatui's processes has, in kB.
fn memory(world: &World) -> u64 {
    let of = |(id, _): (Pid, String)| {
        let status = fs::read_to_string(format!("/proc/{}/status", id.as_raw_pid())).ok()?;
        status.split("RssAnon:").nth(1)?.split_whitespace().next()?.parse().ok()
    };
    processes(world)
        .into_iter()
        .filter(|(_, line)| line.starts_with(BINARY))
        .filter_map(of)
        .max()
        .unwrap_or(0)
}

#[track_caller]
fn assert_valid(request: &Request) {
    let mut unanswered = Vec::new();
    for message in request.json()["messages"].as_array().unwrap() {
        if message["role"] == "tool" {
            assert_eq!(
                unanswered.pop().as_ref(),
                Some(&message["tool_call_id"]),
                "{}",
                request.body
            );
        } else {
            assert!(unanswered.is_empty(), "{}", request.body);
            let calls = message["tool_calls"].as_array().into_iter().flatten();
            unanswered.extend(calls.rev().map(|call| call["id"].clone()));
            assert!(message["content"] != "" || !unanswered.is_empty(), "{}", request.body);
        }
    }
    assert!(unanswered.is_empty(), "{}", request.body);
}

fn open(world: &World) -> Terminal {
    let terminal = Terminal::spawn(world, BINARY, &[AUTO, &["--continue"]].concat(), (80, 24));
    wait_until("it has drawn", || {
        terminal.screen().contains('›') || terminal.screen().contains('?')
    });
    terminal
}

#[test]
fn every_session_opens_whole_every_request_was_valid_and_no_process_is_left() {
    let (world, mut dice, mut peak) = (plugins::world(), dice(), 0);
    install_built(&world, "probe", PROBE);
    world.model.play((0..rounds(3000)).map(|_| reply(&mut dice)));
    let mut terminal = open(&world);
    for _ in 0..rounds(400) {
        match dice.u8(..40) {
            0 => {
                terminal.signal(dice.choice([Signal::KILL, Signal::HUP]).unwrap());
                terminal.wait_for_exit();
                terminal = open(&world);
            }
            1 => {
                kill(&world, "--engine");
                terminal.signal(Signal::KILL);
                terminal.wait_for_exit();
                terminal = open(&world);
            }
            2 => kill(&world, "/probe-"),
            3..6 => terminal.resize((dice.u16(20..140), dice.u16(3..50))),
            6..16 => _ = terminal.send(ctrl('e') + &ctrl('u')).submit(pick(&mut dice, LINES)),
            _ => _ = terminal.send(pick(&mut dice, KEYS)),
        }
        // Not a wait for anything: it lets the next blow fall at another moment of the run.
        thread::sleep(Duration::from_millis(dice.u64(..40)));
        peak = peak.max(memory(&world));
    }
    terminal.signal(Signal::KILL);
    terminal.wait_for_exit();

    let sessions = records(&world.altatui(&["session", "list", "--json"]).succeeds().stdout);
    let ids: Vec<_> = sessions.iter().map(|session| session["id"].as_str().unwrap()).collect();
    ids.iter().for_each(|id| _ = world.altatui(&["session", "stop", id]));
    wait_until("no process is left", || processes(&world).is_empty());
    for id in ids {
        world.altatui(&["session", "export", id]).succeeds();
        world.run(&[AUTO, &["--resume", id]].concat()).succeeds();
    }
    let requests = world.model.requests();
    requests.iter().for_each(assert_valid);
    assert!(
        requests.len() > 20 && (1..30_000).contains(&peak),
        "{} requests, {peak} kB",
        requests.len()
    );
    let log = fs::read_to_string(world.alta_home.join("logs/altatui.log")).unwrap_or_default();
    assert!(!log.contains("panicked"), "{log}");
}
