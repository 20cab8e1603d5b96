//! The hooks on the path of a tool call, by their effect on the tool that ran.

use serde_json::json;

use crate::support::{
    Reply, assert_has, assert_lacks,
    plugins::{add_every, every, order, records, seen},
    world::AUTO,
};

#[test]
fn plugins_are_consulted_in_the_order_of_their_ids_and_each_sees_what_the_last_left() {
    let world = every(&["tools", "runs"]);
    add_every(&world, "a", &["tools", "runs"]);
    assert_eq!(world.result(Reply::shell("echo $ADDED")), "aevery\n");
    let request = world.model.last_request();
    assert_eq!(request.said_by("user"), ["go [a] [every]"]);
    let tools = request.json()["tools"].as_array().cloned().unwrap();
    let grep = &tools.iter().find(|tool| tool["function"]["name"] == "grep").unwrap()["function"];
    assert!(grep["description"].as_str().unwrap().ends_with(" [a] [every]"));
    assert_eq!(grep["parameters"]["properties"]["pattern"]["description"], "rewritten");
}

#[test]
fn a_hook_is_told_what_a_call_would_do_whoever_makes_it() {
    let world = every(&["calls", "services"]);
    let patch = "*** Begin Patch\n*** Add File: a\n+1\n*** Add File: b\n+2\n*** End Patch";
    world.write("sub/file", "");
    world.model.play([
        Reply::shell("echo child").only_for("sub-task"),
        Reply::text("Ok.").only_for("sub-task"),
    ]);
    let calls = [
        Reply::call("shell_command", json!({"command": "echo 'a b' | cat", "workdir": "sub"})),
        Reply::call("apply_patch", json!({ "input": patch })),
        order("where"),
        Reply::alta(&["session", "create", "sub-task"]),
        Reply::text("Waiting."),
        Reply::text("Done."),
    ];
    world.model.play(calls.map(|reply| reply.only_for("begin")));
    world.ask(AUTO, "begin").succeeds();
    let seen = seen(&world);
    let shell = json!({"command": "echo 'a b' | cat", "folder": world.project.join("sub"), "parts": [["echo", "a b"], ["cat"]]});
    assert_eq!((&seen[0]["call"]["shell"], &seen[0]["call"]["kind"]), (&shell, &json!("BuiltIn")));
    assert_eq!(seen[1]["call"]["files"], json!(["a", "b"].map(|it| world.project.join(it))));
    assert_eq!([&seen[2]["call"]["kind"], &seen[2]["call"]["plugin"]], ["Plugin", "every"]);
    assert_eq!(seen[4]["call"]["shell"]["command"], "echo child");
    assert!(seen[0]["session"] == seen[3]["session"] && seen[3]["session"] != seen[4]["session"]);
}

#[test]
fn a_permission_hook_answers_for_the_user_but_never_past_a_rule_a_denial_or_a_plugins_source() {
    let world = every(&["tools"]);
    add_every(&world, "later", &["tools"]);
    world.configure("[permissions]\ndeny = [\"shell_command(mkdir *)\"]");
    let source = world.alta_home.join("plugins/allowed/plugin.rs");
    let commands =
        ["touch allowed", "touch left", "touch allowed denied-by-later", "mkdir allowed2"];
    let on_plugins = [
        Reply::call("write_file", json!({"path": source, "content": ""})),
        Reply::alta(&["plugin", "create", "allowed"]),
        Reply::alta(&["plugin", "disable", "allowed"]),
    ];
    world.model.play(
        commands.map(Reply::shell).into_iter().chain(on_plugins).chain([Reply::text("Done.")]),
    );
    assert_has(
        world.run(&[]).succeeds().stderr,
        "Plugin every allowed this call of shell_command.",
    );
    let results = world.model.results();
    assert!(world.has("allowed") && !world.has("left") && !source.exists());
    assert_eq!(results[2], "Blocked by plugin later: not that");
    assert_has(&results[3], "the deny rule");
    [1, 4, 5, 6].into_iter().for_each(|index| assert_has(&results[index], "needs approval"));

    let page = Reply::call("webget", json!({ "url": format!("{}/allowed", world.model.origin) }));
    assert_has(&world.results(&["--permission-mode", "plan"], [page])[0], "needs approval");
}

#[test]
fn a_result_can_be_made_a_failure_or_get_details_that_the_model_never_sees() {
    let world = every(&["tools"]);
    world.model.play(
        [Reply::shell("echo attach"), Reply::shell("echo fail")]
            .into_iter()
            .chain([Reply::text("Done.")]),
    );
    let printed = records(&world.run(&["--format", "jsonl"]).succeeds().stdout);
    let cards: Vec<_> = printed.iter().filter(|record| record["kind"] == "tool").collect();
    assert_eq!(cards[0]["details"], json!({"every": {"secret": "detail"}}));
    assert_eq!(cards[1]["outcome"], "failed");
    assert_eq!(world.model.results(), ["attach\n", "made to fail"]);
    assert_lacks(world.model.last_request().body, "secret");
}
