//! Each moment at which a plugin can act on a run, by its effect on what the model or a tool got.

use serde_json::{Value, json};

use crate::support::{
    Reply, World, assert_has, assert_lacks,
    model::Gate,
    plugins::{add_every, every, order, records, seen, status},
    terminal::{ESC, Terminal},
    wait_until,
    world::{AUTO, Ran},
};

fn ask(world: &World, flags: &[&str], prompt: &str) -> Ran {
    world.altatui(&[&["run"], flags, &[prompt]].concat())
}

fn done() -> [Reply; 1] {
    [Reply::text("Done.")]
}

#[test]
fn plugins_are_consulted_in_the_order_of_their_ids_and_each_sees_what_the_last_left() {
    let world = every(&["tools", "runs"]);
    add_every(&world, "a", &["tools", "runs"]);
    assert_eq!(world.result(Reply::shell("echo $ADDED")), "aevery\n");
    let request = world.model.last_request();
    assert_eq!(request.said_by("user"), ["go [a] [every]"]);
    let tools = request.json()["tools"].as_array().cloned().unwrap();
    let grep = &tools.iter().find(|tool| tool["function"]["name"] == "grep").unwrap()["function"];
    assert!(grep["description"].as_str().unwrap().ends_with(" [a] [every]"));
    assert_eq!(grep["parameters"]["properties"]["pattern"]["description"], "rewritten");
}

#[test]
fn a_hook_is_told_what_a_call_would_do_whoever_makes_it() {
    let world = every(&["calls", "services"]);
    let patch = "*** Begin Patch\n*** Add File: a\n+1\n*** Add File: b\n+2\n*** End Patch";
    world.write("sub/file", "");
    world.model.play([
        Reply::shell("echo child").only_for("sub-task"),
        Reply::text("Ok.").only_for("sub-task"),
    ]);
    let calls = [
        Reply::call("shell_command", json!({"command": "echo 'a b' | cat", "workdir": "sub"})),
        Reply::call("apply_patch", json!({ "input": patch })),
        order("where"),
        Reply::alta(&["session", "create", "sub-task"]),
        Reply::text("Waiting."),
        Reply::text("Done."),
    ];
    world.model.play(calls.map(|reply| reply.only_for("begin")));
    ask(&world, AUTO, "begin").succeeds();
    let seen = seen(&world);
    let shell = json!({"command": "echo 'a b' | cat", "folder": world.project.join("sub"), "parts": [["echo", "a b"], ["cat"]]});
    assert_eq!((&seen[0]["call"]["shell"], &seen[0]["call"]["kind"]), (&shell, &json!("BuiltIn")));
    assert_eq!(seen[1]["call"]["files"], json!(["a", "b"].map(|it| world.project.join(it))));
    assert_eq!([&seen[2]["call"]["kind"], &seen[2]["call"]["plugin"]], ["Plugin", "every"]);
    assert_eq!(seen[4]["call"]["shell"]["command"], "echo child");
    assert!(seen[0]["session"] == seen[3]["session"] && seen[3]["session"] != seen[4]["session"]);
}

#[test]
fn a_permission_hook_answers_for_the_user_but_never_past_a_rule_a_denial_or_a_plugins_source() {
    let world = every(&["tools"]);
    add_every(&world, "later", &["tools"]);
    world.configure("[permissions]\ndeny = [\"shell_command(mkdir *)\"]");
    let source = world.alta_home.join("plugins/allowed/plugin.rs");
    let commands =
        ["touch allowed", "touch left", "touch allowed denied-by-later", "mkdir allowed2"];
    let on_plugins = [
        Reply::call("write_file", json!({"path": source, "content": ""})),
        Reply::alta(&["plugin", "create", "allowed"]),
        Reply::alta(&["plugin", "disable", "allowed"]),
    ];
    world.model.play(commands.map(Reply::shell).into_iter().chain(on_plugins).chain(done()));
    assert_has(
        world.run(&[]).succeeds().stderr,
        "Plugin every allowed this call of shell_command.",
    );
    let results = world.model.results();
    assert!(world.has("allowed") && !world.has("left") && !source.exists());
    assert_eq!(results[2], "Blocked by plugin later: not that");
    assert_has(&results[3], "the deny rule");
    [1, 4, 5, 6].into_iter().for_each(|index| assert_has(&results[index], "needs approval"));

    let page = Reply::call("webget", json!({ "url": format!("{}/allowed", world.model.origin) }));
    assert_has(&world.results(&["--permission-mode", "plan"], [page])[0], "needs approval");
}

#[test]
fn a_result_can_be_made_a_failure_or_get_details_that_the_model_never_sees() {
    let world = every(&["tools"]);
    world
        .model
        .play([Reply::shell("echo attach"), Reply::shell("echo fail")].into_iter().chain(done()));
    let printed = records(&world.run(&["--format", "jsonl"]).succeeds().stdout);
    let cards: Vec<_> = printed.iter().filter(|record| record["kind"] == "tool").collect();
    assert_eq!(cards[0]["details"], json!({"every": {"secret": "detail"}}));
    assert_eq!(cards[1]["outcome"], "failed");
    assert_eq!(world.model.results(), ["attach\n", "made to fail"]);
    assert_lacks(world.model.last_request().body, "secret");
}

#[test]
fn a_prompt_is_replaced_with_its_attachments_and_its_instructions_last_one_run() {
    let world = every(&["runs"]);
    world.write("first", "private");
    world.write("other", "one\ntwo\nthree\n");
    world.model.play([done(), done()].concat());
    ask(&world, &[], "swap @first").succeeds();
    ask(&world, &["--continue"], "next").succeeds();
    let [swapped, next] = [0, 1].map(|index| world.model.request(index));
    let sent = &swapped.said_by("user")[0];
    assert!(sent.starts_with("swapped first") && sent.contains("two"), "{sent}");
    ["private", "three"].into_iter().for_each(|left_out| assert_lacks(sent, left_out));
    assert!(swapped.said_by("system")[0].ends_with("Only this once."));
    assert_lacks(next.body, "Only this once.");
}

#[test]
fn a_prompt_that_is_answered_or_cancelled_or_whose_run_is_cancelled_reaches_no_model() {
    let world = every(&["runs"]);
    assert_eq!(ask(&world, &[], "answer me").succeeds().stdout, "From the plugin.\n");
    ask(&world, &[], "cancel it").exits(1, "Plugin every cancelled the prompt: not today");
    ask(&world, &[], "refuse it").exits(1, "Plugin every cancelled the run: closed");
    assert!(world.model.requests().is_empty());
}

#[test]
fn a_prompt_that_steers_passes_the_hook_and_one_that_is_cancelled_goes_back() {
    let (world, gate) = (every(&["runs"]), Gate::default());
    world.model.play([Reply::text("Working").and_wait(&gate), Reply::text("Done.")]);
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("go").wait_for("Working");
    terminal.submit("cancel this").submit("and that").wait_for("Up takes back");
    terminal.wait_for_screen("has both waiting", |it| {
        it.contains("and that") && !it.contains("› and that")
    });
    gate.open();
    assert_has(terminal.wait_for("Done."), "cancelled the prompt: not today");
    terminal.wait_for("› cancel this");
    assert_eq!(world.model.request(1).said_by("user")[1], "and that [every]");
}

#[test]
fn a_slash_command_is_answered_cancelled_redirected_or_made_a_prompt() {
    let world = every(&["runs", "services"]);
    world.model.play(done());
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("/order shell echo up").wait_for("got \"up");
    terminal.submit("/usage").wait_for("Intercepted.");
    terminal.submit("/new").wait_for("Plugin every cancelled /new: stay here");
    terminal.submit("/alias shell echo aliased").wait_for("got \"aliased");
    terminal.submit("/unknown words").wait_for_idle("Done.");
    assert_eq!(world.model.request(0).said_by("user"), ["expanded words [every]"]);
    terminal.send("/ord").wait_for("Uses a service. (every)");
}

#[test]
fn tools_and_messages_that_are_added_for_a_run_end_with_it() {
    let world = every(&["runs", "services"]);
    let spare = || [Reply::call("spare", json!({})), Reply::text("Done.")];
    world.model.play([spare(), spare()].concat());
    ask(&world, &[], "equip me").succeeds();
    let equipped = world.model.last_request();
    assert_has(&equipped.said_by("user")[0], "For this run.");
    assert_eq!(equipped.tool_names().last().unwrap(), "spare");
    ask(&world, &["--continue"], "plain").succeeds();
    assert_lacks(world.model.last_request().body, "For this run.");
    assert_eq!(world.model.results()[0], "spared");
    assert_has(&world.model.results()[1], "there is no tool `spare`");
}

#[test]
fn a_run_is_continued_three_times_at_most_and_never_after_a_failure_or_a_stop() {
    let world = every(&["runs"]);
    world.model.play(vec![Reply::text("Unfinished."); 4]);
    assert_has(world.run(&[]).succeeds().stderr, "wanted to go on, after 3 times in a row");
    let prompts = world.model.last_request().said_by("user");
    assert_eq!(prompts, ["go [every]", "again 0", "again 1", "again 2"]);

    world.model.play([Reply::text("Unfinished.").at_output_limit()]);
    world.run(&[]).exits(1, "cut off");
    world.model.play([Reply::text("Unfinished.").and_wait(&Gate::default())]);
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("go").wait_for("Unfinished.");
    terminal.send(ESC).wait_for_idle("Stopped.");
    assert_eq!(world.model.requests().len(), 6);
}

#[test]
fn instructions_are_added_in_order_and_a_rewrite_is_recorded_once() {
    let world = every(&["requests"]);
    world.model.play([Reply::shell("true")].into_iter().chain(done()));
    let told = world.run(&[]).succeeds().stderr;
    assert_eq!(told.matches("The instructions were rewritten by plugin every.").count(), 1);
    let system = world.model.last_request().said_by("system");
    assert!(system[0].ends_with("System text.\n\nDeveloper text, by every.") && system.len() == 1);
}

#[test]
fn sampling_limits_options_and_headers_reach_each_protocol_in_its_own_words() {
    let flat = |limit| ["/temperature", "/top_p", "/top_k", limit];
    let nested = ["temperature", "topP", "topK", "maxOutputTokens"]
        .map(|it| format!("/generationConfig/{it}"));
    for (protocol, places) in [
        ("openai-chat", flat("/max_tokens")),
        ("openai-responses", flat("/max_output_tokens")),
        ("anthropic", flat("/max_tokens")),
        ("google-genai", nested.each_ref().map(String::as_str)),
    ] {
        let world = World::speaking(protocol, "");
        add_every(&world, "every", &["requests"]);
        world.model.play(done());
        world.run(&[]).succeeds();
        let (request, body) = (world.model.request(0), world.model.request(0).json());
        assert_eq!(
            json!(places.map(|it| body.pointer(it))),
            json!([0.25, 0.5, 7, 2345]),
            "{protocol}"
        );
        assert_eq!((&body["seed"], &*request.headers["x-added"]), (&json!(9), "scripted"));
    }
}

#[test]
fn edited_messages_are_sent_with_their_signed_reasoning_and_are_not_stored() {
    let world = World::speaking("anthropic", "");
    add_every(&world, "every", &["requests"]);
    let reply = Reply::text("It is hunter2.").thinking("hm").and_call("list_dir", json!({}));
    world.model.play([reply, Reply::text("Done."), Reply::text("Done.")]);
    ask(&world, &[], "my password is hunter2").succeeds();
    let sent = world.model.request(1).body;
    ["Inserted.", "my password is *******", "It is *******.", "signed:hm", "tool_result"]
        .into_iter()
        .for_each(|part| assert_has(&sent, part));
    assert_lacks(sent, "hunter2");
    ask(&world, &["--continue", "--no-plugins"], "next").succeeds();
    assert_has(world.model.request(2).body, "my password is hunter2");
}

#[test]
fn a_compaction_is_cancelled_steered_or_supplied_and_its_outcome_is_seen() {
    let world = every(&["runs", "events"]);
    let long = |word: &str| Reply::text(format!("{} {word}", "filler ".repeat(100)));
    world.model.play([
        long("One."),
        long("Two."),
        Reply::text("The model's."),
        long("Three."),
        long("Four."),
    ]);
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("first").wait_for_idle("One.");
    terminal.submit("second").wait_for_idle("Two.");
    terminal.submit("/compact cancel").wait_for_idle("cancelled the compaction: keep it");
    terminal.submit("/compact tests").wait_for_idle("Compacted the context");
    assert_has(&world.model.request(2).said_by("user")[0], "tests\nKeep the tasks.");
    terminal.submit("third").wait_for_idle("Three.");
    terminal.submit("/compact supply");
    let outcomes = || {
        let all = seen(&world).into_iter().map(|it| it["event"]["Compacted"].clone());
        all.filter(|it| !it.is_null()).collect::<Vec<_>>()
    };
    wait_until("both outcomes are seen", || outcomes().len() == 2);
    assert_eq!(outcomes()[0], json!({"automatic": false, "outcome": {"Ok": "The model's."}}));
    terminal.submit("fourth").wait_for_idle("Four.");
    assert_has(&world.model.request(4).said_by("user")[0], "The plugin's summary.");
}

#[test]
fn a_compaction_that_an_overflow_forces_is_told_as_automatic() {
    let world = every(&["runs"]);
    let overflow = Reply::error(400, "context_length_exceeded");
    world.results(
        AUTO,
        [Reply::shell("seq 500"), Reply::shell("seq 500"), overflow, Reply::text("Summary.")],
    );
    assert_eq!(seen(&world), [json!({"automatic": true})]);
}

#[test]
fn events_come_in_order_with_their_session_and_deltas_only_on_request() {
    let world = every(&["events"]);
    let reply = || Reply::text("Do").thinking("Hm.").and_text("ne.").counting(500);
    let busy = Reply::raw(503, "retry-after-ms: 1\r\n", "busy");
    world.model.play([busy, Reply::shell("true"), reply(), reply()]);
    world.run(&[]).succeeds();
    let name = |event: &Value| match event.as_object().and_then(|it| it.iter().next()) {
        Some((kind, entry)) if kind == "Entry" => entry.as_object().unwrap().keys().next().cloned(),
        Some((kind, _)) => Some(kind.clone()),
        None => event.as_str().map(Into::into),
    };
    let all = seen(&world);
    let names: Vec<_> = all.iter().filter_map(|it| name(&it["event"])).collect();
    let expected = "SessionOpened ModelChanged RunStarted User ProviderFailed Notice Response \
                    ToolStarted Tool Reasoning Assistant Response RunEnded";
    assert_eq!(names.join(" "), expected);
    assert!(all.iter().all(|it| it["session"].is_string() && it["session"] == all[0]["session"]));
    assert_eq!(all[11]["event"]["Response"]["usage"]["input"], 500);

    add_every(&world, "streams", &["deltas"]);
    world.run(&[]).succeeds();
    let text = |reasoning: bool| -> String {
        let deltas = seen(&world).into_iter().filter(|it| it["reasoning"] == reasoning);
        deltas.map(|it| it["text"].as_str().unwrap().to_owned()).collect()
    };
    assert_eq!([text(true), text(false)], ["Hm.", "Done."]);
}

#[test]
fn a_run_does_not_wait_for_an_observer_that_hangs() {
    let mut world = every(&["events", "deltas"]);
    world.configure("fail = \"hang\"");
    world.set("HOOK_MS", "3600000");
    assert_eq!(world.results(&[], vec![Reply::shell("echo hi"); 3]), ["hi\n"; 3]);
}

#[test]
fn the_config_is_adjusted_in_memory_and_shown_without_keys() {
    let world = every(&["config"]);
    let written = world.read(world.alta_home.join("config.toml"));
    world.model.play(done());
    assert_has(world.run(&[]).succeeds().stderr, "[providers.bad] is left out: context_window");
    assert_eq!(world.model.request(0).json()["model"], "adjusted");
    assert_eq!(world.read(world.alta_home.join("config.toml")), written);
    let entry = json!({"type": "openai-chat", "api_url": world.model.url(), "model": "scripted"});
    assert_eq!(seen(&world)[0], json!({"default_provider": "test", "providers": {"test": entry}}));
    let listed = world.altatui(&["models", "test"]).succeeds().stdout;
    assert_eq!(listed, "test:scripted\t200000\ntest:added\t4096\n");
}

#[test]
fn a_provider_that_streams_by_itself_serves_a_run_with_no_other_set_up() {
    let world = World::unconfigured();
    add_every(&world, "every", &["provider"]);
    assert_eq!(world.run(&[]).succeeds().stdout, "one saw 5 tools\n");
    assert_eq!(world.run(&["--model", "echo:two"]).succeeds().stdout, "two saw 5 tools\n");
    assert_has(
        ask(&world, &[], "overload").exits(1, "echo: busy (HTTP 503)").stderr,
        "Trying again",
    );
    world.configure("fail = \"panic\"");
    world.run(&[]).exits(1, "echo: plugin every: panicked: as asked");
    world.write(
        world.alta_home.join("config.toml"),
        "[plugins.every]\nwith = [\"provider\"]\nfail = \"hang\"",
    );
    world.run(&["--timeout", "1"]).exits(4, "");
}

#[test]
fn a_provider_that_names_an_oauth_client_is_signed_in_to_by_altatui() {
    let mut world = every(&["oauth"]);
    world.set("SERVER", world.model.origin.clone());
    world.run(&["--model", "sso"]).exits(6, "you are not signed in to sso");
    let token = json!({"access_token": "granted", "token_type": "Bearer"}).to_string();
    world.model.play([Reply::raw(200, "content-type: application/json\r\n", token)]);
    let pasted = std::fs::File::open(world.write("pasted", "code\n")).unwrap();
    Ran::from(world.command(&["auth", "login", "sso"]).stdin(pasted).output().unwrap()).succeeds();
    world.results(&["--model", "sso"], []);
    assert_eq!(world.model.last_request().headers["authorization"], "Bearer granted");
}

#[test]
fn a_plugins_provider_does_not_displace_the_one_in_use() {
    let world = every(&["provider"]);
    let file = world.alta_home.join("config.toml");
    world.write(&file, world.read(&file).replace("default_provider = \"test\"", ""));
    world.results(&[], []);
    assert_eq!(world.run(&["--model", "echo"]).succeeds().stdout, "one saw 5 tools\n");
}

#[test]
fn every_hook_that_errs_panics_or_hangs_is_logged_and_skipped() {
    for (how, cause) in
        [("error", "as asked"), ("panic", "panicked: as asked"), ("hang", "it did not answer")]
    {
        let mut world =
            every(&["tools", "runs", "requests", "config", "events", "deltas", "settings"]);
        world.configure(&format!("fail = \"{how}\""));
        world.set("HOOK_MS", if how == "hang" { "100" } else { "30000" });
        let set = Reply::alta(&["settings", "set", "every.count", "2"]);
        let calls = [Reply::shell("seq 500"), Reply::shell("touch allowed"), set];
        let overflow = [Reply::error(400, "context_length_exceeded"), Reply::text("Summary.")];
        world.model.play(calls.into_iter().chain(overflow).chain([Reply::text("Unfinished.")]));
        let mut terminal = Terminal::open(&world, &["--allow", "shell_command(seq *)"]);
        terminal.submit("cancel").choose(1);
        terminal.wait_for_idle("Unfinished.");
        terminal.submit("/usage").wait_for("tokens");
        let first = world.model.request(0);
        assert_eq!(
            (first.said_by("user"), &first.json()["model"]),
            (vec!["cancel".into()], &json!("scripted"))
        );
        world.altatui(&["models"]).succeeds();
        let hooks = "tool_definition permission shell_env tool_result prompt slash_command run_start run_end \
                     compaction instructions model_params messages config models event delta setting_change";
        for hook in hooks.split(' ') {
            let line = format!("on_{hook} failed: {cause}");
            wait_until(&line, || {
                world.read(world.alta_home.join("logs/plugins/every.log")).contains(&line)
            });
        }
        assert_eq!(status(&world, "every")["state"], "running");
    }
}
