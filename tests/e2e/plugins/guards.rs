//! Ways in which a guard could be put out of action without the user's word.

use std::fs;

use crate::support::{
    Reply, World, assert_has,
    plugins::{SHOUT, install, install_built, world},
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
