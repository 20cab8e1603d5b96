//! Writes down each tool call as its hook sees it, in `seen.jsonl`.

use std::{fs::OpenOptions, io::Write};

use alta_plugin_api::prelude::*;

#[derive(Deserialize, JsonSchema)]
struct Nothing {}

fn main() {
    Plugin::new("Takes notes.")
        .tool("spaces", "Says where it is kept.", async |cx, _: Nothing| {
            Ok(format!("kept to {:?}", cx.spaces()))
        })
        .on_tool_call(async |_cx, call| {
            let seen = json!({ "call": call, "changeable": call.can_be_changed() });
            writeln!(OpenOptions::new().append(true).create(true).open("seen.jsonl")?, "{seen}")?;
            Ok(match call.shell_command() {
                Some("touch blocked") => Verdict::Block("not that".into()),
                Some("touch replaced") => Verdict::Replace(json!({ "command": "true" })),
                _ => Verdict::Continue,
            })
        })
        .run();
}
