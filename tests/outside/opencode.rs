//! opencode's own `opencode acp` as the provider, with the scripted model behind it.

use serde_json::json;

use crate::support::{Reply, World, assert_has, witness};

const OPENCODE: &[&str] = &["--model", "opencode"];

/// With its update checks and downloads off.
fn set_up(world: &mut World) {
    let (folder, options) =
        (world.home.join(".config/opencode"), json!({"baseURL": world.model.url(), "apiKey": "x"}));
    let provider = json!({"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": {"limit": {"context": 200_000, "output": 9000}}}});
    let config = json!({
        "model": "mock/m", "provider": {"mock": provider}, "enabled_providers": ["mock"],
        "autoupdate": false, "share": "disabled", "agent": {"title": {"disable": true}},
    });
    world.write(folder.join("opencode.json"), config.to_string());
    // It fetches its plugin SDK at every start until this folder looks installed.
    let sdk = json!({"dependencies": {"@opencode-ai/plugin": "1.19.5"}});
    world.write(folder.join("package.json"), sdk.to_string());
    world.write(folder.join("package-lock.json"), json!({"packages": {"": sdk}}).to_string());
    world.write(folder.join("node_modules/.keep"), "");
    for switch in ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD"] {
        world.set(&format!("OPENCODE_DISABLE_{switch}"), "1");
    }
}

#[test]
fn it_works_under_our_rules_calls_a_plugins_tool_and_resumes() {
    let mut world = witness::world();
    set_up(&mut world);
    let bash = |command| Reply::call("bash", json!({"command": command, "description": "d"}));
    let write = Reply::call(
        "write",
        json!({"filePath": world.project.join("written"), "content": "text\n"}),
    );
    world.model.play([
        bash("touch made"),
        write,
        Reply::call("altatui_spaces", json!({})),
        Reply::text("All done."),
    ]);
    let ran = world.run(&[OPENCODE, &["--allow", "shell_command(touch *)"]].concat()).succeeds();
    assert_eq!(ran.stdout, "All done.\n");
    ["• Run touch made", "• Edit written", "• spaces"]
        .iter()
        .for_each(|part| assert_has(&ran.stderr, part));
    assert!(world.has("made") && world.has("written"));
    assert_has(world.model.results().pop().unwrap(), "kept to []");
    let changeable: Vec<_> =
        witness::seen(&world).into_iter().map(|it| it["changeable"] == true).collect();
    assert_eq!(changeable, [false, false, true]);

    world.model.play([bash("touch blocked"), Reply::text("Understood.")]);
    world.run(&["--continue"]).exits(0, "Blocked by plugin witness");
    assert!(!world.has("blocked"));
    assert!(world.model.requests()[4].said_by("assistant").contains(&"All done.".to_owned()));
}
