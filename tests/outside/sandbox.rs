//! Commands under the real bubblewrap.

use std::{fs, os::unix::net::UnixListener};

use serde_json::json;

use crate::support::{
    Reply, World, assert_has, assert_lacks, plugins::add_every, terminal::*, world::BINARY,
};

fn sandboxed(settings: &str) -> World {
    let world = World::unconfigured();
    let url = world.model.url();
    world.configure(&format!(
        "[providers.test]\napi_url = \"{url}\"\nmodel = \"scripted\"\n{settings}"
    ));
    world
}

fn set_up(world: &World, script: &str) {
    let output = world.program("bash").args(["-ec", script]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

/// A command that reaches the scripted server, if anything can be reached.
fn connect(world: &World) -> Reply {
    let address = world.model.origin.trim_start_matches("http://").replace(':', "/");
    Reply::shell(&format!("exec 3<>/dev/tcp/{address} && echo reached"))
}

#[test]
fn only_the_project_is_writable_and_a_stopped_command_says_why() {
    let world = sandboxed("");
    world.write(".alta/skills/.keep", "");
    let touches = ["in", "../out", ".git/hook", ".alta/config.toml"]
        .map(|path| Reply::shell(&format!("touch {path}")));
    let results = world.results(&[], touches.into_iter().chain([connect(&world)]));
    assert!(world.has("in") && results[0] == "(no output)", "{results:?}");
    results[1..].iter().for_each(|result| assert_has(result, "call again with outside_sandbox"));
    assert!(!world.has("../out") && !world.has(".git/hook") && !world.has(".alta/config.toml"));
}

#[test]
fn credentials_denied_files_sockets_and_processes_are_out_of_reach() {
    let world = sandboxed("[permissions]\ndeny = [\"read_file(.env)\"]");
    world.write(world.home.join(".ssh/id"), "hunter2");
    world.write(".env", "hunter2");
    let _sockets = [world.home.join("agent.sock"), world.elsewhere().join("tmux.sock")]
        .map(|path| UnixListener::bind(path).unwrap());
    let (elsewhere, test) = (world.elsewhere().display(), std::process::id());
    let script = format!(
        "cat ~/.ssh/id .env ~/.alta/config.toml; for it in ~/agent.sock {elsewhere}/tmux.sock; do test -S $it && echo REACHED; done
         grep -s outside /proc/{test}/cmdline && echo REACHED; echo finished"
    );
    world.write("look.sh", script);
    let result = world.results(&[], [Reply::shell("bash look.sh")]).concat();
    assert_has(&result, "finished");
    ["hunter2", "api_url", "REACHED"].iter().for_each(|part| assert_lacks(&result, part));
}

#[test]
fn tmp_is_private_and_lasts_between_commands() {
    let world = sandboxed("");
    let name = format!("/tmp/{}-note", world.elsewhere().file_name().unwrap().display());
    let results = world.results(
        &[],
        [
            Reply::shell(&format!("echo kept > {name}")),
            Reply::shell(&format!("cat {name}")),
            Reply::read(&name),
        ],
    );
    assert_eq!(results[1], "kept\n");
    assert_has(&results[2], "if a sandboxed command made it");
    assert!(!world.has(name));
}

#[test]
fn more_folders_and_the_network_are_config() {
    let world = sandboxed("[sandbox]\nwritable = [\"~/cache\"]\nnetwork = true");
    fs::create_dir(world.home.join("cache")).unwrap();
    assert_eq!(
        world.results(&[], [Reply::shell("touch ~/cache/x"), connect(&world)]),
        ["(no output)", "reached\n"]
    );
}

#[test]
fn everyday_builds_and_tests_work_inside_also_in_a_linked_worktree() {
    let world = sandboxed("");
    world.write(
        "Cargo.toml",
        "[package]\nname = \"a\"\nedition = \"2024\"\n[lib]\npath = \"a.rs\"\ndoctest = false",
    );
    world.write("a.rs", "#[test] fn works() {}");
    world.write("package.json", r#"{"scripts": {"test": "node -p 6*7"}}"#);
    world.write("test_a.py", "def test_a(tmp_path):\n    (tmp_path / 'x').touch()\n");
    set_up(
        &world,
        "git init -q; git add .; git -c user.name=a -c user.email=a@a commit -qm a; git worktree add -q ../linked; echo >> ../linked/a.rs",
    );
    let commands =
        ["cargo test", "npm test", "/usr/bin/python3 -m pytest", "git status --short && git diff"];
    let results = world.results(&["-C", "../linked"], commands.map(Reply::shell));
    for (result, part) in results.iter().zip(["1 passed", "\n42", "1 passed", "+++ b/a.rs"]) {
        assert_has(result, part);
        assert_lacks(result, "sandbox");
    }
}

#[test]
fn leaving_asks_with_the_reason_and_the_answer_holds_for_the_prefix() {
    let world = sandboxed("");
    let outside = |command| {
        Reply::call(
            "shell_command",
            json!({"command": command, "outside_sandbox": "it lives there"}),
        )
    };
    world.model.play([
        outside("git init ../one"),
        outside("git init ../two"),
        Reply::text("Done."),
    ]);
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("go").wait_for("outside the sandbox: it lives there");
    terminal.choose(2).wait_for_idle("Done.");
    assert!(world.has("../one") && world.has("../two"));
}

#[test]
fn without_bubblewrap_or_a_checkpoint_a_command_asks() {
    let mut world = sandboxed("");
    let blocker = world.write(world.alta_home.join("checkpoints"), "");
    assert_has(world.results(&[], [Reply::shell("touch made")]).concat(), "It cannot be undone");
    fs::remove_file(blocker).unwrap();
    world.set("PATH", "/nowhere");
    assert_has(world.results(&[], [Reply::shell("touch made")]).concat(), "There is no sandbox");
    assert_has(world.altatui(&["doctor"]).stdout, "install the package `bubblewrap`");
    assert!(!world.has("made"));
}

#[test]
fn a_plugin_cannot_let_a_command_out() {
    let world = sandboxed("");
    add_every(&world, "every", &["tools"]);
    let call = json!({"command": "touch ../allowed", "outside_sandbox": "it must"});
    assert_has(&world.results(&[], [Reply::call("shell_command", call)])[0], "needs approval");
    assert!(!world.has("../allowed"));
}

#[test]
fn a_repository_within_the_project_is_protected_too() {
    let world = sandboxed("");
    world.write(".gitignore", "api");
    world.write("api/.git/HEAD", "");
    let results = world
        .results(&[], [Reply::shell("touch api/file api/.git/hook"), Reply::shell("sleep 600 &")]);
    assert!(world.has("api/file") && !world.has("api/.git/hook"));
    assert_has(&results[1], "use alta job start");
}

#[test]
fn git_does_not_show_a_denied_file_from_its_history() {
    let world = sandboxed("[permissions]\ndeny = [\"read_file(.env)\"]");
    world.write(".env", "hunter2");
    set_up(&world, "git init -q; git add .; git -c user.name=a -c user.email=a@a commit -qm a");
    let results = world.results(&[], ["git show HEAD", "git log -p"].map(Reply::shell));
    results.iter().for_each(|result| assert_has(result, "it may read .env"));
}

#[test]
fn in_plan_any_command_runs_that_the_sandbox_keeps_from_changing_anything() {
    let plan = |world: &World| {
        world
            .results(&["--permission-mode", "plan"], [Reply::shell("cargo --version; touch made")])
            .concat()
    };
    let world = sandboxed("");
    assert_has(plan(&world), "cargo 1.");
    assert!(!world.has("made"));
    assert_has(plan(&sandboxed("[sandbox]\nnetwork = true")), "only read-only commands run");
}

#[test]
fn only_a_rule_of_its_own_kind_lets_a_command_out() {
    let leave = || {
        Reply::call(
            "shell_command",
            json!({"command": "touch ../out", "outside_sandbox": "it must"}),
        )
    };
    let world = sandboxed("");
    for rule in ["shell_command(touch *)", "shell_command", "*"] {
        assert_has(
            &world.results(&["--allow", rule], [leave()])[0],
            "--allow 'outside_sandbox(touch ../out)'",
        );
    }
    assert!(!world.has("../out"));
    world.results(&["--allow", "outside_sandbox(touch *)"], [leave()]);
    assert!(world.has("../out"));
    world.configure("[permissions]\ndeny = [\"outside_sandbox\"]");
    assert_has(&world.results(&["--allow", "outside_sandbox"], [leave()])[0], "the deny rule");
}

#[test]
fn in_the_home_folder_a_command_that_is_approved_can_write() {
    let world = sandboxed("");
    let in_home = ["-C", world.home.to_str().unwrap()];
    let allowed = [&in_home[..], &["--allow", "shell_command(touch *)"]].concat();
    assert_has(&world.results(&allowed, [Reply::shell("touch made")])[0], "Read-only file system");
    world.model.play([Reply::shell("touch made"), Reply::text("Done.")]);
    let mut terminal =
        Terminal::spawn(&world, BINARY, &[&in_home[..], &["go"]].concat(), (100, 30));
    terminal.wait_for("It would run outside the sandbox");
    terminal.choose(1).wait_for_idle("Done.");
    assert!(world.has("../made"));
}

#[test]
fn a_command_that_plan_let_through_stays_read_only_after_a_switch_of_mode() {
    let world = sandboxed("");
    // As many as run side by side, so that the last has its ruling and then waits.
    let waiting = json!({"command": "until test -e release; do sleep 0.1; done"});
    let calls =
        (0..16).fold(Reply::default(), |it, _| it.and_call("shell_command", waiting.clone()));
    world.model.play([
        calls.and_call("shell_command", json!({"command": "touch made"})),
        Reply::text("Done."),
    ]);
    let mut terminal = Terminal::open(&world, &["--permission-mode", "plan", "go"]);
    terminal.wait_for("Run until");
    terminal.send("\x1b[Z").wait_for_no("plan");
    world.write("release", "");
    terminal.wait_for_idle("Done.");
    assert_has(&world.model.results()[16], "Read-only file system");
}
