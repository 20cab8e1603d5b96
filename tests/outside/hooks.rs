//! What crosses the socket of a plugin, as strace sees it.

use crate::support::{
    Reply, plugins,
    world::{AUTO, BINARY, Ran},
};

#[test]
fn a_hook_that_nobody_registered_costs_no_message() {
    // Of all hooks, this sample has only the one before a tool call.
    let world = plugins::with_sample("shout");
    world.altatui(&["plugin", "build", "shout"]).succeeds();
    world.model.play([Reply::shell("touch one"), Reply::shell("ls"), Reply::text("Done.")]);
    let (mut strace, log) = (world.program("strace"), world.elsewhere().join("sent"));
    strace.args(["-e", "trace=sendto", "-o"]).arg(&log).args([BINARY, "run", "go"]).args(AUTO);
    Ran::from(strace.output().unwrap()).succeeds();

    let sent = world.read(log);
    let kinds: Vec<_> = sent.lines().filter_map(|line| line.split(r#"\""#).nth(1)).collect();
    assert_eq!(kinds, ["Start", "Call", "Call", "Stop"]);
}
