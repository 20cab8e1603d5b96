//! The agent writes plugins, through the `alta` tool.

use serde_json::json;

use crate::support::{
    Reply, World, assert_has,
    plugins::{answering, broken, install, records, version, world},
    world::AUTO,
};

#[test]
fn it_creates_a_plugin_reads_the_errors_fixes_them_and_calls_the_tool_in_one_turn() {
    let world = world();
    let source = world.alta_home.join("plugins/mine/plugin.rs");
    let reload = json!({"args": ["plugin", "reload", "mine"]});
    let edit = |old: &str, new: &str| {
        Reply::call(
            "replace_in_file",
            json!({"path": source, "old_string": old, "new_string": new}),
        )
    };
    let results = world.results(
        AUTO,
        [
            Reply::alta(&["skill", "show", "write-plugin"]),
            Reply::alta(&["plugin", "create", "mine"]),
            Reply::call("read_file", json!({"path": source})),
            Reply::call("write_file", json!({"path": source, "content": broken()})),
            Reply::call("alta", reload.clone()),
            edit("= 5", "= \"mended\"").and_call("alta", reload.clone()),
            version(),
            edit("mended", "at once").and_call("alta", reload).and_call("version", json!({})),
        ],
    );
    assert_has(&results[0], "Plugin::with_state");
    let created = records(&results[1]);
    assert_eq!((&created[0]["state"], &created[0]["source"]), (&json!("running"), &json!(source)));
    let failed = records(&results[4]);
    assert_eq!(
        failed[0]["diagnostics"][0]["location"],
        json!({"file": source, "line": 5, "column": 20})
    );
    assert_eq!(
        (&failed[0]["state"], &failed[2]),
        (&json!("running"), &json!({"type": "exit", "code": 1}))
    );
    assert_eq!([&results[7], &results[10]], ["mended", "at once"]);
}

#[test]
fn building_asks_outside_auto_and_is_refused_in_plan() {
    let world = World::new();
    let create =
        || [Reply::alta(&["plugin", "create", "mine"]), Reply::alta(&["plugin", "api", "Ui"])];
    assert_has(&world.results(&[], create())[0], "needs approval");
    let planned = world.results(&["--permission-mode", "plan"], create());
    assert_has(&planned[0], "plugins cannot be built in plan mode");
    assert_has(&planned[1], "pub async fn confirm");
    assert!(!world.has(world.alta_home.join("plugins")));
}

#[test]
fn it_cannot_choose_which_plugins_run_even_in_auto() {
    let world = world();
    install(&world, "guard", &answering("still here"));
    let verbs =
        ["disable", "remove", "enable", "add"].map(|verb| Reply::alta(&["plugin", verb, "guard"]));
    let results = world.results(AUTO, verbs.into_iter().chain([version()]));
    results[..4].iter().for_each(|result| assert_has(result, "needs approval"));
    assert_eq!(results[4], "still here");
}
