//! What observers are told, and that no run waits for them.

use serde_json::{Value, json};

use crate::support::{
    Reply,
    plugins::{add_every, every, seen},
    terminal::Terminal,
    wait_until,
};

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
    let expected = "SessionOpened SessionShown ModelChanged RunStarted User ProviderFailed Notice Response \
                    ToolStarted Tool Reasoning Assistant Response RunEnded";
    assert_eq!(names.join(" "), expected);
    assert!(all.iter().all(|it| it["session"].is_string() && it["session"] == all[0]["session"]));
    assert_eq!(all[12]["event"]["Response"]["usage"]["input"], 500);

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
fn an_observer_that_lags_has_only_so_many_events_kept_and_is_told_how_many_it_missed() {
    let mut world = every(&["events"]);
    world.configure("fail = \"lag\"");
    world.set("HOOK_MS", "3600000");
    world.make_pipe("release");
    let list = |reply: Reply, n| reply.and_call("list_dir", json!({ "glob": format!("{n}") }));
    world.model.play([(0..600).fold(Reply::default(), list), Reply::text("Done.")]);
    let terminal = Terminal::open(&world, &["go"]);
    terminal.wait_for_idle("Done.");
    world.write("release", "");
    wait_until("it is told", || world.has("seen") && world.read("seen").contains("Missed"));
    let all = seen(&world);
    let missed = all.last().unwrap()["event"]["Missed"].as_u64().unwrap();
    assert!(all.len() == 1002 && missed > 200, "{} seen, {missed} missed", all.len());
}
