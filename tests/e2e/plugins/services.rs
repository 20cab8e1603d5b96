//! What a plugin can ask of altatui, and the moments of its own life.

use serde_json::{Value, json};

use crate::support::{
    Reply, World, assert_has, assert_lacks, is_alive,
    plugins::{add_every, every, order, records, seen, status},
    terminal::{ESC, Terminal},
    wait_until,
    world::{AUTO, Ran},
};

/// The results of these actions of the plugin's tool, in one run.
fn obey<const N: usize>(world: &World, actions: [&str; N]) -> [String; N] {
    world.results(&[], actions.map(order)).try_into().unwrap()
}

fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|_| panic!("{text}"))
}

#[test]
fn it_knows_where_it_runs_logs_and_runs_commands_without_the_providers_keys() {
    let mut world = every(&["services"]);
    world.set("OPENAI_API_KEY", "sk-from-the-environment");
    let script = "git init -q; git -c user.name=a -c user.email=a@b commit -qm x --allow-empty; \
                  git worktree add -q ../linked; mkdir ../linked/sub";
    Ran::from(world.program("sh").args(["-ec", script]).output().unwrap()).succeeds();
    let (linked, actions) = (
        world.home.join("linked"),
        ["where", "log noted", "shell echo [$OPENAI_API_KEY]; pwd", "shell echo no; exit 3"],
    );
    let results = world.results(&["-C", "../linked/sub"], actions.map(order));
    assert_eq!(parsed(&results[0]), json!([linked, world.project, linked.join("sub"), "Headless"]));
    assert_eq!(parsed(&results[2]), format!("[]\n{}/sub\n", linked.display()));
    assert_has(&results[3], "exit status: 3\nno");
    assert_has(status(&world, "every")["log"].to_string(), "] noted");
}

#[test]
fn saved_values_are_the_users_or_the_projects_and_outlive_disabling() {
    let world = every(&["services"]);
    let [.., bad] =
        obey(&world, ["write user a mine", "write project a ours", "write user ../up x"]);
    assert_has(bad, "`../up` cannot name a saved value");
    assert_eq!(world.read(".alta/plugin-data/every/a.json"), "\"ours\"\n");
    world.altatui(&["plugin", "disable", "every"]).succeeds();
    world.altatui(&["plugin", "enable", "every"]).succeeds();
    let results = obey(&world, ["read user a", "read project a", "remove user a", "read user a"]);
    assert_eq!(results, ["\"mine\"", "\"ours\"", "null", "null"]);

    let target = world.write(world.home.join("precious"), "kept");
    std::os::unix::fs::symlink(&target, world.project.join(".alta/plugin-data/every/b.json"))
        .unwrap();
    world.write(".alta/plugin-data/every/a.json", "{");
    let [linked, damaged] = obey(&world, ["write project b x", "read project a"]);
    assert_has(linked, "is reached through a link");
    assert_has(damaged, "cannot read .alta/plugin-data/every/a.json: EOF");
    assert_eq!(world.read(target), "kept");
}

#[test]
fn its_database_migrates_once_and_a_transaction_is_all_or_nothing() {
    let world = every(&["services"]);
    let first = "migrate CREATE TABLE t (n UNIQUE); INSERT INTO t VALUES (1)";
    let results = obey(
        &world,
        [
            first,
            "transact INSERT INTO t VALUES (2)|INSERT INTO t VALUES (1)",
            "transact INSERT INTO t VALUES (3)|INSERT INTO t VALUES (4)",
            &format!("{first}|INSERT INTO t VALUES (5)|NONSENSE"),
            "query WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n FROM r) SELECT hex(zeroblob(9999)) FROM r",
        ],
    );
    assert_has(&results[1], "UNIQUE constraint failed");
    assert_has(&results[3], "step 3 failed");
    assert_has(&results[4], "larger than 8 MB");
    let second = format!("{first}|ALTER TABLE t ADD word DEFAULT 'x'");
    let [_, deleted, rows, older] = obey(
        &world,
        [&second, "execute DELETE FROM t WHERE n = 4", "query SELECT * FROM t", first],
    );
    assert_eq!(
        (&*deleted, parsed(&rows)),
        ("1", json!([{"n": 1, "word": "x"}, {"n": 3, "word": "x"}]))
    );
    assert_has(older, "has had 2 steps, and only 1 are known");
}

#[test]
fn it_reads_its_own_session_and_earlier_ones() {
    let world = every(&["services", "tools"]);
    world.results(&[], [Reply::shell("echo attach")]);
    let [info, sessions, entries] =
        obey(&world, ["info", "sessions", "entries"]).map(|it| parsed(&it));
    assert_eq!(
        (&info[0], &info[1]["busy"], &info[1]["model"]),
        (&info[1]["id"], &json!(true), &json!("test:scripted"))
    );
    assert_eq!((&sessions[0]["id"], &sessions[1]["busy"]), (&info[0], &json!(false)));
    assert_eq!(
        [&entries[0], &entries[2]],
        [&json!({"User": "go"}), &json!({"Assistant": "Done."})]
    );
    assert_eq!(entries[1]["Tool"]["details"], json!({"every": {"secret": "detail"}}));
}

#[test]
fn its_prompts_steer_or_wait_and_pass_the_prompt_hooks_only_as_the_users() {
    let world = every(&["services", "runs"]);
    let actions = ["send now", "queue later", "queue-as-user last", "steer soon"];
    world
        .model
        .play(actions.map(order).into_iter().chain(["One.", "Two.", "Three."].map(Reply::text)));
    let ran = world.run(&[]).succeeds();
    assert_eq!(
        (&*ran.stdout, ran.stderr.matches("Plugin every sends this prompt.").count()),
        ("Three.\n", 2)
    );
    assert_has(&world.model.results()[0], "a run is under way");
    assert_eq!(world.model.request(4).said_by("user"), ["go [every]", "soon"]);
    assert_eq!(world.model.last_request().said_by("user")[2..], ["later", "last [every]"]);
}

#[test]
fn a_command_sends_a_prompt_runs_another_command_and_rewrites_the_draft() {
    let world = every(&["services"]);
    world.model.play([Reply::text("Done.")]);
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("/order send hello").wait_for_idle("Done.");
    assert_eq!(world.model.request(0).said_by("user"), ["hello"]);
    terminal.submit("/order command /rename Renamed").submit("/order info").wait_for("Renamed");
    terminal.submit("/order draft").paste("half a thought").wait_for("› HALF A THOUGHT");
}

#[test]
fn its_alta_command_is_listed_has_help_and_fails_with_an_exit_code() {
    let world = every(&["services"]);
    let lines: [&[&str]; 4] =
        [&["--help"], &["order", "--help"], &["order", "shell", "printf", "hi"], &["order", "x"]];
    let results = world.results(&[], lines.map(Reply::alta));
    assert_has(&results[0], "order     Uses a service");
    assert_has(&results[1], "order ACTION");
    assert_eq!(records(&results[2])[0], json!({"type": "order", "text": "hi"}));
    assert_eq!(records(&results[3])[1], json!({"type": "exit", "code": 1}));
    assert_has(
        &world.results(&["--permission-mode", "plan"], [Reply::alta(lines[2])])[0],
        "in plan mode",
    );
}

#[test]
fn it_runs_alta_commands_under_the_usual_approvals_unless_it_acts_for_the_user() {
    let world = every(&["services"]);
    add_every(&world, "other", &["calls"]);
    world.configure("[permissions]\ndeny = [\"alta(plugin remove *)\"]");
    let [listed, wrong, unasked, denied, _] = obey(
        &world,
        [
            "alta skill list",
            "alta nonsense",
            "alta plugin disable other",
            "alta-as-user plugin remove other",
            "alta-as-user plugin disable other",
        ],
    );
    assert_eq!(parsed(&listed)["records"][0]["name"], "write-plugin");
    assert_eq!(parsed(&wrong)["exit_code"], 2);
    assert_has(unasked, "needs approval");
    assert_has(denied, "the deny rule");
    assert_eq!(status(&world, "other")["state"], "disabled");
    assert_eq!(seen(&world)[1]["call"]["arguments"], json!({"args": ["skill", "list"]}));
}

#[test]
fn a_hook_that_makes_a_tool_call_is_not_called_for_it() {
    let world = every(&["callback"]);
    assert_eq!(world.result(Reply::shell("echo hi")), "hi\n");
    assert_eq!(seen(&world), [0]);
}

#[test]
fn a_tool_shows_progress_and_is_dropped_when_the_user_stops_it() {
    let world = every(&["services"]);
    world.model.play([order("work")]);
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("go").wait_for("half way");
    terminal.send(ESC).wait_for_idle("Stopped.");
    wait_until("the handler is dropped", || seen(&world) == ["tool dropped"]);
}

#[test]
fn it_is_activated_and_deactivated_and_its_tasks_are_cancelled_before_its_last_save() {
    let world = every(&["lifecycle"]);
    world.results(AUTO, []);
    assert_eq!(seen(&world), ["activated", "deactivated", "task cancelled", "stopped"]);
    assert_eq!(world.read(world.alta_home.join("plugin-data/every/last.json")), "\"words\"\n");
}

#[test]
fn one_that_chooses_the_terminal_stays_out_of_a_headless_run() {
    let mut world = every(&["services"]);
    world.set("ONLY_TUI", "1");
    world.results(&[], []);
    assert_lacks(world.model.last_request().tool_names().join(" "), "order");
    assert_has(status(&world, "every")["log"].to_string(), "runs only in the terminal UI");
    Terminal::open(&world, &[]).submit("/order where").wait_for("Tui");
}

#[test]
fn a_lasting_task_keeps_a_detached_engine_until_it_ends() {
    let world = every(&["services"]);
    world.make_pipe("release");
    let mut terminal = Terminal::open(&world, &[]);
    let screen = terminal.submit("/order last").wait_for("got ");
    let process = screen.split("got ").nth(1).unwrap().split_whitespace().next().unwrap();
    terminal.submit("/detach").wait_for_exit();
    assert_eq!(status(&world, "every")["state"], "running");
    world.write("release", "now");
    wait_until("the plugin is gone", || !is_alive(process));
    assert!(world.has(world.alta_home.join("plugin-data/every/lasted.json")));
}
