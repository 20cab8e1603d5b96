//! The database under several instances, and when it cannot be written.

use crate::support::{
    Reply, World, assert_has, assert_lacks,
    plugins::{hide_cargo, install, records},
    terminal::{SHIFT_TAB, Terminal},
    world::{BINARY, Ran},
};

#[test]
fn eight_instances_share_one_new_home_and_lose_nothing() {
    let world = World::new();
    world.work_side_by_side(8, |_| world.command(&[]));
}

#[test]
fn instances_that_change_the_config_at_once_lose_no_change() {
    let mut world = World::new();
    hide_cargo(&mut world);
    let ids: Vec<_> = (0..8).map(|n| format!("plugin-{n}")).collect();
    ids.iter().for_each(|id| _ = install(&world, id, ""));
    let start = |id: &String| world.command(&["plugin", "disable", id]).spawn().unwrap();
    for run in ids.iter().map(start).collect::<Vec<_>>() {
        Ran::from_child(run).succeeds();
    }
    let config = world.read(world.alta_home.join("config.toml"));
    ids.iter().for_each(|id| assert_has(&config, &format!("[plugins.{id}]\nenabled = false")));
}

#[test]
fn a_session_that_is_in_use_can_be_copied_or_attached_to() {
    let world = World::new();
    world.model.play(["Theirs.", "Ours.", "Copied."].map(Reply::text));
    let mut holder = Terminal::open(&world, &["first"]);
    holder.wait_for_idle("Theirs.");
    let resume = format!("/resume {}", world.sessions()[0]["id"].as_str().unwrap());
    let mut other = Terminal::open(&world, &["second"]);
    other.wait_for_idle("Ours.");
    other.submit(&resume).wait_for("That session is in use");
    other.choose(1).wait_for("This is a copy");
    other.submit("more").wait_for_idle("Copied.");
    assert_eq!(world.model.last_request().said_by("user"), ["first", "more"]);
    assert_lacks(holder.screen(), "more");

    other.submit(&resume).choose(2);
    holder.wait_for_exit();
    assert_has(holder.screen(), "attached from another terminal");
    other.submit("back");
    assert_eq!(world.model.request(3).said_by("user"), ["first", "back"]);
}

#[test]
fn old_sessions_are_listed_without_being_read_and_are_deleted_only_on_request() {
    let world = World::new();
    world.results(&[], []);
    let database = world.database();
    let fill = "UPDATE sessions SET updated_at = 0;
        WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3000)
        INSERT INTO sessions (id, project, title, updated_at, state)
        SELECT printf('old%09d', i), project, 'Long ago', i, 'unreadable' FROM n, sessions;
        INSERT INTO records (session, track, ordinal, landmark, json)
        SELECT number, 0, 0, 1, 'unreadable' FROM sessions WHERE number > 1";
    database.execute_batch(fill).unwrap();
    let counts = || {
        let both = "SELECT count(*), (SELECT count(*) FROM records WHERE json = 'unreadable') FROM sessions";
        database.query_row(both, [], |row| <(u32, u32)>::try_from(row)).unwrap()
    };
    world.results(&[], []);
    assert_has(world.altatui(&["session", "list"]).succeeds().stdout, "old000003000");
    let mut terminal = Terminal::spawn(&world, BINARY, &["--resume"], (80, 24));
    terminal.wait_for("Long ago");
    terminal.hang_up();
    world.wait_for_no_process();
    assert_eq!(counts(), (3002, 3000));
    world.altatui(&["session", "delete", "old000000007"]).succeeds();
    assert_eq!(counts(), (3001, 2999));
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
    let database = world.database();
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
