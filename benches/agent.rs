//! What the agent's tools cost beside the programs that set the bar: `cargo bench --bench agent`.
//!
//! It needs bubblewrap, git and ripgrep.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::print_stdout,
    reason = "a benchmark prints, and fails by panicking"
)]

#[path = "../tests/support/mod.rs"]
mod support;

use std::{
    thread,
    time::{Duration, Instant},
};

use serde_json::json;
use support::{Reply, World, median, world::AUTO};

const RUNS: usize = 21;

fn main() {
    let world = World::unconfigured();
    let url = world.model.url();
    world.configure(&format!(
        "[providers.test]\napi_url = \"{url}\"\nmodel = \"scripted\"\n[tools]\ncode_mode = true"
    ));
    sandbox(&world);
    script(&world);
    large_tree(&world);
}

fn sandbox(world: &World) {
    let bare = program(
        world,
        "bwrap --ro-bind / / --dev /dev --proc /proc --unshare-pid --unshare-net true",
    );
    let command = |flags| median(steps(world, flags, vec![Reply::shell("ls"); RUNS]));
    compare(
        "added by the sandbox",
        command(&[]).saturating_sub(command(AUTO)),
        "bwrap … true",
        bare,
    );
}

fn script(world: &World) {
    world.write("small", "text");
    let read = |reply: Reply, _| reply.and_call("read_file", json!({"path": "small"}));
    let direct = (0..100).fold(Reply::default(), read);
    let code = "for (let n = 0; n < 100; n++) await tools.read_file({path: 'small'})";
    let time = |reply: Reply| median(steps(world, AUTO, vec![reply; 5]));
    compare(
        "100 calls from a script",
        time(Reply::call("exec", json!({ "code": code }))),
        "directly",
        time(direct),
    );
}

fn large_tree(world: &World) {
    for n in 0..100_000 {
        let text = format!("pub fn item_{n}(value: u32) -> u32 {{ value + {n} }}\n").repeat(20);
        world.write(format!("part{}/module{}/file{n}.rs", n % 20, n % 2000), text);
    }
    for line in [
        "git init",
        "git add .",
        "git -c user.name=a -c user.email=a@a -c gc.auto=0 commit -m all",
        "sync",
    ] {
        once(world, line);
    }
    // Files that were written in the last seconds are read again each time.
    thread::sleep(Duration::from_secs(4));
    let search = Reply::call("grep", json!({"pattern": r"item_777\("}));
    compare(
        "grep",
        median(steps(world, AUTO, vec![search; RUNS])),
        "rg",
        program(world, r"rg --hidden -g !.git item_777\("),
    );

    let checkpoint = || steps(world, AUTO, vec![Reply::shell("touch edited")])[0];
    let (status, first) = (program(world, "git status"), checkpoint());
    compare("first checkpoint", first, "git status", status);
    compare("repeat checkpoint", median((0..RUNS).map(|_| checkpoint())), "git status", status);
}

/// For each reply, the time from its request to the next.
fn steps(world: &World, flags: &[&str], replies: Vec<Reply>) -> Vec<Duration> {
    let before = world.model.requests().len();
    world.results(flags, replies);
    world.model.requests()[before..].windows(2).map(|pair| pair[1].at - pair[0].at).collect()
}

fn program(world: &World, line: &str) -> Duration {
    median((0..RUNS).map(|_| once(world, line)))
}

fn once(world: &World, line: &str) -> Duration {
    let (words, began): (Vec<_>, _) = (line.split(' ').collect(), Instant::now());
    assert!(world.program(words[0]).args(&words[1..]).output().unwrap().status.success(), "{line}");
    began.elapsed()
}

fn compare(ours: &str, time: Duration, theirs: &str, bar: Duration) {
    println!("{ours}: {time:.1?}; {theirs}: {bar:.1?}; ratio {:.2}", time.div_duration_f64(bar));
}
