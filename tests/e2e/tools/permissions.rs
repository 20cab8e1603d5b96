//! Modes, rules and trust. Nobody can approve in a headless run, so there a question is a refusal.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::{Reply, World, assert_has, assert_lacks, terminal::Terminal, world::AUTO};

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
        ("! ! git push", Refused),
        ("$SUDO git push", Refused),
        ("<>a\r-o git push", Refused),
        ("true\n2>&1 `'` git push", Refused),
        ("[[time\ngit push", Refused),
        ("echo \"$a git push\"", Runs),
        ("ls # \\\ngit push", Refused),
        ("cat app/.env", Refused),
        ("cd app && cat .e*", Refused),
        ("grep -r TOKEN .", Refused),
        ("LC_ALL=C /bin/grep -r TOKEN .", Refused),
        ("find . -name diff", Runs),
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
    world.configure("[permissions]\ndeny = [\"write_file(*.pem)\", \"write_file(conf/prod.yml)\"]");
    world.write("conf/prod.yml", "");
    let cases = [
        ("cp a new.pem", Refused),
        ("ls | tee a.pem", Refused),
        ("sed -i s/a/b/ a.pem", Refused),
        ("cp a.pem b", Runs),
        ("env A=1 /bin/rm a.pem", Refused),
        ("cp new/prod.yml conf/", Refused),
        ("mv -t conf new/prod.yml", Refused),
        ("cp -r new/. conf", Refused),
        ("rm -r conf", Refused),
        ("mv conf old", Refused),
        ("mv dev.yml conf", Runs),
    ];
    assert_rulings(&world, AUTO, commands(&cases));
}

#[test]
fn a_denied_path_is_written_as_in_gitignore() {
    let world = World::new();
    world.configure("[permissions]\ndeny = [\"read_file(secrets/)\", \"read_file(/key.pem)\", \"*(tok)\", \"grep(docs/**)\"]");
    let reads = [
        ("a/secrets/k", Refused),
        ("key.pem", Refused),
        ("a/key.pem", Runs),
        ("a/tok", Refused),
        ("docs/a", Refused),
        ("a/docs/a", Runs),
    ];
    assert_rulings(&world, AUTO, reads.map(|(path, ruling)| (Reply::read(path), ruling)).into());
}

#[test]
fn only_a_rule_that_spells_out_a_protected_folder_allows_writes_to_it() {
    let files = [
        "~/.alta/plugins/x/plugin.rs",
        ".alta/plugins/x/plugin.rs",
        ".git/hooks/a",
        ".alta/skills/a",
    ];
    let cases = [
        ("plugins/**", None),
        ("plugins", None),
        ("**/.git*", None),
        ("~/.alta/plugins/**", Some(0)),
        (".alta/plugins/x/**", Some(1)),
        (".git/hooks/*", Some(2)),
        (".alta/**", Some(3)),
    ];
    for (pattern, allowed) in cases {
        let case = |(index, file)| (write(file), if Some(index) == allowed { Runs } else { Asks });
        let cases = files.into_iter().enumerate().map(case).collect();
        assert_rulings(&World::new(), &["--allow", &format!("write_file({pattern})")], cases);
    }
}

#[test]
fn git_shows_no_denied_file_that_is_or_ever_was_in_a_commit() {
    let world = World::new();
    world.configure("[permissions]\ndeny = [\"read_file(.env)\"]");
    let commit = |script: &str| {
        let script =
            format!("{script}; git add -A; git -c user.name=a -c user.email=a@a commit -qm a");
        assert!(world.program("sh").args(["-ec", &script]).status().unwrap().success());
    };
    commit("git init -q; mkdir src; echo a > src/a; echo .env > .gitignore; echo hunter2 > .env");
    assert_rulings(&world, AUTO, commands(&[("git log -p", Runs), ("git show", Runs)]));

    commit("git add -f .env");
    commit("git rm -q .env");
    let cases = commands(&[
        ("git log -p", Refused),
        ("git -C src show", Refused),
        ("GIT_PAGER=cat git log -p", Refused),
        ("git log --cc", Refused),
        ("git log --patch-with-stat", Refused),
        ("git format-patch --stdout -1", Refused),
        ("git diff HEAD~1", Refused),
        ("git grep hunter HEAD~1", Refused),
        ("git diff", Runs),
        ("git diff HEAD~2..HEAD", Runs),
        ("git log --stat --color=never", Runs),
        ("git log -p src", Runs),
    ]);
    assert_rulings(&world, AUTO, cases);

    commit("git checkout -qb side HEAD~1; git rm -q .env; echo c > src/c");
    commit("git checkout -q -; echo b > src/a");
    let cases = commands(&[
        ("git diff 'HEAD~1^!'", Refused),
        ("git diff 'HEAD~1^-'", Refused),
        ("git diff side...HEAD", Refused),
        ("git diff --merge-base side", Refused),
        ("git show HEAD~1", Refused),
        ("git show -2", Refused),
        ("git show HEAD~2..HEAD", Refused),
        ("git show $(git rev-parse HEAD~1)", Refused),
        ("for c in HEAD~1; do git show $c; done", Refused),
        ("git rev-list HEAD | xargs git show", Refused),
        ("git diff 'HEAD^!'", Runs),
        ("git diff HEAD~1...HEAD", Runs),
        ("git show", Runs),
        ("git show --format=%s HEAD", Runs),
    ]);
    assert_rulings(&world, AUTO, cases);
    assert_lacks(world.model.last_request().body, "hunter2");
}

#[test]
fn a_repository_of_dotfiles_does_not_make_the_home_folder_the_project() {
    let world = World::new();
    std::fs::rename(world.project.join(".git"), world.home.join(".git")).unwrap();
    world.write("../.gitignore", "*");
    let results = world.results(&[], [write("made"), Reply::call("list_dir", json!({}))]);
    assert!(world.has("made"));
    assert_has(&results[1], "made");
}

#[test]
fn an_approved_edit_does_not_vouch_for_what_else_has_changed() {
    for (is_pulled, status) in [(false, 0), (true, 1)] {
        let world = World::new();
        world.write(".alta/plugins/ours/plugin.rs", "// Ours.");
        world.altatui(&["trust"]).succeeds();
        world.model.play([write(".alta/plugins/ours/README.md"), Reply::text("Done.")]);
        let mut terminal = Terminal::open(&world, &["--no-plugins", "go"]);
        terminal.wait_for("A plugin runs with all your rights");
        if is_pulled {
            world.write(".alta/plugins/ours/plugin.rs", "// Theirs.");
        }
        terminal.choose(1).wait_for_idle("Done.");
        world.altatui(&["trust", "status"]).exits(status, "");
    }
}

#[test]
fn a_rule_with_a_mistaken_tool_name_is_warned_of() {
    let world = World::new();
    world.configure(
        r#"[permissions]
deny = ["read(.env)", "Bash(touch *)", "write_flie", "deploy(prod)", "grep(x)", "read_fil*"]"#,
    );
    world.model.play([Reply::text("Done.")]);
    let told = world.run(&["--allow", "shell(ls)"]).succeeds().stderr;
    assert_has(&told, "read(.env) names no built-in tool; did you mean `read_file`?");
    assert_eq!(told.matches("names no built-in tool").count(), 4, "{told}");
    assert_has(world.altatui(&["doctor"]).stdout, "did you mean `shell_command`?");
}
