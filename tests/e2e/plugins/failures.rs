//! Each kind of handler, in a plugin that errs, panics or hangs there.

use serde_json::json;

use crate::support::{
    Reply, World, assert_has,
    plugins::{every, install_built, seen, status},
    terminal::{ESC, Terminal},
    wait_until,
    world::AUTO,
};

const FAULTY: &str = include_str!("../../support/probe/faulty.rs");
/// Each way to fail, with the cause that altatui gives.
const FAILURES: [(&str, &str); 3] =
    [("error", "as asked"), ("panic", "panicked: as asked"), ("hang", "it did not answer")];

/// A world whose plugin `faulty` fails at this moment alone.
fn failing(moment: &str, how: &str) -> World {
    let world = World::new();
    install_built(&world, "faulty", FAULTY);
    world.configure(&format!("[plugins.faulty]\nat = \"{moment}\"\nhow = \"{how}\""));
    world
}

#[track_caller]
fn wait_for_log(world: &World, plugin: &str, line: &str) {
    let log = world.alta_home.join(format!("logs/plugins/{plugin}.log"));
    wait_until(line, || world.has(&log) && world.read(&log).contains(line));
}

#[test]
fn every_hook_that_errs_panics_or_hangs_is_logged_and_skipped() {
    for (how, cause) in FAILURES {
        let mut world =
            every(&["tools", "runs", "requests", "config", "events", "deltas", "settings"]);
        world.configure(&format!("fail = \"{how}\""));
        world.set("HOOK_MS", if how == "hang" { "100" } else { "30000" });
        let set = Reply::alta(&["settings", "set", "every.count", "2"]);
        let calls = [Reply::shell("seq 500"), Reply::shell("touch allowed"), set];
        let overflow = [Reply::error(400, "context_length_exceeded"), Reply::text("Summary.")];
        world.model.play(calls.into_iter().chain(overflow).chain([Reply::text("Unfinished.")]));
        let mut terminal = Terminal::open(&world, &["--allow", "shell_command(seq *)"]);
        terminal.submit("cancel").choose(1);
        terminal.wait_for_idle("Unfinished.");
        terminal.submit("/usage").wait_for("tokens");
        let first = world.model.request(0);
        assert_eq!(
            (first.said_by("user"), &first.json()["model"]),
            (vec!["cancel".into()], &json!("scripted"))
        );
        world.altatui(&["models"]).succeeds();
        let hooks = "tool_definition permission shell_env tool_result prompt slash_command run_start run_end \
                     compaction instructions model_params messages config models event delta setting_change";
        for hook in hooks.split(' ') {
            wait_for_log(&world, "every", &format!("on_{hook} failed: {cause}"));
        }
        assert_eq!(status(&world, "every")["state"], "running");
    }
}

#[test]
fn one_that_fails_to_start_is_named_and_the_run_goes_on_without_it() {
    for (how, cause) in FAILURES {
        let world = failing("start", how);
        world.model.play([Reply::text("Done.")]);
        let told = match how {
            "hang" => "Plugin faulty was not ready within 10 s".into(),
            _ => format!("Plugin faulty did not start: {cause}"),
        };
        assert_eq!(world.run(&[]).exits(0, &told).stdout, "Done.\n");
        assert_eq!(seen(&world), ["start"]);
        world.wait_for_no_process();
    }
}

#[test]
fn one_whose_activation_or_background_task_fails_goes_on_serving() {
    for (moment, what) in [("activate", "on_activate"), ("task", "a background task")] {
        for (how, cause) in FAILURES {
            let world = failing(moment, how);
            let mut terminal = Terminal::open(&world, &[]);
            // A task may take for ever.
            let is_noted = (moment, how) != ("task", "hang");
            let line = if is_noted { &format!("{what} failed: {cause}") } else { "task began" };
            wait_for_log(&world, "faulty", line);
            terminal.submit("/try").wait_for("faulty: served");
            terminal.submit("/exit").wait_for_exit();
            world.wait_for_no_process();
            assert_eq!(seen(&world).last().unwrap(), "stop");
        }
    }
}

#[test]
fn one_that_fails_as_it_stops_is_noted_and_holds_up_neither_a_reload_nor_the_exit() {
    for moment in ["deactivate", "stop"] {
        for (how, cause) in FAILURES {
            let world = failing(moment, how);
            let calls = [Reply::alta(&["plugin", "reload", "faulty"]), Reply::alta(&["try"])];
            assert_has(&world.results(AUTO, calls)[1], "served");
            world.wait_for_no_process();
            let noted = match how {
                "hang" => "It did not stop within 1 s, and was ended.".into(),
                _ => format!("on_{moment} failed: {cause}"),
            };
            let log = status(&world, "faulty")["log"].to_string();
            assert_eq!(log.matches(&noted).count(), 2, "{log}");
            let stops = seen(&world).iter().filter(|it| *it == "stop").count();
            assert_eq!(stops, if (moment, how) == ("deactivate", "hang") { 0 } else { 2 });
        }
    }
}

#[test]
fn a_command_or_a_sign_in_that_fails_says_so_and_one_that_hangs_holds_up_nothing() {
    for (moment, line, told) in [
        ("command", "/try", "/try of plugin faulty failed"),
        ("sign_in", "/login own", "plugin faulty"),
    ] {
        for (how, cause) in FAILURES {
            let world = failing(moment, how);
            world.model.play([Reply::text("Done.")]);
            let mut terminal = Terminal::open(&world, &[]);
            wait_for_log(&world, "faulty", "task began");
            terminal.submit(line);
            wait_for_log(&world, "faulty", &format!("{moment} began"));
            if how != "hang" {
                terminal.wait_for(&format!("{told}: {cause}"));
            }
            terminal.submit("go").wait_for_idle("Done.");
            terminal.submit("/exit").wait_for_exit();
            world.wait_for_no_process();
            assert_eq!(world.altatui(&["auth", "list"]).stdout, "");
        }
    }
}

#[test]
fn a_renewal_that_fails_ends_the_run_and_keeps_the_token_for_another_try() {
    for (how, cause) in FAILURES {
        let world = failing("refresh", how);
        world.altatui(&["auth", "login", "own"]).succeeds();
        world.run(&["--model", "own"]).exits(1, &format!("plugin faulty: {cause}"));
        let config = world.alta_home.join("config.toml");
        world.write(&config, world.read(&config).replace("\"refresh\"", "\"\""));
        assert_eq!(world.run(&["--model", "own"]).succeeds().stdout, "renewed from first\n");
    }
}

#[test]
fn a_provider_that_fails_ends_the_run_and_one_that_stalls_times_out() {
    for (how, cause) in FAILURES {
        let world = failing("provider", how);
        world.configure("[providers.own]\nstall_timeout_ms = 200\nmax_retries = 0");
        let told = if how == "hang" { "the answer stalled" } else { cause };
        assert_eq!(world.run(&["--model", "own"]).exits(1, told).stdout, "");
    }
}

#[test]
fn an_alta_command_that_fails_tells_the_model_and_one_that_hangs_can_be_stopped() {
    for (how, cause) in FAILURES {
        let world = failing("command", how);
        if how == "hang" {
            world.model.play([Reply::alta(&["try"])]);
            let mut terminal = Terminal::open(&world, &["go"]);
            wait_for_log(&world, "faulty", "command began");
            terminal.wait_for("Esc stops");
            terminal.send(ESC).wait_for_idle("Stopped.");
        } else {
            assert_has(world.result(Reply::alta(&["try"])), cause);
        }
    }
}
