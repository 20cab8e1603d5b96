//! Sends the model back to work if it stops with edits that it has not tested.

use std::collections::HashSet;

use alta_plugin_api::prelude::*;

/// Its state is the sessions that have untested edits.
fn plugin() -> Plugin<HashSet<String>> {
    Plugin::with_state("Has the tests run before the model stops.", HashSet::new())
        .setting(Setting::text("command", "Test command", "cargo test").per_project())
        .on_tool_result(async |cx, result| {
            let (session, tests): (_, String) = (session(&cx), cx.setting("command")?);
            let ran_tests = result.call.shell_command().is_some_and(|it| it.contains(&tests));
            if !result.failed && ran_tests {
                cx.update(|untested| untested.remove(&session));
            } else if !result.failed && !result.call.files.is_empty() {
                cx.update(|untested| untested.insert(session));
            }
            Ok(Amend::Keep)
        })
        .on_run_end(async |cx, end| {
            if cx.read(|untested| untested.contains(&session(&cx))) {
                let tests: String = cx.setting("command")?;
                end.continue_with(format!("Run `{tests}` before you stop, and fix what fails."));
            }
            Ok(())
        })
}

fn session(cx: &Context<HashSet<String>>) -> String {
    cx.session().id().unwrap_or_default().into()
}

fn main() {
    plugin().run();
}

#[test]
fn goes_on_until_the_tests_have_passed() -> Result<(), String> {
    let mut kit = alta_plugin_api::testing::TestKit::new(plugin());
    let edit = ToolCall { files: vec!["main.rs".into()], ..ToolCall::default() };
    kit.tool_result(ToolResult::new(edit, "", false))?;
    kit.tool_result(ToolResult::new(ToolCall::shell("cargo test"), "", true))?;
    assert!(kit.edit(RunEnd::default())?.decision.is_some());
    kit.tool_result(ToolResult::new(ToolCall::shell("cargo test"), "", false))?;
    assert_eq!(kit.edit(RunEnd::default())?.decision, None);
    Ok(())
}
