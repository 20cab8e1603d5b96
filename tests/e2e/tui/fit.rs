//! How it fits in: the clipboard, the bell, the title, keys, colours and the doctor.

use std::fs;

use vt100::Color;

use super::{held_run, prompt_in};
use crate::support::{Reply, World, assert_has, assert_lacks, terminal::*, wait_until};

#[test]
fn copy_sends_the_last_answer_or_its_code_to_the_terminal() {
    let world = World::new();
    world.model.play([Reply::text("Use **é**:\n```\nls\x1b[201~\n```")]);
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("/copy").wait_for("There is nothing to copy.");
    terminal.submit("go").wait_for_idle("╰─");
    terminal.submit("/copy").submit("/copy code").wait_for("Sent the last code block");
    assert_eq!(terminal.copied(), ["Use **é**:\n```\nls␛[201~\n```", "ls␛[201~"]);
}

#[test]
fn a_user_who_is_away_is_called_when_a_run_asks_and_when_it_ends() {
    let world = World::new();
    world.configure("[ui]\nnotify_after = \"0s\"");
    world.model.play([Reply::shell("touch made"), Reply::text("Done.")]);
    let mut terminal = Terminal::open(&world, &["tidy\x07 up"]);
    terminal.wait_for(ARMED);
    assert_has(terminal.output(), "\x1b]9;altatui needs an answer: tidy␇ up\x07\x07");
    wait_until("the title asks", || {
        terminal.output().contains("\x1b]2;? tidy␇ up · altatui\x1b\\")
    });
    terminal.choose(1).wait_for_idle("Done.");
    assert_has(terminal.output(), "\x1b]9;altatui has finished: tidy␇ up\x07\x07");
}

#[test]
fn a_user_at_the_keys_is_not_called_and_gets_their_title_back() {
    let world = World::new();
    world.configure("[ui]\nnotify_after = \"1h\"");
    let (mut terminal, gate) = held_run(&world);
    gate.open();
    terminal.wait_for_idle("Working done.");
    terminal.send(ctrl('d')).wait_for_exit();
    let output = terminal.output();
    assert_lacks(&output, "\x07");
    assert_has(output.split_once("\x1b]2;").unwrap().0, "\x1b[22;2t");
    assert_has(output.rsplit_once("\x1b]2;").unwrap().1, "\x1b[23;2t");
}

#[test]
fn keys_are_bound_in_the_config_and_help_follows() {
    let world = World::new();
    world.configure(
        "[keys]\nsubmit = \"ctrl+s\"\nnewline = [\"Enter\", \"f2\"]\nexternal_editor = []\n\
         undo = \"hyper+z\"\nredo = \"r\"\nfly = \"f3\"\n\
         transcript = \"ctrl+]\"\npalette = \"ctrl+i\"",
    );
    let mut terminal = Terminal::open(&world, &[]);
    for problem in ["`hyper+z` is not a key", "`r` is needed for typing", "there is no such action"]
    {
        terminal.wait_for(problem);
    }
    terminal.wait_for("a terminal sends `ctrl+i` as Tab");
    terminal.send(ctrl(']')).wait_for("Transcript");
    terminal.send(ctrl(']')).send("/help").send(ctrl('s')).wait_for("@path");
    assert_has(terminal.history(), "Ctrl+S                 Send");
    assert_has(terminal.history(), "Enter, F2              Add a line");
    assert_lacks(terminal.history(), "your editor");
    terminal.send("one\rtwo\x1bOQthree").send(ctrl('j')).send(ctrl('x')).send(ctrl('s'));
    assert_eq!(prompt_in(&world, 0), "one\ntwo\nthree");
}

#[test]
fn a_theme_uses_the_colours_that_the_terminal_has() {
    for (theme, term, expected) in [
        ("terminal", "xterm-direct", Color::Idx(6)),
        ("light", "xterm-direct", Color::Rgb(0x00, 0x65, 0x8a)),
        ("dark", "xterm-direct", Color::Rgb(0x6c, 0xc7, 0xd9)),
        ("light", "xterm-256color", Color::Idx(24)),
        ("light", "linux", Color::Idx(6)),
    ] {
        let mut world = World::new();
        world.configure(&format!("[ui]\ntheme = \"{theme}\""));
        world.set("TERM", term);
        assert_eq!(Terminal::open(&world, &[]).cell_at("›").fgcolor(), expected, "{theme} {term}");
    }
}

#[test]
fn logs_shows_why_a_run_failed() {
    let world = World::new();
    let mut terminal = Terminal::open(&world, &[]);
    terminal.submit("go").wait_for("the script has ended");
    terminal.send(ctrl('u')).submit("/logs").wait_for("The end of ~/.alta/logs/altatui.log");
    assert_has(terminal.wait_for("╰─").replace('\n', ""), "the run ended");
}

#[test]
fn the_doctor_checks_the_terminal_the_logout_and_the_provider() {
    let mut world = World::new();
    let programs = world.elsewhere().join("bin");
    fs::create_dir(&programs).unwrap();
    let install = "printf '#!/bin/sh\\necho b true\\n' >\"$0\" && chmod +x \"$0\"";
    assert!(
        world
            .program("sh")
            .args(["-c", install])
            .arg(programs.join("busctl"))
            .status()
            .unwrap()
            .success()
    );
    world.set("PATH", programs);
    world.set("TERM", "xterm-256color");
    let report = world.altatui(&["doctor"]).stdout;
    assert_has(&report, "ok   terminal   xterm-256color, 256 colours");
    assert_has(&report, "fix  logout     systemd kills your processes at logout");
    assert_has(&report, "ok   provider   test answers");
    world.model.serve_page("/v1/models", Reply::error(401, "Incorrect API key."));
    assert_has(world.altatui(&["doctor"]).stdout, "fix  provider");
}

#[test]
fn completions_name_the_commands() {
    for shell in ["bash", "zsh", "fish"] {
        assert_has(World::new().altatui(&["completions", shell]).succeeds().stdout, "attach");
    }
}

#[test]
fn a_mistyped_command_is_not_taken_for_a_prompt() {
    let world = World::new();
    world.altatui(&["sesion"]).exits(2, "did you mean `altatui session`?");
    world.altatui(&["-C", ".", "sesion"]).exits(2, "did you mean `altatui session`?");
    world.altatui(&["plugins", "list"]).exits(2, "did you mean `altatui plugin`?");
    for prompt in [&["--", "sesion"][..], &["hello"]] {
        world.model.play([Reply::text("Answered.")]);
        Terminal::spawn(&world, crate::support::world::BINARY, prompt, (80, 24))
            .wait_for("Answered.");
    }
}
