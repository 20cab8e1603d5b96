//! A home on a disk that fills up, made by bubblewrap, and on one that strace passes off as NFS.

use std::{os::unix::fs::MetadataExt, process::Command};

use serde_json::json;

use crate::support::{
    Reply, World, assert_has,
    terminal::Terminal,
    world::{AUTO, BINARY, Ran},
};

/// altatui, with the system calls in `calls` tampered with.
fn tampered(world: &World, calls: &str, how: &str) -> Command {
    let mut strace = world.program("strace");
    strace.args(["-f", "--seccomp-bpf", "-o", "/dev/null", "-e", &format!("trace={calls}")]);
    strace.args(["-e", &format!("inject={calls}:{how}"), BINARY]);
    strace
}

/// To it, every file system has the type of NFS. The locks are still those of the local disk.
fn on_nfs(world: &World) -> Command {
    tampered(world, "statfs", "poke_exit=@arg2=6969000000000000")
}

fn run(mut binary: Command) -> Ran {
    binary.args(["run", "go"]).output().unwrap().into()
}

fn journal(world: &World) -> String {
    world.database().pragma_query_value(None, "journal_mode", |row| row.get(0)).unwrap()
}

#[test]
fn on_nfs_instances_do_without_shared_memory_and_so_does_the_machine_that_serves_it() {
    let world = World::new();
    world.results(&[], []);
    assert_eq!(journal(&world), "wal");
    world.model.play([Reply::text("Done.")]);
    run(on_nfs(&world)).succeeds();
    assert_eq!(journal(&world), "delete");
    world.work_side_by_side(8, |n| if n < 6 { on_nfs(&world) } else { world.command(&[]) });
    assert_eq!(journal(&world), "delete");
}

#[test]
fn on_nfs_a_database_that_another_machine_has_in_shared_memory_is_left_alone() {
    let world = World::new();
    world.model.play(["First.", "Second."].map(Reply::text));
    let mut local = Terminal::open(&world, &["go"]);
    local.wait_for_idle("First.");
    run(on_nfs(&world)).exits(2, "end that one");
    local.submit("/exit").wait_for_exit();
    world.wait_for_no_process();
    assert_eq!(run(on_nfs(&world)).succeeds().stdout, "Second.\n");
}

#[test]
fn a_file_whose_owner_cannot_be_handed_on_is_written_in_place() {
    let world = World::new();
    let file = world.write("theirs", "one and more");
    let before = file.metadata().unwrap().ino();
    let edit = json!({"path": "theirs", "old_string": "one and more", "new_string": "two"});
    world.model.play([Reply::call("replace_in_file", edit), Reply::text("Done.")]);
    run(tampered(&world, "fchown", "error=EPERM")).succeeds();
    assert_eq!((world.read("theirs"), file.metadata().unwrap().ino()), ("two".into(), before));
}

#[test]
fn a_full_disk_is_reported_spoils_no_file_and_loses_nothing_once_there_is_room() {
    let mut world = World::new();
    let (home, kept) = (world.home.to_str().unwrap().to_owned(), world.elsewhere().join("kept"));
    world.write("notes", "precious");
    std::fs::rename(&home, &kept).unwrap();
    std::fs::create_dir_all(&world.project).unwrap();
    world.set("KEPT", kept);
    let script = "cp -a \"$KEPT/.\" ~ && cd ~/project && \"$0\" \"$@\" && \"$0\" run --continue last && cat notes";
    let small_home = ["--dev-bind", "/", "/", "--size", "4000000", "--tmpfs", &home];
    let line = [&small_home[..], &["sh", "-c", script, BINARY], AUTO].concat();
    let mut terminal = Terminal::spawn(&world, "bwrap", &line, (200, 50));
    let edit = json!({"path": "notes", "old_string": "precious", "new_string": "x".repeat(20_000)});
    world.model.play([
        Reply::text("Early."),
        Reply::shell("cat /dev/zero > ~/filler"),
        Reply::call("replace_in_file", edit),
        Reply::text("While full."),
        Reply::text("Resumed."),
    ]);
    terminal.wait_for("~/project");
    terminal.submit("first").wait_for_idle("Early.");
    terminal.submit("second").wait_for_idle("While full.");
    assert_has(terminal.history(), "the session is not being saved");
    assert_has(&world.model.results()[1], "No space left on device");
    terminal.submit("!rm ~/filler").wait_for_idle("saved again, with nothing lost");
    assert_eq!(terminal.submit("/exit").wait_for_exit(), 0, "{}", terminal.screen());
    assert_has(terminal.screen(), "Resumed.\nprecious");
    for part in ["Early.", "second", "While full."] {
        assert_has(world.model.last_request().body, part);
    }
}
