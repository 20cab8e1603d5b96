//! Shell commands that misbehave.

use std::fs;

use serde_json::json;

use crate::support::{
    Reply, World, assert_has, assert_lacks, is_alive,
    terminal::*,
    wait_until,
    world::{AUTO, KEY},
};

fn timed(command: &str) -> Reply {
    Reply::call("shell_command", json!({"command": command, "timeout_ms": 1000}))
}

fn assert_ends(world: &World, id_file: &str) {
    let id = world.read(id_file);
    wait_until("the process has ended", || !is_alive(&id));
}

#[test]
fn a_call_ends_with_its_shell_though_a_child_holds_the_pipe() {
    let world = World::new();
    assert_eq!(world.result(Reply::shell("sleep 600 & echo $! > id; echo left")), "left\n");
    assert_ends(&world, "id");
}

#[test]
fn a_timeout_ends_the_whole_group_even_if_it_ignores_the_signal() {
    let world = World::new();
    let result = world.result(timed("trap '' TERM; sleep 600 & echo $! > id; echo began; wait"));
    assert_eq!(result, "began\n[timed out after 1s]");
    assert_ends(&world, "id");
}

#[test]
fn one_esc_ends_the_running_command() {
    let world = World::new();
    world.model.play([Reply::shell("sleep 600 & echo $! > id; echo be''gan; wait")]);
    let mut terminal = Terminal::open(&world, AUTO);
    terminal.submit("go").wait_for("began");
    terminal.send(ESC).wait_for_idle("Stopped");
    assert_ends(&world, "id");
}

#[test]
fn killing_the_engine_ends_all_that_its_commands_and_jobs_have_running() {
    let world = World::new();
    let stubborn = |name| format!("trap '' TERM HUP IO; sleep 600 | (touch {name}; cat); true");
    world.model.play([
        Reply::shell("sleep 600 & echo left"),
        Reply::alta(&["job", "start", &stubborn("job")]),
        Reply::shell(&stubborn("call")),
    ]);
    let mut engine = world.command(&[&["run", "go"], AUTO].concat()).spawn().unwrap();
    wait_until("both run", || world.has("job") && world.has("call"));
    engine.kill().unwrap();
    engine.wait().unwrap();
    world.wait_for_no_process();
}

#[test]
fn a_daemon_that_has_let_go_of_the_output_outlives_altatui() {
    let world = World::new();
    world.make_pipe("pipe");
    let daemon = "exec >/dev/null 2>&1; cat pipe >copy &";
    world.results(AUTO, [Reply::shell(daemon)]);
    assert!(!world.processes().is_empty());
    world.write("pipe", "still here");
    world.wait_for_no_process();
    assert_eq!(world.read("copy"), "still here");
}

#[test]
fn what_wants_a_person_fails_and_never_touches_the_screen() {
    let world = World::new();
    let command = "read line || echo no-input; echo HEL''LO > /dev/tty || echo no-tty; $EDITOR f || echo no-editor; echo paged | $PAGER";
    world.model.play([Reply::shell(command), Reply::text("Done.")]);
    let mut terminal = Terminal::open(&world, AUTO);
    terminal.submit("go").wait_for_idle("Done.");
    for part in ["no-input", "no-tty", "no-editor", "paged"] {
        assert_has(&world.model.results()[0], part);
    }
    assert_lacks(terminal.output(), "HELLO");
}

#[test]
fn endless_and_binary_output_keeps_its_head_and_tail() {
    let world = World::new();
    let results = world.results(
        AUTO,
        [timed("yes"), Reply::shell("seq 300000"), Reply::shell("head -c 99999 /bin/sh")],
    );
    assert!(results.iter().all(|result| result.len() < 53_000));
    assert_has(&results[0], "bytes left out");
    assert!(results[1].starts_with("1\n2\n") && results[1].ends_with("\n300000\n"));
    assert_has(&results[2], "bytes of binary output left out");
}

#[test]
fn no_key_reaches_a_command_the_model_or_the_log() {
    let mut world = World::new();
    world.set("GROQ_API_KEY", "gsk-in-the-environment");
    world.set("ALTA_LOG", "trace");
    let result = world
        .result(Reply::shell("env; cat ~/.alta/config.toml /proc/$PPID/environ | tr -d '\\0'"));
    assert_has(&result, "api_key = \"[key]\"");
    let log = fs::read_to_string(world.alta_home.join("logs/altatui.log")).unwrap_or_default();
    for key in [KEY, "gsk-in-the-environment"] {
        assert_lacks(&result, key);
        assert_lacks(&log, key);
    }
}

#[test]
fn read_only_calls_run_side_by_side() {
    let world = World::new();
    world.make_pipe("pipe");
    world.write("answer", "forty-two\n");
    // The first cannot end until the test has seen the second one's card.
    world.model.play([
        Reply::shell("cat pipe").and_call("shell_command", json!({"command": "cat answer"})),
        Reply::text("Done."),
    ]);
    let mut terminal = Terminal::open(&world, AUTO);
    terminal.submit("go").wait_for("forty-two");
    world.write("pipe", "late\n");
    terminal.wait_for_idle("Done.");
    assert_eq!(world.model.results(), ["late\n", "forty-two\n"]);
}

#[test]
fn a_command_under_sshd_does_not_read_bashrc() {
    let mut world = World::new();
    world.set("SSH_CLIENT", "192.0.2.1 50000 22");
    world.write(world.home.join(".bashrc"), "ls() { echo redefined; }");
    assert_eq!(world.result(Reply::shell("ls -d .")), ".\n");
}
