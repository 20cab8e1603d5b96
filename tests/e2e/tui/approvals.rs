//! Questions: what an approval shows, and which keys answer it.

use insta::assert_snapshot;
use serde_json::json;

use crate::support::{Reply, World, assert_has, assert_lacks, model::Gate, terminal::*};

fn asked(world: &World, replies: impl IntoIterator<Item = Reply>) -> Terminal {
    world.model.play(replies.into_iter().chain([Reply::text("Done.")]));
    let mut terminal = Terminal::open(world, &["--permission-mode", "ask"]);
    terminal.submit("go").wait_for(ARMED);
    terminal
}

#[test]
fn a_command_allowed_for_the_session_is_not_asked_about_again() {
    let world = World::new();
    let mut terminal = asked(&world, [Reply::shell("touch made"), Reply::shell("touch made")]);
    assert_snapshot!(terminal.screen());
    terminal.choose(2).wait_for_idle("Done.");
    assert!(world.has("made"));
}

#[test]
fn an_edit_shows_its_diff_and_a_denial_carries_a_word() {
    let world = World::new();
    let mut terminal = asked(
        &world,
        [Reply::call("write_file", json!({"path": "new.txt", "content": "one\ntwo\n"}))],
    );
    assert_snapshot!(terminal.screen());
    terminal.send(UP).send(ENTER).submit("use old.txt").wait_for_idle("Done.");
    assert_has(&world.model.results()[0], "use old.txt");
    assert!(!world.has("new.txt"));
}

#[test]
fn esc_on_an_approval_stops_the_run() {
    let world = World::new();
    asked(&world, [Reply::shell("touch made")]).send(ESC).wait_for(IDLE);
    assert!(!world.has("made"));
    assert_eq!(world.model.requests().len(), 1);
}

#[test]
fn no_part_of_a_command_can_hide() {
    let world = World::new();
    let command =
        format!("touch first\r\x1b[2K\x1b[8m{}touch {} last", "\n".repeat(40), " ".repeat(300));
    let terminal = asked(&world, [Reply::shell(&command)]);
    assert_has(terminal.history(), "  │ touch first␍␛[2K␛[8m\n  │\n");
    assert_has(terminal.screen(), " last\n");
}

#[test]
fn typing_goes_on_into_the_draft_and_answers_nothing() {
    let (world, gate) = (World::new(), Gate::default());
    world.model.play([Reply::shell("touch made").and_wait(&gate), Reply::text("Done.")]);
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("go").send("also").wait_for("› also");
    gate.open();
    terminal.wait_for("Allow once");
    terminal.send(" fix 1 thing\r y\r.").wait_for("› also fix 1 thing y.");
    assert_has(terminal.wait_for(ARMED), "Allow once");
    assert!(!world.has("made"));
    terminal.choose(1).wait_for("Done.");
    assert_lacks(terminal.wait_for("› also fix 1 thing y."), "Allow once");
}

#[test]
fn always_holds_in_the_next_launch() {
    let world = World::new();
    asked(&world, [Reply::shell("touch made")]).choose(3).wait_for_idle("Done.");
    std::fs::remove_file(world.project.join("made")).unwrap();
    world.results(&["--permission-mode", "ask"], [Reply::shell("touch made")]);
    assert!(world.has("made"));
}
