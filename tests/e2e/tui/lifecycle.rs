//! Every way to start, leave or lend the terminal, and the state that each leaves it in.

use std::{ffi::OsStr, fs::File, io::Read, os::unix::ffi::OsStrExt};

use rustix::{
    process::Signal,
    pty::{self, OpenptFlags},
};

use super::{held_run, prompt_in};
use crate::support::{
    Reply, World, assert_has, assert_lacks, is_alive, terminal::*, wait_until, world::BINARY,
};

#[test]
fn leaving_keeps_the_timeline_and_says_how_to_resume() {
    let world = World::new();
    world.model.play([Reply::text("An answer.")]);
    let mut terminal = Terminal::open(&world, &["a question"]);
    terminal.wait_for_idle("An answer.");
    let engine = terminal.engine();
    assert_eq!(terminal.send(ctrl('d')).wait_for_exit(), 0);
    assert!(terminal.is_restored());
    wait_until("the engine has ended", || !is_alive(&engine));

    let screen = terminal.screen();
    let (timeline, session) = screen.split_once("\n\nTo go on: altatui --resume ").unwrap();
    assert!(timeline.ends_with("› a question\n\nAn answer."), "{screen}");
    Terminal::open(&world, &["--resume", session]).wait_for("› a question\n\nAn answer.");
}

#[test]
fn ctrl_c_clears_then_stops_then_exits() {
    let world = World::new();
    let (mut terminal, _gate) = held_run(&world);
    terminal.send("draft").wait_for("draft");
    assert_lacks(terminal.send(ctrl('c')).wait_for("Esc stops"), "draft");
    terminal.send(ctrl('c')).wait_for(IDLE);
    terminal.send(ctrl('c')).wait_for("Press Ctrl+C again to exit");
    assert_eq!(terminal.send(ctrl('c')).wait_for_exit(), 0);
}

#[test]
fn restart_comes_back_to_the_session() {
    let world = World::new();
    world.model.play([Reply::text("First answer.")]);
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("first").wait_for_idle("First answer.");
    terminal
        .submit("/restart")
        .wait_for_screen("repeats", |it| it.matches("First answer.").count() == 2);
    terminal.submit("second");
    assert_eq!(world.model.request(1).said_by("user"), ["first", "second"]);
}

#[test]
fn sigterm_restores_the_terminal_even_from_a_full_screen_view() {
    let world = World::new();
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("/plugins").wait_for("reload");
    assert!(!terminal.is_restored());
    terminal.signal(Signal::TERM);
    terminal.wait_for_exit();
    assert!(terminal.is_restored());
    assert_eq!(terminal.screen(), concat!("altatui ", env!("CARGO_PKG_VERSION")));
}

#[test]
fn a_dead_engine_leaves_a_restored_terminal_a_message_and_the_draft() {
    let world = World::new();
    let (mut terminal, _gate) = held_run(&world);
    terminal.send("my draft").wait_for("my draft");
    world.kill("--engine");
    assert_ne!(terminal.wait_for_exit(), 0);
    assert!(terminal.is_restored());
    for part in
        ["Working", "Not sent:\nmy draft", "altatui --resume", "the engine ended unexpectedly"]
    {
        assert_has(terminal.screen(), part);
    }
    world.model.play([Reply::text("Back again.")]);
    Terminal::open(&world, &["--continue", "go on"]).wait_for("› go\n\n› go on\n\nBack again.");
}

#[test]
fn ctrl_z_hands_the_terminal_to_the_shell_until_fg() {
    let mut world = World::new();
    world.set("PS1", "shell> ");
    let mut terminal = Terminal::spawn(&world, "sh", &["-i"], (80, 24));
    terminal.submit(BINARY).wait_for("~/project");
    terminal.send("draft").send(ctrl('z')).wait_for("Stopped");
    assert_lacks(terminal.screen(), "~/project");
    assert!(terminal.inspect(|screen| !screen.bracketed_paste()));
    terminal.submit("echo $((6 * 7))").wait_for("\n42\n");
    terminal.submit("fg").wait_for("› draft");
    terminal.send("s").wait_for("› drafts");
    terminal.send(ctrl('c')).send(ctrl('d')).wait_for_no("~/project");
}

#[test]
fn an_editor_gets_the_draft_and_a_restored_terminal() {
    let mut world = World::new();
    world.write("edit.sh", "echo editing; read word; printf ' %s\\r\\n' \"$word\" >>\"$1\"");
    world.set("EDITOR", "sh edit.sh");
    let mut terminal = Terminal::open(&world, &[]);
    terminal.send("draft").send(ctrl('x')).wait_for("editing");
    assert!(terminal.is_restored());
    terminal.submit("edited").wait_for("› draft edited");
    terminal.send(ENTER);
    assert_eq!(prompt_in(&world, 0), "draft edited");
}

#[test]
fn a_missing_editor_is_named_and_the_draft_kept() {
    let mut world = World::new();
    world.set("VISUAL", "no-such-editor");
    let mut terminal = Terminal::open(&world, &[]);
    terminal.send("draft").send(ctrl('x')).wait_for("cannot start `no-such-editor`");
    terminal.wait_for("› draft");
}

#[test]
fn a_pty_that_closes_without_a_signal_ends_the_front_end() {
    let world = World::new();
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let mut master = File::from(pty::openpt(flags).unwrap());
    pty::unlockpt(&master).unwrap();
    let name = pty::ptsname(&master, Vec::new()).unwrap();
    // It is not the controlling terminal, so closing it sends no SIGHUP.
    let end =
        || File::options().read(true).write(true).open(OsStr::from_bytes(name.as_bytes())).unwrap();
    let mut child = world.command(&[]).stdin(end()).stdout(end()).spawn().unwrap();
    let mut seen = Vec::new();
    while !seen.ends_with(b"~/project") {
        assert_eq!(master.by_ref().take(1).read_to_end(&mut seen).unwrap(), 1);
    }
    drop(master);
    wait_until("the front end has ended", || child.try_wait().unwrap().is_some());
    assert!(child.wait().unwrap().success());
}

#[test]
fn without_a_capable_terminal_it_points_to_run() {
    let mut world = World::new();
    assert_has(world.altatui(&[]).stderr, "altatui run");
    world.set("TERM", "dumb");
    let mut terminal = Terminal::spawn(&world, BINARY, &[], (200, 24));
    assert_ne!(terminal.wait_for_exit(), 0);
    assert_has(terminal.output(), "altatui run");
    assert_lacks(terminal.output(), "\x1b[?");
}

#[test]
fn a_terminal_that_an_editor_left_non_blocking_is_no_hangup() {
    let mut world = World::new();
    world.write(
        "edit.sh",
        "dd oflag=nonblock count=0 status=none; echo '!seq -f %060g 3000' >\"$1\"",
    );
    world.set("EDITOR", "sh edit.sh");
    let mut terminal = Terminal::open(&world, &[]);
    terminal.send(ctrl('x')).wait_for("› !seq");
    terminal.send(ENTER).wait_for_idle("03000\n");
}
