//! Questions: what an approval shows, and which keys answer it.

use std::time::{Duration, Instant};

use insta::assert_snapshot;
use serde_json::json;

use super::{PAGE_DOWN, PAGE_UP};
use crate::support::{Reply, World, assert_has, assert_lacks, model::Gate, plugins, terminal::*};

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
    let mut terminal = asked(&world, [Reply::shell(&command)]);
    assert_has(terminal.history(), "  │ touch first␍␛[2K␛[8m\n  │\n");
    assert_has(terminal.wait_for("rows 1-"), "│ touch first");
    terminal.send(PAGE_DOWN.repeat(5)).wait_for(" last\n");
    terminal.send(PAGE_UP.repeat(5)).wait_for("│ touch first");
}

/// A terminal in a run whose call needs leave once the gate opens.
fn about_to_ask(world: &World) -> (Terminal, Gate) {
    let gate = Gate::default();
    world.model.play([Reply::shell("touch made").and_wait(&gate), Reply::text("Done.")]);
    let mut terminal = Terminal::open(world, &["--permission-mode", "ask"]);
    terminal.submit("go").wait_for("Esc stops");
    (terminal, gate)
}

#[test]
fn the_pause_counts_from_typing_before_the_approval() {
    let world = World::new();
    let (mut terminal, gate) = about_to_ask(&world);
    let typed = Instant::now();
    terminal.send("also").wait_for("› also");
    gate.open();
    terminal.wait_for(ARMED);
    assert!(typed.elapsed() >= Duration::from_millis(900));
}

#[test]
fn keys_for_something_else_leave_no_option_selected() {
    let world = World::new();
    let (mut terminal, gate) = about_to_ask(&world);
    gate.open();
    terminal.wait_for(ARMED);
    terminal.send("3").wait_for("▸ 3. Always");
    terminal.send(format!(" tests{DOWN}{DOWN}{ENTER}!")).wait_for("› 3 tests!");
    assert_has(terminal.wait_for(ARMED), "▸ 1. Allow once");
}

const ASKER: &str = r#"
    use alta_plugin_api::prelude::*;
    fn main() {
        Plugin::new("Asks.")
            .command("tidy", "Asks about many files.", async |cx| {
                let files: String = (1..=40).map(|number| format!("
file{number}.")).collect();
                let sure = cx.ui().confirm(format!("Delete these?{files}")).await;
                Ok(Outcome::Message(format!("sure: {sure}")))
            })
            .on_event(async |cx, event| {
                if let Event::ToolStarted { .. } = event {
                    let colour = cx.ui().select("Colour?", &["red", "green"]).await;
                    cx.ui().notify(format!("chosen: {colour:?}"));
                }
                Ok(())
            })
            .status(|()| "can ask")
            .run();
    }"#;

#[test]
fn a_plugins_long_question_is_paged_and_takes_keys_at_once_after_its_command() {
    let world = World::new();
    plugins::install_built(&world, "asker", ASKER);
    let mut terminal = Terminal::open(&world, &[]);
    terminal.wait_for("can ask");
    assert_has(terminal.submit("/tidy").wait_for("of 40 · PageUp"), "Delete these?\n  file1.");
    terminal.send(PAGE_DOWN.repeat(3)).wait_for("file40.");
    terminal.submit("2").wait_for("sure: false");
    assert_lacks(terminal.output(), "  …");
}

#[test]
fn a_list_that_comes_unasked_takes_no_typing() {
    let (world, gate) = (World::new(), Gate::default());
    plugins::install_built(&world, "asker", ASKER);
    world.write("a.txt", "");
    world.model.play([Reply::read("a.txt").and_wait(&gate), Reply::text("Done.")]);
    let mut terminal = Terminal::open(&world, &[]);
    terminal.wait_for("can ask");
    terminal.submit("go").send("also").wait_for("› also");
    gate.open();
    terminal.wait_for("Colour?");
    terminal.send(" red\r.").wait_for("› also red.");
    terminal.wait_for("Enter chooses");
    terminal.submit("gr").wait_for("chosen: Some(1)");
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

#[test]
fn a_command_that_would_take_many_rules_can_only_be_approved_once() {
    let world = World::new();
    let script = |lines| (0..lines).map(|n| format!("tool{n} x\n")).collect::<String>();
    assert_has(asked(&world, [Reply::shell(&script(5))]).screen(), "2 and 3 allow");
    let world = World::new();
    let mut terminal = asked(&world, [Reply::shell(&script(6))]);
    assert_lacks(terminal.screen(), "2 and 3 allow");
    terminal.choose(1).wait_for_idle("Done.");
}
