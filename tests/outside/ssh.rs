//! altatui behind a real sshd, reached by a real `ssh -t`.

use std::{
    cell::{Cell, RefCell},
    time::{Duration, Instant},
};

use rustix::process::Signal;

use crate::{
    ssh_host::{Host, ROUND_TRIP},
    support::{Reply, World, assert_has, model::Gate, terminal::*, wait_until},
};

fn numbered(range: std::ops::Range<u32>) -> String {
    range.map(|number| format!("Line {number} of the answer.\n")).collect()
}

fn cut(mut terminal: Terminal) {
    terminal.signal(Signal::KILL);
    terminal.wait_for_exit();
}

#[test]
fn a_run_survives_cuts_in_mid_answer_and_at_an_approval_with_nothing_lost_or_doubled() {
    let (world, missed, rest) = (World::new(), Gate::default(), Gate::default());
    let answer = Reply::shell("echo once >>ran").and_text(numbered(0..30)).and_wait(&missed);
    let answer = answer.and_text(numbered(30..60)).and_wait(&rest).and_text(numbered(60..90));
    world.model.play([answer, Reply::text("All done.")]);
    let host = Host::start(&world);

    let first = host.login(&["go"]);
    first.wait_for("Line 29");
    cut(first);
    wait_until("only the engine is left", || world.processes().len() == 1);
    missed.open();

    let mut second = host.login(&["attach"]);
    second.wait_for("Line 59");
    rest.open();
    second.wait_for(ARMED);
    assert_has(second.history(), &format!("› go\n\n{}\n? Run", numbered(0..90)));
    second.send("my draft").wait_for("› my draft");
    cut(second);
    wait_until("only the engine is left", || world.processes().len() == 1);

    let mut third = host.login(&["--continue"]);
    third.choose(1).wait_for("All done.\n\n› my draft");
    let expected = format!("› go\n\n{}\n● Run echo once >>ran\n\nAll done.", numbered(0..90));
    assert_has(third.history(), &expected);
    assert_eq!(third.history().matches("Line 0 ").count(), 1);
    assert_eq!((&*world.read("ran"), world.model.requests().len()), ("once\n", 2));
    cut(third);
    wait_until("no process is left", || world.processes().len() == 0);
}

#[test]
fn a_frozen_client_holds_up_neither_the_run_nor_the_next_login() {
    let (world, gate) = (World::new(), Gate::default());
    // More than the pty, the SSH window and the sockets hold.
    let flood = format!("```\n{}```\n", format!("{}\n", "x".repeat(4000)).repeat(800));
    let answer = Reply::call("list_dir", serde_json::json!({})).and_text("Working\n");
    world.model.play([answer.and_wait(&gate).and_text(flood), Reply::shell("touch made")]);
    world.model.play([Reply::text("All done.")]);
    world.configure("context_window = 100000000");
    let host = Host::start(&world);

    let frozen = host.login(&["go"]);
    frozen.wait_for("Working");
    frozen.signal(Signal::STOP);
    gate.open();
    world.model.request(1);
    host.login(&["attach"]).choose(1).wait_for_idle("All done.");
    assert!(world.has("made"));
    cut(frozen);
    wait_until("no process is left", || world.processes().len() == 0);
}

/// A busy machine may hold up any one try. Output that outgrew the link would hold up them all.
#[test]
fn over_a_slow_link_keys_and_esc_do_not_queue_behind_a_streaming_answer() {
    const IN_TIME: Duration = ROUND_TRIP.saturating_add(Duration::from_millis(100));
    let world = World::new();
    let section = "## A heading\n\nSome **bold** words and `code`, in a paragraph that is long \
        enough to wrap at least once on this screen.\n\n- One item\n- Another item\n\n\
        ```toml\nkey = \"value\" # why\nsize = 12\n```\n\n";
    let text = section.repeat(300);
    let tokens = text.as_bytes().chunks(4).map(String::from_utf8_lossy);
    let answer = tokens.fold(Reply::default(), Reply::and_text).paced(Duration::from_millis(5));
    let mut terminal = Host::start(&world).far_away().login(&[]);
    terminal.wait_for("~/project");
    let time = |terminal: &mut Terminal, key: &str, effect: &str| {
        let pressed = Instant::now();
        terminal.send(key).wait_for(effect);
        pressed.elapsed()
    };
    wait_until("the keys and Esc of one run are in time", || {
        world.model.play([answer.clone()]);
        let shown = |terminal: &Terminal| terminal.history().matches("A heading").count();
        let earlier = shown(&terminal);
        terminal.submit("go");
        wait_until("it has streamed for a while", || shown(&terminal) >= earlier + 12);
        let typed = "123456789";
        let echo = |end| time(&mut terminal, &typed[end - 1..end], &format!("› {}", &typed[..end]));
        let mut keys: Vec<_> = (1..=typed.len()).map(echo).collect();
        keys.sort();
        let (pressed, screen) = (Instant::now(), RefCell::new(terminal.screen()));
        let last_move = Cell::new(Duration::ZERO);
        terminal.send(ESC).wait_for_screen("says that it has stopped", |now| {
            let has_stopped = now.contains("Stopped.\n\n› 1");
            if !has_stopped && screen.replace(now.into()) != now {
                last_move.set(pressed.elapsed());
            }
            has_stopped
        });
        let (still, stopped) = (last_move.get(), pressed.elapsed());
        println!("key: median {:.0?}, slowest {:.0?}", keys[4], keys[8]);
        println!("Esc: still after {still:.0?}, stopped after {stopped:.0?}");
        terminal.send(ctrl('c')).wait_for(IDLE);
        keys[4] < IN_TIME && still < IN_TIME
    });
}
