//! Sub-agents. A child's replies are picked from the script by its task.

use serde_json::Value;

use crate::support::{
    Reply, World, assert_has, assert_lacks, model::Gate, terminal::*, world::AUTO,
};

fn create(task: &str) -> Reply {
    Reply::alta(&["session", "create", task])
}

/// Adds to the script of the agent whose first prompt this is.
fn script(world: &World, prompt: &str, replies: impl IntoIterator<Item = Reply>) {
    world.model.play(replies.into_iter().map(|reply| reply.only_for(prompt)));
}

/// The last request of the agent whose first prompt this is.
fn last_of(world: &World, prompt: &str) -> crate::support::model::Request {
    world.model.requests().into_iter().rfind(|it| it.said_by("user")[0].contains(prompt)).unwrap()
}

fn first_record(result: &str) -> Value {
    serde_json::from_str(result.lines().next().unwrap()).unwrap()
}

#[test]
fn children_work_side_by_side_show_in_the_timeline_and_their_answers_return() {
    let (world, gate) = (World::new(), Gate::default());
    script(&world, "task-a", [Reply::shell("ls -a"), Reply::text("A is 1.").and_wait(&gate)]);
    script(&world, "task-b", [Reply::text("B is 2.")]);
    let texts = ["Waiting.", "Have B.", "Have both."].map(Reply::text);
    script(&world, "the-job", [create("task-a"), create("task-b")].into_iter().chain(texts));
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("the-job").wait_for("B is 2.");
    assert_has(terminal.wait_for("Waiting for sub-agents"), "○ Agent task-a");
    terminal.wait_for("Run ls -a");
    gate.open();
    terminal.wait_for_idle("● Agent task-a");
    let told = last_of(&world, "the-job").said_by("user").concat();
    ["has answered:\nA is 1.", "has answered:\nB is 2."]
        .iter()
        .for_each(|part| assert_has(&told, part));
    assert_lacks(last_of(&world, "task-a").body, "the-job");
}

#[test]
fn a_child_of_an_earlier_run_takes_more_work_and_can_be_aborted() {
    let world = World::new();
    script(
        &world,
        "task-a",
        [
            Reply::text("First."),
            Reply::text("Second."),
            Reply::default().and_wait(&Gate::default()),
        ],
    );
    script(&world, "go", [create("task-a"), Reply::text("Done."), Reply::text("Done.")]);
    world.run(&[]).succeeds();
    let id =
        first_record(&last_of(&world, "go").said_by("tool")[0])["id"].as_str().unwrap().to_owned();

    let verb = |words: &[&str]| Reply::alta(&[&["session", words[0], &id], &words[1..]].concat());
    // The answer may have come in time to spare the parent a step.
    world.model.forget_script("go");
    let calls = [
        verb(&["send", "more"]),
        verb(&["result"]),
        verb(&["send", "again"]),
        verb(&["status"]),
        verb(&["abort"]),
    ];
    let lists = [
        Reply::alta(&["session", "list"]),
        Reply::alta(&["project", "list"]),
        Reply::text("Done."),
    ];
    script(&world, "go", calls.into_iter().chain(lists));
    world.run(&["--continue"]).succeeds();
    let results = last_of(&world, "go").said_by("tool");
    let fields = [
        (2, "answer", "Second."),
        (4, "state", "running"),
        (5, "state", "aborted"),
        (6, "title", "task-a"),
    ];
    for (index, field, value) in fields {
        assert_eq!(first_record(&results[index])[field], value);
    }
    assert_eq!(first_record(&results[7])["current"], true);
    assert_lacks(world.altatui(&["session", "list"]).stdout, "task-a");
}

#[test]
fn a_child_has_its_parents_permissions_and_undo_covers_it() {
    let world = World::new();
    script(&world, "task-a", [Reply::shell("touch made"), Reply::text("Made.")]);
    script(&world, "the-job", [create("task-a"), Reply::text("Waiting."), Reply::text("Done.")]);
    let mut terminal = Terminal::open(&world, &["--permission-mode", "ask"]);
    terminal.submit("the-job").wait_for("A sub-agent asks");
    terminal.choose(1).wait_for_idle("Made.");
    assert!(world.has("made"));
    terminal.submit("/undo").wait_for("Undid \"the-job\" in 1 file");
}

#[test]
fn esc_stops_the_children_too() {
    let world = World::new();
    script(&world, "task-a", [Reply::shell("sleep 600")]);
    script(&world, "the-job", [create("task-a"), Reply::text("Waiting.")]);
    let mut terminal = Terminal::open(&world, AUTO);
    terminal.submit("the-job").wait_for("Run sleep 600");
    terminal.send(ESC).wait_for_idle("■ Agent task-a");
}

#[test]
fn depth_and_number_are_bounded() {
    let world = World::new();
    let ends = || vec![Reply::text("Done."); 3];
    script(&world, "level-2", [create("level-3")].into_iter().chain(ends()));
    script(&world, "level-1", [create("level-2")].into_iter().chain(ends()));
    script(&world, "go", [create("level-1")].into_iter().chain(ends()));
    world.run(&[]).succeeds();
    assert_has(&last_of(&world, "level-2").said_by("tool")[0], "nest only 2 deep");

    let world = World::new();
    script(&world, "idler", vec![Reply::default().and_wait(&Gate::default()); 8]);
    script(&world, "go", vec![create("idler"); 9]);
    world.run(&[]).exits(1, "the script has ended");
    assert_has(&last_of(&world, "go").said_by("tool")[8], "8 sub-agents are at work");
}
