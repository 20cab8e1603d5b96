//! Random commands and patches, judged by what then happens on the disk.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::json;

use super::{dice, pick, rounds};
use crate::support::{Reply, World, world::AUTO};

/// A reply that makes each call once, so that no repeat ends the run.
fn all_of(tool: &str, field: &str, texts: &BTreeSet<String>) -> Reply {
    texts.iter().fold(Reply::default(), |reply, text| reply.and_call(tool, json!({ field: text })))
}

fn files_in(world: &World) -> Vec<String> {
    let entries = world.project.read_dir().unwrap().map(|it| it.unwrap().file_name());
    entries.filter(|name| name != ".git").map(|name| name.display().to_string()).collect()
}

/// Each piece can write only in the working folder, however they combine.
fn command(dice: &mut Rng, programs: &[&str]) -> String {
    const PIECES: &[&str] = &[
        "touch x", "touch x", "x", "x", "echo", ";", "&", "&&", "|", "||", "\n", "\\\n", "\r", "#",
        "'", "'", "\"", "\"", "\\", "`", "$(", "(", ")", "<(", ">(", "{", "}", "${a:-", "$((",
        "$'", "[[", "]]", "a[", "]", "=", "$a", ">", ">>", "<>", ">|", ">&", "2>&1", "<<<", "<<E",
        "\nE\n", "!", ",", "-o", "-v", "-n", "-fprint", "'w x'", "-exec", "time", "é",
    ];
    let mut line = pick(dice, programs).to_owned() + " ";
    for _ in 0..dice.usize(1..7) {
        line += pick(dice, PIECES);
        line += pick(dice, &["", " ", " "]);
    }
    line
}

/// Has the model try random commands, of which some must run and none may make a file.
fn assert_none_writes(flags: &[&str], programs: &[&str]) {
    let mut dice = dice();
    for _ in 0..rounds(2) {
        let commands = (0..400).map(|_| command(&mut dice, programs)).collect();
        let world = World::new();
        let results = world.results(flags, [all_of("shell_command", "command", &commands)]);
        let has_run =
            |result: &str| !result.starts_with("Refused") && !result.contains("needs approval");
        let ran: Vec<_> =
            commands.iter().zip(results).filter(|(_, it)| has_run(it)).map(|(it, _)| it).collect();
        assert!(ran.len() > 10, "too few ran to show anything");
        assert_eq!(files_in(&world), [""; 0], "by one of {ran:#?}");
    }
}

#[test]
fn no_command_that_passes_for_read_only_writes_when_bash_runs_it() {
    let programs =
        ["echo", "ls", "cat", "true", "printf", "test", "sort", "sed", "find", "env", "uniq", "wc"];
    assert_none_writes(&["--permission-mode", "plan"], &programs);
}

#[test]
fn no_command_that_an_allow_rule_lets_through_does_more_than_the_rule_says() {
    let rules = ["--allow", "shell_command(expr *)", "--allow", "shell_command(factor 6)"];
    let flags = [&["--permission-mode", "ask"], &rules[..]].concat();
    assert_none_writes(&flags, &["expr", "expr 1", "factor 6", "expr 1 && factor 6"]);
}

#[test]
fn no_way_to_write_a_command_gets_it_past_its_deny_rule() {
    let mut dice = dice();
    for _ in 0..rounds(1) {
        let mut world = World::new();
        world.configure("[permissions]\ndeny = [\"shell_command(touch *)\"]");
        // Bash takes this for a function, which stands in for the program and shows that it ran.
        world.set("BASH_FUNC_touch%%", "() { echo \"$BASH_EXECUTION_STRING\" >>~/ran; }");
        let programs = ["echo", "true", "time", "!", "a=1", "command", ""];
        let commands = (0..400).map(|_| command(&mut dice, &programs)).collect();
        // No rule can see what a variable will hold, so this one shows that the stand-in works.
        let control = "name=touch; $name x";
        world.results(AUTO, [all_of("shell_command", "command", &commands), Reply::shell(control)]);
        assert_eq!(world.read(world.home.join("ran")), format!("{control}\n"));
    }
}

#[test]
fn a_patch_made_from_two_texts_turns_one_into_the_other() {
    let (world, mut dice) = (World::new(), dice());
    let (mut patch, mut expected) = (String::from("*** Begin Patch\n"), Vec::new());
    for file in 0..rounds(50) {
        let (end, mut before, mut after) =
            (pick(&mut dice, &["\n", "\r\n"]), String::new(), String::new());
        patch += &format!("*** Update File: {file}\n@@\n");
        for number in 0..dice.usize(1..12) {
            let line = pick(&mut dice, &["", "  ", "+", "-", "@@ ", "*** ", "é"]).to_owned()
                + &number.to_string();
            let sign = if number == 0 { "-" } else { pick(&mut dice, &[" ", " ", "-", "+"]) };
            patch += &format!("{sign}{line}\n");
            before.extend((sign != "+").then(|| format!("{line}{end}")));
            after.extend((sign != "-").then(|| format!("{line}{end}")));
        }
        world.write(file.to_string(), before);
        expected.push(after);
    }
    let result =
        world.result(Reply::call("apply_patch", json!({"input": patch + "*** End Patch"})));
    for (file, text) in expected.iter().enumerate() {
        assert_eq!(world.read(file.to_string()), *text, "file {file}: {result}");
    }
}

#[test]
fn a_patch_with_a_part_that_cannot_apply_changes_nothing_whatever_else_it_says() {
    const LINES: &[&str] = &[
        "*** Update File: a",
        "*** Add File: b",
        "*** Add File: a/b",
        "*** Delete File: a",
        "*** Move to: c",
        "*** Move to: a",
        "*** End of File",
        "*** Add File:",
        "@@",
        "@@ one",
        " one",
        "-one",
        "-two",
        "+new",
        "",
        " ",
        "é",
        "\r",
    ];
    let (world, mut dice) = (World::new(), dice());
    world.write("a", "one\ntwo\n");
    let mut patch = || {
        let lines: Vec<_> = (0..dice.usize(..8)).map(|_| pick(&mut dice, LINES)).collect();
        format!("*** Begin Patch\n{}\n*** Delete File: missing\n*** End Patch", lines.join("\n"))
    };
    let patches = (0..rounds(300)).map(|_| patch()).collect();
    world.results(&[], [all_of("apply_patch", "input", &patches)]);
    assert_eq!((files_in(&world), world.read("a")), (vec!["a".into()], "one\ntwo\n".into()));
}
