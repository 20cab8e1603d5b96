//! Has bash check each command's syntax, so that a broken one does not run up to its mistake.

use alta_plugin_api::prelude::*;

fn main() {
    Plugin::new("Blocks commands with a syntax error.")
        .on_tool_call(async |cx, call| {
            let Some(command) = call.shell_command() else { return Ok(Verdict::Continue) };
            let checked = cx.program("bash").args(["-n", "-c", "--", command]).output().await?;
            Ok(match checked.status.success() {
                true => Verdict::Continue,
                false => Verdict::Block(String::from_utf8_lossy(&checked.stderr).into()),
            })
        })
        .on_hook_failure(OnFailure::Block)
        .run();
}
