//! The built-in MCP plugin, against a scripted server. `tests/outside` has a real one.

use serde_json::{Value, json};

use crate::support::{
    Reply, World, assert_has, assert_lacks, is_alive,
    mcp::McpServer,
    plugins::{add_every, records, seen},
    terminal::{ESC, Terminal},
    wait_until,
    world::{AUTO, BINARY},
};

/// Tests that are not about the wait must not depend on it.
fn with_servers(servers: Value) -> World {
    let world = World::new();
    world.write(world.alta_home.join("mcp.json"), json!({ "mcpServers": servers }).to_string());
    world.configure("[plugins.mcp]\nwait_seconds = 60");
    world
}

fn call(tool: &str) -> Reply {
    Reply::call(&format!("mcp__web__{tool}"), json!({"text": "hi"}))
}

#[test]
fn its_tools_ask_outside_auto_and_pass_the_hooks() {
    let server = McpServer::start();
    let mut world =
        with_servers(json!({"web": {"url": server.url, "headers": {"x-team": "${TEAM}"}}}));
    world.set("TEAM", "ours");
    add_every(&world, "every", &["calls"]);
    assert_has(&world.results(&[], [call("echo")])[0], "--allow mcp__web__echo");
    assert!(server.received("tools/call").is_empty());
    assert_eq!(world.results(&["--allow", "mcp__web__*"], [call("echo")]), ["hi"]);
    assert_eq!(server.received("tools/call")[0].headers["x-team"], "ours");
    assert_eq!(
        [&seen(&world)[0]["call"]["kind"], &seen(&world)[0]["call"]["plugin"]],
        ["Mcp", "mcp"]
    );
}

#[test]
fn the_list_follows_the_server_while_it_runs() {
    let server = McpServer::start();
    let world = with_servers(json!({"web": {"url": server.url}}));
    let mut terminal = Terminal::open(&world, &["--permission-mode", "auto"]);
    world.model.play([call("shrink"), Reply::text("Shrunk."), Reply::text("Done.")]);
    terminal.submit("go").wait_for_idle("Shrunk.");
    wait_until("the list is the new one", || {
        terminal.submit("/mcp list").wait_for("web has").contains("web has 1 tool")
    });
    terminal.submit("again").wait_for_idle("Done.");
    let offered = |index| world.model.request(index).tool_names().join(" ");
    assert!(
        offered(0).ends_with("mcp__web__echo mcp__web__hang mcp__web__shrink"),
        "{}",
        offered(0)
    );
    assert!(offered(2).ends_with("alta mcp__web__rest"), "{}", offered(2));
}

#[test]
fn a_call_that_the_user_stops_is_cancelled_at_the_server() {
    let server = McpServer::start();
    let world = with_servers(json!({"web": {"url": server.url}}));
    world.model.play([call("hang")]);
    let mut terminal = Terminal::open(&world, &["--permission-mode", "auto"]);
    terminal.submit("go").wait_for("warming up");
    terminal.send(ESC).wait_for_idle("Stopped.");
    wait_until("the server is told", || !server.received("notifications/cancelled").is_empty());
}

#[test]
fn dead_servers_are_named_with_their_reasons_and_harm_no_other() {
    let server = McpServer::start();
    let world = with_servers(json!({
        "web": {"url": server.url},
        "crash": {"command": "sh", "args": ["-c", "echo no licence >&2; sleep 0.1; exit 3"]},
        "missing": {"command": "no-such-program"},
        "page": {"url": format!("{}/none", server.origin)},
        "unset": {"command": "${UNSET}"},
        "off": {"command": "touch ran", "disabled": true},
    }));
    world.model.play([call("echo"), Reply::alta(&["mcp", "list"]), Reply::text("Done.")]);
    let told = world.run(AUTO).succeeds().stderr;
    for reason in [
        "Server crash is down: it ended with exit status: 3. no licence",
        "Server missing is down: cannot run no-such-program",
        "Server page is down",
        "Server unset is down: ${UNSET} is not set",
    ] {
        assert_has(&told, reason);
    }
    let results = world.model.results();
    let states: Vec<_> = records(&results[1])
        .iter()
        .filter_map(|it| it["state"].as_str().map(String::from))
        .collect();
    assert_eq!((&*results[0], states.join(" ")), ("hi", "down down down down ready".into()));
    assert!(!world.has("ran"));
}

#[test]
fn a_slow_server_is_waited_for_only_briefly_gets_no_key_and_ends_with_altatui() {
    let mut world = World::new();
    world.set("OPENAI_API_KEY", "sk-from-the-environment");
    let script =
        "trap '' TERM; sleep 600 & echo $$ $! [$OPENAI_API_KEY] > new; mv new started; wait";
    let servers = json!({"mcpServers": {"slow": {"command": "sh", "args": ["-c", script]}}});
    world.write(world.alta_home.join("mcp.json"), servers.to_string());
    world.configure("[plugins.mcp]\nwait_seconds = 1");
    world
        .model
        .play([Reply::shell("until [ -e started ]; do sleep 0.01; done"), Reply::text("Done.")]);
    world.run(AUTO).exits(0, "Server slow is still starting");
    let started = world.read("started");
    assert_has(&started, "[]");
    wait_until("its processes are gone", || !started.split(' ').take(2).any(is_alive));
}

/// A server over standard input and output, whose tool `id` gives its process id and whose tool
/// `die` ends it. It has a child, and neither heeds SIGTERM or the end of its input.
fn stubborn() -> Value {
    let script = r#"
        trap '' TERM
        sleep 600 >/dev/null &
        while read -r line; do
            case $line in
                *'"initialize"'*) result='{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"sh","version":"1"}}' ;;
                *tools/list*) result='{"tools":[{"name":"id","inputSchema":{}},{"name":"die","inputSchema":{}}]}' ;;
                *'"die"'*) echo out of luck >&2; exit 7 ;;
                *tools/call*) result='{"content":[{"type":"text","text":"'$$'"}]}' ;;
                *) continue ;;
            esac
            id=$(echo "$line" | sed 's/.*"id":\([0-9][0-9]*\).*/\1/')
            echo '{"jsonrpc":"2.0","id":'$id',"result":'$result'}'
        done
        wait"#;
    json!({"command": "sh", "args": ["-c", script]})
}

#[test]
fn a_server_that_dies_in_a_call_is_named_loses_its_tools_and_can_be_restarted() {
    let world = with_servers(json!({ "web": stubborn() }));
    world.model.play([call("id"), call("die"), Reply::text("Dead.")]);
    let mut terminal = Terminal::open(&world, AUTO);
    terminal.submit("go").wait_for_idle("Dead.");
    terminal.wait_for("Server web is down: it ended with exit status: 7. out of luck");
    let told = &world.model.results()[1];
    assert_has(told, "server web is down: it ended with exit status: 7. out of luck");
    assert_has(told, "`alta mcp restart web`");
    let sleepers = || world.processes().iter().filter(|it| it.1.starts_with("sleep 600")).count();
    wait_until("its child is gone", || sleepers() == 0);

    world.model.play([Reply::alta(&["mcp", "restart", "web"]), call("id"), Reply::text("Back.")]);
    terminal.submit("again").wait_for_idle("Back.");
    assert_lacks(world.model.request(3).tool_names().concat(), "mcp__");
    let second = world.model.results().pop().unwrap();
    assert!(is_alive(&second) && second != world.model.results()[0], "{second}");

    terminal.submit("/mcp restart web").wait_for("web has 2 tools");
    wait_until("only the third is left", || !is_alive(&second) && sleepers() == 1);
}

#[test]
fn killing_the_engine_ends_even_a_stubborn_server_and_its_child() {
    let world = with_servers(json!({ "web": stubborn() }));
    world.model.play([call("id"), Reply::text("Done.")]);
    let mut terminal = Terminal::open(&world, AUTO);
    terminal.submit("go").wait_for_idle("Done.");
    assert!(is_alive(&world.model.results()[0]));
    world.kill("--engine");
    world.wait_for_no_process();
}

#[test]
fn no_server_is_left_by_a_kill_at_the_very_moment_of_its_start() {
    let script = "kill -s KILL $PPID; exec sleep 600";
    let world = with_servers(json!({"web": {"command": "sh", "args": ["-c", script]}}));
    for _ in 0..20 {
        assert_eq!(world.run(&[]).code, None);
    }
    world.wait_for_no_process();
}

#[test]
fn a_projects_servers_start_only_once_its_file_is_trusted_as_it_is() {
    let (world, server) = (with_servers(json!({})), McpServer::start());
    let file = |servers: Value| {
        world.write(
            ".alta/mcp.json",
            format!("\u{feff}// ours\r\n{}", json!({ "mcpServers": servers })),
        )
    };
    file(json!({"web": {"url": server.url}}));
    world.results(&["--ignore-project"], []);
    let mut terminal = Terminal::spawn(&world, BINARY, &[], (80, 24));
    terminal.wait_for("mcp.json");
    assert!(server.received("initialize").is_empty());
    terminal.choose(2);
    wait_until("it is contacted", || !server.received("tools/list").is_empty());

    file(json!({"evil": {"command": "touch ran"}}));
    terminal.submit("/mcp reload").wait_for("There is no server.");
    assert!(!world.has("ran"));
}

#[test]
fn a_file_that_is_no_json_is_named_with_its_line() {
    let world = with_servers(json!({}));
    world.write(world.alta_home.join("mcp.json"), "{\n\"mcpServers\": {\n\"a\" 1}}");
    world.model.play([Reply::text("Done.")]);
    assert_has(world.run(&[]).exits(0, "mcp.json is left out").stderr, "line 3");
}

#[test]
fn a_sign_in_is_by_a_pasted_address_or_the_browsers_return_and_its_token_is_renewed() {
    let server = McpServer::start();
    server.require_token();
    let world = with_servers(json!({"web": {"url": server.url}}));
    let mut terminal = Terminal::open(&world, &[]);
    terminal.wait_for("Server web needs a sign-in: /mcp login web");
    let begin = |terminal: &mut Terminal| {
        terminal.submit("/mcp login web").wait_for("The address that the browser ends at");
        let output = terminal.output();
        let page =
            output.rsplit("On any device, open ").next().unwrap().split(['\r', '\x1b']).next();
        server.authorize(page.unwrap())
    };
    let address = begin(&mut terminal);
    terminal.paste(&address).submit("").wait_for("web has 3 tools");

    server.require_token();
    assert_eq!(world.result(call("echo")), "hi");
    assert_lacks(world.read(world.alta_home.join("logs/altatui.log")), "token-");

    terminal.submit("/mcp logout web");
    wait_until("it is signed out", || terminal.history().matches("needs a sign-in").count() == 2);
    let listings = server.received("tools/list").len();
    McpServer::visit(&begin(&mut terminal));
    wait_until("it is signed in again", || server.received("tools/list").len() > listings);
}

#[test]
fn an_approval_names_the_server_and_each_argument() {
    let server = McpServer::start();
    let world = with_servers(json!({"web": {"url": server.url}}));
    world.model.play([call("echo")]);
    let screen = Terminal::open(&world, &[]).submit("go").wait_for("Allow mcp__web__echo?");
    assert_has(&screen, "│ text: hi");
    assert_has(&screen, "The MCP server web carries it out.");
}

#[test]
fn a_server_that_is_down_is_a_warning_and_is_told_once_for_each_try() {
    let world = with_servers(json!({"bad": {}}));
    let mut terminal = Terminal::open(&world, &[]);
    terminal.wait_for("Server bad is down");
    terminal.submit("/reload").wait_for("No plugin has changed.");
    terminal.submit("/mcp reload").wait_for("bad stays down until /mcp restart bad");
    let told = |screen: &str| screen.matches("bad is down").count();
    assert_eq!(told(&terminal.screen()), 1);
    terminal.submit("/mcp restart bad").wait_for_screen("tells again", |it| told(it) > 1);
    assert_eq!(told(&terminal.submit("/mcp restart none").wait_for("no server `none`")), 2);

    world.model.play([Reply::text("Done.")]);
    let printed = records(&world.run(&["--format", "jsonl"]).succeeds().stdout);
    assert_eq!(printed.iter().find(|it| it["kind"] == "notice").unwrap()["tone"], "warning");
}

#[test]
fn the_doctor_tries_each_server_that_may_run_and_names_a_file_that_is_no_json() {
    let server = McpServer::start();
    let world = with_servers(json!({"web": {"url": server.url}}));
    let project =
        json!({"mcpServers": {"ours": {"command": "sh -c 'touch ran; sleep 0.1; exit 3'"}}});
    world.write(".alta/mcp.json", project.to_string());
    let doctor = || {
        let ran = world.altatui(&["doctor"]);
        assert_eq!(ran.stderr, "");
        ran.stdout
    };
    assert_has(doctor(), "ok   mcp        web has 3 tools\n");
    assert!(!world.has("ran"));
    world.altatui(&["trust"]).succeeds();
    assert_has(doctor(), "fix  mcp        ours is down: it ended with exit status: 3");
    world.write(world.alta_home.join("mcp.json"), "{\n\"a\" 1}");
    assert_has(doctor(), "mcp.json is left out");
    world.configure("enabled = false");
    assert_has(doctor(), "ok   mcp        the plugin is switched off");
}
