//! How long the terminal takes over long sessions and large trees: `cargo bench --bench terminal`.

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
    fs,
    time::{Duration, Instant},
};

use support::{
    Reply, World,
    model::Gate,
    terminal::{Terminal, ctrl},
    world::BINARY,
};

const RUNS: usize = 21;

fn main() {
    let world = World::new();
    report("fresh start", || start(&world, &[], "~/project").1);
    long_session(2, "");
    long_session(100_000, "");
    long_session(100_000, "\n```rust\nfn main() { println!(\"hello\"); }\n```");
    large_tree();
}

fn long_session(entries: u32, ending: &str) {
    let (world, gate) = (World::new(), Gate::default());
    world.model.play([Reply::text("The first answer."), Reply::text("Working").and_wait(&gate)]);
    world.run(&[]).succeeds();
    world.lengthen_session(entries, &format!("{}{ending}", " Some more words.".repeat(8)));
    let name = format!("{entries} entries{}", if ending.is_empty() { "" } else { " with code" });
    report(&format!("{name}: resume"), || start(&world, &["--continue"], "~/project").1);
    start(&world, &["--continue", "go"], "Working").0.hang_up();
    report(&format!("{name}: re-attach"), || {
        let (mut terminal, time) = start(&world, &["attach"], "Working");
        terminal.hang_up();
        time
    });
    let mut terminal = Terminal::open(&world, &["attach"]);
    let mut in_transcript = |what: &str, keys: &str, effect: &str| {
        report(&format!("{name}: transcript, {what}"), || {
            let time = press(&mut terminal, &(ctrl('o') + keys), effect);
            terminal.send("q").wait_for("~/project");
            time
        });
    };
    in_transcript("open", "", "▎");
    in_transcript("open and go to the start", "g", " 1 of ");
    in_transcript("open and search all of it", "/the first\r", " 2 of ");
}

fn large_tree() {
    let world = World::new();
    for folder in 0..1000 {
        let first = world.write(format!("part{}/module{folder}/file0.rs", folder % 20), "");
        for file in 1..500 {
            fs::hard_link(&first, first.with_file_name(format!("file{file}.rs"))).unwrap();
        }
    }
    let mut terminal = Terminal::open(&world, &[]);
    let (mut keys, mut folders) = (Vec::new(), (100..1000).step_by(41));
    report("500000 files: `@` and a name, to its file", || {
        terminal.send(ctrl('u')).wait_for("Ask anything");
        let (began, typed) =
            (Instant::now(), format!("@module{}/file499", folders.next().unwrap()));
        for end in 1..=typed.len() {
            keys.push(press(&mut terminal, &typed[end - 1..end], &format!("› {}", &typed[..end])));
        }
        terminal.watch_for(&format!("/{}.rs", &typed[1..]));
        began.elapsed()
    });
    print("500000 files: a key meanwhile", keys);
    let mut files = (100..).map(|number| format!("module{number}/file{number}"));
    report("500000 files: another name, to its file", || {
        let file = files.next().unwrap();
        let erase = "\x7f".repeat(file.len());
        press(&mut terminal, &format!("{erase}{file}"), &format!("/{file}.rs"))
    });
}

fn start(world: &World, arguments: &[&str], shown: &str) -> (Terminal, Duration) {
    let began = Instant::now();
    let terminal = Terminal::spawn(world, BINARY, arguments, (80, 24));
    terminal.watch_for(shown);
    (terminal, began.elapsed())
}

fn press(terminal: &mut Terminal, keys: &str, effect: &str) -> Duration {
    let began = Instant::now();
    terminal.send(keys).watch_for(effect);
    began.elapsed()
}

fn report(what: &str, measure: impl FnMut() -> Duration) {
    print(what, std::iter::repeat_with(measure).take(RUNS).collect());
}

fn print(what: &str, mut times: Vec<Duration>) {
    times.sort();
    let [median, slowest] =
        [times.len() / 2, times.len() - 1].map(|at| times[at].as_secs_f64() * 1000.0);
    println!("{median:>7.1} ms, at most {slowest:>7.1}  {what}");
}
