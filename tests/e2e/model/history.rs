//! What a request holds: a valid history that only grows, with each model's own reasoning.

use serde_json::{Value, json};

use super::PROTOCOLS;
use crate::support::{
    Reply, World, assert_has, assert_lacks,
    model::Request,
    terminal::Terminal,
    wait_until,
    world::{AUTO, KEY},
};

/// One pixel.
pub(super) const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\0\0\0\0:~\x9bU\0\0\0\nIDATx\x9cc`\0\0\0\x02\0\x01H\xaf\xa4q\0\0\0\0IEND\xaeB`\x82";

/// The request's messages and all the rest of it, without the cache marks, which move on.
fn parts(request: &Request) -> (Vec<Value>, Value) {
    let unmarked = request.body.replace(r#","cache_control":{"type":"ephemeral"}"#, "");
    let mut body: Value = serde_json::from_str(&unmarked).unwrap();
    let field = ["messages", "input", "contents"].into_iter().find(|it| body[it].is_array());
    (serde_json::from_value(body[field.unwrap()].take()).unwrap(), body)
}

#[test]
fn each_request_appends_to_the_last_also_after_a_resume_in_another_mode() {
    for protocol in PROTOCOLS {
        let world = World::speaking(protocol, "");
        world.write("sub/AGENTS.md", "Use tabs.");
        world.results(&[], [Reply::call("list_dir", json!({"path": "sub"})).thinking("hm")]);
        world.results(&["--continue", "--permission-mode", "plan"], [Reply::shell("ls")]);
        let requests = world.model.requests();
        for pair in requests.windows(2) {
            let ((older, rest), (newer, same)) = (parts(&pair[0]), parts(&pair[1]));
            assert_eq!(rest, same, "{protocol}");
            assert_eq!(older, newer[..older.len()], "{protocol}");
        }
        assert_has(&requests[1].body, "Use tabs.");
        assert_has(&requests[2].body, "The permission mode is plan");
    }
}

#[test]
fn anthropic_is_asked_to_cache() {
    let world = World::speaking("anthropic", "");
    world.results(&[], []);
    assert_has(world.model.last_request().body, r#""cache_control":{"type":"ephemeral"}"#);
}

#[test]
fn reasoning_returns_to_its_model_after_a_resume_and_goes_to_no_other() {
    for protocol in PROTOCOLS {
        let world = World::speaking(protocol, "");
        let kept = if protocol == "openai-chat" {
            r#""reasoning_content":"ponder""#
        } else {
            "signed:ponder"
        };
        world.results(&[], [Reply::shell("ls").thinking("ponder")]);
        world.results(&["--continue"], []);
        assert_has(world.model.last_request().body, kept);
        world.results(&["--continue", "--model", "test:other"], []);
        assert_lacks(world.model.last_request().body, "ponder");
    }
}

#[test]
fn gemini_gets_a_signature_on_the_first_call_of_a_step_also_if_another_model_made_it() {
    let world = World::speaking("google-genai", "");
    let signatures = || {
        let sent = world.model.last_request().json();
        let parts = sent["contents"][1]["parts"].as_array().unwrap().iter();
        let calls = parts.filter(|part| part["functionCall"].is_object());
        calls.map(|call| call["thoughtSignature"].clone()).collect::<Value>()
    };
    world.results(&[], [Reply::shell("ls").and_call("list_dir", json!({})).thinking("ponder")]);
    assert_eq!(signatures(), json!(["signed:ponder", null]));
    world.results(&["--continue", "--model", "test:other"], []);
    assert_eq!(signatures(), json!(["skip_thought_signature_validator", null]));
}

#[test]
fn reasoning_details_that_came_in_pieces_return_whole_after_a_resume() {
    let world = World::new();
    let delta = |delta: Value| json!({"choices": [{ "delta": delta }]});
    let detail = |detail: &Value| delta(json!({ "reasoning_details": [detail] }));
    let sealed = json!({"type": "reasoning.encrypted", "index": 1, "data": "c2VhbGVk"});
    world.model.play([Reply::events(&[
        detail(&json!({"type": "reasoning.text", "index": 0, "text": "pon"})),
        detail(&json!({"type": "reasoning.text", "index": 0, "text": "der", "signature": "s"})),
        detail(&sealed),
        delta(json!({"content": "So."})),
        json!({"choices": [{"finish_reason": "stop"}]}),
    ])]);
    world.run(&[]).succeeds();
    world.results(&["--continue"], []);
    let signed = json!({"type": "reasoning.text", "index": 0, "text": "ponder", "signature": "s"});
    let sent = world.model.last_request().json();
    assert_eq!(sent["messages"][2]["reasoning_details"], json!([signed, sealed]));
}

#[test]
fn a_session_moves_between_protocols() {
    let world = World::new();
    for protocol in PROTOCOLS {
        let url = world.model.url();
        world.configure(&format!("[providers.{protocol}]\ntype = \"{protocol}\"\napi_url = \"{url}\"\napi_key = \"k\"\nmodel = \"scripted\""));
        let command = format!("echo from-{protocol}");
        world.results(&["--continue", "--model", protocol], [Reply::shell(&command)]);
    }
    let last = world.model.last_request();
    PROTOCOLS.iter().for_each(|protocol| assert_has(&last.body, &format!("from-{protocol}\\n")));
}

#[test]
fn what_was_finished_survives_a_kill_and_the_open_call_gets_a_result() {
    let world = World::new();
    let calls = Reply::shell("echo first")
        .and_call("shell_command", json!({"command": "touch began; sleep 60"}));
    world.model.play([calls]);
    let mut child = world.command(&[&["run", "go"], AUTO].concat()).spawn().unwrap();
    wait_until("the second call runs", || world.has("began"));
    child.kill().unwrap();
    child.wait().unwrap();
    let results = world.results(&["--continue"], []);
    assert_eq!((results.len(), &*results[0]), (2, "first\n"));
    assert_has(&results[1], "interrupted");
}

#[test]
fn headers_body_and_effort_come_from_the_config() {
    let settings =
        "headers = { x-team = \"blue\" }\nextra_body = { stream_options = { extra = 1 } }";
    let world = World::speaking("openai-chat", settings);
    world.results(&["--model", "test:scripted@high"], []);
    let (request, body) = (world.model.last_request(), world.model.last_request().json());
    assert_eq!(request.headers["x-team"], "blue");
    assert_eq!(body["stream_options"], json!({"include_usage": true, "extra": 1}));
    assert_eq!(body["reasoning_effort"], "high");
}

#[test]
fn azure_has_its_own_path_and_header() {
    let world = World::unconfigured();
    let origin = &world.model.origin;
    world.configure(&format!("[providers.az]\ntype = \"azure-openai\"\napi_url = \"{origin}\"\napi_key = \"{KEY}\"\nmodel = \"mine\""));
    world.results(&[], []);
    let request = world.model.last_request();
    assert_eq!((&*request.path, &*request.headers["api-key"]), ("/openai/v1/responses", KEY));
}

#[test]
fn an_image_reaches_the_model_by_mention_and_by_tool_and_a_damaged_one_never() {
    for protocol in PROTOCOLS {
        let world = World::speaking(protocol, "");
        world.write("dot.png", PNG);
        world.write("cut.png", &PNG[..40]);
        let read = |path| json!({ "path": path });
        world.model.play([
            Reply::call("read_file", read("dot.png")).and_call("read_file", read("cut.png")),
            Reply::text("A dot."),
        ]);
        world.altatui(&["run", "see @dot.png"]).succeeds();
        let body = world.model.last_request().body;
        assert_eq!(body.matches("iVBORw0KGgo").count(), 2, "{protocol}");
        assert_has(body, "damaged or cut short");
    }
}

#[test]
fn usage_adds_up_tokens_cache_hits_and_cost() {
    let world =
        World::speaking("anthropic", "prices = { input = 1000, output = 2000, cache_read = 100 }");
    world.model.play([Reply::shell("ls"), Reply::text("Done.")]);
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("go").wait_for_idle("Done.");
    assert_has(terminal.submit("/usage").wait_for("$0.1680"), "80 (40%)");
    assert_has(terminal.submit("/context").wait_for("Tool definitions"), "200000");
}

#[test]
fn models_lists_what_the_server_has() {
    assert_has(World::new().altatui(&["models"]).succeeds().stdout, "test:other");
}
