//! Plugins on screen: around the prompt, and in `/plugins`.

use insta::assert_snapshot;

use crate::support::{World, assert_has, assert_lacks, plugins, terminal::*, world::BINARY};

#[test]
fn a_command_a_status_item_and_a_widget_show() {
    let world = plugins::world();
    plugins::install(&world, "shout", plugins::SHOUT);
    let mut terminal = Terminal::open(&world, &[]);
    terminal.wait_for("0 shouts");
    assert_has(terminal.output(), "building shout");
    terminal.send("/hell").wait_for("Says hello. (shout)");
    terminal.send(ENTER).wait_for("Hello from a plugin.");
    assert_snapshot!(terminal.wait_for("0%\n"));
}

#[test]
fn a_greedy_hostile_widget_is_clipped_and_the_prompt_wins() {
    let world = plugins::world();
    let source = r#"
        use alta_plugin_api::prelude::*;
        struct Greedy;
        impl PluginWidget for Greedy {
            fn height(&self, _width: u16) -> u16 { 60_000 }
            fn render(&mut self, area: Rect, buf: &mut Buffer) {
                for y in 0..area.height {
                    buf[(0, y)].set_symbol(&format!("row\x1b]0;title\x07\n{}", "界".repeat(99)));
                }
            }
        }
        fn main() {
            Plugin::new("Greedy.").widget(Region::AbovePrompt, |()| Greedy).status(|()| "\x1b]0;x".to_owned()).run();
        }"#;
    plugins::install(&world, "greedy", source);
    let mut terminal = Terminal::spawn(&world, BINARY, &[], (80, 8));
    terminal.wait_for("row");
    assert_has(terminal.send("typed").wait_for("› typed"), "altatui");
    terminal.resize((80, 3));
    terminal.send(" on").wait_for("› typed on");
    assert_lacks(terminal.output(), "\x1b]0");
}

#[test]
fn the_view_shows_an_error_opens_the_editor_there_and_reloads() {
    let mut world = plugins::world();
    let source = plugins::install(&world, "mine", &plugins::broken());
    world.write(source.with_file_name("README.md"), "# Mine\nIt is **all**\nmine.\n");
    world.write("fixed.rs", plugins::answering("fixed"));
    world.write("edit.sh", "echo \"$1\" >line; cp fixed.rs \"$2\"");
    world.set("EDITOR", "sh edit.sh");
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("/plugins").wait_for("error[E0308]: mismatched types");
    terminal.wait_for("▸ mine        failed");
    terminal.send(TAB).wait_for("Mine\nIt is all mine.");
    terminal.send("er").wait_for("▸ mine        running  ");
    assert_eq!(world.read("line"), "+5\n");
    assert_lacks(terminal.send(ESC).wait_for("is fixed"), "Overview");
}

#[test]
fn the_view_creates_switches_and_removes() {
    let world = plugins::world();
    let source = world.alta_home.join("plugins/made/plugin.rs");
    let mut terminal = Terminal::open(&world, &[]);
    assert_snapshot!(terminal.submit("/plugins").wait_for("Press n"));
    terminal.send("n").submit("shout").submit("bad/name").send(ENTER).wait_for("✗");
    terminal.send("n").submit("shout").submit("made").send(ENTER).wait_for("▸ made        running");
    terminal.wait_for("tool shout");
    terminal.send(" ").wait_for("▸ made        off");
    terminal.send("d").wait_for("Remove made?");
    terminal.send(ENTER).wait_for_no("Remove made?");
    assert!(source.exists());
    terminal.send("d").send(DOWN).send(ENTER).wait_for("Press n");
    assert!(!source.exists());
}

#[test]
fn the_view_asks_for_trust_and_comes_back() {
    let mut world = World::new();
    plugins::hide_cargo(&mut world);
    world.write(".alta/plugins/theirs/plugin.rs", plugins::SHOUT);
    let mut terminal = Terminal::spawn(&world, BINARY, &[], (80, 24));
    terminal.choose(1).wait_for(IDLE);
    terminal.submit("/plugins").wait_for("▸ theirs      untrusted");
    assert_has(terminal.send("t").choose(2).wait_for("▸ theirs      failed"), "cargo");
}
