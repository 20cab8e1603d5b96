//! Modes, rules and trust. Nobody can approve in a headless run, so there a question is a refusal.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::{Reply, World, assert_has, assert_lacks, world::AUTO};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Ruling {
    Runs,
    Asks,
    Refused,
}
use Ruling::*;

#[track_caller]
fn assert_rulings(world: &World, flags: &[&str], cases: Vec<(Reply, Ruling)>) {
    let (calls, expected): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    let results = world.results(flags, calls);
    assert_eq!(results.len(), expected.len());
    for (index, (result, expected)) in results.iter().zip(expected).enumerate() {
        let ruling = match result {
            _ if result.contains("it needs approval") => Asks,
            _ if result.starts_with("Refused") => Refused,
            _ => Runs,
        };
        assert_eq!(ruling, expected, "case {index} with {flags:?}: {result}");
    }
}

fn write(path: &str) -> Reply {
    Reply::write(path, "x")
}

fn commands(cases: &[(&str, Ruling)]) -> Vec<(Reply, Ruling)> {
    cases.iter().map(|(command, ruling)| (Reply::shell(command), *ruling)).collect()
}

#[test]
fn each_mode_rules_on_reads_edits_and_commands() {
    let modes = [
        ("plan", Refused, Refused),
        ("ask", Asks, Asks),
        ("default", Runs, Asks),
        ("auto", Runs, Runs),
    ];
    for (mode, edit, command) in modes {
        let cases = vec![
            (Reply::shell("ls | wc -l"), Runs),
            (write("a"), edit),
            (Reply::shell("touch b"), command),
        ];
        assert_rulings(&World::new(), &["--permission-mode", mode], cases);
    }
}

#[test]
fn a_path_is_judged_by_where_it_leads() {
    let world = World::new();
    world.write(world.home.join(".ssh/id"), "secret");
    symlink(&world.home, world.project.join("up")).unwrap();
    symlink(world.home.join("new"), world.project.join("dangling")).unwrap();
    let writes =
        ["../out", "up/out", "dangling", "sub/../../out", ".git/config", ".alta/config.toml"];
    let mut cases: Vec<_> = writes.into_iter().map(|path| (write(path), Asks)).collect();
    cases.extend([
        (write("up/project/in"), Runs),
        (Reply::read("up/.ssh/id"), Asks),
        (Reply::shell("cat up/.ssh/id"), Asks),
    ]);
    assert_rulings(&world, &[], cases);
    assert!(!world.has("../out") && !world.has("../new"));
}

#[test]
fn the_home_folder_is_no_writable_project() {
    let world = World::new();
    assert_rulings(&world, &["-C", world.home.to_str().unwrap()], vec![(write(".bashrc"), Asks)]);
}

#[test]
fn every_part_of_a_command_must_be_allowed() {
    let world = World::new();
    world.configure("[permissions]\nallow = [\"shell_command(touch *)\"]");
    let cases = commands(&[
        ("touch a && touch b; ls | head -1", Runs),
        ("touch a 2>/dev/null", Runs),
        ("touch a; mkdir made", Asks),
        ("touch a | mkdir made", Asks),
        ("touch a & mkdir made", Asks),
        ("touch a\nmkdir made", Asks),
        ("touch a \\\n  b", Runs),
        ("ls # \\\nmkdir made", Asks),
        ("ls \\\\\nmkdir made", Asks),
        ("touch $(mkdir made)", Asks),
        ("touch `mkdir made`", Asks),
        ("cat <(mkdir made)", Asks),
        ("ls > ../made", Asks),
        ("PATH=. touch a", Asks),
        ("find . -exec mkdir made ';'", Asks),
        ("find . -delete", Asks),
        ("sort -o made a", Asks),
        ("sed -i s/a/b/ a", Asks),
        ("git -c core.pager='mkdir made' log", Asks),
        ("git diff --output=made", Asks),
        ("rg --pre mkdir made", Asks),
        ("touch 'unclosed", Asks),
    ]);
    assert_rulings(&world, &[], cases);
    assert!(!world.has("made") && !world.has("../made"));
}

#[test]
fn a_recursive_delete_asks_whatever_broad_rule_there_is() {
    let cases = commands(&[("rm a", Runs), ("rm -rf src", Asks), ("git clean -fd", Asks)]);
    assert_rulings(
        &World::new(),
        &["--allow", "shell_command(rm *)", "--allow", "shell_command(git *)"],
        cases,
    );
}

#[test]
fn deny_rules_hold_in_auto_and_for_every_reader() {
    let world = World::new();
    world.configure("[permissions]\ndeny = [\"read_file(.env)\", \"shell_command(git push *)\"]");
    world.write("app/.env", "TOKEN=hunter2");
    symlink("app/.env", world.project.join("alias")).unwrap();
    let mut cases = commands(&[
        ("git push", Refused),
        ("true && env A=1 /usr/bin/git push origin", Refused),
        ("bash -c 'git push'", Refused),
        ("ls # \\\ngit push", Refused),
        ("cat app/.env", Refused),
        ("cd app && cat .e*", Refused),
        ("grep -r TOKEN .", Refused),
    ]);
    let search = Reply::call("grep", json!({"pattern": "TOKEN"}));
    cases.extend([(Reply::read("alias"), Refused), (write("app/.env"), Refused), (search, Runs)]);
    assert_rulings(&world, AUTO, cases);
    world.model.play([Reply::text("No.")]);
    world.altatui(&["run", "--continue", "see @app/.env"]).succeeds();
    assert_lacks(world.model.last_request().body, "hunter2");
}

#[test]
fn a_projects_config_does_nothing_until_it_is_trusted_and_again_once_it_changes() {
    let (world, theirs) = (World::new(), World::new());
    let config = format!(
        "[providers.test]\napi_url = \"{}\"\nmodel = \"m\"\n[permissions]\ndeny = [\"read_file(a)\"]\n",
        theirs.model.url()
    );
    world.write(".alta/config.toml", &config);
    world.run(&[]).exits(2, "altatui trust");
    assert_rulings(&world, &["--ignore-project"], vec![(Reply::read("a"), Refused)]);
    assert!(theirs.model.requests().is_empty() && theirs.model.gets().is_empty());

    world.altatui(&["trust"]).succeeds();
    theirs.model.play([Reply::text("Theirs."), Reply::text("Theirs.")]);
    assert_eq!(world.run(&[]).succeeds().stdout, "Theirs.\n");
    assert!(!theirs.model.last_request().headers.contains_key("authorization"));

    world.write(".alta/config.toml", format!("{config}mode = \"auto\""));
    assert_has(world.run(&[]).exits(2, "changed").stderr, "config.toml");
    world.write(".alta/config.toml", &config);
    world.run(&[]).succeeds();
    world.altatui(&["trust", "revoke"]).succeeds();
    world.altatui(&["trust", "status"]).exits(1, "");
}

#[test]
fn a_write_denial_holds_for_the_usual_writing_commands() {
    let world = World::new();
    world.configure("[permissions]\ndeny = [\"write_file(*.pem)\"]");
    let cases = [
        ("cp a new.pem", Refused),
        ("ls | tee a.pem", Refused),
        ("sed -i s/a/b/ a.pem", Refused),
        ("cp a.pem b", Runs),
    ];
    assert_rulings(&world, AUTO, commands(&cases));
}
