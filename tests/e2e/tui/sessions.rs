//! Moving between sessions, and coming back to one.

use rustix::process::Signal;

use super::held_run;
use crate::support::{Reply, World, terminal::*};

#[test]
fn new_starts_empty_and_resume_goes_back() {
    let world = World::new();
    world.model.play(["About apples.", "About pears."].map(Reply::text));
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("apples").wait_for_idle("About apples.");
    terminal.submit("/new").wait_for("── New session");
    terminal.submit("pears").wait_for_idle("About pears.");
    assert_eq!(world.model.request(1).said_by("user"), ["pears"]);
    terminal.submit("/resume").wait_for("▸ apples");
    terminal.send(ENTER).wait_for("── apples\n\n› apples\n\nAbout apples.");
    terminal.submit("more");
    assert_eq!(world.model.request(2).said_by("user"), ["apples", "more"]);
}

#[test]
fn a_run_outlives_a_hangup_and_continue_joins_it_with_its_prompt() {
    let world = World::new();
    let (mut first, gate) = held_run(&world);
    first.signal(Signal::HUP);
    first.wait_for_exit();

    world.model.play([Reply::text("Steered.")]);
    let second = Terminal::open(&world, &["--continue", "one more thing"]);
    second.wait_for("› go\n\nWorking\n\n↳ next step: one more thing");
    gate.open();
    second.wait_for_idle("› go\n\nWorking done.\n\n› one more thing\n\nSteered.");
}

#[test]
fn an_approval_waits_through_a_hangup() {
    let world = World::new();
    world.model.play([Reply::shell("touch made"), Reply::text("Done.")]);
    let mut first = Terminal::open(&world, &[]);
    first.submit("go").wait_for(ARMED);
    first.signal(Signal::HUP);
    first.wait_for_exit();

    let mut second = Terminal::spawn(&world, crate::support::world::BINARY, &["attach"], (60, 20));
    second.choose(1).wait_for_idle("Done.");
    assert!(world.has("made"));
}
