//! Records every tool call that has run in a database, which `/audit` and `alta audit` sum up.

use alta_plugin_api::prelude::*;

const STEPS: &[&str] = &["CREATE TABLE calls (
    at TEXT DEFAULT CURRENT_TIMESTAMP, session TEXT, tool TEXT, arguments TEXT, failed INTEGER
)"];

#[derive(Serialize, Deserialize)]
struct Tally {
    tool: String,
    calls: u64,
    failures: u64,
}

fn plugin() -> Plugin {
    Plugin::new("Keeps a record of tool calls.")
        .on_start(async |cx| cx.database().migrate(STEPS).await)
        .on_tool_result(async |cx, ToolResult { call, failed, .. }| {
            let insert = "INSERT INTO calls (session, tool, arguments, failed) VALUES (?, ?, ?, ?)";
            let row = json!([cx.session().id(), call.name, call.arguments, failed]);
            cx.database().execute(insert, row).await?;
            Ok(Amend::Keep)
        })
        .command_with(Command::new("audit", "Sums up the record.").label("Audit"), async |cx, _| {
            let line =
                |it: &Tally| format!("{}: {} calls, {} failed", it.tool, it.calls, it.failures);
            cx.ui().notify(tallies(&cx).await?.iter().map(line).collect::<Vec<_>>().join("\n"));
            Ok(())
        })
        .alta_command("audit", "How often each tool has run", async |cx, _args| {
            Ok(json!(tallies(&cx).await?))
        })
}

async fn tallies(cx: &Context) -> Result<Vec<Tally>> {
    let sums = "SELECT tool, count(*) AS calls, sum(failed) AS failures FROM calls GROUP BY tool";
    cx.database().query(sums, json!([])).await
}

fn main() {
    plugin().run();
}

#[test]
fn records_a_call_and_sums_up() -> Result<(), String> {
    let mut kit = alta_plugin_api::testing::TestKit::new(plugin());
    kit.tool_result(ToolResult { call: ToolCall::shell("ls"), output: "".into(), failed: true })?;
    assert_eq!(kit.statements()[0].1, json!(["test", "shell_command", {"command": "ls"}, true]));
    kit.rows(json!([{"tool": "grep", "calls": 2, "failures": 1}])).command("audit", "")?;
    assert_eq!(kit.notices(), ["grep: 2 calls, 1 failed"]);
    Ok(())
}
