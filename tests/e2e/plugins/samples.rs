//! Each sample is created from its template, built, and does what it says.

use serde_json::json;

use crate::support::{
    Reply, assert_has,
    plugins::{records, with_sample},
    terminal::Terminal,
    wait_until,
    world::{AUTO, Ran},
};

fn write_file() -> Reply {
    Reply::call("write_file", json!({"path": "new", "content": ""}))
}

#[test]
fn notes_are_pinned_by_the_user_and_the_model() {
    let world = with_sample("notes");
    world.model.play([Reply::call("add_note", json!({"text": "theirs"})), Reply::text("Done.")]);
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("/note mine").wait_for("• mine");
    terminal.submit("go").wait_for("• mine\n• theirs");
}

#[test]
fn memory_outlives_the_session() {
    let world = with_sample("memory");
    world.result(Reply::call("remember", json!({"text": "Tests need Docker."})));
    let listed = records(&world.result(Reply::alta(&["memory", "list"])));
    assert_eq!(listed[0], json!({"type": "memory", "text": "Tests need Docker."}));
}

#[test]
fn house_rules_add_guidance_and_a_skill_and_shorten_paths() {
    let world = with_sample("house-rules");
    assert_has(world.result(Reply::alta(&["skill", "show", "commit"])), "The body says why");
    let system = &world.model.last_request().said_by("system")[0];
    for part in ["Prefer small changes", "- commit: Write a commit", "You work in ~/project"] {
        assert_has(system, part);
    }
}

#[test]
fn lookout_tells_of_a_change_in_the_background() {
    let world = with_sample("lookout");
    world.write("state", "calm");
    world.configure("[plugins.lookout]\ncommand = \"cat state; touch looked\"\nseconds = 1");
    let terminal = Terminal::open(&world, &[]);
    wait_until("it has looked once", || world.has("looked"));
    world.write("state", "storm");
    terminal.wait_for("now says: storm");
}

#[test]
fn shell_syntax_keeps_a_broken_command_from_running_at_all() {
    let world = with_sample("shell-syntax");
    let results = world.results(AUTO, ["touch half\nif then", "echo fine"].map(Reply::shell));
    assert_has(&results[0], "syntax error near unexpected token");
    assert!(results[1] == "fine\n" && !world.has("half"));
}

#[test]
fn test_first_sends_the_model_back_until_it_has_run_the_tests() {
    let world = with_sample("test-first");
    world.configure("[plugins.test-first]\ncommand = \"echo tested\"");
    world.results(AUTO, [write_file(), Reply::text("Early."), Reply::shell("echo tested")]);
    assert_has(&world.model.last_request().said_by("user")[1], "Run `echo tested` before you stop");
}

#[test]
fn rate_limit_blocks_only_the_tool_that_is_over_it() {
    let world = with_sample("rate-limit");
    world.configure("[plugins.rate-limit]\nper_minute = 1");
    let results =
        world.results(AUTO, [Reply::shell("echo 1"), Reply::shell("echo 2"), write_file()]);
    assert_has(&results[1], "shell_command may run 1 times a minute");
    assert!(results[0] == "1\n" && world.has("new"));
}

#[test]
fn audit_keeps_the_calls_of_every_session() {
    let world = with_sample("audit");
    world.result(Reply::shell("true"));
    let results = world.results(AUTO, [Reply::shell("false"), Reply::alta(&["audit"])]);
    let tally = json!({"type": "audit", "tool": "shell_command", "calls": 2, "failures": 1});
    assert_eq!(records(&results[1])[0], tally);
}

#[test]
fn gateway_signs_in_with_a_checked_key_or_a_token_that_it_renews() {
    let world = with_sample("gateway");
    let url = world.model.url();
    world.configure(&format!("[plugins.gateway]\nurl = \"{url}\"\ntoken_command = \"cat token\""));
    let login = |typed: &str| {
        let input = std::fs::File::open(world.write("typed", typed)).unwrap();
        Ran::from(world.command(&["auth", "login", "gateway"]).stdin(input).output().unwrap())
    };
    let bearer = || {
        world.results(&["--model", "gateway"], []);
        world.model.last_request().headers["authorization"].clone()
    };
    login("1\nwrong\n").exits(2, "cancelled");
    assert_has(login("1\nwrong\ngw-key\n").succeeds().stderr, "a key starts with gw-");
    assert_eq!(bearer(), "Bearer gw-key");
    assert_eq!(world.model.last_request().json()["model"], "large");

    world.write("token", "first");
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("/settings").wait_for("gateway › Address");
    terminal.send(crate::support::terminal::ESC).wait_for_no("Settings");
    terminal.submit("/login gateway").wait_for("Single sign-on");
    terminal.submit("single").wait_for("Signed in to gateway.");
    assert_eq!(bearer(), "Bearer first");
    world.write("token", "second");
    world.model.play([Reply::error(401, "expired")]);
    assert_eq!([bearer(), bearer()], ["Bearer second"; 2]);
}
