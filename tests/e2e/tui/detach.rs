//! Runs that outlive their terminal, and engines that end when they should.

use std::{
    fs,
    io::{Read, Write},
    os::unix::{fs::PermissionsExt, net::UnixStream},
    path::PathBuf,
};

use rustix::process::Signal;
use serde_json::json;

use super::{held_run, prompt_in};
use crate::support::{
    Reply, World, assert_has, assert_lacks, is_alive,
    model::Gate,
    terminal::*,
    wait_until,
    world::{AUTO, BINARY},
};

fn sockets(world: &World) -> PathBuf {
    world.elsewhere().join(format!("altatui-{}", rustix::process::geteuid().as_raw()))
}

#[test]
fn a_run_outlives_a_hangup_and_continue_joins_it_with_its_prompt() {
    let world = World::new();
    let (mut first, gate) = held_run(&world);
    first.hang_up();

    world.model.play([Reply::text("Steered.")]);
    let second = Terminal::open(&world, &["--continue", "one more thing"]);
    second.wait_for("› go\n\nWorking\n\n↳ next step: one more thing");
    gate.open();
    second.wait_for_idle("› go\n\nWorking done.\n\n› one more thing\n\nSteered.");
}

#[test]
fn the_question_the_queue_and_the_draft_wait_through_a_hangup() {
    let (world, gate) = (World::new(), Gate::default());
    world.model.play([Reply::shell("touch made").and_wait(&gate), Reply::text("Done.")]);
    let mut first = Terminal::open(&world, &[]);
    first.submit("go").wait_for("Esc stops");
    first.send("queued").send(TAB).send("half a thought").wait_for("› half a thought");
    first.hang_up();
    gate.open();
    wait_until("it asks", || world.sessions()[0]["standing"] == "waiting");
    Terminal::open(&world, &[]).wait_for("A run is waiting for your answer: “go”");

    let mut second = Terminal::spawn(&world, BINARY, &["attach"], (40, 20));
    assert_has(second.wait_for(ARMED), "› half a thought");
    assert_has(second.screen(), "a number sele…");
    second.choose(1).wait_for("Done.");
    assert!(world.has("made"));
    assert_eq!(prompt_in(&world, 2), "queued");
}

#[test]
fn a_running_command_shows_its_output_to_the_next_login() {
    let world = World::new();
    world.model.play([Reply::shell("echo $((6 * 7)); sleep 600")]);
    let mut first = Terminal::open(&world, AUTO);
    first.submit("go").wait_for("│ 42");
    first.hang_up();
    Terminal::open(&world, &["attach"]).wait_for("│ 42");
}

#[test]
fn no_process_is_left_once_a_detached_run_has_ended() {
    let world = World::new();
    let (mut terminal, gate) = held_run(&world);
    let engine = terminal.engine();
    assert_eq!(terminal.submit("/detach").wait_for_exit(), 0);
    assert_has(terminal.screen(), "To come back: altatui attach");
    assert_eq!(world.sessions()[0]["standing"], "running");
    gate.open();
    wait_until("the engine has ended", || !is_alive(&engine));
    assert_eq!(fs::read_dir(sockets(&world)).unwrap().count(), 0);
    world.altatui(&["attach"]).exits(2, "no session of this project is live");
    Terminal::open(&world, &["--continue"]).wait_for_idle("Working done.");
}

#[test]
fn a_job_outlives_its_run_and_the_terminal_until_the_time_is_up() {
    let world = World::new();
    world.configure("[sessions]\npause_after = \"0.2s\"\n[ui]\nnotify_after = \"0s\"");
    world
        .model
        .play([Reply::alta(&["job", "start", "echo $$ >pid; sleep 600"]), Reply::text("Done.")]);
    let mut terminal = Terminal::open(&world, AUTO);
    terminal.submit("go").wait_for_idle("Done.");
    assert_has(terminal.output(), "altatui has finished");
    assert_eq!(world.sessions()[0]["standing"], "jobs");
    wait_until("the job has begun", || world.has("pid") && world.read("pid").ends_with('\n'));
    let engine = terminal.engine();
    terminal.send(ctrl('d')).choose(1).wait_for_exit();
    wait_until("all has ended", || !is_alive(&engine) && !is_alive(&world.read("pid")));
    assert_eq!(world.model.requests().len(), 2);
}

#[test]
fn coming_back_while_the_engine_ends_resumes_the_session() {
    let world = World::new();
    world.model.play([Reply::text("An answer.")]);
    world.run(&[]).succeeds();
    for _ in 0..10 {
        let terminal = Terminal::open(&world, &["--continue"]);
        terminal.wait_for("An answer.");
        terminal.signal(Signal::HUP);
    }
}

#[test]
fn exiting_during_a_run_asks_whether_to_stop_or_detach() {
    let world = World::new();
    let (mut first, _gate) = held_run(&world);
    let engine = first.engine();
    first.send(ctrl('d')).wait_for(ARMED);
    first.send(ESC).wait_for("Esc stops");
    first.submit("/exit").choose(1).wait_for_exit();
    assert!(is_alive(&engine));

    let mut second = Terminal::open(&world, &["attach"]);
    second.wait_for("Esc stops");
    second.send(ctrl('d')).choose(2).wait_for_exit();
    wait_until("the engine has ended", || !is_alive(&engine));
}

#[test]
fn work_that_nobody_watches_is_paused_and_its_queue_kept() {
    let world = World::new();
    world.configure("[sessions]\npause_after = \"0.2s\"");
    world.model.play([Reply::shell("echo $$ >pid; echo begun; sleep 600")]);
    let mut first = Terminal::open(&world, AUTO);
    first.submit("go").wait_for("│ begun");
    first.send("queued").send(TAB).wait_for("↳ afterwards: queued");
    let engine = first.engine();
    first.hang_up();
    wait_until("all has ended", || !is_alive(&engine) && !is_alive(&world.read("pid")));
    let second = Terminal::open(&world, &["--continue"]);
    assert_has(second.wait_for("› queued"), "Paused after 200ms with nobody attached");
}

/// A run whose terminal has stopped reading, and which has since said more than a socket holds.
fn frozen_run(world: &World) -> (Terminal, Gate) {
    let (flood, end) = (Gate::default(), Gate::default());
    let reply = Reply::text("Working\n").and_wait(&flood).and_text("many words\n".repeat(40_000));
    world.model.play([reply, Reply::text("Next").and_wait(&end).and_text(" and last.")]);
    let mut terminal = Terminal::open(world, &[]);
    terminal.submit("go").send("more").wait_for("Working");
    terminal.send(TAB).wait_for("↳ afterwards: more");
    terminal.signal(Signal::STOP);
    flood.open();
    (terminal, end)
}

#[test]
fn a_frozen_terminal_holds_up_neither_the_run_nor_the_next_login() {
    let world = World::new();
    let (mut frozen, gate) = frozen_run(&world);
    assert_eq!(prompt_in(&world, 1), "more");
    let second = Terminal::open(&world, &["attach"]);
    gate.open();
    second.wait_for_idle("Next and last.");
    frozen.signal(Signal::CONT);
    frozen.wait_for_exit();
    assert_has(frozen.screen(), "attached from another terminal");
}

#[test]
fn a_frozen_terminal_counts_as_nobody() {
    let world = World::new();
    world.configure("[sessions]\npause_after = \"1s\"");
    let (frozen, _gate) = frozen_run(&world);
    wait_until("the run is paused", || world.sessions()[0]["standing"] == "open");
    frozen.signal(Signal::CONT);
    frozen.wait_for("Paused after 1s");
}

#[test]
fn continue_means_this_worktree_and_the_user_picks_among_several() {
    let (mut world, gate) = (World::new(), Gate::default());
    let leave_running = |world: &World, name: &str| {
        world.model.play([Reply::text(format!("About {name}")).and_wait(&gate)]);
        let mut terminal = Terminal::open(world, &[name]);
        terminal.wait_for(&format!("About {name}"));
        terminal.hang_up();
    };
    leave_running(&world, "apples");
    leave_running(&world, "pears");
    let other = world.write("../project-too/.git", "gitdir: elsewhere").with_file_name("");
    let own = std::mem::replace(&mut world.project, other);
    leave_running(&world, "plums");
    Terminal::open(&world, &["--continue"]).wait_for("About plums");

    world.project = own;
    let mut terminal = Terminal::spawn(&world, BINARY, &["--continue", "a word"], (80, 24));
    assert_lacks(terminal.wait_for("apples  running"), "plums");
    terminal.submit("apples").wait_for("› a word");
    terminal.wait_for("── apples\n\n› apples\n\nAbout apples");
    gate.open();
}

#[test]
fn session_stop_ends_a_detached_engine_and_its_command() {
    let world = World::new();
    world.model.play([Reply::shell("echo $$ >pid; echo begun; sleep 600")]);
    let mut terminal = Terminal::open(&world, AUTO);
    terminal.submit("go").wait_for("│ begun");
    let engine = terminal.engine();
    terminal.hang_up();
    assert_has(world.altatui(&["session", "list"]).stdout, "live, running");
    let id = world.sessions()[0]["id"].as_str().unwrap().to_owned();
    world.altatui(&["session", "stop", &id]).succeeds();
    wait_until("all has ended", || !is_alive(&engine) && !is_alive(&world.read("pid")));
    world.altatui(&["session", "stop", &id]).exits(2, "is not live");
}

#[test]
fn a_socket_that_a_cleaner_removed_comes_back() {
    let world = World::new();
    let (mut first, _gate) = held_run(&world);
    first.hang_up();
    fs::remove_dir_all(sockets(&world)).unwrap();
    Terminal::open(&world, &["attach"]).wait_for("Esc stops");
}

#[test]
fn sockets_are_in_a_folder_that_no_other_user_can_enter() {
    let world = World::new();
    drop(Terminal::open(&world, &[]));
    assert_eq!(sockets(&world).metadata().unwrap().permissions().mode() & 0o777, 0o700);
    fs::set_permissions(sockets(&world), fs::Permissions::from_mode(0o755)).unwrap();
    let mut terminal = Terminal::spawn(&world, BINARY, &[], (200, 24));
    assert_ne!(terminal.wait_for_exit(), 0);
    assert_has(terminal.screen(), "is not a folder of yours alone");
}

#[test]
fn commands_get_the_variables_of_the_latest_login() {
    let mut world = World::new();
    world.set("SSH_AUTH_SOCK", "old");
    world.set("DISPLAY", "old");
    let (mut first, gate) = held_run(&world);
    first.hang_up();
    world.set("SSH_AUTH_SOCK", "new");
    world.variables.remove("DISPLAY");
    let mut second = Terminal::open(&world, &["attach"]);
    gate.open();
    second.submit("!echo $SSH_AUTH_SOCK ${DISPLAY-unset}").wait_for("\nnew unset\n");
}

#[test]
fn an_engine_of_another_build_or_version_is_told_apart() {
    let world = World::new();
    let (mut first, gate) = held_run(&world);
    first.hang_up();

    let socket = fs::read_dir(sockets(&world)).unwrap().next().unwrap().unwrap().path();
    let (mut newer, mut answer) = (UnixStream::connect(socket).unwrap(), String::new());
    let size = json!({ "columns": 80, "rows": 24 });
    let login = json!({ "version": u32::MAX, "build": "", "size": size, "variables": [] });
    writeln!(newer, "{}", json!({ "attach": login })).unwrap();
    newer.shutdown(std::net::Shutdown::Write).unwrap();
    newer.read_to_string(&mut answer).unwrap();
    assert_has(answer, "another version of altatui");

    // Another process copies it, so that no thread of this one forks while it is open for writing.
    let upgraded = world.elsewhere().join("altatui");
    let copy = "cp \"$0\" \"$1\" && touch -t 200001010000 \"$1\"";
    assert!(
        world.program("sh").args(["-c", copy, BINARY]).arg(&upgraded).status().unwrap().success()
    );
    let second = Terminal::spawn(&world, upgraded.to_str().unwrap(), &["attach"], (200, 24));
    second.wait_for("Esc stops");
    gate.open();
    second.wait_for("another build of altatui");
}

#[test]
fn flags_that_cannot_reach_a_live_session_are_named() {
    let world = World::new();
    let (_first, _gate) = held_run(&world);
    let second = Terminal::open(&world, &["--continue", "--permission-mode", "plan"]);
    second.wait_for("no effect: --permission-mode=plan");
}

#[test]
fn a_draft_survives_a_crash_before_the_first_prompt() {
    let world = World::new();
    let mut first = Terminal::open(&world, &[]);
    let engine = first.engine();
    first.send("a long thought");
    let database = world.database();
    wait_until("it is saved", || {
        database
            .query_row("SELECT 1 FROM drafts WHERE text = 'a long thought'", [], |_| Ok(()))
            .is_ok()
    });
    first.signal(Signal::KILL);
    wait_until("the engine has ended", || !is_alive(&engine));

    world.model.play([Reply::text("Noted.")]);
    let mut second = Terminal::open(&world, &[]);
    second.wait_for("› a long thought");
    second.send(ENTER).wait_for_idle("Noted.");
    second.hang_up();
    Terminal::open(&world, &["--continue"]).wait_for_idle("Noted.");
}
