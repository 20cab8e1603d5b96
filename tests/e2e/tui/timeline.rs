//! What is shown of answers and tool calls, and what that costs.

use insta::assert_snapshot;
use serde_json::json;
use vt100::Color;

use super::{assert_plain_sequences, held_run};
use crate::support::{
    Reply, World, assert_has, assert_lacks, model::Gate, terminal::*, wait_until, world::AUTO,
};

const ANSWER: &str = "## Plan\n\nSome **bold** words, `code` and a [link](http://a.test), in a \
    paragraph that is long enough to wrap.\n\n1. First\n   - nested\n\n> Quoted\n\n\
    | Name | Size |\n|---|--:|\n| a | 12 |\n\n```toml\nkey = \"value\"\n```\nThe end.";

#[test]
fn markdown_and_reasoning_are_laid_out_and_styled() {
    let world = World::new();
    let pieces = ANSWER.as_bytes().chunks(4).map(String::from_utf8_lossy);
    world.model.play([pieces.fold(Reply::default().thinking("Let me think."), Reply::and_text)]);
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("explain").wait_for_idle("The end.");
    assert_snapshot!(terminal.history());
    assert!(terminal.cell_at("bold").bold());
    assert_eq!(terminal.cell_at("value").fgcolor(), Color::Idx(2));
}

#[test]
fn no_color_leaves_only_attributes() {
    let mut world = World::new();
    world.set("NO_COLOR", "1");
    world.model.play([Reply::text(ANSWER)]);
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("explain").wait_for_idle("The end.");
    assert!(terminal.cell_at("bold").bold());
    for coloured in ["value", "code", "›"] {
        assert_eq!(terminal.cell_at(coloured).fgcolor(), Color::Default);
    }
}

#[test]
fn tool_calls_are_cards_and_an_edit_is_a_coloured_diff() {
    let world = World::new();
    world.write("a.txt", "one\ntwo\nthree\n");
    world.model.play([
        Reply::call("read_file", json!({"path": "a.txt"})).and_call("list_dir", json!({})),
        Reply::call(
            "replace_in_file",
            json!({"path": "a.txt", "old_string": "two", "new_string": "deux"}),
        ),
        Reply::shell("seq 30; exit 3"),
        Reply::text("Done."),
    ]);
    let mut terminal = Terminal::open(&world, AUTO);
    terminal.submit("go").wait_for_idle("Done.");
    assert_snapshot!(terminal.history());
    assert_eq!(terminal.cell_at("- two").fgcolor(), Color::Idx(1));
    assert_eq!(terminal.cell_at("+ deux").fgcolor(), Color::Idx(2));
}

#[test]
fn a_running_command_shows_its_output_and_esc_ends_it() {
    let world = World::new();
    world
        .model
        .play([Reply::shell("echo $$ >pid; printf '1%%\\r\\033[32m50%%\\033[0m\\n'; sleep 600")]);
    let mut terminal = Terminal::open(&world, AUTO);
    assert_has(terminal.submit("go").wait_for("  │ 50%\n"), "○ Run");
    assert_lacks(terminal.send(ESC).wait_for_idle("■ Run"), "○");
    wait_until("the command has ended", || !crate::support::is_alive(&world.read("pid")));
}

#[test]
fn rows_taller_than_the_screen_are_written_once_and_scroll_by_newlines() {
    let numbered = |form: &str| {
        (0..60).map(|number| form.replace('N', &format!("{number:02}"))).collect::<String>()
    };
    let blocks = [
        numbered("proseN\n"),
        format!("```\n{}", numbered("codeN\n")),
        format!("```\n|h|\n|-|\n{}", numbered("|cellN|\n")),
    ];
    let (world, gates) = (World::new(), [(); 3].map(|()| Gate::default()));
    world.configure("[ui]\ntitle = false\nnotify = false");
    let reply = blocks
        .iter()
        .zip(&gates)
        .fold(Reply::default(), |reply, (block, gate)| reply.and_text(block).and_wait(gate));
    world.model.play([reply.and_text("\nThe end.")]);
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("go");
    for (kind, gate) in ["prose", "code", "cell"].iter().zip(&gates) {
        terminal.wait_for(&format!("{kind}59"));
        gate.open();
    }
    terminal.wait_for_idle("The end.");
    for kind in ["prose", "code", "cell"] {
        assert_has(terminal.history(), &numbered(&format!("{kind}N\n")));
        assert_eq!(terminal.output().matches(kind).count(), 60, "{kind}");
    }
    assert_plain_sequences(&terminal);
}

#[test]
fn streaming_sends_neither_the_open_row_nor_the_status_line_again() {
    let (world, gates) = (World::new(), [(); 3].map(|()| Gate::default()));
    let pieces = ["alpha ", "beta\ngamma ", "delta\n\nepsilon"];
    world.model.play([pieces
        .iter()
        .zip(&gates)
        .fold(Reply::default(), |reply, (piece, gate)| reply.and_text(*piece).and_wait(gate))]);
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("go").wait_for("alpha");
    terminal.wait_for("Esc stops");
    let before = terminal.output().len();
    gates[0].open();
    terminal.wait_for("alpha beta\ngamma");
    gates[1].open();
    terminal.wait_for("gamma delta\n\nepsilon");
    for unchanged in ["alpha", "Esc stops"] {
        assert_lacks(&terminal.output()[before..], unchanged);
    }
}

#[test]
fn waiting_on_the_model_costs_a_few_bytes_a_second() {
    let world = World::new();
    let (terminal, _gate) = held_run(&world);
    let seconds = |screen: &str| {
        screen.lines().last()?.split_once("s · ")?.0.rsplit(' ').next()?.parse::<usize>().ok()
    };
    let after = |second| {
        seconds(&terminal.wait_for_screen("counts on", |it| seconds(it) > Some(second))).unwrap()
    };
    let first = after(0);
    let before = terminal.output().len();
    let last = after(first);
    assert!(
        terminal.output().len() - before < 32 * (last - first + 1),
        "{:?}",
        &terminal.output()[before..]
    );
}

#[test]
fn control_sequences_from_models_tools_and_file_names_stay_text() {
    let world = World::new();
    let hostile = "\x1b]0;title\x07\x1b]52;c;eA==\x07\x1b[9;9H\u{9b}2J";
    world.write(format!("named{hostile}"), hostile);
    world.model.play([
        Reply::shell("cat named*").and_text(format!("{hostile} &#27;]0;x\n```\n{hostile}")),
        Reply::text("Done."),
    ]);
    let mut terminal = Terminal::open(&world, AUTO);
    terminal.submit("go").wait_for_idle("Done.");
    terminal.paste(hostile).send(" @named").wait_for("▸ named␛]0;title␇");
    assert_has(terminal.history(), "\n␛]0;title␇");
    for sequence in ["\x1b]0", "\x1b]52", "\x07", "\x1b[9;9H", "\u{9b}"] {
        assert_lacks(terminal.output(), sequence);
    }
}

#[test]
fn a_long_link_is_written_in_one_piece() {
    let world = World::new();
    let link = format!("https://a.test/{}end", "part/".repeat(40));
    world.model.play([Reply::text(format!("- See {link} for more."))]);
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("where").wait_for_idle("for more.");
    assert_has(terminal.inspect(|screen| screen.contents()), &link);
}

#[test]
fn output_loses_its_control_sequences_and_a_command_loses_nothing() {
    let world = World::new();
    let command = "true first\rtrue\nprintf 'a\\033(B\\033[?25l\\033]8;;file:///x\\033\\\\b\\n'";
    world.model.play([Reply::shell(command), Reply::text("Done.")]);
    let mut terminal = Terminal::open(&world, AUTO);
    assert_has(terminal.submit("go").wait_for_idle("Done."), "│ ab\n");
    terminal.send(ctrl('o')).send("a").wait_for("│ true first␍true");
}
