//! Checkpoints: `/undo`, `/redo` and `/diff`.

use std::{
    fs::{self, File},
    os::unix::fs::PermissionsExt,
};

use serde_json::json;

use crate::support::{
    Reply, World, assert_has, assert_lacks, model::Gate, terminal::Terminal, world::AUTO,
};

/// Has a run make these calls, and opens its session in the TUI.
fn after(world: &World, calls: impl IntoIterator<Item = Reply>) -> Terminal {
    world.results(AUTO, calls);
    Terminal::open(world, &["--continue"])
}

#[test]
fn undo_and_redo_cover_what_commands_did_also_outside_git() {
    let world = World::new();
    fs::remove_dir(world.project.join(".git")).unwrap();
    for file in ["edited", "gone/deep/file", "moved", "script", "becomes-folder"] {
        world.write(file, file);
    }
    let command = "echo more >> edited; rm -r gone becomes-folder; mv moved there; chmod 700 script; ln -s edited link
                   mkdir -p becomes-folder/x; echo > becomes-folder/x/y";
    let mut terminal = after(&world, [Reply::write("written", "new"), Reply::shell(command)]);
    assert_has(terminal.submit("/undo").wait_for("Undid \"go\" in 9 files"), "Not covered");
    for file in ["edited", "gone/deep/file", "moved", "script", "becomes-folder"] {
        assert_eq!(world.read(file), file);
    }
    assert_eq!(world.project.read_dir().unwrap().count(), 5);
    assert_eq!(world.project.join("script").metadata().unwrap().permissions().mode() & 0o100, 0);

    terminal.submit("/redo").wait_for("Redid \"go\" in 9 files");
    assert_eq!(world.read("link"), "editedmore\n");
    assert!(world.has("becomes-folder/x/y") && world.has("written") && !world.has("gone"));
    terminal.submit("/redo").wait_for("nothing to redo");
}

#[test]
fn what_the_user_changed_since_is_left_alone_and_the_model_is_told() {
    let world = World::new();
    let mut terminal = after(&world, [Reply::shell("echo agent > ours; echo agent > shared")]);
    world.write("shared", "user");
    world.write("theirs", "user");
    terminal.submit("/undo").wait_for("shared (it has changed since)");
    assert!(!world.has("ours") && world.read("shared") == "user" && world.has("theirs"));
    world.model.play([Reply::text("Noted.")]);
    terminal.submit("next").wait_for("Noted.");
    assert_has(world.model.last_request().body, "The user ran /undo");
    assert!(!terminal.submit("/diff").wait_for("+++ shared").contains("+++ ours"));
}

#[test]
fn a_turn_of_edits_claims_nothing_that_the_user_saved_meanwhile() {
    let (world, gate) = (World::new(), Gate::default());
    world.write(".gitignore", "ignored");
    world.model.play([Reply::write("ignored", "agent"), Reply::text("Done.").and_wait(&gate)]);
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("go").wait_for("Done.");
    world.write("theirs", "user");
    gate.open();
    terminal.wait_for_idle("Done.");
    terminal.submit("/undo").wait_for("in 1 file");
    assert!(world.has("theirs") && !world.has("ignored"));
}

#[test]
fn a_file_of_which_there_is_no_copy_is_never_deleted() {
    let world = World::new();
    world.write(".gitignore", ".env\nsecret\n");
    world.write(".env", "mine");
    world.write("secret", "mine");
    world.write("kept", "same");
    File::create(world.project.join("large")).unwrap().set_len(17 << 20).unwrap();
    // Time for the files above to count as older than the turn.
    world.results(AUTO, [Reply::shell("sleep 0.1")]);
    let mut terminal =
        after(&world, [Reply::shell("echo kept > .gitignore; mv .env shown; echo >> large")]);
    let screen = terminal.submit("/undo").wait_for("Not covered");
    ["in 1 file", "large (no copy", "shown (no copy"]
        .iter()
        .for_each(|part| assert_has(&screen, part));
    assert!(["shown", "secret", "kept", "large"].iter().all(|file| world.has(file)));
}

#[test]
fn a_checkpoint_that_fails_is_reported_and_never_restored() {
    let world = World::new();
    let blocker = world.write(world.alta_home.join("checkpoints"), "");
    world.model.play([Reply::shell("touch made"), Reply::text("Done.")]);
    world.run(AUTO).exits(0, "It cannot be undone");
    fs::remove_file(blocker).unwrap();
    Terminal::open(&world, &["--continue"]).submit("/undo").wait_for("nothing to undo");
    assert!(world.has("made"));
}

#[test]
fn diff_shows_the_turns_that_stand() {
    let world = World::new();
    world.write("a", "one\n```\n");
    world.results(AUTO, [Reply::shell("echo two >> a")]);
    world.results(&["--continue"], [Reply::write("b", "second turn\n")]);
    let mut terminal = Terminal::open(&world, &["--continue"]);
    terminal.submit("/undo").wait_for("in 1 file");
    let screen = terminal.submit("/diff").wait_for("+two");
    assert_has(&screen, "+++ a\n");
    assert_lacks(&screen, "+++ b");
}

#[test]
fn an_ignored_file_that_a_command_rewrote_is_not_taken_for_a_new_one() {
    let world = World::new();
    world.write(".gitignore", ".env\nsecret\n");
    world.write(".env", "A=1 B=1");
    world.write("secret", "1");
    let edit = Reply::call(
        "replace_in_file",
        json!({"path": ".env", "old_string": "B=1", "new_string": "B=2"}),
    );
    let mut terminal =
        after(&world, [Reply::shell("sed -i s/1/2/ .env secret; echo .env > .gitignore"), edit]);
    terminal.submit("/undo").wait_for("secret (no copy");
    assert_eq!((world.read(".env"), world.read("secret")), ("A=2 B=1".into(), "2".into()));
}

#[test]
fn every_file_that_git_tracks_is_covered_whatever_ignore_files_say() {
    let world = World::new();
    world.write("../.gitignore", "*");
    world.write(".ignore", "docs");
    world.write(".gitignore", "gen");
    let files = ["main.c", "docs/a", "gen/t.c"];
    files.iter().for_each(|file| _ = world.write(file, "mine"));
    assert!(
        world.program("sh").args(["-c", "git init -q && git add -f ."]).status().unwrap().success()
    );
    let mut terminal = after(
        &world,
        [Reply::shell("echo lost | tee main.c docs/a gen/t.c"), Reply::call("list_dir", json!({}))],
    );
    assert_has(&world.model.results()[1], "main.c");
    terminal.submit("/undo").wait_for("in 3 files");
    files.iter().for_each(|file| assert_eq!(world.read(file), "mine"));
}

#[test]
fn what_another_session_changed_during_the_turn_stays() {
    let (world, gate) = (World::new(), Gate::default());
    world.model.play([Reply::shell("touch ours"), Reply::text("Waiting").and_wait(&gate)]);
    let mut terminal = Terminal::open(&world, AUTO);
    terminal.submit("go").wait_for("\nWaiting");
    world.results(AUTO, [Reply::write("edited", "theirs"), Reply::shell("touch touched")]);
    gate.open();
    terminal.wait_for_idle("Waiting");
    terminal.submit("/undo").wait_for("in 1 file");
    assert!(!world.has("ours") && world.has("edited") && world.has("touched"));
}

#[test]
fn the_working_folder_stays_though_undo_leaves_it_empty() {
    let world = World::new();
    fs::create_dir(world.project.join("new")).unwrap();
    world.results(&["-C", "new"], [Reply::write("deep/file", "x")]);
    Terminal::open(&world, &["-C", "new", "--continue"]).submit("/undo").wait_for("in 1 file");
    assert!(world.has("new") && !world.has("new/deep"));
}

#[test]
fn only_the_folders_that_the_turn_made_go_with_their_files() {
    let world = World::new();
    world.write(".gitignore", "ignored");
    let folders = ["before", "by-command", "after", "ignored"];
    folders.iter().for_each(|it| fs::create_dir(world.project.join(it)).unwrap());
    world.write("emptied/file", "");
    let command = "mkdir by-command/new made; touch by-command/new/file; rm emptied/file";
    let write = |folder| Reply::write(&format!("{folder}/new/file"), "x");
    let later = ["after", "ignored", "made"].map(write);
    let mut terminal =
        after(&world, [write("before"), Reply::shell(command)].into_iter().chain(later));
    terminal.submit("/undo").wait_for("in 6 files");
    for folder in folders {
        assert!(world.has(folder) && !world.has(format!("{folder}/new")), "{folder}");
    }
    assert!(!world.has("made"));
    terminal.submit("/redo").wait_for("Redid");
    assert!(world.has("emptied") && !world.has("emptied/file"));
}

#[test]
fn what_is_not_covered_is_told_only_where_there_may_be_any() {
    let undo_twice = |calls: Vec<Reply>| {
        let world = World::new();
        world.write(".gitignore", "ignored");
        after(&world, calls).submit("/undo").submit("/undo").wait_for("nothing to undo")
    };
    assert_lacks(undo_twice(vec![Reply::write("inside", "x")]), "Not covered");
    let outside = vec![Reply::write("inside", "x"), Reply::write("../outside", "x")];
    assert_has(undo_twice(outside), "Not covered");
    assert_has(undo_twice(vec![Reply::shell("touch ignored")]), "nothing to undo. Not covered");
}

#[test]
fn an_undo_that_passes_over_a_later_command_says_what_is_not_covered() {
    let world = World::new();
    world.write(".gitignore", "ignored");
    world.results(AUTO, [Reply::write("inside", "x")]);
    world.results(&[AUTO, &["--continue"]].concat(), [Reply::shell("touch ignored")]);
    Terminal::open(&world, &["--continue"]).submit("/undo").wait_for("Not covered");
    assert!(!world.has("inside") && world.has("ignored"));
}

#[test]
fn a_folder_that_a_command_made_goes_with_the_ignored_file_that_an_edit_put_there() {
    let world = World::new();
    world.write(".gitignore", "*.log");
    let calls = [Reply::shell("mkdir made"), Reply::write("made/x.log", "x")];
    after(&world, calls).submit("/undo").wait_for("Undid");
    assert!(!world.has("made"));
}
