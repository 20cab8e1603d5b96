//! One plugin amid several things at once: calls, dialogs, sessions, projects and other altatuis.

use std::{fs, os::unix::fs::PermissionsExt, thread};

use serde_json::json;

use crate::support::{
    Reply, World, assert_has, assert_lacks,
    model::Gate,
    plugins::{install_built, status, world},
    terminal::*,
    wait_until,
    world::AUTO,
};

const CLERK: &str = include_str!("../../support/probe/clerk.rs");

fn clerk() -> World {
    let world = World::new();
    install_built(&world, "clerk", CLERK);
    world
}

fn open(world: &World) -> Terminal {
    let terminal = Terminal::open(world, AUTO);
    terminal.wait_for("clerk[+]");
    terminal
}

#[test]
fn an_open_view_buys_a_hook_no_time() {
    let (world, gate) = (clerk(), Gate::default());
    let call = json!({"command": "echo hang"});
    world.model.play([Reply::text("Wait").and_wait(&gate).and_call("shell_command", call)]);
    let mut terminal = open(&world);
    terminal.submit("go").wait_for("Wait");
    terminal.submit("/page").wait_for("a page");
    gate.open();
    terminal.wait_for("did not answer within 2 s");
}

#[test]
fn a_call_that_is_stopped_in_a_hook_is_told_as_stopped() {
    let world = clerk();
    world.model.play([Reply::shell("echo hang"), Reply::text("Done.")]);
    let mut terminal = open(&world);
    terminal.submit("go");
    wait_until("it judges", || world.has("judging"));
    assert_has(terminal.send(ESC).wait_for_idle("Stopped."), "echo hang");
    terminal.submit("on").wait_for_idle("Done.");
    assert_has(&world.model.results()[0], "stopped");
}

#[test]
fn ctrl_c_at_a_hooks_question_stops_the_run() {
    let world = clerk();
    world.model.play([Reply::shell("echo ask")]);
    let mut terminal = open(&world);
    terminal.submit("go").wait_for("May it?");
    assert_lacks(terminal.send(ctrl('c')).wait_for_idle("Stopped."), "May it?");
    assert_eq!(world.model.requests().len(), 1);
}

#[test]
fn a_hooks_question_waits_in_its_own_session_and_plugins_know_which_is_shown() {
    let (world, gate) = (clerk(), Gate::default());
    let call = json!({"command": "echo ask"});
    let asking = Reply::text("Wait").and_wait(&gate).and_call("shell_command", call);
    world.model.play([asking, Reply::text("Done.")]);
    let mut terminal = open(&world);
    terminal.submit("first").wait_for("Wait");
    terminal.submit("/new").wait_for("clerk[++]");
    gate.open();
    assert_lacks(terminal.wait_for("1 waiting"), "May it?");
    terminal.send(ctrl('t')).submit("first").wait_for("May it?");
    terminal.choose(1).wait_for_idle("Done.");
    terminal.wait_for("clerk[++-+]");
    assert_eq!(world.model.results(), ["ask\n"]);
}

#[test]
fn what_a_hook_masks_is_not_kept_and_a_picture_that_no_server_takes_is_left_out() {
    let world = clerk();
    world.write("secret", "hunter2");
    let picture = Reply::call("picture", json!({"base64": "AAAA"}));
    world.model.play([Reply::shell("cat secret"), picture, Reply::text("Done.")]);
    let mut terminal = open(&world);
    assert_has(terminal.submit("go").wait_for_idle("Done."), "[masked]");
    assert_lacks(terminal.history(), "hunter2");
    assert_has(&world.model.results()[1], "An image is left out: it is no PNG");
    assert_lacks(world.model.last_request().json().to_string(), "image_url");
}

#[test]
fn too_many_cards_are_left_out_and_their_plugin_goes_on() {
    let world = clerk();
    let mut terminal = open(&world);
    terminal.submit("/cards");
    wait_until("it has ended", || terminal.history().contains("all dealt"));
    let report = status(&world, "clerk");
    assert_eq!(report["state"], "running");
    assert_eq!(report["problems"], json!(["A card was left out, since over 100 came within 5 s."]));
}

#[test]
fn no_update_of_saved_data_is_lost_between_several_altatuis() {
    let world = clerk();
    world.altatui(&["plugin", "build", "clerk"]).succeeds();
    thread::scope(|scope| {
        (0..4).for_each(|_| drop(scope.spawn(|| world.altatui(&["count"]).succeeds())));
    });
    assert_eq!(world.read(world.alta_home.join("plugin-data/clerk/count.json")), "80\n");
}

#[test]
fn saved_floats_come_back_exactly_and_can_be_updated() {
    let world = clerk();
    world.altatui(&["plugin", "build", "clerk"]).succeeds();
    assert_eq!(world.altatui(&["prices"]).succeeds().stdout, "true\n");
}

#[test]
fn a_projects_plugin_has_a_database_of_its_own_that_gives_back_what_was_put_in() {
    let world = world();
    install_built(&world, "clerk", CLERK);
    let add_row = || {
        world.altatui(&["plugin", "build", "clerk"]).succeeds();
        world.altatui(&["tables"]).succeeds().stdout
    };
    let one_row = "[{\"flag\":true,\"list\":[1,\"a\"]}]\n";
    assert_eq!(add_row(), one_row);
    let source = world.alta_home.join("plugins/clerk");
    world.altatui(&["plugin", "add", source.to_str().unwrap(), "--project"]).succeeds();
    assert_eq!(add_row(), one_row);
}

#[test]
fn a_plugin_that_crashes_after_the_cache_was_deleted_is_built_again() {
    let world = world();
    install_built(&world, "clerk", CLERK);
    let mut terminal = open(&world);
    terminal.submit("/new").wait_for("clerk[+-+]");
    fs::remove_dir_all(world.alta_home.join("cache")).unwrap();
    assert_eq!(world.kill("bin/clerk-"), 1);
    terminal.wait_for("clerk[+]");
}

#[test]
fn a_plugin_that_crashes_while_its_next_version_is_built_is_restarted() {
    let mut world = clerk();
    let (building, release) = (world.project.join("building"), world.project.join("release"));
    let script = format!(
        "#!/bin/sh\ntouch {building:?}; until test -e {release:?}; do sleep 0.05; done; exit 1"
    );
    let cargo = world.write(world.elsewhere().join("bin/cargo"), script);
    fs::set_permissions(cargo, fs::Permissions::from_mode(0o755)).unwrap();
    world.set("PATH", format!("{}/bin:/usr/bin:/bin", world.elsewhere().display()));
    world.model.play([Reply::alta(&["plugin", "build", "clerk"]), Reply::text("Done.")]);
    let mut terminal = open(&world);
    world.write(world.alta_home.join("plugins/clerk/plugin.rs"), format!("{CLERK}// Edited.\n"));
    terminal.submit("go");
    wait_until("it builds", || building.exists());
    assert_eq!(world.kill("bin/clerk-"), 1);
    wait_until("it is gone", || !terminal.history().contains("clerk["));
    world.write(release, "");
    terminal.wait_for("It is being restarted");
    terminal.wait_for("clerk[+]");
}
