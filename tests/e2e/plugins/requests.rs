//! The hooks that change what the model is sent: instructions, sampling, messages and summaries.

use serde_json::json;

use crate::support::{
    Reply, World, assert_has, assert_lacks,
    plugins::{add_every, every, seen},
    terminal::Terminal,
    wait_until,
    world::AUTO,
};

#[test]
fn instructions_are_added_in_order_and_a_rewrite_is_recorded_once() {
    let world = every(&["requests"]);
    world.model.play([Reply::shell("true")].into_iter().chain([Reply::text("Done.")]));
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
        world.model.play([Reply::text("Done.")]);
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
    world.ask(&[], "my password is hunter2").succeeds();
    let sent = world.model.request(1).body;
    ["Inserted.", "my password is *******", "It is *******.", "signed:hm", "tool_result"]
        .into_iter()
        .for_each(|part| assert_has(&sent, part));
    assert_lacks(sent, "hunter2");
    world.ask(&["--continue", "--no-plugins"], "next").succeeds();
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
