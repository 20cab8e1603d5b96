//! An ACP agent as the provider. The test plays that agent, at the far end of `altatui --relay`.

use std::{
    io::{BufRead, BufReader, Read, Write},
    os::unix::net::{UnixListener, UnixStream},
    process::{Child, Stdio},
};

use serde_json::{Value, json};

use crate::support::{
    PATIENCE, Reply, World, assert_has, assert_lacks, is_alive,
    terminal::*,
    wait_until, witness,
    world::{BINARY, Ran},
};

const OTHER: &[&str] = &["--model", "other"];

/// One end of JSON-RPC.
struct Peer(BufReader<Box<dyn Read>>, Box<dyn Write>);

impl Peer {
    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        writeln!(self.1, "{message}").unwrap();
    }

    fn read(&mut self) -> Value {
        serde_json::from_str(&(&mut self.0).lines().next().unwrap().unwrap()).unwrap()
    }

    #[track_caller]
    fn expect(&mut self, method: &str) -> Value {
        let message = self.read();
        assert_eq!(message["method"], method, "{message}");
        message
    }

    /// Answers the next request, and gives its parameters.
    #[track_caller]
    fn answer(&mut self, method: &str, result: Value) -> Value {
        let request = self.expect(method);
        self.send(json!({"id": request["id"], "result": result}));
        request["params"].clone()
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"id": "ours", "method": method, "params": params}));
        self.read()["result"].take()
    }

    fn update(&mut self, kind: &str, mut update: Value) {
        update["sessionUpdate"] = kind.into();
        self.send(
            json!({"method": "session/update", "params": {"sessionId": "s1", "update": update}}),
        );
    }

    fn say(&mut self, text: &str) {
        self.update("agent_message_chunk", json!({"content": {"type": "text", "text": text}}));
    }

    fn end(&mut self, prompt: &Value, reason: &str) {
        self.send(json!({"id": prompt["id"], "result": {"stopReason": reason}}));
    }

    /// The kind of option that was chosen.
    fn ask(&mut self, id: &str, kind: &str, input: Value) -> Value {
        let options = ["allow_always", "allow_once", "reject_once"]
            .map(|it| json!({"optionId": it, "name": it, "kind": it}));
        let call = json!({"toolCallId": id, "title": id, "kind": kind, "rawInput": input});
        self.call(
            "session/request_permission",
            json!({"sessionId": "s1", "toolCall": call, "options": options}),
        )["outcome"]["optionId"]
            .take()
    }
}

struct Stage(UnixListener);

impl Stage {
    fn new(world: &World) -> Self {
        let socket = world.elsewhere().join("agent");
        world.configure(&format!("[providers.other]\ntype = \"acp\"\ncommand = {BINARY:?}\narguments = [\"--relay\", {socket:?}]"));
        let listener = UnixListener::bind(socket).unwrap();
        listener.set_nonblocking(true).unwrap();
        Self(listener)
    }

    fn greeted(&self) -> Peer {
        let mut accepted: Option<UnixStream> = None;
        wait_until("the agent is started", || {
            accepted = self.0.accept().ok().map(|(stream, _)| stream);
            accepted.is_some()
        });
        let stream = accepted.unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut peer =
            Peer(BufReader::new(Box::new(stream.try_clone().unwrap())), Box::new(stream));
        peer.answer(
            "initialize",
            json!({"protocolVersion": 1, "agentCapabilities": {"loadSession": true}}),
        );
        peer
    }

    /// The agent, what its session was begun with, and its first prompt.
    fn prompted(&self) -> (Peer, Value, Value) {
        let mut peer = self.greeted();
        let setup = peer.answer("session/new", json!({"sessionId": "s1"}));
        let prompt = peer.expect("session/prompt");
        (peer, setup, prompt)
    }
}

fn start(world: &World, flags: &[&str]) -> Child {
    world.command(&[&["run", "go"], OTHER, flags].concat()).spawn().unwrap()
}

fn finish(run: Child) -> Ran {
    run.wait_with_output().unwrap().into()
}

#[test]
fn its_turn_shows_in_the_timeline_is_stored_and_is_taken_up_again() {
    let world = World::new();
    let (stage, mut terminal) = (Stage::new(&world), Terminal::open(&world, OTHER));
    terminal.submit("go");
    let (mut agent, _, prompt) = stage.prompted();
    assert_eq!(prompt["params"]["prompt"], json!([{"type": "text", "text": "go"}]));
    agent.update(
        "plan",
        json!({"entries": [{"content": "Mend it", "priority": "high", "status": "pending"}]}),
    );
    let diff = json!({"type": "diff", "path": world.write("a.txt", "new\n"), "oldText": "old\n", "newText": "new\n"});
    agent.update("tool_call", json!({"toolCallId": "1", "title": "t", "kind": "edit"}));
    agent.update(
        "tool_call_update",
        json!({"toolCallId": "1", "status": "completed", "content": [diff]}),
    );
    agent.update("usage_update", json!({"used": 5000, "size": 10_000}));
    agent.say("Mended.");
    agent.end(&prompt, "end_turn");
    let screen = terminal.wait_for_idle("Mended.");
    ["Mend it", "Edit a.txt", "old", "50% context"]
        .iter()
        .for_each(|part| assert_has(&screen, part));
    terminal.submit("/undo").wait_for("in 1 file");
    terminal.submit("/exit").wait_for_exit();

    let mut terminal = Terminal::open(&world, &["--continue"]);
    terminal.wait_for("Mended.");
    terminal.submit("/compact tests");
    let mut agent = stage.greeted();
    let load = agent.expect("session/load");
    agent.say("Replayed.");
    agent.send(json!({"id": load["id"], "result": {}}));
    assert_eq!(load["params"]["sessionId"], "s1");
    let compact = agent.answer("session/prompt", json!({"stopReason": "end_turn"}));
    assert_eq!(compact["prompt"][0]["text"], "/compact tests");
    assert_lacks(terminal.wait_for_idle("Passed /compact on"), "Replayed.");
    terminal.submit("more");
    let next = agent.answer("session/prompt", json!({"stopReason": "end_turn"})).to_string();
    assert_has(&next, "more");
    assert_lacks(&next, "Mended.");
}

#[test]
fn its_requests_pass_hooks_that_can_only_block_and_then_the_rules() {
    let world = witness::world();
    world.configure(
        "[permissions]\ndeny = [\"read_file(.env)\"]\nallow = [\"shell_command(touch *)\"]",
    );
    let (stage, run) = (Stage::new(&world), start(&world, &[]));
    let (mut agent, _, prompt) = stage.prompted();
    let cases = [
        ("execute", json!({"command": ["touch", "fine"]}), "allow_once"),
        ("execute", json!({"command": "touch blocked"}), "reject_once"),
        ("execute", json!({"command": "touch replaced"}), "reject_once"),
        ("execute", json!({"command": "make"}), "reject_once"),
        ("edit", json!({"file_path": "inside"}), "allow_once"),
        ("edit", json!({"file_path": "../outside"}), "reject_once"),
        ("read", json!({"path": ".env"}), "reject_once"),
        ("other", json!({}), "reject_once"),
    ];
    for (index, (kind, input, expected)) in cases.into_iter().enumerate() {
        assert_eq!(agent.ask(&format!("call{index}"), kind, input), expected, "case {index}");
    }
    agent.end(&prompt, "end_turn");
    finish(run).exits(0, "Blocked by plugin witness: not that");
    let seen = witness::seen(&world);
    assert!(seen.len() == 8 && seen.iter().all(|it| it["changeable"] == false));
    assert_eq!(seen[0]["call"]["shell"]["command"], "touch fine");
}

#[test]
fn plugins_tools_and_alta_reach_it_over_mcp_with_full_hooks() {
    let world = witness::world();
    let (stage, run) = (Stage::new(&world), start(&world, &[]));
    let (mut agent, setup, prompt) = stage.prompted();
    let server = &setup["mcpServers"][0];
    let arguments: Vec<String> = serde_json::from_value(server["args"].clone()).unwrap();
    let mut relay = world
        .program(server["command"].as_str().unwrap())
        .args(arguments)
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    let mut mcp = Peer(
        BufReader::new(Box::new(relay.stdout.take().unwrap())),
        Box::new(relay.stdin.take().unwrap()),
    );
    mcp.call("initialize", json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}));
    mcp.send(json!({"method": "notifications/initialized"}));
    let tools = mcp.call("tools/list", json!({}))["tools"].take();
    assert_eq!((&tools[0]["name"], &tools[1]["name"]), (&json!("alta"), &json!("spaces")));
    assert_eq!(agent.ask("mcp__altatui__spaces", "other", json!({})), "allow_once");
    assert_eq!(
        mcp.call("tools/call", json!({"name": "spaces"}))["content"][0]["text"],
        "kept to []"
    );
    assert_eq!(mcp.call("tools/call", json!({"name": "read_file"})), Value::Null);
    agent.end(&prompt, "end_turn");
    finish(run).exits(0, "• spaces");
    let seen = witness::seen(&world);
    assert_eq!((seen.len(), &seen[0]["changeable"]), (1, &json!(true)));
    assert!(relay.wait().unwrap().success());
}

#[test]
fn an_approval_is_the_users_and_esc_is_passed_on() {
    let world = World::new();
    let (stage, mut terminal) = (Stage::new(&world), Terminal::open(&world, OTHER));
    terminal.submit("go");
    let (mut agent, _, prompt) = stage.prompted();
    let call = json!({"toolCallId": "1", "kind": "execute", "rawInput": {"command": "make all"}});
    let options = json!([{"optionId": "yes", "name": "Yes", "kind": "allow_once"}]);
    agent.send(json!({"id": 7, "method": "session/request_permission", "params": {"sessionId": "s1", "toolCall": call, "options": options}}));
    terminal.wait_for("│ make all");
    terminal.choose(1);
    assert_eq!(agent.read()["result"]["outcome"]["optionId"], "yes");
    agent.update("tool_call_update", json!({"toolCallId": "1", "status": "in_progress"}));
    terminal.wait_for("○ Run make all");
    terminal.send(ESC);
    agent.expect("session/cancel");
    agent.end(&prompt, "cancelled");
    terminal.wait_for_idle("■ Run make all");
}

#[test]
fn it_is_told_what_another_model_did_and_plan_needs_a_plan_mode_of_its_own() {
    let world = World::new();
    world.results(&[], [Reply::shell("echo earlier")]);
    let (stage, run) =
        (Stage::new(&world), start(&world, &["--continue", "--permission-mode", "plan"]));
    let mut agent = stage.greeted();
    let modes = json!({"currentModeId": "code", "availableModes": [{"id": "code", "name": ""}, {"id": "plan", "name": ""}]});
    agent.answer("session/new", json!({"sessionId": "s1", "modes": modes}));
    assert_eq!(agent.answer("session/set_mode", json!({}))["modeId"], "plan");
    assert_has(
        agent.answer("session/prompt", json!({"stopReason": "end_turn"})).to_string(),
        "echo earlier",
    );
    finish(run).succeeds();

    let run = start(&world, &["--permission-mode", "plan"]);
    let mut agent = stage.greeted();
    agent.answer("session/new", json!({"sessionId": "s2"}));
    finish(run).exits(1, "has no plan mode");
}

#[test]
fn an_agent_that_is_not_signed_in_or_exits_in_mid_turn_says_so_and_loses_nothing() {
    let world = World::new();
    let (stage, run) = (Stage::new(&world), start(&world, &[]));
    let mut agent = stage.greeted();
    let request = agent.expect("session/new");
    agent.send(json!({"id": request["id"], "error": {"code": -32000, "message": "Authentication required"}}));
    finish(run).exits(1, "other is not signed in");

    let run = start(&world, &[]);
    stage.prompted().0.say("Half done");
    finish(run).exits(1, "other: it ended");
    Terminal::open(&world, &["--continue"]).wait_for("Half done");
}

#[test]
fn an_agent_that_is_missing_babbles_or_never_answers_is_named_and_leaves_no_process() {
    let mut world = World::new();
    let cases = [
        ("exec yes hello", "it does not speak ACP, but wrote `hello`"),
        ("exec cat /dev/zero", "it does not speak ACP"),
        ("echo no licence >&2; exit 4", "it ended (exit status: 4)\nno licence"),
        ("trap '' TERM; sleep 600 & echo $! > id; wait", "did not answer within 3s"),
    ];
    for (index, (script, complaint)) in cases.into_iter().enumerate() {
        let (name, script) = (format!("bad{index}"), format!("echo $$ > id; {script}"));
        let patience = if index == 3 { 3000 } else { 60_000 };
        world.configure(&format!("[providers.{name}]\ntype = \"acp\"\nstall_timeout_ms = {patience}\ncommand = \"sh\"\narguments = [\"-c\", {script:?}]"));
        world.run(&["--model", &name]).exits(1, complaint);
        wait_until("its process has ended", || !is_alive(&world.read("id")));
    }
    world.set("PATH", "/nowhere");
    world
        .run(&["--model", "claude-code"])
        .exits(1, "npm install -g @agentclientprotocol/claude-agent-acp");
}

#[test]
fn set_up_offers_the_agents_that_are_installed() {
    let mut world = World::unconfigured();
    world.write(world.elsewhere().join("bin/gemini"), "");
    world.set("PATH", world.elsewhere().join("bin"));
    let mut terminal = Terminal::spawn(&world, BINARY, &[], (80, 24));
    assert_lacks(terminal.wait_for("Gemini CLI"), "Claude Code");
    terminal.send(ENTER).wait_for("Using gemini-cli");
    assert_has(
        world.read(world.alta_home.join("config.toml")),
        "default_provider = \"gemini-cli\"",
    );
}

#[test]
fn a_call_that_is_not_understood_is_still_held_to_deny_rules_and_to_plan() {
    let world = World::new();
    world.configure("[permissions]\ndeny = [\"read_file(.env)\"]\nallow = [\"deploy\"]");
    world.write("src/main.c", "");
    world.write("deploy/live/.env", "");
    let stage = Stage::new(&world);
    let cases = [
        ("auto", "search", json!({"path": "deploy"}), "reject_once"),
        ("auto", "search", json!({"pattern": "KEY"}), "reject_once"),
        ("default", "search", json!({"path": "."}), "reject_once"),
        ("auto", "read", json!({"path": "deploy"}), "reject_once"),
        ("auto", "execute", json!({"command": "true", "path": "."}), "allow_once"),
        ("auto", "search", json!({"path": "src"}), "allow_once"),
        ("auto", "search", json!({"path": ".env"}), "reject_once"),
        ("default", "other", json!({}), "allow_once"),
        ("plan", "other", json!({}), "reject_once"),
    ];
    for (mode, kind, input, expected) in cases {
        let (run, mut agent) = (start(&world, &["--permission-mode", mode]), stage.greeted());
        let modes =
            json!({"currentModeId": "plan", "availableModes": [{"id": "plan", "name": ""}]});
        agent.answer(
            "session/new",
            json!({"sessionId": "s1", "modes": (mode == "plan").then_some(modes)}),
        );
        let prompt = agent.expect("session/prompt");
        assert_eq!(agent.ask("deploy", kind, input.clone()), expected, "{mode} {kind} {input}");
        agent.end(&prompt, "end_turn");
        run.wait_with_output().unwrap();
    }
}
