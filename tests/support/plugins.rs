//! Worlds whose plugins are built with the real cargo, in one target folder for all tests.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    sync::{Mutex, Once},
};

use serde_json::{Value, json};

use super::{Reply, World, assert_lacks};

pub const SHOUT: &str = include_str!("../../plugins/shout/plugin.rs");
/// A plugin that misbehaves on request.
pub const PROBE: &str = include_str!("probe/plugin.rs");

/// A plugin with the hooks and services that its options name.
const EVERY: &str = include_str!("probe/every.rs");

pub fn target() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("plugins")
}

/// A world in which the API is compiled already, so that no wait has to cover that.
pub fn world() -> World {
    static COMPILED: Once = Once::new();
    let new = || {
        let mut world = World::new();
        world.set("ALTA_PLUGIN_TARGET_DIR", target());
        world
    };
    COMPILED.call_once(|| drop(new().altatui(&["plugin", "create", "first"]).succeeds()));
    new()
}

/// A world with a plugin made from this sample, which builds without a warning.
pub fn with_sample(sample: &str) -> World {
    let world = world();
    let created = world.altatui(&["plugin", "create", sample, "--template", sample]).succeeds();
    assert_lacks(created.stdout, "warning");
    world
}

/// A world with the plugin `every`, which has these parts. Its table ends the config.
pub fn every(parts: &[&str]) -> World {
    let world = World::new();
    add_every(&world, "every", parts);
    world
}

pub fn add_every(world: &World, id: &str, parts: &[&str]) {
    install_built(world, id, EVERY);
    world.configure(&format!("[plugins.{id}]\nwith = {parts:?}"));
}

/// Has that plugin use a service.
pub fn order(action: &str) -> Reply {
    Reply::call("order", json!({ "action": action }))
}

/// What it has noted so far.
pub fn seen(world: &World) -> Vec<Value> {
    records(&fs::read_to_string(world.project.join("seen")).unwrap_or_default())
}

/// Writes a user's plugin, and gives its `plugin.rs`.
pub fn install(world: &World, id: &str, source: &str) -> PathBuf {
    world.write(world.alta_home.join("plugins").join(id).join("plugin.rs"), source)
}

/// Like `install`, with its binary in the world's cache. Each source is compiled once for all tests.
pub fn install_built(world: &World, id: &str, source: &'static str) {
    static BUILT: Mutex<BTreeMap<&str, (String, PathBuf)>> = Mutex::new(BTreeMap::new());
    // The one entry of the cache that has been built, or that has not.
    let entry = |world: &World, has_binary: bool| {
        let entries = fs::read_dir(world.alta_home.join("cache/plugins")).unwrap();
        entries
            .map(|it| it.unwrap().path())
            .find(|it| it.join("bin").exists() == has_binary)
            .unwrap()
    };
    let mut built = BUILT.lock().unwrap();
    let kept = target().join(format!("built-{}", built.len()));
    let (hash, binary) = built.entry(source).or_insert_with(|| {
        let builder = self::world();
        install(&builder, "it", source);
        builder.altatui(&["plugin", "build", "it"]).succeeds();
        let binary =
            fs::read_dir(entry(&builder, true).join("bin")).unwrap().next().unwrap().unwrap();
        // Another process makes the executable, so that no fork of this one holds it open.
        assert!(
            builder.program("install").arg(binary.path()).arg(&kept).status().unwrap().success()
        );
        (binary.file_name().to_str().unwrap().replace("it-", ""), kept)
    });
    install(world, id, source);
    // A build that finds no cargo shows which folder of the cache is this plugin's.
    let mut build = world.command(&["plugin", "build", id]);
    build
        .env("PATH", "")
        .env_remove("CARGO_HOME")
        .env_remove("ALTA_PLUGIN_TARGET_DIR")
        .output()
        .unwrap();
    let folder = entry(world, false);
    fs::remove_file(folder.join("record.json")).unwrap();
    fs::create_dir(folder.join("bin")).unwrap();
    std::os::unix::fs::symlink(binary, folder.join(format!("bin/{id}-{hash}"))).unwrap();
}

/// A plugin whose tool `version` answers `answer`, and whose status item shows it.
pub fn answering(answer: &str) -> String {
    format!(
        "use alta_plugin_api::prelude::*;\n\
         #[derive(Deserialize, JsonSchema)]\n\
         struct Nothing {{}}\n\
         fn main() {{\n\
         let answer: &str = {answer:?};\n\
         Plugin::new(\"Answers.\")\n\
         .tool(\"version\", \"Answers.\", async move |_cx, _: Nothing| Ok(answer))\n\
         .status(move |()| format!(\"is {{answer}}\"))\n\
         .run();\n\
         }}\n"
    )
}

/// Like `answering`, with a type error at line 5, column 20.
pub fn broken() -> String {
    answering("").replace("= \"\"", "= 5")
}

pub fn version() -> Reply {
    Reply::call("version", json!({}))
}

pub fn probe(action: &str) -> Reply {
    Reply::call("probe", json!({ "action": action }))
}

pub fn records(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn status(world: &World, id: &str) -> Value {
    records(&world.altatui(&["plugin", "status", id, "--json"]).succeeds().stdout).remove(0)
}

/// Takes cargo out of a world's reach.
pub fn hide_cargo(world: &mut World) {
    world.set("PATH", world.elsewhere().join("nothing"));
    world.variables.remove("CARGO_HOME");
}
