//! Ways in which a guard could be put out of action without the user's word.

use std::fs;

use crate::support::{
    Reply, World, assert_has,
    plugins::{PROBE, SHOUT, install, install_built, status, world},
    terminal::Terminal,
    world::AUTO,
};

fn forced() -> Reply {
    Reply::shell("echo ran --force")
}

/// Has the model look at the plugins, which reads their folders again, and then try the guard.
#[track_caller]
fn assert_guarded(world: &World, terminal: &mut Terminal, answer: &str) {
    world.model.play([Reply::alta(&["plugin", "list"]), forced(), Reply::text(answer)]);
    terminal.submit("go").wait_for_idle(answer);
    assert_has(world.model.results().pop().unwrap(), "Blocked by plugin shout");
}

#[test]
fn a_folder_that_appears_in_the_project_shadows_nothing_until_it_is_trusted() {
    let world = world();
    install_built(&world, "shout", SHOUT);
    let mut terminal = Terminal::open(&world, AUTO);
    terminal.wait_for("0 shouts");
    fs::create_dir_all(world.project.join(".alta/plugins/shout")).unwrap();
    assert_guarded(&world, &mut terminal, "Still.");
}

#[test]
fn a_guard_that_is_switched_on_again_by_hand_runs_again() {
    let world = world();
    install_built(&world, "shout", SHOUT);
    let (file, config) =
        (world.alta_home.join("config.toml"), world.read(world.alta_home.join("config.toml")));
    world.configure("[plugins.shout]\nenabled = false");
    let mut terminal = Terminal::open(&world, AUTO);
    world.write(file, config);
    assert_guarded(&world, &mut terminal, "Again.");
}

#[test]
fn a_guard_that_fails_its_very_first_start_is_missed() {
    let world = world();
    install(
        &world,
        "shout",
        &SHOUT.replace(".run()", ".on_start(async |_| Err(\"no\".into())).run()"),
    );
    assert_has(world.result(forced()), "could not check this call");
    install(&world, "shout", "a mistake");
    assert_has(world.result(forced()), "could not check this call");
}

#[test]
fn a_projects_plugin_is_built_by_name_after_an_edit_and_its_leftovers_need_no_trust() {
    let world = world();
    world.altatui(&["plugin", "create", "ours", "--project"]).succeeds();
    let source = world.write(".alta/plugins/ours/plugin.rs", SHOUT);
    world.run(&[]).exits(2, "stale");
    world.altatui(&["plugin", "build", "ours"]).succeeds();
    world.altatui(&["trust", "status"]).succeeds();
    fs::remove_file(source).unwrap();
    world.results(&[], []);
}

#[test]
fn a_call_that_a_guard_could_not_check_is_the_users_to_deny_or_let_go() {
    let world = world();
    install_built(&world, "probe", PROBE);
    let calls = ["error", "panic", "hang", "exit"].map(|it| format!("echo before {it}"));
    world.model.play(calls.iter().map(|it| Reply::shell(it)).chain([Reply::text("Done.")]));
    let mut terminal = Terminal::open(&world, AUTO);
    terminal.submit("go");
    for (option, cause) in [(1, "as asked"), (2, "panicked: on purpose"), (3, "within 2 s")] {
        assert_has(terminal.wait_for(cause), "Plugin probe could not check a tool call");
        terminal.choose(option);
    }
    terminal.wait_for_idle("Done.");
    let results = world.model.results();
    assert_has(&results[0], "Blocked by plugin probe");
    assert_eq!(results[1..], ["before panic\n", "before hang\n", "before exit\n"]);
    assert_eq!(status(&world, "probe")["state"], "disabled");
}

#[test]
fn a_guard_that_chooses_to_block_when_it_fails_asks_nobody() {
    let mut world = world();
    world.set("PROBE_POLICY", "block");
    install_built(&world, "probe", PROBE);
    world.model.play([Reply::shell("echo before error"), Reply::text("Done.")]);
    Terminal::open(&world, AUTO).submit("go").wait_for_idle("Done.");
    assert_has(&world.model.results()[0], "Blocked by plugin probe: it could not check");
}
