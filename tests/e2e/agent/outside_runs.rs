//! What plugins can rely on outside the steps of a run: across a crash, and in `/compact` and `!`.

use std::{fs, os::unix::fs::PermissionsExt};

use crate::support::{
    Reply, World, assert_has, assert_lacks,
    plugins::{every, seen},
    terminal::Terminal,
    witness,
};

fn long_session(world: &World) {
    world.write("notes", "the password is hunter2\n".repeat(100));
    world.results(&[], vec![Reply::read("notes"); 3]);
}

#[test]
fn a_conversation_never_goes_to_another_provider_while_its_plugin_is_down() {
    let world = every(&["provider", "services"]);
    let mut terminal = Terminal::open(&world, &["--model", "echo:two", "go"]);
    terminal.wait_for_idle("two saw 5 tools");
    terminal.submit("/order shell kill -9 $PPID").wait_for("It is being restarted");
    terminal.submit("again");
    terminal.wait_for_screen("a second answer", |it| it.matches("two saw 5 tools").count() == 2);
    world.altatui(&["plugin", "disable", "every"]).succeeds();
    terminal.wait_for_idle("there is no provider `echo`");
    terminal.submit("more").wait_for("No model is set up");
    assert!(world.model.requests().is_empty());
    world.altatui(&["plugin", "enable", "every"]).succeeds();
    terminal.wait_for_screen("the model is back", |it| {
        it.trim_end().lines().last().unwrap().contains("two")
    });
}

#[test]
fn nor_does_one_that_is_resumed_or_begun_while_it_is_down() {
    let world = every(&["provider"]);
    world.run(&["--model", "echo:two"]).succeeds();
    world.altatui(&["plugin", "disable", "every"]).succeeds();
    world.run(&["--continue"]).exits(2, "used echo:two, whose provider is gone");
    world.run(&["--model", "echo:two"]).exits(1, "plugin every's, which is not running");
    assert!(world.model.requests().is_empty());
}

#[test]
fn compact_sends_nothing_while_a_required_plugin_is_down() {
    let world = World::new();
    long_session(&world);
    world.configure("[plugins.absent]\nrequired = true");
    let mut terminal = Terminal::open(&world, &["--continue"]);
    terminal.submit("/compact").wait_for_idle("The required plugin absent is not running");
    assert_eq!(world.model.requests().len(), 4);
}

#[test]
fn what_a_plugin_keeps_from_the_provider_is_kept_from_a_summary_too() {
    let world = every(&["requests"]);
    long_session(&world);
    world.model.play([Reply::text("In short.")]);
    Terminal::open(&world, &["--continue"]).submit("/compact").wait_for_idle("Compacted");
    let request = world.model.last_request().body;
    assert_has(&request, "the password is *******");
    assert_lacks(&request, "hunter2");
}

#[test]
fn a_slash_command_waits_for_a_plugin_that_is_known_to_want_it() {
    let mut world = every(&["runs"]);
    world.results(&[], []);
    // Its next build waits for the test and then fails, so that the last version stands in.
    let source = world.alta_home.join("plugins/every/plugin.rs");
    world.write(&source, world.read(&source) + "\n// Edited.\n");
    let release = world.project.join("release");
    let script = format!("#!/bin/sh\nuntil test -e {release:?}; do sleep 0.05; done; exit 1");
    let cargo = world.write(world.elsewhere().join("bin/cargo"), script);
    fs::set_permissions(cargo, fs::Permissions::from_mode(0o755)).unwrap();
    world.set("PATH", format!("{}/bin:/usr/bin:/bin", world.elsewhere().display()));
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("/usage").wait_for("Waiting for plugin every");
    world.write(release, "");
    terminal.wait_for("Intercepted.");
}

#[test]
fn the_users_own_command_passes_the_hook_before_a_call() {
    let world = witness::world();
    world.results(&[], []);
    Terminal::open(&world, &[]).submit("!touch blocked").wait_for_idle("not that");
    assert!(!world.has("blocked"));
}

#[test]
fn a_config_that_is_read_again_is_news_only_if_it_has_changed() {
    let world = every(&["events"]);
    world.results(&[], vec![Reply::alta(&["plugin", "list"]); 2]);
    assert!(seen(&world).iter().all(|it| it["event"] != "ConfigChanged"));
}
