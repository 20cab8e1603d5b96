//! What version 0.1 stored must open whole in every later one. The fixtures are never written anew.

use std::path::Path;

use crate::support::{
    Reply, World, assert_has,
    plugins::{self, records},
};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/0.1");
/// The folders that they were written in, and the server that they were written with.
const PROJECT: &str = "/gone/project";
const SERVER: &str = "http://127.0.0.1:1/v1";

fn world() -> World {
    let world = plugins::world();
    for (from, to) in [("home/.", &world.alta_home), ("project/.", &world.project)] {
        let copy =
            world.program("cp").arg("-r").arg(Path::new(FIXTURES).join(from)).arg(to).status();
        assert!(copy.unwrap().success());
    }
    for file in
        ["config.toml", "trust.json", "auth/local.json"].map(|name| world.alta_home.join(name))
    {
        let text = world.read(&file).replace(PROJECT, world.project.to_str().unwrap());
        world.write(file, text.replace(SERVER, &world.model.url()));
    }
    world
}

#[test]
fn a_session_opens_whole_and_goes_on_with_its_config_key_and_trust() {
    let world = world();
    let listed = records(&world.altatui(&["session", "list", "--all", "--json"]).succeeds().stdout);
    let id = listed[0]["id"].as_str().unwrap();
    let exported = world.altatui(&["session", "export", id]).succeeds().stdout;
    assert_eq!(records(&exported), records(&world.read(Path::new(FIXTURES).join("export.jsonl"))));

    world.model.play([Reply::shell("touch allowed"), Reply::text("Done.")]);
    assert_eq!(
        world.run(&["--resume", id, "--no-plugins"]).succeeds().stderr,
        "• Run touch allowed\n"
    );
    let request = world.model.last_request();
    assert_eq!(request.headers["authorization"], "Bearer not-a-real-key");
    assert_eq!(request.said_by("tool").len(), 5);
    for part in ["Mend the greeting", r#""reasoning_content":"A typo.""#, "Mended."] {
        assert_has(&request.body, part);
    }
    assert!(world.has("allowed"));
}

#[test]
fn plugins_find_their_data() {
    let world = world();
    for sample in ["memory", "audit"] {
        world.altatui(&["plugin", "create", sample, "--template", sample]).succeeds();
    }
    let results = world.results(&[], [Reply::alta(&["audit"]), Reply::alta(&["memory", "list"])]);
    assert_has(&results[0], "replace_in_file");
    assert_has(&results[1], "Greetings are in English.");
}
