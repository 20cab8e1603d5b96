//! Reading, searching and editing files.

use std::{
    fs::{self, File, Permissions},
    os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink},
};

use serde_json::{Value, json};

use crate::support::{Reply, World, assert_has, assert_lacks, world::AUTO};

fn replacement(path: &str, old: &str, new: &str) -> Value {
    json!({"path": path, "old_string": old, "new_string": new})
}

fn replace(path: &str, old: &str, new: &str) -> Reply {
    Reply::call("replace_in_file", replacement(path, old, new))
}

fn patch(body: &str) -> Reply {
    Reply::call("apply_patch", json!({"input": format!("*** Begin Patch\n{body}\n*** End Patch")}))
}

#[test]
fn an_edit_leaves_every_other_byte_and_its_lines_match_their_neighbours() {
    let world = World::new();
    let file = world.write("odd", b"\xEF\xBB\xBFone\r\ntwo\r\nlatin \xE9\nthree\nend");
    world.results(
        &[],
        [
            replace("odd", "one\ntwo", "one\nnew\ntwo"),
            patch("*** Update File: odd\n@@\n three\n+four\n end"),
        ],
    );
    assert_eq!(
        fs::read(file).unwrap(),
        b"\xEF\xBB\xBFone\r\nnew\r\ntwo\r\nlatin \xE9\nthree\nfour\nend"
    );
}

#[test]
fn text_that_is_absent_or_ambiguous_writes_nothing_and_says_why() {
    let (world, content) = (World::new(), "let total = 1;\nx\nx\n");
    world.write("a", content);
    let results = world.results(&[], [replace("a", "let totl = 1;", "y"), replace("a", "x", "y")]);
    assert_has(&results[0], "The nearest match is:\n1\tlet total = 1;");
    assert_has(&results[1], "occurs 2 times in a (lines 2, 3)");
    assert_eq!(world.read("a"), content);
}

#[test]
fn a_link_a_hard_link_a_mode_and_an_owner_survive_a_write() {
    let world = World::new();
    let script = world.write("run.sh", "echo a\n");
    fs::set_permissions(&script, Permissions::from_mode(0o751)).unwrap();
    // Only root can give a file away. For anyone else it stays their own, which must hold as well.
    chown(&script, Some(4321), Some(4321)).ok();
    let owner = || script.metadata().map(|it| (it.uid(), it.gid())).unwrap();
    let before = owner();
    symlink("run.sh", world.project.join("link")).unwrap();
    fs::hard_link(world.write("twin-1", "a\n"), world.project.join("twin-2")).unwrap();
    world.results(&[], [replace("link", "echo a", "echo b"), replace("twin-1", "a", "b")]);
    assert!(world.project.join("link").is_symlink());
    assert_eq!(script.metadata().unwrap().permissions().mode() & 0o777, 0o751);
    assert_eq!(owner(), before);
    assert_eq!((world.read("run.sh"), world.read("twin-2")), ("echo b\n".into(), "b\n".into()));
}

#[test]
fn a_change_made_since_the_read_is_never_overwritten() {
    let world = World::new();
    world.write("a", "one\n");
    let write = || Reply::call("write_file", json!({"path": "a", "content": "mine\n"}));
    let same_size_and_time = Reply::shell("cp -p a b; echo two > a; touch -r b a");
    let results = world.results(AUTO, [write(), Reply::read("a"), same_size_and_time, write()]);
    assert_has(&results[0], "you have not read it");
    assert_has(&results[3], "has changed since you read it");
    assert_eq!(world.read("a"), "two\n");
}

#[test]
fn two_edits_of_one_file_in_one_reply_both_hold() {
    let world = World::new();
    world.write("a", "one two");
    world.results(
        &[],
        [replace("a", "one", "1").and_call("replace_in_file", replacement("a", "two", "2"))],
    );
    assert_eq!(world.read("a"), "1 2");
}

#[test]
fn a_patch_changes_all_of_its_files_or_none() {
    let world = World::new();
    world.write("a", "one\n");
    world.write("old", "bye\n");
    let good = "*** Add File: dir/new\n+hello\n*** Delete File: old\n*** Update File: a\n*** Move to: b\n@@\n-one\n+two";
    let failed = world.result(patch(&good.replace("-one", "-uno")));
    assert_has(failed, "nothing was written");
    assert!(world.has("old") && !world.has("dir"));
    assert_has(world.result(patch("what is this")), "line");
    world.result(patch(good));
    assert_eq!((world.read("dir/new"), world.read("b")), ("hello\n".into(), "two\n".into()));
    assert!(!world.has("old") && !world.has("a"));
}

#[test]
fn huge_endless_and_binary_files_give_bounded_answers() {
    let world = World::new();
    File::create(world.project.join("huge")).unwrap().set_len(5 << 30).unwrap();
    world.write("line", "x".repeat(50 << 20) + "needle\n");
    let search = Reply::call("grep", json!({"pattern": "needle"}));
    let results = world.results(
        AUTO,
        [
            Reply::shell("mkfifo pipe"),
            Reply::read("pipe"),
            Reply::read("/dev/zero"),
            Reply::read("huge"),
            Reply::read("line"),
            search,
        ],
    );
    let expected = [
        "",
        "not a regular file",
        "not a regular file",
        "is binary",
        "more bytes in this line",
        "line was not searched whole",
    ];
    for (result, part) in results.iter().zip(expected) {
        assert_has(result, part);
        assert!(result.len() < 3000, "{}", result.len());
    }
}

#[test]
fn searches_and_listings_skip_what_git_ignores() {
    let world = World::new();
    world.write(".gitignore", "target\n");
    for file in ["src/a.rs", "src/b.md", "target/c.rs"] {
        world.write(file, "\nfind me\n");
    }
    let search = Reply::call("grep", json!({"pattern": "f.nd", "glob": "*.rs"}));
    let results = world.results(&[], [search.and_call("list_dir", json!({"glob": "*.*"}))]);
    assert_eq!(results[0], "src/a.rs:2:find me\n");
    assert_has(&results[1], "src/b.md");
    assert_lacks(&results[1], "c.rs");
}

#[test]
fn a_mention_attaches_its_lines() {
    let world = World::new();
    world.write("a.txt", "one\ntwo\nthree\nfour\n");
    world.model.play([Reply::text("Seen.")]);
    world.altatui(&["run", "see @a.txt:2-3, not @Override"]).succeeds();
    let sent = world.model.last_request().said_by("user").concat();
    assert_has(&sent, "2\ttwo\n3\tthree\n");
    assert_lacks(&sent, "four");
}

#[test]
fn a_patch_never_guesses_a_place_nor_writes_through_a_link_that_it_deletes() {
    let world = World::new();
    world.write("a", "def a():\n  return 0\ndef b():\n  return 0\n");
    symlink("a", world.project.join("link")).unwrap();
    let update = |hunk| patch(&format!("*** Update File: a\n{hunk}"));
    let results = world.results(
        &[],
        [
            update("@@ -4,1 +4,1 @@\n-  return 0\n+  return 1"),
            update("@@ -1,0 +2,1 @@\n+X"),
            patch("*** Delete File: link\n*** Add File: link\n+new"),
            update("@@ -4,1 +4,1 @@ def b():\n-  return 0\n+  return 2"),
        ],
    );
    results[..3].iter().for_each(|result| assert_has(result, "nothing was written"));
    assert_eq!(world.read("a"), "def a():\n  return 0\ndef b():\n  return 2\n");
}

#[test]
fn a_file_is_replaced_only_once_all_of_it_has_been_read() {
    let world = World::new();
    world.write("a", "one\ntwo\nthree\nfour\n");
    let read =
        |offset| Reply::call("read_file", json!({"path": "a", "offset": offset, "limit": 2}));
    let (write, add) = (|| Reply::write("a", "mine\n"), patch("*** Add File: a\n+mine"));
    let calls = [
        read(1),
        write(),
        add,
        replace("a", "one", "1"),
        write(),
        read(3),
        write(),
        read(1),
        write(),
    ];
    let results = world.results(&[], calls);
    assert_has(&results[1], "read on from offset 3");
    assert_has(&results[2], "content that you have not read");
    [4, 6].iter().for_each(|index| assert_has(&results[*index], "read on from offset 1"));
    assert_eq!(world.read("a"), "mine\n");
}
