//! The screen in a real tmux, which reflows on resize and keeps a scrollback.

use std::process::Output;

use crate::support::{Reply, World, assert_has, model::Gate, wait_until, world::BINARY};

/// A tmux server of its own, with altatui in its one pane, under a line of earlier output.
struct Tmux<'a>(&'a World);

impl<'a> Tmux<'a> {
    fn start(world: &'a World) -> Self {
        let (tmux, script) = (Self(world), "seq -f earlier%g 30; exec \"$0\"");
        tmux.run(&[
            "-f",
            "/dev/null",
            "new-session",
            "-d",
            "-x100",
            "-y24",
            "sh",
            "-c",
            script,
            BINARY,
        ]);
        tmux.wait_for("~/project");
        tmux
    }

    fn output(&self, arguments: &[&str]) -> Output {
        let mut command = self.0.program("tmux");
        command.arg("-uS").arg(self.0.elsewhere().join("tmux")).args(arguments);
        command.output().expect("tmux must be installed")
    }

    #[track_caller]
    fn run(&self, arguments: &[&str]) -> String {
        let output = self.output(arguments);
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// Scrollback and screen as they would be copied: rows that tmux wrapped are one line.
    fn text(&self) -> String {
        let text = self.run(&["capture-pane", "-pJ", "-S-"]);
        text.lines().map(|line| format!("{}\n", line.trim_end())).collect()
    }

    #[track_caller]
    fn wait_for(&self, text: &str) {
        wait_until(&format!("tmux shows {text:?}"), || self.text().contains(text));
    }

    fn keys(&self, keys: &[&str]) {
        self.run(&[&["send-keys"], keys].concat());
    }

    /// Resizes, and waits until altatui has drawn at that size, by a key that it then echoes.
    fn resize(&self, columns: u16, rows: u16) {
        self.run(&["resize-window", &format!("-x{columns}"), &format!("-y{rows}")]);
        let tty = self.run(&["display-message", "-p", "#{pane_tty}"]);
        wait_until("the pty has the new size", || {
            let size = self.0.program("stty").args(["-F", tty.trim(), "size"]).output().unwrap();
            size.stdout == format!("{rows} {columns}\n").as_bytes()
        });
        self.keys(&["§"]);
        self.wait_for("§");
        self.keys(&["BSpace"]);
        wait_until("the key is erased", || !self.text().contains('§'));
    }

    fn resize_every_way(&self) {
        for (columns, rows) in [(60, 24), (31, 24), (120, 30), (120, 14), (45, 20), (100, 24)] {
            self.resize(columns, rows);
        }
    }
}

impl Drop for Tmux<'_> {
    fn drop(&mut self) {
        self.output(&["kill-server"]);
    }
}

fn earlier_output() -> String {
    (1..=30).map(|number| format!("earlier{number}\n")).collect()
}

#[test]
fn resizing_neither_erases_nor_doubles_the_history() {
    let world = World::new();
    let answer: String =
        (0..40).map(|number| format!("Line {number}{}\n", " of the answer".repeat(6))).collect();
    world.model.play([Reply::text(&answer)]);
    let tmux = Tmux::start(&world);
    tmux.keys(&["go", "Enter"]);
    tmux.wait_for(&format!("{answer}\n› Ask anything"));
    tmux.keys(&[&"a draft of two rows ".repeat(6), "last"]);
    tmux.wait_for("last\n");
    let before = tmux.text();
    assert!(before.starts_with(&earlier_output()), "{before}");
    tmux.resize_every_way();
    assert_eq!(tmux.text().trim_end(), before.trim_end());
}

#[test]
fn resizing_in_mid_answer_keeps_each_word_once() {
    let (world, gate) = (World::new(), Gate::default());
    let words: Vec<_> = (0..300).map(|number| format!("w{number} ")).collect();
    world
        .model
        .play([Reply::text(words[..150].concat()).and_wait(&gate).and_text(words[150..].concat())]);
    let tmux = Tmux::start(&world);
    tmux.keys(&["go", "Enter"]);
    tmux.wait_for("w149");
    tmux.resize_every_way();
    gate.open();
    tmux.wait_for("w299\n\n› Ask anything");
    let text = tmux.text();
    let (_, answer) = text.split_once("› go\n").unwrap();
    let (answer, _) = answer.split_once("› Ask anything").unwrap();
    assert_eq!(answer.split_whitespace().collect::<Vec<_>>().join(" "), words.concat().trim_end());
    assert!(text.starts_with(&earlier_output()), "{text}");
}

#[test]
fn a_long_line_of_code_copies_as_one_line() {
    let (world, gate) = (World::new(), Gate::default());
    let (start, end) =
        (format!("    call({}", "argument, ".repeat(15)), format!("{}last);", "more, ".repeat(20)));
    world.model.play([Reply::text(format!("```\n{start}"))
        .and_wait(&gate)
        .and_text(format!("{end}\nnext();\n```\nDone."))]);
    let tmux = Tmux::start(&world);
    tmux.keys(&["go", "Enter"]);
    tmux.wait_for("call(argument");
    gate.open();
    tmux.wait_for("Done.");
    assert_has(tmux.text(), &format!("╭─\n{start}{end}\nnext();\n╰─\n"));
}

#[test]
fn tmux_takes_the_copy_and_the_title_and_ctrl_j_adds_a_line() {
    let world = World::new();
    world.model.play([Reply::text("An answer.")]);
    let tmux = Tmux::start(&world);
    tmux.run(&["set-option", "-s", "set-clipboard", "on"]);
    tmux.keys(&["one", "C-j", "two", "M-Enter", "three", "Enter"]);
    tmux.wait_for("An answer.\n\n› Ask anything");
    assert_eq!(world.model.request(0).said_by("user"), ["one\ntwo\nthree"]);
    tmux.keys(&["/copy", "Enter"]);
    tmux.wait_for("Sent the last answer");
    assert_eq!(tmux.run(&["show-buffer"]), "An answer.");
    assert_eq!(tmux.run(&["display-message", "-p", "#T"]), "one two three · altatui\n");
}

#[test]
fn a_full_screen_view_leaves_the_screen_as_it_found_it_despite_a_resize() {
    let world = World::new();
    let tmux = Tmux::start(&world);
    let before = tmux.text();
    tmux.keys(&["/plugins", "Enter"]);
    tmux.wait_for("reload");
    tmux.run(&["resize-window", "-x70", "-y18"]);
    tmux.keys(&["q"]);
    tmux.wait_for("~/project");
    assert_eq!(tmux.text().trim_end(), before.trim_end());
}
