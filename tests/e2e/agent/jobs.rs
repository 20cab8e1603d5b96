//! Commands in the background.

use crate::support::{
    Reply, World, assert_has, assert_lacks, is_alive, model::Gate, terminal::*, wait_until,
    world::AUTO,
};

fn start(command: &str) -> Reply {
    Reply::alta(&["job", "start", command])
}

const UNTIL_GO: &str = "until [ -e go ]; do sleep 0.02; done";

#[test]
fn a_job_outlives_its_turn_and_its_result_starts_the_next() {
    let world = World::new();
    world.model.play([
        start(&format!("{UNTIL_GO}; echo built; exit 3")),
        Reply::text("Started."),
        Reply::text("It failed."),
    ]);
    let mut terminal = Terminal::open(&world, AUTO);
    assert_has(terminal.submit("go").wait_for_idle("Started."), "1 job");
    world.write("go", "");
    let screen = terminal.wait_for_idle("It failed.");
    assert_has(&screen, "Job 1");
    assert_lacks(&screen, "1 job");
    assert_has(
        world.model.last_request().said_by("user").pop().unwrap(),
        "Job 1 has ended (exit 3)",
    );
}

#[test]
fn output_gives_what_is_new_and_a_result_that_was_read_is_not_sent_again() {
    let world = World::new();
    let output = |wait| Reply::alta(&["job", "output", "1", "--wait", wait]);
    let job = start(&format!("seq 3000; touch began; {UNTIL_GO}; echo last"));
    let began = Reply::shell("until [ -e began ]; do sleep 0.02; done");
    let results = world.results(
        AUTO,
        [job, began, output("1"), output("0"), Reply::shell("touch go"), output("60")],
    );
    assert_has(&results[2], r#""state":"running","output":"1\n2\n"#);
    assert_has(&results[2], r"\n1500\n");
    assert_has(&results[3], r#""output":"""#);
    assert_has(&results[5], r"3000\nlast\n");
    assert_has(&results[5], r#""state":"done""#);
}

#[test]
fn a_job_is_ruled_on_as_the_command_that_it_is() {
    let world = World::new();
    world.configure("[permissions]\ndeny = [\"shell_command(git push *)\"]");
    let results = world.results(&[], [start("git push"), start("touch made")]);
    assert_has(&results[0], "the deny rule");
    assert_has(&results[1], "it needs approval");
    assert!(!world.has("made"));
}

#[test]
fn a_job_ends_by_cancel_by_the_users_choice_and_with_a_headless_run() {
    let world = World::new();
    let sleeper =
        |name| start(&format!("echo $$ > {name}.new; mv {name}.new {name}; exec sleep 600"));
    let written = Reply::shell("until [ -e a -a -e b ]; do sleep 0.02; done");
    let results = world.results(
        AUTO,
        [
            sleeper("a"),
            sleeper("b"),
            written,
            Reply::alta(&["job", "cancel", "1"]),
            Reply::alta(&["job", "list"]),
        ],
    );
    assert_has(&results[3], r#""state":"stopped""#);
    assert_has(&results[4], r#""state":"running""#);
    assert!(!is_alive(&world.read("a")) && !is_alive(&world.read("b")));

    world.model.play([sleeper("c"), Reply::text("Started.")]);
    let mut terminal = Terminal::open(&world, AUTO);
    terminal.submit("go").wait_for_idle("Started.");
    wait_until("the job runs", || world.has("c"));
    terminal.submit("/jobs").wait_for("Stop which job?");
    terminal.send(ENTER).wait_for("Job 1");
    assert!(!is_alive(&world.read("c")));
}

#[test]
fn a_stop_keeps_the_news_of_a_job_and_gives_back_a_waiting_command() {
    let world = World::new();
    world.model.play([
        start(UNTIL_GO),
        Reply::default().and_wait(&Gate::default()),
        Reply::text("Noted."),
    ]);
    let mut terminal = Terminal::open(&world, AUTO);
    terminal.submit("go");
    world.model.request(1);
    world.write("go", "");
    terminal.wait_for("Job 1");
    terminal.submit("!touch queued").wait_for("↳");
    terminal.send(ESC).wait_for_screen("has it back", |it| {
        it.contains("Stopped") && it.contains("touch queued") && !it.contains('↳')
    });
    terminal.send(ctrl('c')).submit("next").wait_for("Noted.");
    assert_has(world.model.last_request().body, "Job 1 has ended");
    assert!(!world.has("queued"));
}
