//! The hooks from a prompt or a slash command to the end of its run.

use serde_json::json;

use crate::support::{
    Reply, assert_has, assert_lacks,
    model::Gate,
    plugins::every,
    terminal::{ESC, Terminal, ctrl},
};

#[test]
fn a_prompt_is_replaced_with_its_attachments_and_its_instructions_last_one_run() {
    let world = every(&["runs"]);
    world.write("first", "private");
    world.write("other", "one\ntwo\nthree\n");
    world.model.play(vec![Reply::text("Done."); 2]);
    world.ask(&[], "swap @first").succeeds();
    world.ask(&["--continue"], "next").succeeds();
    let [swapped, next] = [0, 1].map(|index| world.model.request(index));
    let sent = &swapped.said_by("user")[0];
    assert!(sent.starts_with("swapped first") && sent.contains("two"), "{sent}");
    ["private", "three"].into_iter().for_each(|left_out| assert_lacks(sent, left_out));
    assert!(swapped.said_by("system")[0].ends_with("Only this once."));
    assert_lacks(next.body, "Only this once.");
}

#[test]
fn a_prompt_that_is_answered_or_cancelled_or_whose_run_is_cancelled_reaches_no_model() {
    let world = every(&["runs"]);
    assert_eq!(world.ask(&[], "answer me").succeeds().stdout, "From the plugin.\n");
    world.ask(&[], "cancel it").exits(1, "Plugin every cancelled the prompt: not today");
    world.ask(&[], "refuse it").exits(1, "Plugin every cancelled the run: closed");
    assert!(world.model.requests().is_empty());
}

#[test]
fn a_prompt_that_steers_passes_the_hook_and_one_that_is_cancelled_goes_back() {
    let (world, gate) = (every(&["runs"]), Gate::default());
    world.model.play([Reply::text("Working").and_wait(&gate), Reply::text("Done.")]);
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("go").wait_for("Working");
    terminal.submit("cancel this").submit("and that").wait_for("Up takes back");
    terminal.wait_for_screen("has both waiting", |it| {
        it.contains("and that") && !it.contains("› and that")
    });
    gate.open();
    assert_has(terminal.wait_for("Done."), "cancelled the prompt: not today");
    terminal.wait_for("› cancel this");
    assert_eq!(world.model.request(1).said_by("user")[1], "and that [every]");
}

#[test]
fn a_slash_command_is_answered_cancelled_redirected_or_made_a_prompt() {
    let world = every(&["runs", "services"]);
    world.model.play([Reply::text("Done.")]);
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("/order shell echo up").wait_for("got \"up");
    terminal.submit("/usage").wait_for("Intercepted.");
    terminal.submit("/new").wait_for("Plugin every cancelled /new: stay here");
    terminal.submit("/alias shell echo aliased").wait_for("got \"aliased");
    terminal.submit("/unknown words").wait_for_idle("Done.");
    assert_eq!(world.model.request(0).said_by("user"), ["expanded words [every]"]);
    terminal.send("/ord").wait_for("Uses a service. (every)");
}

#[test]
fn tools_and_messages_that_are_added_for_a_run_end_with_it() {
    let world = every(&["runs", "services"]);
    let spare = || [Reply::call("spare", json!({})), Reply::text("Done.")];
    world.model.play([spare(), spare()].concat());
    world.ask(&[], "equip me").succeeds();
    let equipped = world.model.last_request();
    assert_has(&equipped.said_by("user")[0], "For this run.");
    assert_eq!(equipped.tool_names().last().unwrap(), "spare");
    world.ask(&["--continue"], "plain").succeeds();
    assert_lacks(world.model.last_request().body, "For this run.");
    assert_eq!(world.model.results()[0], "spared");
    assert_has(&world.model.results()[1], "there is no tool `spare`");
}

#[test]
fn a_run_is_continued_three_times_at_most_and_never_after_a_failure_or_a_stop() {
    let world = every(&["runs"]);
    world.model.play(vec![Reply::text("Unfinished."); 4]);
    assert_has(world.run(&[]).succeeds().stderr, "wanted to go on, after 3 times in a row");
    let prompts = world.model.last_request().said_by("user");
    assert_eq!(prompts, ["go [every]", "again 0", "again 1", "again 2"]);

    world.model.play([Reply::text("Unfinished.").at_output_limit()]);
    world.run(&[]).exits(1, "cut off");
    world.model.play([Reply::text("Unfinished.").and_wait(&Gate::default())]);
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("go").wait_for("Unfinished.");
    terminal.send(ESC).wait_for_idle("Stopped.");
    assert_eq!(world.model.requests().len(), 6);
}

#[test]
fn what_is_typed_after_a_slash_command_waits_until_the_hooks_have_seen_that() {
    let world = every(&["runs", "services"]);
    world.make_pipe("release");
    world.model.play(["One.", "Two."].map(Reply::text));
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("first").wait_for_idle("One.");
    terminal.submit("/slowly-new").submit("second").send("third").wait_for("› third");
    world.write("release", "");
    assert_eq!(world.model.request(1).said_by("user"), ["second [every]"]);
}

#[test]
fn esc_or_the_exit_drops_a_command_that_waits_for_a_hook_and_hands_back_what_followed() {
    let world = every(&["runs", "services"]);
    world.make_pipe("release");
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("/order shell echo up").wait_for("got \"up");
    terminal.submit("/slowly-new").submit("second").send("third").wait_for("› third");
    terminal.send(ESC).wait_for("/slowly-new was not run.");
    assert_has(terminal.wait_for("› second"), "third");

    terminal.send(ctrl('c')).submit("/slowly-new").submit("fourth").submit("/exit").wait_for_exit();
    world.wait_for_no_process();
    Terminal::open(&world, &[]).wait_for("› fourth");
    assert!(world.model.requests().is_empty());
}

#[test]
fn no_plugin_sets_the_permission_mode() {
    let world = every(&["runs", "services"]);
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("/order shell echo up").wait_for("got \"up");
    terminal.submit("/order command /permissions auto").wait_for("only the user can");
    terminal.submit("/loosen auto").wait_for("/loosen auto was not run");
    terminal.submit("/permissions plan").wait_for("/permissions plan was not run");
    terminal.submit("/permissions").wait_for("The mode is default.");
    terminal.submit("/permissions ask").wait_for("The mode is ask.");
}

#[test]
fn no_plugin_reloads_another_by_name_which_would_vouch_for_its_source() {
    let world = every(&["services"]);
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("/order command /reload git").wait_for("only the user can");
    terminal.submit("/order command /reload").wait_for("No plugin has changed.");
}
