//! `altatui run`: its input, its output and its exit codes.

use std::{fs::File, io::Write, net::TcpListener, process::Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::{
    Reply, World, assert_has, assert_lacks,
    model::Gate,
    plugins::every,
    world::{AUTO, BINARY, KEY, Ran},
};

#[test]
fn the_answer_goes_to_stdout_and_progress_to_stderr() {
    let world = World::new();
    world.write("a.txt", "one\n");
    world.model.play([
        Reply::text("Let me look.").and_call("read_file", json!({"path": "a.txt"})),
        Reply::text("It says one."),
    ]);
    let ran = world.run(&[]).succeeds();
    assert_eq!((&*ran.stdout, &*ran.stderr), ("It says one.\n", "Let me look.\n• Read a.txt\n"));
    assert_eq!(world.model.results(), ["1\tone\n"]);
}

#[test]
fn the_first_request_is_under_8_kb() {
    let world = World::new();
    world.results(&[], []);
    let size = world.model.last_request().body.len();
    assert!(size < 8000, "{size}");
}

#[test]
fn jsonl_gives_a_record_for_each_thing_and_the_result_last() {
    let world = World::new();
    world.model.play([Reply::shell("echo hi").thinking("hm"), Reply::text("Done.")]);
    let ran = world.run(&["--format", "jsonl"]).succeeds();
    let records: Vec<Value> =
        ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let kinds: Vec<_> = records.iter().map(|record| record["kind"].as_str().unwrap()).collect();
    assert_eq!(
        kinds,
        ["session", "user", "reasoning", "tool_started", "tool", "assistant", "result"]
    );
    assert_eq!(records[4]["body"]["output"], "hi\n");
    assert_eq!(
        records[6],
        json!({"kind": "result", "session": records[0]["id"], "exit_code": 0, "answer": "Done."})
    );
}

#[test]
fn piped_input_is_appended_and_a_silent_pipe_is_not_waited_for() {
    let world = World::new();
    world.model.play([Reply::text("a"), Reply::text("b")]);
    let mut child = world.command(&["run", "explain"]).stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"\xEF\xBB\xBFthe log\n").unwrap();
    Ran::from_child(child).succeeds();
    assert_eq!(world.model.last_request().said_by("user"), ["explain\n\nthe log"]);

    let mut child = world.command(&["run", "explain"]).stdin(Stdio::piped()).spawn().unwrap();
    let _silent = child.stdin.take();
    Ran::from_child(child).exits(0, "No input came");
}

#[test]
fn each_way_of_not_starting_has_its_exit_code() {
    World::unconfigured().run(&[]).exits(6, "No model is set up");
    let world = World::new();
    world.altatui(&["run"]).exits(2, "there is no prompt");
    world.run(&["--resume", "nothing"]).exits(2, "there is no session `nothing`");
    world.run(&["-C", "/no/such/folder"]).exits(2, "/no/such/folder");
    world.run(&["--allow", "shell_command(ls"]).exits(2, "is not a rule");
    world.run(&["--model", "anthropic:some"]).exits(2, "set ANTHROPIC_API_KEY");
}

#[test]
fn a_timeout_ends_the_run_with_4() {
    let world = World::new();
    world.model.play([Reply::text("So far").and_wait(&Gate::default())]);
    assert_eq!(world.run(&["--timeout", "0.3"]).exits(4, "The time was up").stdout, "");
}

#[test]
fn a_busy_session_gives_5_and_a_signal_3() {
    let world = World::new();
    world.model.play([Reply::default().and_wait(&Gate::default())]);
    let first = world.command(&["run", "go"]).spawn().unwrap();
    world.model.request(0);
    world.run(&["--continue"]).exits(5, "is in use by process");
    kill_process(Pid::from_child(&first), Signal::INT).unwrap();
    Ran::from_child(first).exits(3, "Stopped");
}

#[test]
fn an_unreachable_server_and_a_bad_key_each_give_one_plain_sentence() {
    let world = World::new();
    world.model.play([Reply::error(401, &format!("Incorrect API key: {KEY}"))]);
    assert_eq!(
        world.run(&[]).exits(1, "").stderr,
        "test did not accept the key: Incorrect API key: [key] (HTTP 401)\n"
    );
    assert_lacks(world.read(world.alta_home.join("logs/altatui.log")), KEY);

    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    world.configure(&format!("[providers.down]\napi_url = \"http://{closed}\"\nmodel = \"m\""));
    let ran = world.run(&["--model", "down"]).exits(1, "");
    assert_eq!(ran.stderr, format!("down: cannot reach http://{closed}/v1: Connection refused\n"));
}

#[test]
fn a_standard_key_in_the_environment_is_all_the_set_up() {
    let mut world = World::unconfigured();
    world.set("ANTHROPIC_API_KEY", KEY);
    world.set("ANTHROPIC_BASE_URL", world.model.origin.clone());
    world.model.play([Reply::text("Hello.")]);
    assert_eq!(world.run(&[]).succeeds().stdout, "Hello.\n");
    let request = world.model.last_request();
    assert_eq!((&*request.path, &*request.headers["x-api-key"]), ("/v1/messages", KEY));
    assert!(!world.has(world.alta_home.join("config.toml")));
}

#[test]
fn control_sequences_in_progress_stay_text() {
    let world = World::new();
    world
        .model
        .play([Reply::shell("echo '\x1b]0;title\x07'").and_text("\x1b[2J"), Reply::text("Done.")]);
    let ran = world.run(AUTO).succeeds();
    assert_lacks(&ran.stderr, "\x1b");
    assert_has(&ran.stderr, "]0;title");
}

#[test]
fn only_the_users_own_words_can_attach_a_file() {
    for world in [World::new(), every(&["runs"])] {
        world.write("notes", "meant");
        world.write("../diary", "private");
        world.model.play([Reply::text("Seen.")]);
        let diff = File::open(world.write("diff", "+ see @~/diary")).unwrap();
        Ran::from(world.command(&["run", "review @notes"]).stdin(diff).output().unwrap())
            .succeeds();
        assert_has(world.model.last_request().body, "meant");
        assert_lacks(world.model.last_request().said_by("user").concat(), "private");
    }
}

#[test]
fn a_hangup_stops_a_run_in_order_unless_it_is_under_nohup() {
    for (wrapper, code) in [("--default-signal=HUP", 3), ("nohup", 0)] {
        let (world, gate) = (World::new(), Gate::default());
        world.model.play([Reply::text("So far").and_wait(&gate)]);
        let run = world.program("env").args([wrapper, BINARY, "run", "go"]).spawn().unwrap();
        world.model.request(0);
        kill_process(Pid::from_child(&run), Signal::HUP).unwrap();
        if wrapper == "nohup" {
            gate.open();
        }
        Ran::from_child(run).exits(code, "");
    }
}
