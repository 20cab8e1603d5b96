//! A plugin that misbehaves harms only itself, and none outlives its engine.

use std::fs;

use crate::support::{
    Reply, assert_has, assert_lacks, is_alive,
    plugins::{PROBE, answering, install, install_built, probe, status, version, world},
    wait_until,
    world::{AUTO, KEY},
};

#[test]
fn a_panic_or_an_error_fails_the_call_and_the_process_goes_on() {
    let world = world();
    install_built(&world, "probe", PROBE);
    let results = world.results(&[], ["child", "panic", "error", "child"].map(probe));
    assert_eq!(results[1..3], ["Plugin probe: panicked: on purpose", "Plugin probe: as asked"]);
    assert_eq!(results[0].split(' ').next(), results[3].split(' ').next());
    assert_has(status(&world, "probe")["log"].to_string(), "panicked at plugin.rs:14");
}

#[test]
fn restarts_back_off_and_stop_and_other_plugins_go_on() {
    let mut world = world();
    world.set("PROBE_POLICY", "continue");
    install_built(&world, "probe", PROBE);
    install(&world, "other", &answering("unharmed"));
    let calls = ["exit", "flood", "huge", "", "exit", ""].map(probe);
    world.model.play(calls.into_iter().chain([version(), Reply::text("Done.")]));
    let told = world.run(&[]).succeeds().stderr;
    let results = world.model.results();
    assert_eq!(results[0], "Plugin probe: it exited with status 3");
    assert_has(&results[1], "it flooded altatui");
    assert_has(&results[2], "it sent a message of over 16 MB");
    assert_eq!(results[3], "fine");
    assert_has(&results[5], "there is no tool `probe`");
    assert_eq!(results[6], "unharmed");
    assert_has(told, "Plugin probe exited with status 3. It keeps failing");
}

#[test]
fn a_plugin_that_is_stuck_is_ended_and_restarted() {
    let world = world();
    install_built(&world, "probe", PROBE);
    let stuck = ["spin", "again", "once more"].map(|it| Reply::shell(&format!("echo before {it}")));
    let results = world.results(AUTO, stuck.into_iter().chain([probe("")]));
    assert_has(&results[0], "did not answer within 2 s");
    assert_eq!(results[3], "fine");
    assert_has(status(&world, "probe")["log"].to_string(), "was stuck in a handler");
}

#[test]
fn its_log_is_bounded_and_holds_no_key() {
    let mut world = world();
    world.set("OPENAI_API_KEY", "sk-from-the-environment");
    install_built(&world, "probe", PROBE);
    world.configure(&format!("[plugins.probe]\nknown = \"{KEY}\""));
    world.results(&[], [probe("key")]);
    assert_has(
        status(&world, "probe")["log"].as_str().unwrap(),
        "variable: Err(NotPresent), option: \"[redacted]\"",
    );
    world.results(&[], [probe("print")]);
    let files = fs::read_dir(world.alta_home.join("logs/plugins")).unwrap();
    let logs: String = files.map(|file| world.read(file.unwrap().path())).collect();
    assert_has(&logs, "at last");
    assert_lacks(&logs, KEY);
    assert!(logs.len() < 2_200_000, "{}", logs.len());
}

#[test]
fn a_reload_and_an_exit_stop_it_in_order_and_leave_none_of_its_processes() {
    let world = world();
    install_built(&world, "probe", PROBE);
    let results = world.results(
        AUTO,
        [probe("child"), Reply::alta(&["plugin", "reload", "probe"]), probe("child")],
    );
    assert_ne!(results[0].split(' ').next(), results[2].split(' ').next());
    assert!(world.has("stopped"));
    let processes = format!("{} {}", results[0], results[2]);
    wait_until("they are gone", || !processes.split(' ').any(is_alive));
}

#[test]
fn killing_the_engine_ends_even_a_stuck_plugin_and_its_children() {
    let world = world();
    install_built(&world, "probe", PROBE);
    world.model.play([probe("child"), probe("spin")]);
    let mut engine = world.command(&["run", "go"]).spawn().unwrap();
    wait_until("the plugin spins", || world.has("spinning"));
    let processes = world.model.results().remove(0);
    assert!(processes.split(' ').all(is_alive));
    engine.kill().unwrap();
    engine.wait().unwrap();
    wait_until("they are gone", || !processes.split(' ').any(is_alive));
}

#[test]
fn a_malformed_message_ends_that_plugin_alone() {
    let world = world();
    let source = "use std::{io::{Read, Write}, os::fd::AsFd};\n\
        fn main() {\n\
        let mut socket = std::fs::File::from(std::io::stdin().as_fd().try_clone_to_owned().unwrap());\n\
        socket.write_all(b\"{\\\"Nonsense\\\": 1}\\n\").unwrap();\n\
        socket.read_to_end(&mut Vec::new()).unwrap();\n\
        }";
    install(&world, "garbled", source);
    install_built(&world, "probe", PROBE);
    world.model.play([probe(""), Reply::text("Done.")]);
    world.run(&[]).exits(0, "Plugin garbled sent a malformed message: unknown variant `Nonsense`");
    assert_eq!(world.model.results(), ["fine"]);
}
