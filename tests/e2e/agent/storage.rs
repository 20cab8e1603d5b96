//! The database under several instances, and when it cannot be written.

use rusqlite::Connection;

use crate::support::{
    Reply, World, assert_has,
    plugins::records,
    terminal::{SHIFT_TAB, Terminal},
    world::{BINARY, Ran},
};

#[test]
fn eight_instances_share_one_new_home_and_lose_nothing() {
    let world = World::new();
    world.model.play(vec![Reply::text("Hi."); 8]);
    let start = |n| world.command(&["run", &format!("task-{n}")]).spawn().unwrap();
    let runs: Vec<_> = (0..8).map(start).collect();
    for run in runs {
        assert_eq!(Ran::from(run.wait_with_output().unwrap()).succeeds().stderr, "");
    }
    let list = world.altatui(&["session", "list"]).succeeds().stdout;
    (0..8).for_each(|n| assert_has(&list, &format!("task-{n}")));
}

#[test]
fn a_disk_that_takes_no_more_is_reported_and_what_was_saved_still_opens() {
    let world = World::new();
    world.results(&[], [Reply::shell("echo early")]);
    world.model.play([Reply::text("long ".repeat(100_000))]);
    let limited = format!("trap '' XFSZ; ulimit -f 200; exec {BINARY} run --continue more");
    let ran = Ran::from(world.program("bash").args(["-c", &limited]).output().unwrap());
    assert_has(ran.stderr, "the session is not being saved");
    assert_eq!(world.results(&["--continue"], []), ["early\n"]);
}

#[test]
fn a_database_of_a_newer_version_is_refused_and_left_alone() {
    let world = World::new();
    world.results(&[], []);
    let database = Connection::open(world.alta_home.join("alta.db")).unwrap();
    database.pragma_update(None, "user_version", 999).unwrap();
    world.run(&[]).exits(2, "a newer altatui wrote it");
    let sessions = database.query_row("SELECT count(*) FROM sessions", [], |row| row.get(0));
    assert_eq!(sessions, Ok(1));
}

#[test]
fn rewind_goes_on_in_a_copy_without_the_later_prompts() {
    let world = World::new();
    world.model.play(["One.", "Two.", "Other."].map(Reply::text));
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("first").wait_for_idle("One.");
    terminal.submit("second").wait_for_idle("Two.");
    terminal.submit("/rewind").wait_for("type to filter");
    terminal.submit("second").wait_for_screen("has the prompt back", |it| {
        it.matches("› second").count() > 1 && !it.contains("Go back")
    });
    terminal.submit(" try").wait_for("Other.");
    assert_eq!(world.model.last_request().said_by("user"), ["first", "second try"]);
    assert_eq!(world.altatui(&["session", "list"]).stdout.matches("first").count(), 2);
}

#[test]
fn a_session_that_was_left_in_plan_comes_back_in_it() {
    let world = World::new();
    world.results(&[], []);
    let mut terminal = Terminal::open(&world, &["--continue"]);
    terminal.send(SHIFT_TAB).send(SHIFT_TAB).wait_for("· plan ·");
    terminal.submit("/exit").wait_for_exit();
    assert_has(world.results(&["--continue"], [Reply::shell("touch made")]).concat(), "plan mode");
    Terminal::open(&world, &["--continue"]).wait_for("· plan ·");
}

#[test]
fn a_session_resumes_only_in_its_project_unless_that_has_moved() {
    let world = World::new();
    world.write("../old/.git/HEAD", "");
    world.results(&["-C", "../old"], []);
    let listed = records(&world.altatui(&["session", "list", "--all", "--json"]).stdout);
    let id = listed[0]["id"].as_str().unwrap();
    world.run(&["--resume", id]).exits(2, &format!("add -C {}", world.home.join("old").display()));
    std::fs::remove_dir_all(world.home.join("old")).unwrap();
    world.results(&["--resume", id], []);
    assert_has(world.altatui(&["session", "list"]).stdout, id);
}
