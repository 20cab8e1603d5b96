//! One bad moment with a server does not spoil the rest of a session.

use serde_json::json;

use super::history::PNG;
use crate::support::{Reply, World, assert_has, assert_lacks, terminal::Terminal};

#[test]
fn images_that_the_server_refuses_give_way_to_a_note() {
    for (status, words) in [(400, "No."), (413, "Too large."), (500, "image input is unsupported")]
    {
        let world = World::new();
        world.write("dot.png", PNG);
        let refusal = Reply::error(status, words);
        world.model.play([
            Reply::read("dot.png"),
            refusal,
            Reply::shell("ls"),
            Reply::text("Done."),
        ]);
        assert_has(world.run(&[]).exits(0, words).stderr, "The images so far are left out");
        let requests = world.model.requests();
        assert_has(&requests[1].body, "image/png");
        for request in &requests[2..] {
            assert_lacks(&request.body, "image/png");
            assert_has(&request.body, "An image is left out here");
        }
    }
}

#[test]
fn images_stay_if_the_request_fails_without_them_too() {
    let world = World::new();
    world.write("dot.png", PNG);
    let refusal = || Reply::error(400, "Bad option");
    world.model.play([Reply::read("dot.png"), refusal(), refusal(), Reply::text("Seen.")]);
    let mut terminal = Terminal::open(&world, &["go"]);
    terminal.wait_for_idle("Bad option");
    terminal.submit("again").wait_for_idle("Seen.");
    assert_has(world.model.last_request().body, "image/png");
}

#[test]
fn only_an_overflow_of_the_context_shrinks_the_window_and_that_is_said() {
    let cases =
        [(Reply::error(413, "Too large"), false), (Reply::error(400, "context length"), true)];
    for (refusal, shrinks) in cases {
        let world = World::new();
        world.write("short", "many words\n".repeat(100));
        world.write("long", "many words\n".repeat(1500) + "the end");
        world.model.play(vec![Reply::read("short"); 3]);
        world.model.play([
            refusal,
            Reply::text("In short."),
            Reply::read("long"),
            Reply::text("Done."),
        ]);
        let said = world.run(&[]).exits(0, "Compacted").stderr;
        assert_eq!(said.contains("the window counts as 4096 tokens"), shrinks, "{said}");
        assert_eq!(world.model.results().pop().unwrap().contains("the end"), !shrinks);
    }
}

#[test]
fn a_server_that_was_not_ready_to_list_its_models_is_asked_again_at_the_next_prompt() {
    let world = World::new();
    world.model.serve_page("/v1/models", Reply::error(503, "Loading"));
    world.model.play([Reply::text("One."), Reply::text("Two.").counting(4000)]);
    let mut terminal = Terminal::open(&world, &["go"]);
    terminal.wait_for_idle("One.");
    let listing = json!({"data": [{"id": "scripted", "context_length": 8000}]});
    world.model.serve_page("/v1/models", Reply::raw(200, "", listing.to_string()));
    terminal.submit("more").wait_for("50% context");
}

#[test]
fn a_call_that_fails_differently_each_time_is_not_a_repeat() {
    let world = World::new();
    let results = world.results(&[], vec![Reply::shell("date +%N; false"); 6]);
    assert_lacks(results.concat(), "Do something else");
}

#[test]
fn an_effort_that_is_misspelt_is_a_mistake_in_the_config() {
    World::speaking("google-genai", "reasoning_effort = \"lwo\"").run(&[]).exits(2, "`lwo`");
}

#[test]
fn a_project_that_moves_a_provider_gets_only_the_key_that_it_names() {
    let mut world = World::new();
    world.set("GROQ_API_KEY", "from-the-environment");
    let saved = serde_json::json!({"type": "api_key", "key": "saved", "server": world.model.url()});
    world.write(world.alta_home.join("auth/test.json"), saved.to_string());
    let theirs = crate::support::Model::start();
    let key_sent = |name: &str, more: &str| {
        let entry =
            format!("[providers.{name}]\napi_url = {:?}\nmodel = \"m\"\n{more}", theirs.url());
        world.write(".alta/config.toml", entry);
        theirs.play([Reply::text("Hello.")]);
        world.run(&["--trust", "--model", name]).succeeds();
        theirs.last_request().headers.remove("authorization")
    };
    assert_eq!([key_sent("groq", ""), key_sent("test", "")], [None, None]);
    let named = key_sent("groq", "api_key_env = \"GROQ_API_KEY\"");
    assert_eq!(named.unwrap(), "Bearer from-the-environment");
}
