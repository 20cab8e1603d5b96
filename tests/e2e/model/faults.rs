//! Servers that fail, stall or bend their protocol, and models that make mistakes.

use std::{
    io::{BufRead, BufReader},
    net::TcpListener,
};

use serde_json::json;

use super::PROTOCOLS;
use crate::support::{
    Reply, World, assert_has, assert_lacks,
    model::Gate,
    terminal::{ESC, Terminal},
    world::AUTO,
};

#[test]
fn a_stream_that_just_ends_is_asked_for_again() {
    for protocol in PROTOCOLS {
        let world = World::speaking(protocol, "");
        world.model.play([Reply::text("Half an ans").cut(), Reply::text("Whole.")]);
        assert_eq!(world.run(&[]).exits(0, "broke off").stdout, "Whole.\n", "{protocol}");
        assert_lacks(world.model.last_request().body, "Half an");
    }
}

#[test]
fn an_error_inside_a_stream_is_treated_like_its_status() {
    let world = World::new();
    let failing =
        |error| Reply::events(&[json!({"choices": [{"delta": {"content": "So"}}]}), error]);
    world.model.play([
        failing(json!({"error": {"type": "overloaded_error", "message": "Busy"}})),
        failing(json!({"error": {"code": 400, "message": "No such thing"}})),
    ]);
    let ran = world.run(&[]).exits(1, "test: No such thing (HTTP 400)");
    assert_has(&ran.stderr, "Busy (HTTP 500). Trying again");
    assert_eq!(ran.stdout, "");
}

#[test]
fn a_busy_server_is_given_the_time_that_it_asks_for() {
    let world = World::new();
    let busy = |status, header| Reply::raw(status, header, r#"{"error":{"message":"Slow down"}}"#);
    world.model.play([busy(429, "retry-after: 0\r\n"), busy(529, "retry-after: 300\r\n")]);
    let ran = world.run(&["--timeout", "3"]).exits(4, "Slow down (HTTP 429). Trying again in 0 s");
    assert_has(ran.stderr, "Trying again in 300 s (2 of 6)");
    assert_eq!(world.model.requests().len(), 2);
}

#[test]
fn the_wait_for_a_busy_server_shows_and_esc_ends_it() {
    let world = World::new();
    world.model.play([Reply::raw(429, "retry-after: 300\r\n", "Slow down")]);
    let mut terminal = Terminal::open(&world, &["go"]);
    terminal.wait_for("Trying again in 300 s");
    terminal.send(ESC).wait_for_idle("Stopped.");
    assert_eq!(world.model.requests().len(), 1);
}

#[test]
fn a_spent_quota_stops_at_once_with_the_servers_words() {
    let world = World::new();
    let body = json!({"error": {"code": "insufficient_quota", "message": "Check your plan."}});
    world.model.play([Reply::raw(429, "", body.to_string())]);
    assert_eq!(world.run(&[]).exits(1, "").stderr, "test: Check your plan. (HTTP 429)\n");
    assert_eq!(world.model.requests().len(), 1);
}

#[test]
fn keep_alives_do_not_hide_a_stall_and_a_slow_start_is_none() {
    let world = World::speaking("openai-chat", "stall_timeout_ms = 200\nmax_retries = 0");
    let never = Gate::default();
    world.model.play([Reply::text("So").and_wait(&never), Reply::default().and_wait(&never)]);
    world.run(&[]).exits(1, "the answer stalled for 200ms");
    world.run(&["--timeout", "1.5"]).exits(4, "The time was up");
}

#[test]
fn a_call_that_the_output_limit_cut_is_not_run() {
    for protocol in PROTOCOLS {
        let world = World::speaking(protocol, "");
        world.results(
            AUTO,
            [Reply::shell("touch whole")
                .and_call("shell_command", json!({"command": "touch cut"}))
                .at_output_limit()],
        );
        assert!(world.has("whole") && !world.has("cut"), "{protocol}");
        assert_has(world.model.last_request().body, "the output limit cut this call short");
    }
}

#[test]
fn a_malformed_call_goes_back_as_an_error_to_act_on() {
    let world = World::new();
    let calls = Reply::call("read", json!({}))
        .and_raw_call("read_file", r#"{"path": "a"#)
        .and_raw_call("list_dir", "")
        .and_call("read_file", json!({"file": "a"}))
        .and_call("read_file", json!({"path": "a", "limit": "many"}));
    let expected = [
        "there is no tool `read`; there are read_file, ",
        "the arguments are not a JSON object",
        "the call came without arguments",
        "`path` is missing. Call read_file(path, offset?, limit?).",
        "`limit` must be a whole number",
    ];
    let results = world.results(&[], [calls]);
    assert_eq!(results.len(), expected.len());
    results.iter().zip(expected).for_each(|(result, part)| assert_has(result, part));
}

#[test]
fn a_failing_call_repeated_without_end_stops_the_run() {
    let world = World::new();
    world.model.play(vec![Reply::call("read_file", json!({"path": "gone"})); 20]);
    world.run(&[]).exits(1, "repeated the same failing read_file call 5 times");
    assert_has(world.model.results().pop().unwrap(), "Do something else");
}

#[test]
fn a_proxy_is_obeyed_unless_the_host_is_excepted() {
    let mut world = World::new();
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    // Loopback, though not by a name for which altatui skips the proxy.
    let server = TcpListener::bind("127.0.0.2:0").unwrap();
    let address = server.local_addr().unwrap();
    world.set("HTTPS_PROXY", format!("http://{}", proxy.local_addr().unwrap()));
    world.configure(&format!(
        "[providers.far]\napi_url = \"https://{address}\"\nmodel = \"m\"\ncontext_window = 9000\nmax_retries = 0"
    ));
    let first_line = |world: &World, listener: &TcpListener| {
        let child = world.command(&["run", "--model", "far", "go"]).spawn().unwrap();
        let mut reader = BufReader::new(listener.accept().unwrap().0);
        let line = String::from_utf8_lossy(reader.fill_buf().unwrap()).into_owned();
        drop(reader);
        assert_eq!(child.wait_with_output().unwrap().status.code(), Some(1));
        line
    };
    assert_has(first_line(&world, &proxy), &format!("CONNECT {address} "));
    world.set("NO_PROXY", "127.0.0.2");
    assert!(first_line(&world, &server).starts_with('\x16'), "a TLS handshake");
}
