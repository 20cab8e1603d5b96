//! Is asked before and after every tool call, and changes nothing.

use alta_plugin_api::prelude::*;

const PAIRS: usize = 1;

fn main() {
    let add_pair = |plugin: Plugin, _| {
        plugin
            .on_tool_call(async |_, _| Ok(Verdict::Continue))
            .on_tool_result(async |_, _| Ok(Amend::Keep))
    };
    (0..PAIRS).fold(Plugin::new("Hooks."), add_pair).run();
}
