//! Two plugins in one file, one of them in a module of its own, with a crate from crates.io.
//!
//! ```cargo
//! [dependencies]
//! fastrand = "2"
//! ```

mod dice;

use alta_plugin_api::prelude::*;

fn tally() -> Plugin<u64> {
    Plugin::with_state("Counts tool calls.", 0)
        .on_tool_result(async |cx, _result| {
            cx.update(|calls| *calls += 1);
            Ok(Amend::Keep)
        })
        .status(|calls| format!("{calls} tool calls"))
}

fn main() {
    run_all([dice::plugin().named("dice"), tally().named("tally")]);
}
