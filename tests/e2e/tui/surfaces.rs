//! Each kind of surface, the commands that lead to them, and widgets that misbehave.

use serde_json::json;

use super::prompt_in;
use crate::support::{
    Reply, World, assert_has, assert_lacks,
    plugins::{install_built, records, status},
    terminal::*,
    wait_until,
    world::{AUTO, BINARY},
};

const STAGE: &str = include_str!("../../support/probe/stage.rs");
const F5: &str = "\x1b[15~";

fn stage() -> World {
    let world = World::new();
    install_built(&world, "stage", STAGE);
    world
}

fn open(world: &World, arguments: &[&str]) -> Terminal {
    let terminal = Terminal::open(world, arguments);
    terminal.wait_for("on stage");
    terminal
}

#[test]
fn a_dialog_bears_its_plugins_name_takes_keys_and_returns_a_value() {
    let world = stage();
    world.configure("[ui]\ntheme = \"light\"");
    let mut terminal = open(&world, &[]);
    terminal.send("draft").send(F5).wait_for("? Plugin stage: Act\n  77x2 Light []");
    terminal.send("hé").paste("llo").wait_for("[héllo]");
    terminal.resize((60, 20));
    terminal.wait_for("57x2");
    assert_has(terminal.send(ENTER).wait_for("stage: Some(0) with héllo"), "› draft");
}

#[test]
fn two_dialogs_at_once_queue() {
    let world = stage();
    let mut terminal = open(&world, &[]);
    assert_lacks(terminal.submit("/both").wait_for("[ A ] [ B ]"), "Two");
    terminal.send(TAB).send(ENTER).wait_for("? Plugin stage: Two");
    terminal.send(ctrl('j')).submit("b").wait_for(r#"(Some(1), Some("a\nb"))"#);
}

#[test]
fn keys_that_are_taken_keep_their_meaning_and_are_reported() {
    let world = stage();
    let mut terminal = open(&world, &[]);
    terminal.wait_for("/clash of plugin stage gets no key: altatui uses Ctrl+R.");
    terminal.wait_for("/twin of plugin stage gets no key: /dialog has `F5`.");
    let reported = || status(&world, "stage")["problems"].to_string().contains("uses Ctrl+R");
    wait_until("its report says so", reported);
    terminal.send("quiet").send(ctrl('g')).wait_for("Ctrl+G: s /shout");
    terminal.send("x").send(ctrl('g')).send("s").wait_for("› QUIET\n");
    terminal.send(ctrl('r')).wait_for("Earlier prompts");
}

#[test]
fn commands_are_offered_when_they_are_available_and_can_end_in_a_prompt() {
    let world = stage();
    world.model.play([Reply::text("One."), Reply::text("Two.")]);
    let mut terminal = open(&world, &[]);
    assert_lacks(terminal.send("/shout").wait_for("› /shout"), "Acts.");
    assert_lacks(terminal.send(ctrl('u')).send("/later").wait_for("› /later"), "Acts.");
    terminal.send(ENTER).wait_for("/later needs a session that has begun.");
    terminal.submit("go").wait_for_idle("One.");
    terminal.send("/late").wait_for("Acts. (stage)");
    terminal.send(ENTER).wait_for_idle("Two.");
    assert_has(prompt_in(&world, 1), "From a command.");
}

#[test]
fn the_palette_finds_commands_and_settings_and_keeps_the_draft() {
    let world = stage();
    let mut terminal = open(&world, &[]);
    terminal.send("mine").send(ctrl('p')).send("shout").wait_for("▸ /shout  Ctrl+G s");
    terminal.send(ENTER).wait_for("› MINE");
    terminal.send(ctrl('p')).submit("footl").wait_for("stage.lit takes");
    terminal.send(ctrl('u')).send("page").wait_for("▸ stage › Stage page…");
    terminal.send(ENTER).wait_for("Stage page  plugin stage");
    terminal.send(ESC).wait_for("› MINE");
}

#[test]
fn a_picker_drops_a_search_that_is_overtaken() {
    let world = stage();
    let mut terminal = open(&world, &[]);
    terminal.send("see &slow");
    wait_until("it searches", || world.has("searching"));
    terminal.send("er").wait_for("▸ found-slower");
    terminal.send(ENTER).send("now").wait_for("› see found-slower now");
}

#[test]
fn a_view_has_the_screen_survives_a_detach_and_is_reopened_by_a_reload() {
    let world = stage();
    let gate = crate::support::model::Gate::default();
    world.model.play([Reply::text("Working").and_wait(&gate)]);
    let mut terminal = open(&world, &["go"]);
    terminal.wait_for("Working");
    terminal.submit("/view a").wait_for("79x21 Terminal [a]");
    terminal.send("b").wait_for("[ab]");
    terminal.hang_up();
    let mut terminal = Terminal::spawn(&world, BINARY, &["attach"], (200, 50));
    terminal.wait_for("199x47 Terminal [ab]");
    world.altatui(&["plugin", "reload", "stage"]).succeeds();
    terminal.wait_for("199x47 Terminal [a]");
    terminal.send(ENTER).wait_for("Esc stops");
    gate.open();
    terminal.wait_for_idle("was reloaded");
    terminal.submit("/dialog x").wait_for("[x]");
    world.altatui(&["plugin", "reload", "stage"]).succeeds();
    assert_lacks(terminal.wait_for("None with x"), "failed");
}

#[test]
fn cards_and_renderers_are_live_then_stored_and_never_reach_the_model() {
    let world = stage();
    let wait = Reply::shell("until [ -e go ]; do sleep 0.02; done; echo out");
    world.model.play([wait, Reply::text("Done.")]);
    let mut terminal = open(&world, AUTO);
    terminal.submit("go").wait_for("  drawn while it runs\n\n◇ Step · stage\n  latest words");
    world.write("go", "");
    terminal.wait_for_idle("Done.");
    assert_lacks(terminal.wait_for("◆ Step · stage"), "replaced");
    terminal.submit("/exit").wait_for_exit();
    let sent = world.model.last_request().json().to_string();
    assert!(!sent.contains("latest") && !sent.contains("drawn"));

    let resumed = Terminal::open(&world, &["--continue", "--no-plugins"]);
    assert_has(resumed.wait_for("◆ Step · stage\n  latest words"), r#"  drawn as Ok("out\n")"#);
}

#[test]
fn a_widget_that_misbehaves_is_clipped_or_replaced_by_a_line() {
    let world = stage();
    let mut terminal = open(&world, &[]);
    for (misdeed, shown) in [
        ("panic", "stage panicked: on purpose"),
        ("outside", "stage panicked: index outside of buffer"),
        ("tall", "Terminal [tall]"),
        ("escape", "␛]0;owned␇␛[2J"),
        ("wide", "[wide]\n"),
        ("spin", "frame 0"),
    ] {
        for command in ["dialog", "view"] {
            terminal.submit(&format!("/{command} {misdeed}")).wait_for(shown);
            assert_has(terminal.send(ESC).wait_for(IDLE), "on stage");
        }
        terminal.submit(&format!("/region {misdeed}")).wait_for(shown);
        terminal.send("typed").wait_for("› typed");
        terminal.send(ctrl('u')).submit("/region").wait_for_no(shown);
    }
    assert_lacks(terminal.output(), "\x1b]0;owned");
    terminal.submit("/view").wait_for("[]");
    terminal.send("?").wait_for("stage panicked: at a key");
    terminal.send("k").wait_for("[k]");
}

#[test]
fn a_dialog_and_a_view_work_in_a_tiny_terminal() {
    let world = stage();
    let mut terminal = open(&world, &[]);
    for (command, shown) in [("/dialog", "17x1 Terminal [a]"), ("/view", "19x1 Terminal [a]")] {
        terminal.submit(command).wait_for("[]");
        terminal.resize((20, 3));
        terminal.send("a").wait_for(shown);
        terminal.resize((80, 24));
        terminal.send(ESC).wait_for(IDLE);
    }
}

#[test]
fn a_widget_that_hangs_is_named_and_esc_closes_it() {
    let world = stage();
    let mut terminal = open(&world, &[]);
    terminal.submit("/view").wait_for("[]");
    terminal.send("!").wait_for("Plugin stage is not answering.");
    terminal.send(ESC).wait_for(IDLE);
    terminal.send("typed").wait_for("› typed");
    terminal.wait_for("was stuck in a handler or a widget");
    terminal.send(ctrl('u')).wait_for("on stage");
    terminal.submit("/view again").wait_for("[again]");
}

#[test]
fn the_agent_tries_a_command_and_reads_widgets_as_text() {
    let world = stage();
    let tries = [
        &["plugin", "run", "stage", "both", "--keys", "x tab enter", "--answer", "typed"][..],
        &["plugin", "run", "stage", "region", "kept"],
        &["plugin", "render", "stage", "--columns", "41"],
        &["plugin", "run", "stage", "missing"],
    ];
    let results = world.results(AUTO, tries.map(Reply::alta));
    let shown = |what, text| json!({"type": "shown", "what": what, "text": text});
    let both = records(&results[0]);
    assert!(
        both.contains(&shown("dialog: One", "77x2 Terminal [firstx]\n\n\n[ A ] [ B ]")),
        "{both:?}"
    );
    assert!(both.contains(&shown("notice", r#"(Some(1), Some("typed"))"#)));
    assert_eq!(
        records(&results[2])[..2],
        [shown("status item", "on stage"), shown("above the prompt", "40x2 Terminal [kept]")]
    );
    assert_has(&results[3], "plugin stage has no command /missing");
    let printed = world.altatui(&["plugin", "run", "stage", "view", "hi"]).succeeds().stdout;
    assert_has(printed, "── view: Stage page\n79x21 Terminal [hi]\n");
}

#[test]
fn a_command_line_is_in_the_help_and_is_interactive_only_on_a_terminal() {
    let world = stage();
    world.altatui(&["plugin", "build", "stage"]).succeeds();
    assert_has(world.altatui(&["--help"]).succeeds().stdout, "Acts (plugin stage)");
    assert_has(world.altatui(&["act", "--help"]).succeeds().stdout, "--code");
    assert_has(world.altatui(&["completions", "bash"]).succeeds().stdout, "--code");
    assert_lacks(world.altatui(&["doctor", "--help"]).succeeds().stdout, "Is taken");
    world.altatui(&["act"]).exits(2, "required");
    world.altatui(&["act", "a", "--code", "many"]).exits(1, "altatui act: invalid digit");
    let piped = world.altatui(&["act", "a", "--code", "7"]).exits(7, "");
    assert_eq!(piped.stdout, "79x21 Terminal [a]\nleft with a\n");

    let mut terminal = Terminal::spawn(&world, BINARY, &["act", "a"], (100, 30));
    terminal.wait_for("99x27 Terminal [a]");
    terminal.send("b").wait_for("[ab]");
    terminal.resize((60, 10));
    terminal.wait_for("59x7");
    terminal.send(ESC).wait_for("left with ab");
    assert!(terminal.wait_for_exit() == 0 && terminal.is_restored());
    assert_has(terminal.history(), "altatui doctor of plugin stage is left out");
}

#[test]
fn q_closes_a_view_unless_the_view_takes_it() {
    let world = stage();
    let mut terminal = open(&world, &[]);
    terminal.submit("/page mere words").wait_for("Esc closes");
    terminal.send("q").wait_for(IDLE);
    terminal.submit("/view a").wait_for("[a]");
    terminal.send("q").wait_for("[aq]");
}
