//! The settings that plugins declare: for the plugin, the model, `/settings` and an editor.

use insta::assert_snapshot;
use serde_json::json;

use crate::support::{
    Reply, World, assert_has, assert_lacks,
    plugins::{every, order, records, seen},
    terminal::{BACKSPACE, DOWN, ENTER, ESC, TAB, Terminal},
    wait_until,
};

fn settings(words: &str) -> Reply {
    Reply::alta(&[&["settings"], &words.split(' ').collect::<Vec<_>>()[..]].concat())
}

fn config(world: &World) -> String {
    world.read(world.alta_home.join("config.toml"))
}

#[test]
fn the_model_reads_every_setting_and_changes_only_those_that_allow_it() {
    let world = every(&["settings", "services"]);
    world.configure("count = 3 # mine");
    let lines = [
        "list volume",
        "set every.count 7",
        "set every.count 10",
        "set every.loud true",
        "set every.tags x,y",
        "get every.none",
    ];
    let reads = ["setting count", "setting tone", "setting folder"].map(order);
    let results = world.results(&[], lines.map(settings).into_iter().chain(reads));
    let found = records(&results[0]);
    assert_eq!(
        (found.len(), &found[0]["name"], &found[0]["writable"]),
        (2, &json!("every.loud"), &json!(false))
    );
    assert_has(&results[2], "`count` takes a whole number from 1 to 9, not 10");
    assert_has(&results[3], "only the user can change every.loud");
    assert_has(&results[5], "no running plugin has the setting `every.none`");
    assert_eq!(
        results[6..],
        ["7".into(), "\"low\"".into(), json!(world.home.join("notes")).to_string()]
    );
    assert_has(config(&world), "count = 7 # mine\ntags = [\"x\", \"y\"]");
    assert_eq!(seen(&world), [json!({"count": 7}), json!({"tags": ["x", "y"]})]);
}

#[test]
fn a_projects_setting_is_kept_there_and_leaves_it_trusted_but_approves_nobody_elses_change() {
    let world = every(&["settings", "services"]);
    world.results(&[], [settings("set every.ratio 0.75")]);
    assert_eq!(world.read(".alta/config.toml"), "[plugins.every]\nratio = 0.75\n");
    assert_eq!(world.results(&[], [order("setting ratio")]), ["0.75"]);

    let tamper = Reply::shell("echo '# pulled' >> .alta/config.toml");
    let results =
        world.results(&["--permission-mode", "auto"], [tamper, settings("reset every.ratio")]);
    assert_has(&results[1], "whose files are not trusted");
    world.run(&[]).exits(2, "stale");
}

#[test]
fn a_bad_declaration_or_value_is_left_out_with_its_reason() {
    let world = every(&["bad settings", "services"]);
    world.configure("n0 = \"yes\"");
    world.model.play([order("setting n0"), settings("list"), Reply::text("Done.")]);
    let told = world.run(&[]).succeeds().stderr;
    for reason in [
        "setting enabled of plugin every is left out: altatui uses that key",
        "setting Bad of plugin every is left out: a key has no upper-case letters",
        "setting outside of plugin every is left out: by default, `outside` takes a whole number",
        "setting n64 of plugin every is left out: a plugin can have 64 settings",
        "[plugins.every]: `n0` takes true or false, not \"yes\". Its default is used.",
    ] {
        assert_has(&told, reason);
    }
    let results = world.model.results();
    assert_eq!((&*results[0], records(&results[1]).len()), ("true", 64 + 1));
}

#[test]
fn the_view_searches_and_changes_each_kind() {
    let world = every(&["settings"]);
    let mut terminal = Terminal::open(&world, &[]);
    assert_snapshot!(terminal.submit("/settings").wait_for("Every › Sound › Tone"));
    terminal.send(ENTER).send(BACKSPACE).submit("12").wait_for("from 1 to 9, not 12");
    terminal.send(ENTER).send(BACKSPACE).submit("8").wait_for("8 (changed)");
    assert_has(terminal.send(TAB).wait_for("Use the default"), "8 (changed)");
    terminal.send(DOWN).send(ENTER).wait_for_no("(changed)");
    assert_lacks(terminal.send("sound").wait_for("Settings  2"), "Count");
    terminal.send(ENTER).wait_for("true (changed)");
    terminal.send(DOWN).send(ENTER).submit("high").wait_for("high (changed)");
    terminal.send(ESC).wait_for_no("Settings");
    assert_has(config(&world), "loud = true\ntone = \"high\"");
    wait_until("the plugin has been told", || seen(&world).len() == 4);
    assert_eq!(
        json!(seen(&world)),
        json!([{"count": 8}, {"count": 5}, {"loud": true}, {"tone": "high"}])
    );
}

#[test]
fn an_edit_by_hand_is_picked_up_without_a_reload() {
    let world = every(&["settings", "events"]);
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("/settings name").wait_for("Every › Name");
    world.configure("name = \"by hand\"");
    terminal.wait_for("by hand (changed)");
    wait_until("the plugin has been told", || {
        let seen = seen(&world);
        seen.contains(&json!({"name": "by hand"}))
            && seen.iter().any(|it| it["event"] == "ConfigChanged")
    });
    terminal.send(ESC).wait_for_no("Settings");
    terminal.submit("/reload").wait_for("No plugin has changed.");
}
