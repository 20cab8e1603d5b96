//! The samples that draw, and the built-in plugins that do, as the user sees them.

use std::{fs::File, os::unix::fs::PermissionsExt};

use insta::assert_snapshot;
use serde_json::json;

use crate::support::{
    Reply, World, assert_has, assert_lacks,
    mcp::McpServer,
    plugins::with_sample,
    terminal::*,
    world::{AUTO, BINARY, Ran},
};

const RIGHT: &str = "\x1b[C";

/// A repository with two commits, whose ids are always the same, and a change on top of them.
fn commit(world: &World) {
    let script = "git init -qb main; for word in one two; do echo $word >>notes.txt; git add notes.txt; \
                  git -c user.name=A -c user.email=a@example.com commit -qm \"Add $word\"; done; echo three >>notes.txt";
    let dates =
        ["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"].map(|name| (name, "2020-02-03T12:00:00Z"));
    Ran::from(world.program("sh").args(["-ec", script]).envs(dates).output().unwrap()).succeeds();
}

#[test]
fn todo_is_shared_by_the_shell_the_user_and_the_model() {
    let world = with_sample("todo");
    let input = File::open(world.write("list", "\u{feff}Write docs\r\n\r\nShip\r\n")).unwrap();
    let added = Ran::from(world.command(&["todo", "-", "--check"]).stdin(input).output().unwrap());
    assert_eq!(added.exits(1, "").stdout, "○ Write docs\n○ Ship\n");

    world.model.play([Reply::call("todo_add", json!({"text": "Test"})), Reply::text("Done.")]);
    let mut terminal = Terminal::open(&world, &[]);
    terminal.wait_for("2 to do (Ctrl+G t)");
    terminal.send("Before %sh").wait_for("▸ Ship");
    terminal.send(TAB).send(ENTER).wait_for_idle("Done.");
    terminal.send("/done w").wait_for("▸ Write docs");
    terminal.send(TAB).send(ENTER).wait_for("2 to do");
    terminal.send(ctrl('g')).send("t").wait_for("type to add");
    assert_snapshot!(terminal.send(DOWN).send("Rest").wait_for("+ Rest"));

    let listed = Terminal::spawn(&world, BINARY, &["todo"], (80, 24));
    assert_eq!(listed.cell_at("✓ Write docs").fgcolor(), vt100::Color::Idx(2));
}

#[test]
fn git_log_puts_a_commit_in_the_draft() {
    let world = with_sample("git-log");
    commit(&world);
    let mut terminal = Terminal::open(&world, &[]);
    terminal.send("/log").wait_for("(git-log)");
    terminal.send(ctrl('u')).send("Revert").send(ctrl('g')).send("l").wait_for("[ Explain ]");
    let screen = terminal.send(DOWN).wait_for_screen("has moved", |it| {
        it.lines().any(|it| it.contains('▸') && it.contains("one"))
    });
    assert_snapshot!(screen);
    let id = screen.split("▸ ").nth(1).unwrap().split(' ').next().unwrap();
    terminal.send(ENTER).wait_for(&format!("› Revert {id}"));
}

#[test]
fn board_is_the_same_in_a_session_and_from_the_shell() {
    let world = with_sample("board");
    let mut alone = Terminal::spawn(&world, BINARY, &["board"], (80, 24));
    alone.wait_for("To do · 0");
    alone.send("n").wait_for("Plugin board: New card");
    alone.submit("Plan").wait_for("▸ Plan");
    crate::support::wait_until("it is saved", || world.has(".alta/plugin-data/board/board.json"));
    assert_eq!(alone.send("q").wait_for_exit(), 0);

    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("/board").wait_for("▸ Plan");
    terminal.send(">").send(RIGHT).send("n").wait_for("New card");
    assert_snapshot!(terminal.submit("Ship 日本語").wait_for("Done · 1"));
}

#[test]
fn token_chart_is_drawn_where_it_fits_and_else_told() {
    let world = with_sample("token-chart");
    let step = |tokens| Reply::shell("true").counting(tokens);
    world.model.play([step(2000), step(5000), Reply::text("Done.").counting(9000)]);
    let mut terminal = Terminal::open(&world, AUTO);
    terminal.submit("go").wait_for("▸ Figures");
    assert_snapshot!(
        terminal.wait_for_screen("is final", |it| it.contains(IDLE) && !it.contains('◇'))
    );
    terminal.submit("/exit").wait_for_exit();
    Terminal::spawn(&world, BINARY, &["--continue"], (20, 24)).wait_for("From 2000 to");
    world.model.play([step(3000), Reply::text("Done.").counting(4000)]);
    assert_has(
        world.run(AUTO).succeeds().stderr,
        "Context by request: From 3000 to 4000 tokens in 2 requests.",
    );
}

#[test]
fn report_scrolls_and_ends_in_a_prompt() {
    let world = with_sample("report");
    commit(&world);
    world.model.play([Reply::text("Fine.")]);
    let mut terminal = Terminal::open(&world, &[]);
    assert_snapshot!(terminal.submit("/report").wait_for("[ Close ]"));
    terminal.resize((80, 12));
    assert_lacks(terminal.wait_for("↑↓ scroll"), "+three");
    terminal.send(DOWN.repeat(20)).wait_for("+three");
    terminal.send(TAB).send(ENTER).wait_for("› Review the uncommitted changes.");
    terminal.submit(" Briefly.").wait_for_idle("Fine.");
    world.write("untracked.txt", "");
    terminal.resize((80, 24));
    terminal.submit("/report").wait_for("new           untracked.txt");
    assert_has(super::prompt_in(&world, 0), "changes. Briefly.");
}

#[test]
fn regions_all_show_at_once() {
    let world = with_sample("regions");
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("/focus the `parser`");
    let parts = ["Focus: the", "25 min left", "focused", "starts a timer"];
    assert_snapshot!(
        terminal.wait_for_screen("has all", |it| parts.iter().all(|part| it.contains(part)))
    );
}

#[test]
fn welcome_shows_until_the_first_prompt() {
    let world = with_sample("welcome");
    commit(&world);
    world.model.play([Reply::text("Old."), Reply::text("New.")]);
    world.altatui(&["run", "Mend the parser"]).succeeds();
    let mut terminal = Terminal::open(&world, &[]);
    terminal.wait_for("· main");
    assert_snapshot!(terminal.wait_for("Files not committed: 1"));
    terminal.submit("go").wait_for_idle("New.");
    assert_lacks(terminal.history(), "Lately");
    terminal.submit("/new").wait_for("│ go\n│ Mend the parser");
}

#[test]
fn git_follows_the_branch_and_asks_gh_only_once_an_issue_is_wanted() {
    let mut world = World::new();
    commit(&world);
    let issues = json!([{"number": 12, "title": "Slow start"}, {"number": 123, "title": "Crash"}]);
    let gh = world.write("bin/gh", format!("#!/bin/sh\necho >>asked\necho '{issues}'"));
    std::fs::set_permissions(&gh, PermissionsExt::from_mode(0o755)).unwrap();
    world.set("PATH", format!("{}:{}", gh.parent().unwrap().display(), env!("PATH")));
    let mut terminal = Terminal::open(&world, &[]);
    terminal.wait_for("· main");
    terminal.submit("!git checkout -qb topic").wait_for("· topic");
    terminal.wait_for_idle("· topic");
    for branch in ["elsewhere", "and-again"] {
        Ran::from(world.program("git").args(["checkout", "-qb", branch]).output().unwrap())
            .succeeds();
        terminal.wait_for(&format!("· {branch}"));
    }
    assert!(!world.has("asked"));
    terminal.send("Fix #").wait_for("▸ #12   Slow start");
    terminal.send("cra").wait_for("▸ #123  Crash");
    terminal.send(ENTER).wait_for("› Fix #123");
    assert_eq!(world.read("asked"), "\n");
}

#[test]
fn statistics_follow_each_turn_once_asked_for() {
    let world = World::new();
    world.model.play([Reply::text("One."), Reply::shell("false"), Reply::text("Two.")]);
    let mut terminal = Terminal::open(&world, AUTO);
    terminal.submit("go").wait_for_idle("One.");
    assert_lacks(terminal.submit("/statistics").wait_for("from now on"), "This turn");
    assert_has(terminal.submit("go").wait_for("▸ Tools"), "2 requests · 1 tool call");
    terminal.send(ctrl('o')).wait_for("▎");
    terminal.send(ENTER).wait_for("Failed");
}

#[test]
fn the_mcp_view_shows_each_server_and_rereads_the_files() {
    let (world, server) = (World::new(), McpServer::start());
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("/mcp").wait_for("There is no server.");
    let servers = json!({"mcpServers": {"bad": {}, "web": {"url": server.url}}});
    world.write(world.alta_home.join("mcp.json"), servers.to_string());
    assert_has(terminal.send("f").wait_for("▸ bad is down\n  web has "), "it needs either");
    terminal.send(DOWN).wait_for("l signs in");
}
