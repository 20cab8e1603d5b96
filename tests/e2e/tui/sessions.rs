//! Several sessions in one terminal: switching, the list, names and exports.

use insta::assert_snapshot;

use super::{PAGE_DOWN, PAGE_UP, held_run};
use crate::support::{
    Reply, World, assert_has, assert_lacks, model::Gate, plugins::records, terminal::*,
};

#[test]
fn new_starts_empty_and_resume_goes_back() {
    let world = World::new();
    world.model.play(["About apples.", "About pears."].map(Reply::text));
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("apples").wait_for_idle("About apples.");
    terminal.submit("/new").wait_for("── New session");
    terminal.submit("pears").wait_for_idle("About pears.");
    assert_eq!(world.model.request(1).said_by("user"), ["pears"]);
    assert_snapshot!(terminal.submit("/resume").wait_for("│ About apples."));
    terminal.send(ENTER).wait_for("── apples\n\n› apples\n\nAbout apples.");
    terminal.submit("more");
    assert_eq!(world.model.request(2).said_by("user"), ["apples", "more"]);
}

#[test]
fn a_session_goes_on_behind_another_and_says_when_it_needs_the_user() {
    let (world, asking, ending) = (World::new(), Gate::default(), Gate::default());
    world.model.play([
        Reply::shell("touch made").and_text("Hidden").and_wait(&asking).and_text(" words."),
        Reply::text("About pears."),
        Reply::text("All").and_wait(&ending).and_text(" done."),
    ]);
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("apples").wait_for("Hidden");
    terminal.submit("/new").wait_for_idle("1 running (Ctrl+T)");
    terminal.submit("pears").wait_for_idle("About pears.");
    asking.open();
    assert_lacks(terminal.wait_for_idle("1 waiting (Ctrl+T)"), "words.");

    terminal.send(ctrl('t')).wait_for("▸ apples  needs an answer");
    terminal.send(ENTER).wait_for("Hidden words.");
    terminal.choose(1).wait_for("\nAll\n");
    terminal.send(ctrl('t')).submit("pears").wait_for("── pears");
    ending.open();
    terminal.wait_for("1 finished");
    terminal.send(ctrl('t')).send(ENTER).wait_for_idle("All done.");
    terminal.wait_for_no("(Ctrl+T)");
}

#[test]
fn the_mode_the_rules_and_the_draft_stay_with_their_session() {
    let world = World::new();
    world.model.play([
        Reply::shell("touch made"),
        Reply::text("Done."),
        Reply::shell("touch made"),
    ]);
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("apples").choose(2).wait_for_idle("Done.");
    terminal.submit("/new").wait_for("── New session");
    terminal.send(SHIFT_TAB).submit("pears").wait_for(ARMED);
    terminal.send("on pears").send(ctrl('t')).submit("apples");
    assert_has(terminal.wait_for_idle("1 waiting"), " · default · ");
    terminal.send(ctrl('t')).send(ENTER).wait_for("› on pears");
    terminal.wait_for(ARMED);
    terminal.send(ESC).wait_for(" · ask · ");
}

#[test]
fn session_stop_spares_the_other_sessions_of_an_engine() {
    let (world, other) = (World::new(), Gate::default());
    let (mut terminal, _gate) = held_run(&world);
    let id = world.sessions()[0]["id"].as_str().unwrap().to_owned();
    world.model.play([Reply::text("Pears").and_wait(&other).and_text(" are ripe.")]);
    terminal.submit("/new").wait_for("1 running");
    terminal.submit("pears").wait_for("\nPears");
    world.altatui(&["session", "stop", &id]).succeeds();
    terminal.wait_for_no("1 running");
    other.open();
    terminal.wait_for_idle("Pears are ripe.");
}

#[test]
fn the_list_finds_a_session_by_the_words_of_any_prompt() {
    let world = World::new();
    world.model.play(["One.", "Two.", "Three."].map(Reply::text));
    world.altatui(&["run", "apples"]).succeeds();
    world.altatui(&["run", "--continue", "now 100% \"Cider\""]).succeeds();
    world.altatui(&["run", "pears, 100 of them, for cider"]).succeeds();
    let mut terminal = Terminal::open(&world, &[]);
    terminal.send(ctrl('t')).wait_for("│ Three.");
    terminal.send(PAGE_DOWN).send(ctrl('e')).wait_for("│ Two.");
    terminal.send(PAGE_UP).wait_for("│ Three.");
    assert_lacks(terminal.send("\"cider 100%").wait_for("│ Two."), "pears");
    terminal.send(ctrl('u')).send("kind").wait_for("no session");
}

#[test]
fn a_session_is_renamed_and_exported() {
    let world = World::new();
    world.model.play([Reply::text("About **apples**.")]);
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("apples").wait_for_idle("About apples.");
    terminal.submit("/rename The orchard").wait_for("is now “The orchard”");
    terminal.submit("/export out.md").wait_for("Exported to out.md");
    assert_has(
        world.read("out.md"),
        "# The orchard\n\n## You\n\napples\n\n## altatui\n\nAbout **apples**.",
    );
    terminal.submit("/export out.jsonl").wait_for("Exported to out.jsonl");
    assert_eq!(records(&world.read("out.jsonl"))[1]["text"], "About **apples**.");
    terminal.submit("/export out.md").wait_for("cannot create out.md");

    let id = world.sessions()[0]["id"].as_str().unwrap().to_owned();
    let exported = world.altatui(&["session", "export", &id, "--format", "markdown"]).succeeds();
    assert_eq!(exported.stdout, world.read("out.md"));
    world.altatui(&["session", "rename", &id, "Fruit"]).succeeds();
    terminal.submit("!true").wait_for_idle("Run true");
    assert_eq!(world.sessions()[0]["title"], "Fruit");
}

#[test]
fn continue_passes_over_what_only_headless_runs_have_used() {
    let world = World::new();
    world.model.play(["Adopted.", "Typed.", "Nightly.", "Again."].map(Reply::text));
    let leave = |mut terminal: Terminal| {
        terminal.submit("/exit").wait_for_exit();
        world.wait_for_no_process();
    };
    world.ask(&[], "first").succeeds();
    let mut terminal = Terminal::open(&world, &["--continue"]);
    terminal.wait_for("Adopted.");
    terminal.submit("mine").wait_for_idle("Typed.");
    leave(terminal);

    world.ask(&[], "from cron").succeeds();
    let terminal = Terminal::open(&world, &["--continue"]);
    assert_lacks(terminal.wait_for("Typed."), "Nightly.");
    leave(terminal);
    world.ask(&["--continue"], "more").succeeds();
    assert_has(world.model.last_request().body, "from cron");
}
