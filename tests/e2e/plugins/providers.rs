//! The config, the providers and the models, as plugins change them.

use serde_json::json;

use crate::support::{
    Reply, World, assert_has,
    plugins::{add_every, every, seen},
    terminal::Terminal,
    world::Ran,
};

#[test]
fn the_config_is_adjusted_in_memory_and_shown_without_keys() {
    let world = every(&["config"]);
    let written = world.read(world.alta_home.join("config.toml"));
    world.model.play([Reply::text("Done.")]);
    assert_has(world.run(&[]).succeeds().stderr, "[providers.bad] is left out: context_window");
    assert_eq!(world.model.request(0).json()["model"], "adjusted");
    assert_eq!(world.read(world.alta_home.join("config.toml")), written);
    let entry = json!({"type": "openai-chat", "api_url": world.model.url(), "model": "scripted"});
    let shown = &seen(&world)[0];
    assert_eq!(
        (&shown["default_provider"], &shown["providers"]),
        (&json!("test"), &json!({"test": entry}))
    );
    assert!(world.model.request(0).tool_names().contains(&"exec".into()));
    let listed = world.altatui(&["models", "test"]).succeeds().stdout;
    assert_eq!(listed, "test:scripted\t200000\ntest:added\t4096\n");
}

#[test]
fn the_last_changes_to_the_config_hold_when_the_hook_fails_after_a_restart() {
    let world = every(&["config"]);
    world.model.play(["One.", "Two."].map(Reply::text));
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("first").wait_for_idle("One.");
    world.configure("fail = \"error\"");
    assert_eq!(world.kill("bin/every-"), 1);
    terminal.wait_for("It is being restarted");
    terminal.submit("second").wait_for_idle("Two.");
    assert_eq!(world.model.request(1).json()["model"], "adjusted");
}

#[test]
fn a_provider_that_streams_by_itself_serves_a_run_with_no_other_set_up() {
    let world = World::unconfigured();
    add_every(&world, "every", &["provider"]);
    assert_eq!(world.run(&[]).succeeds().stdout, "one saw 5 tools\n");
    assert_eq!(world.run(&["--model", "echo:two"]).succeeds().stdout, "two saw 5 tools\n");
    assert_has(world.ask(&[], "overload").exits(1, "echo: busy (HTTP 503)").stderr, "Trying again");
    world.ask(&[], "ramble").exits(1, "cut off");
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
