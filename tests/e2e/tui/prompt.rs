//! Typing: editing, history, pastes, pickers, and prompts sent during a run.

use insta::assert_snapshot;

use super::{assert_plain_sequences, held_run, prompt_in};
use crate::support::{
    Reply, World, assert_has, assert_lacks, terminal::*, wait_until, world::BINARY,
};

#[test]
fn the_prompt_wraps_grows_and_is_sent_as_typed() {
    let world = World::new();
    let mut terminal = Terminal::open(&world, &[]);
    let long = "word ".repeat(20);
    terminal.send(&long).send(ctrl('j')).send("second\x1b\rthird");
    assert_snapshot!(terminal.wait_for("third"));
    terminal.send(ENTER);
    assert_eq!(prompt_in(&world, 0), format!("{long}\nsecond\nthird"));
}

#[test]
fn readline_keys_edit_and_undo() {
    let world = World::new();
    let mut terminal = Terminal::open(&world, &[]);
    terminal
        .send("one two")
        .send(ctrl('w'))
        .send(ctrl('a'))
        .send(ctrl('y'))
        .send(" ")
        .wait_for("› two one\n");
    terminal.send(ctrl('k')).wait_for("› two\n");
    terminal.send(ctrl('_')).wait_for("› two one\n");
    terminal.send(ctrl('e')).send(ctrl('u')).submit("!echo between").wait_for_idle("\nbetween");
    terminal.send(UP).send(DOWN).send(ctrl('y')).wait_for("› two one\n");
}

#[test]
fn a_typed_letter_costs_one_byte() {
    let world = World::new();
    let mut terminal = Terminal::open(&world, &[]);
    wait_until("the title is set", || terminal.output().contains("\x1b]2;"));
    terminal.send("x").wait_for("› x\n");
    for typed in ["xa", "xab", "xabc"] {
        terminal.send(&typed[typed.len() - 1..]).wait_for(typed);
    }
    assert!(terminal.output().ends_with("xabc"), "{:?}", terminal.output());
}

#[test]
fn the_history_outlives_a_launch_and_keeps_the_draft() {
    let world = World::new();
    world.model.play([Reply::text("Noted.")]);
    Terminal::open(&world, &[]).submit("remember me").wait_for_idle("Noted.");
    let mut terminal = Terminal::open(&world, &[]);
    terminal.send("draft").send(UP).wait_for("› remember me");
    terminal.send(DOWN).wait_for("› draft");
}

#[test]
fn walking_the_history_loses_no_draft() {
    let world = World::new();
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("!echo ran").wait_for_idle("\nran");
    terminal.send("first").send(UP).send(ENTER).wait_for_idle("\nran\n\n● Run");
    terminal.send(UP).send(UP).wait_for("› first\n");
    terminal.send(ctrl('u')).send("second").send(DOWN).send("!").wait_for("› second!\n");
    terminal.send(UP).wait_for("› !echo ran\n\n  scripted");
    terminal.send(DOWN).wait_for("› second!\n");
}

#[test]
fn a_paste_is_a_prompt_whatever_it_begins_with() {
    let world = World::new();
    world.model.play(["One.", "Two.", "Three."].map(Reply::text));
    let mut terminal = Terminal::open(&world, &[]);
    terminal.paste(&"! touch made\n".repeat(40)).send(ENTER).wait_for_idle("One.");
    terminal.send(UP).send(ENTER).wait_for_idle("Two.");
    terminal.paste("/** A comment.\n*/").send(ENTER).wait_for_idle("Three.");
    assert_has(prompt_in(&world, 1), "! touch made\n! touch made");
    assert!(!world.has("made"));
}

#[test]
fn a_large_draft_comes_back_with_its_own_words_in_sight() {
    let world = World::new();
    let log: String = (1..=500).map(|number| format!("line {number}\n")).collect();
    let mut terminal = Terminal::open(&world, &[]);
    terminal.send("why does ").paste(&log).send("fail?").send(ctrl('c')).send(UP);
    terminal.wait_for("› why does line 1\n  [paste 1: 499 lines]\n  fail?");
    terminal.send(ENTER);
    assert_eq!(prompt_in(&world, 0), format!("why does {log}fail?"));
    terminal.wait_for_no("Esc stops");
    terminal.paste(&log).wait_for("500 lines]");
    terminal.hang_up();
    assert_lacks(terminal.history(), "line 250\n");
}

#[test]
fn alt_as_an_escape_before_an_arrow_stops_no_run() {
    let world = World::new();
    let (mut terminal, gate) = held_run(&world);
    terminal.send("one three\x1b\x1b[Dtwo ").wait_for("› one two three");
    gate.open();
    terminal.wait_for("Working done.");
}

#[test]
fn tab_in_a_run_completes_before_it_queues_and_runs_no_command() {
    let world = World::new();
    world.write("src/engine.rs", "");
    let (mut terminal, _gate) = held_run(&world);
    terminal.send("see @eng\tand @zzz\t.").wait_for("› see @src/engine.rs and @zzz.");
    let screen = terminal.send(ctrl('u')).send("/new\t\t\tnow").wait_for("› /new now");
    assert_lacks(screen, "↳");
}

#[test]
fn a_huge_paste_is_folded_not_submitted_and_sent_whole() {
    let world = World::new();
    world.model.play([Reply::text("Got it.")]);
    let lines: Vec<_> = (0..10_000).map(|number| format!("line {number}")).collect();
    let mut terminal = Terminal::open(&world, &[]);
    terminal.send("see ").paste(&lines.join("\r")).paste(&"x".repeat(2000));
    terminal.wait_for("› see [paste 1: 10000 lines][paste 2: 2000 characters]");
    terminal.send(BACKSPACE).send(" ok").wait_for("› see [paste 1: 10000 lines] ok");
    assert!(world.model.requests().is_empty());
    terminal.send(ENTER).wait_for_idle("Got it.");
    assert_eq!(prompt_in(&world, 0), format!("see {} ok", lines.join("\n")));
    assert_has(terminal.history(), "… 9980 more lines");
}

#[test]
fn a_folded_paste_is_expanded_in_place_or_else_in_the_editor() {
    let mut world = World::new();
    world.write("edit.sh", "wc -l <\"$1\" >count; echo counted $(cat count) >\"$1\"");
    world.set("EDITOR", "sh edit.sh");
    let mut terminal = Terminal::open(&world, &[]);
    terminal.paste(&"line\n".repeat(11)).send("end").wait_for("[paste 1: 11 lines]end");
    terminal.send("\x1be").wait_for("  line\n  end");
    terminal.paste(&"more\n".repeat(300)).send("\x1be").wait_for("› counted 311");
}

#[test]
fn ctrl_r_searches_the_prompts_of_earlier_sessions() {
    let world = World::new();
    for prompt in ["fix the parser", "write docs", "fix the lexer"] {
        world.model.play([Reply::text("Done.")]);
        world.altatui(&["run", prompt]).succeeds();
    }
    let mut terminal = Terminal::open(&world, &[]);
    terminal.send(UP).wait_for("› fix the lexer");
    terminal.send(ctrl('r')).send("fix").wait_for("▸ fix the lexer\n  fix the parser");
    terminal.send(ctrl('r')).send(ENTER).wait_for("› fix the parser\n\n  scripted");
}

#[test]
fn the_cursor_follows_wide_and_combining_characters() {
    let world = World::new();
    let mut terminal = Terminal::open(&world, &[]);
    terminal.send("界e\u{301}ж").wait_for("› 界e\u{301}ж");
    let cursor_is_at = |terminal: &Terminal, column| {
        wait_until("the cursor is in place", || {
            terminal.inspect(|it| !it.hide_cursor() && it.cursor_position() == (2, column))
        });
    };
    cursor_is_at(&terminal, 6);
    terminal.send(ctrl('a')).send(ctrl('f'));
    cursor_is_at(&terminal, 4);
}

#[test]
fn everything_works_in_twenty_columns_and_three_rows() {
    let world = World::new();
    world.model.play([
        Reply::shell("touch made"),
        Reply::text("| a | b |\n|-|-|\n| 界界界界界界界界界界 | y |\n\nThe end."),
    ]);
    let mut terminal = Terminal::spawn(&world, BINARY, &[], (20, 3));
    terminal.wait_for("default");
    terminal.submit("/help").submit("/plugins").wait_for("close");
    terminal.send("q").submit("界界界界界界界界界界界界 go").choose(1).wait_for_idle("");
    wait_until("the answer is written", || terminal.history().contains("The end."));
    assert_has(terminal.history(), "│ touch made");
    assert!(world.has("made"));
    terminal.resize((2, 1));
    terminal.send("界/@").send(ctrl('c')).send(ctrl('d'));
    assert_eq!(terminal.wait_for_exit(), 0);
}

#[test]
fn the_command_menu_filters_and_runs() {
    let world = World::new();
    let mut terminal = Terminal::open(&world, &[]);
    terminal.send("/").wait_for("/compact");
    terminal.send("hel").wait_for_no("/compact");
    terminal.send(ENTER).wait_for("@path");
    for part in ["Ctrl+J, Alt+Enter", "/resume", "/plugins"] {
        assert_has(terminal.history(), part);
    }
}

#[test]
fn the_file_picker_skips_ignored_files_quotes_spaces_and_keeps_a_range() {
    let world = World::new();
    world.write(".gitignore", "built/\n");
    world.write("built/notes.txt", "");
    world.write("docs/my notes.txt", "first\nsecond\nthird\n");
    world.write("nothing.rs", "");
    let mut terminal = Terminal::open(&world, &[]);
    terminal.send("read @notes").wait_for("▸ docs/my notes.txt");
    assert_lacks(terminal.wait_for_no("nothing.rs"), "built");
    terminal.send(":2-2").send(TAB).wait_for("› read @\"docs/my notes.txt\":2-2");
    terminal.send(ENTER);
    assert_has(prompt_in(&world, 0), "second");
    assert_lacks(prompt_in(&world, 0), "third");
}

#[test]
fn a_shell_command_shows_all_its_output() {
    let world = World::new();
    let mut terminal = Terminal::open(&world, &[]);
    assert_snapshot!(terminal.submit("!seq 9").wait_for_idle("8\n9"));
}

#[test]
fn shift_tab_cycles_the_modes_and_only_a_command_leads_into_auto() {
    let world = World::new();
    let mut terminal = Terminal::open(&world, &[]);
    for mode in ["ask", "plan", "default"] {
        terminal.send(SHIFT_TAB).wait_for(&format!(" · {mode} · "));
    }
    terminal.submit("/permissions fast").wait_for("Use plan, ask, default or auto.");
    terminal.submit("/permissions auto").wait_for(" · auto · ");
    terminal.send(SHIFT_TAB).wait_for(" · default · ");
}

#[test]
fn prompts_wait_visibly_during_a_run_and_can_be_taken_back() {
    let world = World::new();
    let (mut terminal, gate) = held_run(&world);
    terminal
        .submit("steer")
        .send("later")
        .send(TAB)
        .wait_for("↳ next step: steer\n↳ afterwards: later");
    terminal.send(UP).wait_for_no("↳");
    assert_has(terminal.wait_for("› steer"), "later");
    terminal.send(ctrl('c')).send("queued").send(TAB).wait_for("↳ afterwards: queued");
    gate.open();
    assert_eq!(prompt_in(&world, 1), "queued");
}

#[test]
fn one_esc_stops_a_run() {
    let world = World::new();
    let (mut terminal, _gate) = held_run(&world);
    assert_snapshot!(terminal.send(ESC).wait_for_idle("Working"));
}

#[test]
fn a_terminal_is_asked_nothing_and_its_late_replies_do_nothing() {
    let world = World::new();
    world.configure("[ui]\ntitle = false\nnotify = false");
    let (mut terminal, gate) = held_run(&world);
    terminal
        .send("a\x1b[?62;22c\x1b[12;40R\x1b]11;rgb:1c1c/1c1c/1c1c\x1b\\\x1b[?0ub")
        .wait_for("› ab\n");
    gate.open();
    terminal.wait_for("Working done.");
    assert_plain_sequences(&terminal);
}
