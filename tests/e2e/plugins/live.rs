//! Swapping a plugin while altatui runs, in each of the ways there are.

use crate::support::{
    Reply, World, assert_has, assert_lacks, is_alive,
    model::Gate,
    plugins::{PROBE, answering, broken, install, install_built, probe, status, version, world},
    terminal::{ESC, IDLE, Terminal},
    wait_until,
};

/// A terminal in which the plugin `one` shows "is first".
fn running(world: &World) -> Terminal {
    install(world, "one", &answering("first"));
    let terminal = Terminal::open(world, &[]);
    terminal.wait_for("is first");
    terminal
}

#[test]
fn a_save_is_marked_and_only_a_reload_swaps_it_in() {
    let world = world();
    let mut terminal = running(&world);
    terminal.submit("/reload").wait_for("No plugin has changed.");
    terminal.submit("/plugins").wait_for("one         running");
    install(&world, "one", &answering("second"));
    terminal.wait_for("source changed");
    terminal.send(ESC).wait_for("is first");
    terminal.submit("/reload").wait_for("is second");

    install(&world, "one", &broken());
    assert_has(terminal.submit("/reload one").wait_for("plugin.rs:5:20"), "is second");
}

#[test]
fn with_watch_each_save_is_swapped_in() {
    let world = world();
    world.configure("[plugins.one]\nwatch = true");
    let terminal = running(&world);
    let source = install(&world, "one", &answering("second"));
    terminal.wait_for("is second");
    // As editors save: a new file takes the old one's name.
    let saved = world.write(source.with_file_name(".plugin.rs.swp"), answering("third"));
    std::fs::rename(saved, source).unwrap();
    terminal.wait_for("is third");
}

#[test]
fn another_terminal_reloads_it_in_every_instance() {
    let world = world();
    let terminals = [running(&world), running(&world)];
    install(&world, "one", &answering("second"));
    assert_has(world.altatui(&["plugin", "reload", "one"]).succeeds().stdout, "is running");
    terminals.iter().for_each(|terminal| drop(terminal.wait_for("is second")));

    install(&world, "one", &broken());
    world.altatui(&["plugin", "reload", "one"]).exits(1, "The last good version is running");
    assert_eq!(status(&world, "one")["state"], "running");
    assert_eq!(status(&world, "mcp")["id"], "mcp");
    world.altatui(&["plugin", "disable", "one"]).succeeds();
    terminals.iter().for_each(|terminal| drop(terminal.wait_for_no("is second")));
}

#[test]
fn a_swap_in_mid_run_takes_effect_at_the_next_step() {
    let world = world();
    let (mut terminal, gate) = (running(&world), Gate::default());
    world.model.play([version().and_wait(&gate), version(), Reply::text("Done.")]);
    terminal.submit("go");
    world.model.request(0);
    install(&world, "one", &answering("second"));
    terminal.submit("/reload").wait_for("is second");
    gate.open();
    terminal.wait_for_idle("Done.");
    assert_eq!(world.model.results(), ["first", "second"]);
}

#[test]
fn restart_builds_the_edit_and_goes_on_in_the_same_session() {
    let world = world();
    let mut terminal = running(&world);
    world.model.play([Reply::text("Noted."), version(), Reply::text("Done.")]);
    terminal.submit("remember me").wait_for_idle("Noted.");
    install(&world, "one", &answering("second"));
    terminal.submit("/restart").wait_for("is second");
    terminal.submit("go on").wait_for_idle("Done.");
    assert_eq!(world.model.results(), ["second"]);
    assert_has(&world.model.last_request().said_by("user")[0], "remember me");
}

#[test]
fn a_plugin_asks_and_reloads_itself_from_a_hook_and_leaves_no_process() {
    let world = world();
    install_built(&world, "probe", PROBE);
    let mut terminal = Terminal::open(&world, &["--permission-mode", "auto"]);
    let [ask, reload] = ["ask", "reload"].map(|it| Reply::shell(&format!("echo before {it}")));
    world.model.play([probe("child"), ask, reload, Reply::text("Done.")]);
    terminal.submit("go").choose(1).wait_for("Name?");
    terminal.submit("Ada").wait_for("Colour?");
    terminal.submit("green").wait_for_idle("Done.");
    let results = world.model.results();
    assert_eq!(results[1..], ["before ask\n", "before reload\n"]);
    wait_until("the old version is gone", || !results[0].split(' ').any(is_alive));

    world.model.play([probe("child"), Reply::text("Again.")]);
    terminal.submit("go").wait_for_idle("Again.");
    terminal.submit("/exit").wait_for_exit();
    let processes = world.model.results().remove(3);
    wait_until("the new version is gone", || !processes.split(' ').any(is_alive));
}

#[test]
fn a_run_waits_for_a_build_in_plain_sight_and_the_user_can_skip_that() {
    let mut world = World::new();
    // Builds take turns by this lock, so the plugin's waits for as long as the test likes.
    let lock = world.write(world.elsewhere().join("builds/alta.lock"), "");
    world.set("ALTA_PLUGIN_TARGET_DIR", lock.parent().unwrap());
    let held = std::fs::File::open(lock).unwrap();
    held.lock().unwrap();
    install(&world, "one", &answering(""));
    world.model.play([Reply::text("Done.")]);
    let mut terminal = Terminal::open(&world, &[]);
    terminal.wait_for(IDLE);
    terminal.submit("go").wait_for("Waiting for plugin one");
    assert!(world.model.requests().is_empty());
    assert_has(terminal.send(ESC).wait_for_idle("Done."), "Going on without plugin one");
    assert_lacks(world.model.last_request().tool_names().join(" "), "version");
    terminal.submit("/exit").wait_for_exit();
}

#[test]
fn the_time_that_the_user_takes_in_a_hooks_dialog_is_not_the_hooks() {
    let world = world();
    install_built(&world, "probe", PROBE);
    world.model.play([Reply::shell("echo before ask"), Reply::text("Done.")]);
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("go").wait_for("Sure?");
    // The question is not armed at once, so this much passes in any case.
    let asked = std::time::Instant::now();
    terminal.choose(1).wait_for("Name?");
    terminal.submit("Ada").wait_for("Colour?");
    let open_for = asked.elapsed().as_millis();
    terminal.submit("green").wait_for_idle("Done.");
    let report = world.altatui(&["plugin", "status", "probe"]).succeeds().stdout;
    let counted = report.split_once(" calls, ").unwrap().1.split_once(" ms").unwrap().0;
    assert!(counted.parse::<u128>().unwrap() < open_for, "{open_for} ms in dialogs:\n{report}");
}
