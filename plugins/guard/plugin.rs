//! Blocks commands that contain a phrase, and reminds the model to test after an edit.
//!
//! ```toml
//! [plugins.guard]
//! forbid = ["--force", "--no-verify"]
//! ```

use alta_plugin_api::prelude::*;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Options {
    forbid: Vec<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self { forbid: vec!["--force".into()] }
    }
}

fn plugin() -> Plugin<Options> {
    Plugin::with_state("Blocks risky commands.", Options::default())
        .on_start(async |cx| {
            let configured = cx.options()?;
            cx.update(|options| *options = configured);
            Ok(())
        })
        .on_tool_call(async |cx, call| {
            let Some(command) = call.shell_command() else { return Ok(Verdict::Continue) };
            let found = cx.read(|o| o.forbid.iter().find(|word| command.contains(*word)).cloned());
            Ok(found.map_or(Verdict::Continue, |word| Verdict::Block(format!("no {word} here"))))
        })
        .on_hook_failure(OnFailure::Block)
        .on_tool_result(async |_cx, result| match result.call.name.as_str() {
            "write_file" | "replace_in_file" if !result.failed => {
                Ok(Amend::Append("Run the tests before you finish.".into()))
            }
            _ => Ok(Amend::Keep),
        })
}

fn main() {
    plugin().run();
}

#[cfg(test)]
mod tests {
    use alta_plugin_api::testing::TestKit;

    use super::*;

    #[test]
    fn blocks_what_the_options_forbid() {
        let mut kit = TestKit::with_options(plugin(), json!({ "forbid": ["sudo"] }));
        let blocked = Verdict::Block("no sudo here".into());
        assert_eq!(kit.tool_call(ToolCall::shell("sudo ls")), Ok(blocked));
        assert_eq!(kit.tool_call(ToolCall::shell("ls --force")), Ok(Verdict::Continue));
    }

    #[test]
    fn reminds_only_after_an_edit_that_worked() {
        let mut kit = TestKit::new(plugin());
        let edit = |failed| ToolResult::new(ToolCall::new("write_file", json!({})), "", failed);
        assert!(matches!(kit.tool_result(edit(false)), Ok(Amend::Append(_))));
        assert_eq!(kit.tool_result(edit(true)), Ok(Amend::Keep));
    }
}
