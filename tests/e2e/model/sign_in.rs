//! Keys and OAuth. The scripted server plays the sign-in server too.

use std::{
    collections::HashMap,
    fs,
    io::{BufRead, BufReader, Write},
    os::unix::fs::PermissionsExt,
    process::Stdio,
};

use base64::prelude::*;
use reqwest::Url;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::{
    Model, Reply, World, assert_has,
    terminal::Terminal,
    world::{BINARY, Ran},
};

fn world_with(flow: &str) -> World {
    let world = World::unconfigured();
    let origin = &world.model.origin;
    world.configure(&format!(
        "[providers.corp]\napi_url = \"{origin}\"\nmodel = \"m\"\ncontext_window = 99000\n\
         [providers.corp.oauth]\nclient_id = \"me\"\nscopes = [\"chat\"]\n\
         token_url = \"{origin}/token\"\n{flow}_url = \"{origin}/{flow}\""
    ));
    world
}

fn answer(status: u16, body: Value) -> Reply {
    Reply::raw(status, "content-type: application/json\r\n", body.to_string())
}

fn token(number: u32, seconds: u32) -> Reply {
    let (access, refresh) = (format!("access-{number}"), format!("refresh-{number}"));
    answer(
        200,
        json!({"access_token": access, "refresh_token": refresh, "token_type": "Bearer", "expires_in": seconds}),
    )
}

fn device_code() -> Reply {
    answer(
        200,
        json!({"device_code": "d", "user_code": "WXYZ", "verification_uri": "https://corp.test/d", "expires_in": 600, "interval": 0}),
    )
}

fn signed_in(seconds: u32) -> World {
    let world = world_with("device");
    world.model.play([
        device_code(),
        answer(400, json!({"error": "authorization_pending"})),
        token(1, seconds),
    ]);
    world
        .altatui(&["auth", "login", "corp"])
        .exits(0, "https://corp.test/d and enter the code WXYZ");
    world
}

fn fields(query: &str) -> HashMap<String, String> {
    Url::parse(&format!("x:?{query}")).unwrap().query_pairs().into_owned().collect()
}

#[test]
fn a_saved_key_is_private_used_and_forgotten() {
    let world = World::unconfigured();
    world.configure(&format!("[providers.mine]\napi_url = \"{}\"", world.model.url()));
    let mut child =
        world.command(&["auth", "login", "mine"]).stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"\xEF\xBB\xBF sk-piped \r\n").unwrap();
    Ran::from_child(child).succeeds();
    let file = world.alta_home.join("auth/mine.json");
    assert_eq!(fs::metadata(file).unwrap().permissions().mode() & 0o777, 0o600);
    world.results(&[], []);
    assert_eq!(world.model.last_request().headers["authorization"], "Bearer sk-piped");
    assert_eq!(world.altatui(&["auth", "list"]).stdout, "mine  API key\n");
    world.altatui(&["auth", "logout", "mine"]).succeeds();
    assert_eq!(world.altatui(&["auth", "list"]).stdout, "");
}

#[test]
fn a_device_code_signs_in_and_a_refused_token_is_renewed() {
    world_with("device").run(&[]).exits(2, "you are not signed in to corp");
    let world = signed_in(3600);
    world.results(&[], [Reply::error(401, "revoked"), token(2, 3600)]);
    let requests = world.model.requests();
    assert_eq!(requests[3].headers["authorization"], "Bearer access-1");
    assert_eq!(fields(&requests[4].body)["refresh_token"], "refresh-1");
    assert_eq!(requests[5].headers["authorization"], "Bearer access-2");
}

#[test]
fn instances_that_find_one_token_expired_renew_it_once() {
    let world = signed_in(1);
    world.model.play([token(2, 3600)].into_iter().chain(vec![Reply::text("Hi."); 4]));
    let runs: Vec<_> = (0..4).map(|_| world.command(&["run", "go"]).spawn().unwrap()).collect();
    runs.into_iter().for_each(|run| _ = Ran::from_child(run).succeeds());
    let renewals = world.model.requests().into_iter().filter(|it| it.body.contains("refresh-"));
    assert_eq!(renewals.count(), 1);
}

#[test]
fn a_sign_in_that_cannot_be_renewed_says_what_to_do() {
    let world = signed_in(1);
    world.model.play([answer(400, json!({"error": "invalid_grant"}))]);
    assert_has(world.run(&[]).exits(1, "invalid_grant").stderr, "altatui auth login corp");
}

#[test]
fn a_pasted_code_is_proved_by_its_verifier_and_must_be_of_this_sign_in() {
    let world = world_with("authorize");
    let paste = |state: Option<&str>| {
        let mut child =
            world.command(&["auth", "login", "corp"]).stdin(Stdio::piped()).spawn().unwrap();
        let mut said = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        let asked = fields(said.next().unwrap().split_once('?').unwrap().1);
        let state = state.unwrap_or(&asked["state"]);
        writeln!(child.stdin.take().unwrap(), "http://127.0.0.1/callback?code=a%2Fb&state={state}")
            .unwrap();
        (child.wait().unwrap().success(), said.collect::<String>(), asked)
    };
    assert_has(paste(Some("foreign")).1, "from another sign-in");
    world.model.play([token(1, 3600)]);
    let (succeeded, _, asked) = paste(None);
    let sent = fields(&world.model.last_request().body);
    assert!(succeeded && sent["code"] == "a/b" && asked["scope"] == "chat");
    assert_eq!(
        BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&sent["code_verifier"])),
        asked["code_challenge"]
    );
}

#[test]
fn the_tui_offers_the_sign_in_that_the_config_needs() {
    let world = world_with("device");
    world.model.play([device_code(), token(1, 3600), Reply::text("Welcome.")]);
    let mut terminal = Terminal::spawn(&world, BINARY, &[], (80, 24));
    terminal.wait_for("Sign in to corp?");
    assert_has(terminal.choose(1).wait_for("Signed in to corp."), "WXYZ");
    terminal.submit("go").wait_for("Welcome.");
}

#[test]
fn a_saved_key_goes_only_to_the_server_that_it_was_saved_for() {
    let (world, other) = (World::unconfigured(), Model::start());
    let entry = |server: &Model| format!("[providers.corp]\napi_url = {:?}\n", server.url());
    let sign_in = |key: &str| {
        let typed = fs::File::open(world.write("typed", key)).unwrap();
        Ran::from(world.command(&["auth", "login", "corp"]).stdin(typed).output().unwrap())
            .succeeds();
    };
    let key_sent = |server: &Model, flags: &[&str]| {
        server.play([Reply::text("Hello.")]);
        world.run(flags).succeeds();
        server.last_request().headers.remove("authorization")
    };
    world.write(".alta/config.toml", entry(&world.model));
    world.altatui(&["trust"]).succeeds();
    sign_in("first");
    assert_eq!(key_sent(&world.model, &[]).unwrap(), "Bearer first");

    world.write("../second/.alta/config.toml", entry(&other));
    assert_eq!(key_sent(&other, &["-C", "../second", "--trust"]), None);
    world.configure(&entry(&other));
    assert_eq!(key_sent(&other, &["--ignore-project"]), None);
    other.play([Reply::error(401, "No key.")]);
    let told = world.run(&["--ignore-project"]).exits(1, "altatui auth login corp").stderr;
    assert_has(told, &format!("is for {}", world.model.url()));

    fs::remove_dir_all(world.project.join(".alta")).unwrap();
    sign_in("second");
    assert_eq!(key_sent(&other, &[]).unwrap(), "Bearer second");
}

#[test]
fn a_preset_whose_key_is_for_another_server_is_not_the_default() {
    let mut world = World::unconfigured();
    let saved = json!({"type": "api_key", "key": "saved", "server": "http://127.0.0.1:1/v1"});
    world.write(world.alta_home.join("auth/anthropic.json"), saved.to_string());
    world.set("GROQ_API_KEY", "key");
    world.set("GROQ_BASE_URL", world.model.url());
    world.model.play([Reply::text("Hello.")]);
    assert_has(world.run(&[]).succeeds().stdout, "Hello.");
}
