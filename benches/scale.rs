//! Whether time and memory grow no faster than the work: `cargo bench --bench scale`.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::print_stdout,
    reason = "a benchmark prints, and fails by panicking"
)]

#[path = "../tests/support/mod.rs"]
mod support;

use std::time::Instant;

use rusqlite::Connection;
use serde_json::json;
use support::{
    Reply, World,
    plugins::{self, SHOUT, install_built},
    terminal::{IDLE, Terminal, ctrl},
    world::{AUTO, BINARY},
};

/// Sets up a world of some size, and gives what to type in it and what then shows.
type Case = fn(usize) -> (World, String, &'static str);

const CASES: &[(&str, usize, Case)] = &[
    ("tool calls in a session: resume and take a turn", 500, long_session),
    ("sessions: open their list", 1000, many_sessions),
    ("KB of answer", 200, |size| {
        answer("Some **bold** words, and `code`.\n\n- An item\n\n".repeat(size * 22))
    }),
    ("lines in a code block", 2000, |size| {
        answer(format!("```rust\n{}```", "let sum = add(1, \"two\"); // why\n".repeat(size)))
    }),
    ("plugins: start them and make a tool call", 10, many_plugins),
    ("plugins: open /plugins", 10, |count| {
        (many_plugins(count).0, "/plugins\r".into(), "Overview")
    }),
    ("changed files: /diff", 200, |count| (changes(count), "/diff\r".into(), "the last file")),
    ("changed files: /undo", 200, |count| (changes(count), "/undo\r".into(), "Not covered")),
];

/// Sets up a world of some size, in which the command line is then run.
type Setup = fn(usize) -> World;

const COMMANDS: &[(&str, usize, Setup, &str)] = &[
    ("sessions", 1000, |count| many_sessions(count).0, "session list"),
    ("entries", 10_000, many_entries, "session show ID"),
    ("entries", 10_000, many_entries, "session export ID"),
    ("entries", 10_000, many_entries, "session delete ID"),
    ("plugins", 10, |count| many_plugins(count).0, "plugin list"),
    ("plugins", 10, |count| many_plugins(count).0, "--help"),
    ("plugins", 10, |count| many_plugins(count).0, "models"),
    ("project files to trust", 500, many_project_files, "trust"),
    ("lines: read, edit and patch the file", 20_000, long_file, "run go"),
    ("files in a folder: list it", 5000, full_folder, "run go"),
];

fn main() {
    for (what, usual, case) in CASES {
        for size in [*usual, usual * 10] {
            let (world, keys, shown) = case(size);
            let began = Instant::now();
            let mut terminal = Terminal::spawn(&world, BINARY, &["--continue"], (120, 40));
            terminal.wait_for(IDLE);
            terminal.send(keys).wait_for(shown);
            let (time, both) =
                (began.elapsed(), [terminal.process_id().to_string(), terminal.engine()]);
            let peak: u64 =
                both.iter().map(|it| support::processes::kilobytes(it, "VmHWM").unwrap()).sum();
            println!("{time:>8.1?} {:>4} MB  {size} {what}", peak / 1000);
        }
    }
    for (what, usual, setup, line) in COMMANDS {
        for size in [*usual, usual * 10] {
            let world = setup(size);
            let id = || world.database().query_row("SELECT id FROM sessions", [], |it| it.get(0));
            let id = if line.ends_with("ID") { id().unwrap() } else { String::new() };
            let (filled, began) = (line.replace("ID", &id), Instant::now());
            world.altatui(&filled.split(' ').collect::<Vec<_>>()).succeeds();
            println!("{:>8.1?}  altatui {line}: {size} {what}", began.elapsed());
        }
    }
}

fn many_entries(count: usize) -> World {
    let world = World::new();
    world.results(&[], []);
    world.lengthen_session(count as u32, " And some more words, as an answer has them.");
    world
}

fn many_project_files(count: usize) -> World {
    let world = World::new();
    world.write(".alta/plugins/it/plugin.rs", SHOUT);
    (0..count).for_each(|number| drop(world.write(format!(".alta/plugins/it/{number}"), SHOUT)));
    world
}

fn long_file(lines: usize) -> World {
    let world = World::new();
    world.write("a", (0..lines).map(|it| format!("line {it} of the file\n")).collect::<String>());
    let replace = json!({"path": "a", "old_string": "line 9999 of", "new_string": "a row of"});
    let patch =
        "*** Begin Patch\n*** Update File: a\n@@\n-line 19999 of the file\n+row\n*** End Patch";
    let patch = Reply::call("apply_patch", json!({ "input": patch }));
    let calls = [Reply::read("a"), Reply::call("replace_in_file", replace), patch];
    world.model.play(calls.into_iter().chain([Reply::text("Done.")]));
    world
}

fn full_folder(files: usize) -> World {
    let world = World::new();
    (0..files).for_each(|number| drop(world.write(format!("full/{number}"), "")));
    world.model.play([Reply::call("list_dir", json!({"path": "full"})), Reply::text("Done.")]);
    world
}

/// A session whose one turn has written this many files.
fn changes(files: usize) -> World {
    let world = World::new();
    let write = format!("for n in $(seq {files}); do echo $n > $n; done; echo the la''st file > z");
    world.results(AUTO, [Reply::shell(&write)]);
    world
}

fn answer(text: String) -> (World, String, &'static str) {
    let world = World::new();
    world.model.play([Reply::text(text + "\nThe end.")]);
    (world, "go\r".into(), "The end.")
}

/// Nothing is compacted, so the request holds every call.
fn long_session(calls: usize) -> (World, String, &'static str) {
    let world = World::speaking("openai-chat", "context_window = 100_000_000");
    world.write("a", "a line of forty bytes, give or take one\n".repeat(50));
    let batch = (0..250)
        .fold(Reply::default(), |reply, _| reply.and_call("read_file", json!({"path": "a"})));
    world.model.count_by_size();
    world.results(&[], vec![batch; calls / 250]);
    world.model.play([Reply::text("The end.")]);
    (world, "go\r".into(), "The end.")
}

fn many_sessions(count: usize) -> (World, String, &'static str) {
    let world = World::new();
    world.results(&[], []);
    let copy = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < ?)
        INSERT INTO sessions (id, project, title, updated_at, state)
        SELECT printf('%012d', i), project, 'older ' || i, updated_at - i, state FROM n, sessions";
    Connection::open(world.alta_home.join("alta.db"))
        .unwrap()
        .execute(copy, [count as u32])
        .unwrap();
    (world, ctrl('t'), "older 2")
}

fn many_plugins(count: usize) -> (World, String, &'static str) {
    let world = plugins::world();
    (0..count).for_each(|number| install_built(&world, &format!("p{number}"), SHOUT));
    world.model.play([Reply::shell("ls"), Reply::text("The end.")]);
    (world, "go\r".into(), "The end.")
}
