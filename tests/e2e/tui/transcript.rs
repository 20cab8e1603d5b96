//! The transcript: looking back, unfolding, searching and copying.

use insta::assert_snapshot;

use super::PAGE_UP;
use crate::support::{
    Reply, World, assert_has, assert_lacks, model::Gate, terminal::*, world::AUTO,
};

/// The transcript of a session with reasoning, long output and two code blocks.
fn opened(world: &World) -> Terminal {
    world.model.play([
        Reply::shell("seq -f out%g 60").thinking("Think 1\nThink 2\nThink 3\nThink 4\nThink 5"),
        Reply::text("Run\n```\none\n```\nthen\n```\n\ttwo\n```"),
    ]);
    let mut terminal = Terminal::open(world, AUTO);
    terminal.submit("go").wait_for_idle("two");
    terminal.send(ctrl('o')).wait_for("4 of 4");
    terminal
}

#[test]
fn it_unfolds_and_leaves_the_screen_as_it_was() {
    let world = World::new();
    let mut terminal = opened(&world);
    assert_snapshot!(terminal.screen());
    terminal.send(UP).send(ENTER).wait_for("│ out9\n");
    terminal.send("  ").wait_for("│ out45\n");
    assert_lacks(terminal.send("g").wait_for("1 of 4"), "Think 4");
    terminal.send("a").wait_for("Think 4");
    terminal.send(ctrl('o')).wait_for(IDLE);
    assert_eq!(terminal.history().matches("› go").count(), 1);
    assert_lacks(terminal.history(), "Transcript");
}

#[test]
fn a_card_of_one_row_unfolds_to_what_the_model_was_given() {
    let world = World::new();
    world.write("a.txt", "inside the file\n");
    world.results(&[], [Reply::call("read_file", serde_json::json!({ "path": "a.txt" }))]);
    let mut terminal = Terminal::open(&world, &["--continue"]);
    assert_lacks(terminal.send(ctrl('o')).wait_for("3 of 3"), "inside");
    terminal.send(UP).send(ENTER).wait_for("inside the file");
    terminal.send(ENTER).wait_for_no("inside");
}

#[test]
fn a_search_reaches_into_what_is_folded_and_marks_each_match() {
    let world = World::new();
    let mut terminal = opened(&world);
    terminal.submit("/OUT3").wait_for("3 of 4");
    assert!(terminal.cell_at("out39").inverse());
    terminal.send("n".repeat(10)).wait_for("│ out3\n");
    terminal.submit("/kind").wait_for("Nothing has “kind” in it.");
}

#[test]
fn it_copies_an_entry_or_each_of_its_code_blocks() {
    let world = World::new();
    let mut terminal = opened(&world);
    terminal.send("c").wait_for("Sent code block 1 of 2");
    terminal.send("c").wait_for("Sent code block 2 of 2");
    terminal.send("gy").wait_for("Sent this entry");
    assert_eq!(terminal.copied(), ["one", "\ttwo", "go"]);
}

#[test]
fn it_follows_a_run_and_gives_way_to_its_question() {
    let (world, gate) = (World::new(), Gate::default());
    world.model.play([Reply::shell("touch made").and_wait(&gate), Reply::text("Done.")]);
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("go");
    world.model.request(0);
    terminal.send(ctrl('o')).wait_for("1 of 1");
    gate.open();
    terminal.wait_for(ARMED);
    terminal.send(ctrl('o')).wait_for("1 of 1");
    terminal.send("q").choose(1).wait_for("Done.");
    assert!(world.has("made"));
}

#[test]
fn it_stays_on_what_is_being_read_while_the_run_goes_on() {
    let (world, gate) = (World::new(), Gate::default());
    let long: String = (1..=100).map(|number| format!("row {number}.\n")).collect();
    world.model.play([
        Reply::text(long).and_call(
            "shell_command",
            serde_json::json!({"command": "until [ -e go ]; do sleep 0.02; done"}),
        ),
        Reply::text("Done.").and_wait(&gate),
    ]);
    let mut terminal = Terminal::open(&world, AUTO);
    terminal.submit("go").wait_for("○ Run");
    terminal.send(ctrl('o')).wait_for("▎ row 100.");
    terminal.send(PAGE_UP.repeat(2)).wait_for("row 50.");
    world.write("go", "");
    assert_has(terminal.wait_for("2 of 3"), "row 50.");
    terminal.send("G").wait_for("3 of 3");
    gate.open();
    terminal.wait_for("▎ Done.");
}

#[test]
fn any_place_in_a_hundred_thousand_entries_is_a_key_away() {
    let world = World::new();
    world.model.play([Reply::text("The first answer.")]);
    world.run(&[]).succeeds();
    world.lengthen_session(100_000, "");

    let mut terminal = Terminal::open(&world, &["--continue"]);
    terminal.wait_for("entry 100000.");
    assert_has(terminal.history(), "Ctrl+O shows the earlier entries (99940).");
    terminal.send(ctrl('o')).wait_for("▎ entry 100000.");
    terminal.send("[").wait_for("▎ › entry 99001.");
    terminal.submit("/entry 54321.").wait_for("▎ entry 54321.");
    terminal.send("]").wait_for("▎ › entry 55001.");
    terminal.send("g").wait_for("The first answer.");
    for number in (31..300).step_by(30) {
        terminal.send("j".repeat(30)).wait_for(&format!("▎ entry {number}."));
    }
    terminal.send("G").wait_for("▎ entry 100000.");
    for size in [(20, 3), (2, 1), (80, 24)] {
        terminal.resize(size);
        terminal.send("kb jaG");
    }
    terminal.send("q").wait_for(IDLE);
}
