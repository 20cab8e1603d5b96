//! Sessions under random keys, resizes, interrupts, reloads, detaches, kills and cut streams.

use std::{collections::BTreeSet, thread, time::Duration};

use fastrand::Rng;
use rustix::process::Signal;
use serde_json::json;

use super::{assert_no_panic, dice, pick, rounds};
use crate::support::{
    Reply, World, assert_lacks,
    model::Request,
    plugins::{self, PROBE, install_built, probe},
    terminal::*,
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
    "\x03",
    "\x1b[A",
    "\x1b[B",
    "\x1b[D",
    "\x1b[5~",
    "\x1b[200~one\rtwo\x1b[201~",
    "\x1b[",
    "q",
];
const LINES: &[&str] =
    &["!echo hi", "/reload probe", "/new", "/fork", "/undo", "/diff", "/compact", "/context"];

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
        5 if dice.u8(..8) == 0 => Reply::shell("sleep 600 | cat"),
        6 if dice.u8(..8) == 0 => Reply::alta(&["job", "start", "sleep 600 | cat"]),
        _ => text,
    }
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

/// The numbered prompts in a request.
fn prompts(request: &Request) -> Vec<String> {
    let said = request.said_by("user").concat();
    said.split("go-")
        .skip(1)
        .filter_map(|rest| Some(format!("go-{}-", rest.split_once('-')?.0)))
        .collect()
}

fn open(world: &World) -> Terminal {
    let terminal = Terminal::spawn(world, BINARY, &[AUTO, &["--continue"]].concat(), (80, 24));
    terminal.wait_for_screen("has a prompt or a question", |it| it.contains(['›', '?']));
    terminal
}

/// Ends a front end, if it has not ended by itself, and says whether it had to.
fn end(terminal: &mut Terminal, signal: Signal) -> bool {
    let was_running = !terminal.is_closed();
    terminal.signal(signal);
    terminal.wait_for_exit();
    assert_lacks(terminal.output(), "panicked");
    was_running
}

/// Gives how many front ends and how many engines it has killed with SIGKILL.
fn abuse(world: &World, dice: &mut Rng) -> (usize, usize) {
    let (mut terminal, mut front_ends, mut engines) = (open(world), 0, 0);
    for step in 0..rounds(400) {
        // Ctrl+C clears a draft that is not empty.
        let line = |text: &str| format!(" x{}{text}{ENTER}", ctrl('c'));
        match dice.u8(..50) {
            0 => front_ends += usize::from(end(&mut terminal, Signal::KILL)),
            1 => engines += world.kill("--engine"),
            2 if dice.bool() => _ = end(&mut terminal, Signal::HUP),
            2 => terminal.send_if_open(line("/detach")),
            3 => _ = world.kill("/probe-"),
            4..7 => terminal.resize((dice.u16(20..140), dice.u16(3..50))),
            7..14 => terminal.send_if_open(line(&format!("go-{step}-"))),
            14..21 => terminal.send_if_open(line(pick(dice, LINES))),
            _ => terminal.send_if_open(pick(dice, KEYS)),
        }
        // Not a wait for anything: it lets the next blow fall at another moment of the run.
        thread::sleep(Duration::from_millis(dice.u64(..40)));
        if terminal.is_closed() {
            assert_lacks(terminal.output(), "panicked");
            terminal = open(world);
        }
    }
    end(&mut terminal, Signal::HUP);
    (front_ends, engines)
}

#[test]
fn every_session_opens_whole_every_request_was_valid_and_no_process_is_left() {
    let (world, mut dice) = (plugins::world(), dice());
    install_built(&world, "probe", PROBE);
    let server = json!({"mcpServers": {"mute": {"command": "sleep", "args": ["600"]}}});
    world.write(world.alta_home.join("mcp.json"), server.to_string());
    world.configure("[plugins.mcp]\nwait_seconds = 0");
    world.model.play((0..rounds(3000)).map(|_| reply(&mut dice)));
    let (front_ends, engines) = abuse(&world, &mut dice);

    let id = |session: &serde_json::Value| session["id"].as_str().unwrap().to_owned();
    world.end_processes(|| {
        let live = world.sessions().into_iter().filter(|it| it["standing"].is_string());
        live.for_each(|session| _ = world.altatui(&["session", "stop", &id(&session)]));
    });
    world.assert_database_is_sound();
    let ids: Vec<_> = world.sessions().iter().map(id).collect();
    let stored: String = ids.iter().map(|id| world.export(id)).collect();
    let sent: BTreeSet<_> = world.model.requests().iter().flat_map(prompts).collect();
    sent.iter().for_each(|prompt| assert!(stored.contains(prompt), "{prompt} is lost"));
    world.model.end_script();
    for id in &ids {
        world.results(&["--no-plugins", "--resume", id], []);
    }
    let requests = world.model.requests();
    requests.iter().for_each(assert_valid);
    assert_no_panic(&world);
    assert!(!sent.is_empty(), "no prompt got through");
    eprintln!(
        "killed {front_ends} front ends and {engines} engines; {} sessions, {} prompts, {} requests",
        ids.len(),
        sent.len(),
        requests.len()
    );
}
