//! What a plugin does to a run: tools, hooks, options, and which plugins take part.

use serde_json::json;

use crate::support::{
    Reply, assert_has, assert_lacks,
    plugins::{
        PROBE, SHOUT, answering, broken, install, install_built, probe, status, version, world,
    },
    world::AUTO,
};

#[test]
fn a_plugin_built_at_start_serves_its_tool_and_guards_the_very_first_call() {
    let world = world();
    install(&world, "shout", SHOUT);
    let shout = |arguments| Reply::call("shout", arguments);
    let calls = [
        Reply::shell("touch made --force"),
        shout(json!({"text": "hi"})),
        shout(json!({"text": 1})),
    ];
    let results = world.results(AUTO, calls);
    assert_eq!(results[..2], ["Blocked by plugin shout: no force", "HI"]);
    assert_has(&results[2], "invalid arguments: invalid type: integer `1`, expected a string");
    let request = world.model.last_request().json();
    let offered = &request["tools"].as_array().unwrap().last().unwrap()["function"];
    let text = json!({"description": "The words to shout.", "type": "string"});
    assert_eq!(
        offered["parameters"],
        json!({"type": "object", "properties": {"text": text}, "required": ["text"]})
    );
}

#[test]
fn hooks_replace_arguments_and_results_and_permissions_judge_what_they_left() {
    let world = world();
    install_built(&world, "probe", PROBE);
    let denied = world.results(&[], [Reply::shell("echo before replace")]);
    assert_has(&denied[0], "needs approval");
    assert!(!world.has("replaced"));
    let commands = ["echo before replace", "echo after replace", "echo after nothing"];
    assert_eq!(
        world.results(AUTO, commands.map(Reply::shell))[1..],
        ["replaced", "after nothing\nfine"]
    );
    assert!(world.has("replaced"));
}

#[test]
fn a_call_that_a_hook_could_not_judge_is_blocked_unless_the_plugin_says_otherwise() {
    let mut world = world();
    install_built(&world, "probe", PROBE);
    let calls =
        || ["error", "panic", "hang", "exit"].map(|it| Reply::shell(&format!("echo before {it}")));
    let causes = [
        "as asked",
        "panicked: on purpose",
        "it did not answer within 2 s",
        "it exited with status 3",
    ];
    let blocked = causes
        .map(|cause| format!("Blocked by plugin probe: it could not check this call: {cause}"));
    assert_eq!(world.results(AUTO, calls()), blocked);
    world.set("PROBE_POLICY", "continue");
    assert_eq!(
        world.results(AUTO, calls()),
        ["before error\n", "before panic\n", "before hang\n", "before exit\n"]
    );
}

#[test]
fn a_failed_hook_after_a_call_is_skipped_and_logged() {
    let world = world();
    install_built(&world, "probe", PROBE);
    let calls = ["error", "panic", "hang"].map(|it| Reply::shell(&format!("echo after {it}")));
    assert_eq!(world.results(AUTO, calls), ["after error\n", "after panic\n", "after hang\n"]);
    assert_has(status(&world, "probe")["log"].to_string(), "on_tool_result failed: as asked");
}

#[test]
fn a_guard_that_no_longer_starts_still_blocks() {
    let world = world();
    install_built(&world, "probe", PROBE);
    assert_eq!(world.result(Reply::shell("echo hi")), "hi\n");
    world.write("doomed", "");
    assert_has(
        world.result(Reply::shell("echo hi")),
        "could not check this call: it is not running",
    );
}

#[test]
fn headless_dialogs_are_cancelled_and_a_hook_can_ask_for_its_own_reload() {
    let world = world();
    install_built(&world, "probe", PROBE);
    let calls = [
        probe("ask"),
        Reply::shell("echo before ask"),
        Reply::shell("echo before reload"),
        probe(""),
    ];
    assert_eq!(
        world.results(AUTO, calls),
        ["(false, None, None)", "before ask\n", "before reload\n", "fine"]
    );
}

#[test]
fn tools_can_be_added_and_withdrawn_while_it_runs() {
    let world = world();
    install_built(&world, "probe", PROBE);
    assert_eq!(
        world.results(&[], [probe("grow"), Reply::call("grown", json!({"action": ""}))])[1],
        "new"
    );
    assert_eq!(world.model.last_request().tool_names().last_chunk().unwrap(), &["probe", "grown"]);
}

#[test]
fn a_plugin_at_a_configured_path_gets_its_options_and_is_refused_with_bad_ones() {
    let world = world();
    world.write(
        world.home.join("src/mine/plugin.rs"),
        include_str!("../../../plugins/guard/plugin.rs"),
    );
    world.configure("[plugins.mine]\npath = \"~/src/mine\"\nrequired = true\nforbid = [\"sudo\"]");
    assert_eq!(world.result(Reply::shell("echo sudo")), "Blocked by plugin mine: no sudo here");
    world.configure("frobid = 1");
    let ran = world.run(&[]).exits(1, "did not start: [plugins.mine]: unknown field `frobid`");
    assert_has(ran.stderr, "The required plugin mine is not running");
}

#[test]
fn several_plugins_in_a_file_use_a_module_and_a_pinned_crate_and_are_switched_singly() {
    let world = world();
    world.altatui(&["plugin", "create", "pair", "--template", "pair"]).succeeds();
    assert_has(world.read(world.alta_home.join("plugins/pair/plugin.lock")), "name = \"fastrand\"");
    assert_eq!(status(&world, "pair")["source_changed"], false);
    let roll = || Reply::call("roll", json!({"sides": 1}));
    assert_eq!(world.results(&["--permission-mode", "plan"], [roll()]), ["rolled 1"]);
    assert_eq!(status(&world, "pair")["contributions"][0], "tool roll (pair.dice)");
    world.altatui(&["plugin", "disable", "pair.dice"]).succeeds();
    assert_has(world.result(roll()), "there is no tool `roll`");
    assert_eq!(status(&world, "pair")["contributions"][0], "hook on_tool_result (pair.tally)");
}

#[test]
fn a_tool_that_may_change_things_is_refused_in_plan_and_asks_in_ask() {
    let world = world();
    install(&world, "one", &answering("one"));
    assert_has(&world.results(&["--permission-mode", "plan"], [version()])[0], "in plan mode");
    assert_has(&world.results(&["--permission-mode", "ask"], [version()])[0], "--allow version");
}

#[test]
fn the_first_plugin_keeps_a_name_and_clashes_are_told() {
    let world = world();
    install(&world, "a", &answering("from a"));
    let greedy = "Plugin::new(\"\").command(\"help\", \"\", async |_| Ok(()))\
                  .tool(\"grep\", \"\", async |_, _: Nothing| Ok(\"\"))";
    install(&world, "b", &answering("from b").replace("Plugin::new(\"Answers.\")", greedy));
    world.model.play([version(), Reply::text("Done.")]);
    let told = world.run(&[]).succeeds().stderr;
    assert_eq!(world.model.results(), ["from a"]);
    assert_has(&told, "The tool version of plugin b is left out: plugin a has one of that name.");
    assert_has(&told, "The tool grep of plugin b is left out: altatui has one of that name.");
    assert_has(&told, "The command /help of plugin b is left out");
}

#[test]
fn plugins_that_are_switched_off_are_not_even_built() {
    let mut world = world();
    install(&world, "bad", &broken());
    world.configure("[plugins.bad]\nrequired = true");
    world.results(&["--no-plugins"], []);
    world.set("ALTA_DISABLE_PLUGINS", "1");
    world.results(&[], []);
    world.variables.remove("ALTA_DISABLE_PLUGINS");
    world.configure("enabled = false");
    world.results(&[], []);
    assert!(!world.has(world.alta_home.join("cache/plugins")));
}

#[test]
fn a_projects_plugin_is_not_compiled_before_trust_and_then_shadows_the_users() {
    let world = world();
    install(&world, "same", &answering("the user's"));
    world.write(".alta/plugins/same/plugin.rs", answering("the project's"));
    world.run(&[]).exits(2, "altatui trust");
    world.altatui(&["plugin", "build", "same@project"]).exits(1, "not trusted");
    assert_eq!(world.results(&["--ignore-project"], [version()]), ["the user's"]);
    assert!(status(&world, "same@project")["last_build"].is_null());

    world.altatui(&["trust"]).succeeds();
    assert_eq!(world.result(version()), "the project's");
    let listed = world.altatui(&["plugin", "list"]).succeeds().stdout;
    assert_has(&listed, "It shadows your own plugin");
    assert_lacks(&listed, "untrusted");
    assert_eq!(status(&world, "same@user")["state"], "shadowed");
}
