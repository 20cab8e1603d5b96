//! The real binary on a pty, and the screen that a terminal would make of its output.

use std::{
    io::{Read, Write},
    num::NonZeroU16,
    sync::{Arc, Mutex},
    thread,
    time::{Duration, Instant},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use rustix::{process::Signal, termios::LocalModes};

use super::{PATIENCE, World, processes, wait_until, world::BINARY};

pub const ENTER: &str = "\r";
pub const TAB: &str = "\t";
pub const SHIFT_TAB: &str = "\x1b[Z";
pub const BACKSPACE: &str = "\x7f";
pub const UP: &str = "\x1b[A";
pub const DOWN: &str = "\x1b[B";
/// The plain byte. Wait for its effect before the next key, or the two are one key with Alt.
pub const ESC: &str = "\x1b";

/// On screen while the prompt is empty and nothing runs.
pub const IDLE: &str = "Ask anything";
/// On screen once an approval or a decision takes Enter.
pub const ARMED: &str = "Enter confirms";

pub fn ctrl(letter: char) -> String {
    char::from(letter as u8 & 0x1f).into()
}

struct Seen {
    parser: vt100::Parser,
    output: Vec<u8>,
    closed: bool,
}

pub struct Terminal {
    pty: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    child: Box<dyn Child + Send + Sync>,
    seen: Arc<Mutex<Seen>>,
}

impl Terminal {
    /// altatui at 80x24, once its status line shows that the engine is there.
    #[track_caller]
    pub fn open(world: &World, arguments: &[&str]) -> Self {
        let terminal = Self::spawn(world, BINARY, arguments, (80, 24));
        // A question stands in the status line's place.
        terminal.wait_for_screen("has the engine's word", |it| {
            it.contains("~/project") || it.contains("\n? ")
        });
        terminal
    }

    /// Any program, on a pty of `(columns, rows)`.
    pub fn spawn(world: &World, program: &str, arguments: &[&str], size: (u16, u16)) -> Self {
        let mut command = CommandBuilder::new(program);
        command.args(arguments);
        command.cwd(&world.project);
        command.env_clear();
        command.env("TERM", "xterm-256color");
        world.variables.iter().for_each(|(name, value)| command.env(name, value));
        let pair = native_pty_system().openpty(pty_size(size)).unwrap();
        let child = pair.slave.spawn_command(command).unwrap();

        let parser = vt100::Parser::new(cells(size.1), cells(size.0), 100_000);
        let seen = Arc::new(Mutex::new(Seen { parser, output: Vec::new(), closed: false }));
        let (mut reader, shared) = (pair.master.try_clone_reader().unwrap(), seen.clone());
        thread::spawn(move || {
            let mut buffer = [0; 1 << 16];
            while let Ok(count @ 1..) = reader.read(&mut buffer) {
                let mut seen = shared.lock().unwrap();
                seen.parser.process(&buffer[..count]);
                seen.output.extend(&buffer[..count]);
            }
            shared.lock().unwrap().closed = true;
        });
        Self { keyboard: pair.master.take_writer().unwrap(), pty: pair.master, child, seen }
    }

    pub fn send(&mut self, keys: impl AsRef<str>) -> &mut Self {
        self.keyboard.write_all(keys.as_ref().as_bytes()).unwrap();
        self
    }

    /// Like `send`, to a program that may end at any moment.
    pub fn send_if_open(&mut self, keys: impl AsRef<str>) {
        self.keyboard.write_all(keys.as_ref().as_bytes()).ok();
    }

    /// Types a line and presses Enter.
    pub fn submit(&mut self, line: &str) -> &mut Self {
        self.send(line).send(ENTER)
    }

    pub fn paste(&mut self, text: &str) -> &mut Self {
        self.send(format!("\x1b[200~{text}\x1b[201~"))
    }

    /// Answers the coming approval or decision with its option of this number.
    #[track_caller]
    pub fn choose(&mut self, number: usize) -> &mut Self {
        self.wait_for(ARMED);
        self.submit(&number.to_string())
    }

    pub fn resize(&self, size: (u16, u16)) {
        self.seen.lock().unwrap().parser.set_size(cells(size.1), cells(size.0));
        self.pty.resize(pty_size(size)).unwrap();
    }

    /// The visible rows, without blanks at their ends.
    pub fn screen(&self) -> String {
        self.inspect(|screen| joined(screen.rows(0, u16::MAX)))
    }

    /// The scrollback, and then the visible rows.
    pub fn history(&self) -> String {
        let mut seen = self.seen.lock().unwrap();
        let screen = seen.parser.screen_mut();
        let mut rows = Vec::new();
        for back in (1..=screen.scrollback_len()).rev() {
            screen.set_scrollback(back);
            rows.extend(screen.rows(0, u16::MAX).next());
        }
        screen.set_scrollback(0);
        joined(rows.into_iter().chain(screen.rows(0, u16::MAX)))
    }

    /// Every byte that was written to the terminal.
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&self.seen.lock().unwrap().output).into_owned()
    }

    /// Each text that the terminal was asked to put on its clipboard.
    pub fn copied(&self) -> Vec<String> {
        let decode =
            |rest: &str| BASE64_STANDARD.decode(rest.split_once('\x07').unwrap().0).unwrap();
        self.output()
            .split("\x1b]52;c;")
            .skip(1)
            .map(|it| String::from_utf8(decode(it)).unwrap())
            .collect()
    }

    pub fn inspect<T>(&self, look: impl FnOnce(&vt100::Screen) -> T) -> T {
        look(self.seen.lock().unwrap().parser.screen())
    }

    /// The cell in which `text` begins, on a row of narrow characters.
    #[track_caller]
    pub fn cell_at(&self, text: &str) -> vt100::Cell {
        let screen = self.wait_for(text);
        let found =
            |(row, line): (u16, &str)| Some((row, line[..line.find(text)?].chars().count()));
        let (row, column) = (0..).zip(screen.lines()).find_map(found).unwrap();
        self.inspect(|screen| screen.cell(row, column as u16).unwrap().clone())
    }

    /// Waits until the screen shows `text`, and gives that screen.
    #[track_caller]
    pub fn wait_for(&self, text: &str) -> String {
        self.wait_for_screen(&format!("shows {text:?}"), |screen| screen.contains(text))
    }

    /// Like `wait_for`, but it looks often enough for a benchmark.
    #[track_caller]
    pub fn watch_for(&self, text: &str) {
        let began = Instant::now();
        while !self.screen().contains(text) {
            assert!(began.elapsed() < PATIENCE, "no {text:?} in:\n{}", self.screen());
            thread::sleep(Duration::from_micros(100));
        }
    }

    #[track_caller]
    pub fn wait_for_no(&self, text: &str) -> String {
        self.wait_for_screen(&format!("lacks {text:?}"), |screen| !screen.contains(text))
    }

    /// Waits until the screen shows `text` and the run has ended.
    #[track_caller]
    pub fn wait_for_idle(&self, text: &str) -> String {
        let is_done = |screen: &str| screen.contains(text) && screen.contains(IDLE);
        self.wait_for_screen(&format!("is idle with {text:?}"), is_done)
    }

    #[track_caller]
    pub fn wait_for_screen(&self, what: &str, holds: impl Fn(&str) -> bool) -> String {
        let began = Instant::now();
        loop {
            let closed = self.is_closed();
            let screen = self.screen();
            if holds(&screen) {
                return screen;
            }
            assert!(!closed && began.elapsed() < PATIENCE, "the screen never {what}:\n{screen}");
            thread::sleep(Duration::from_millis(5));
        }
    }

    pub fn process_id(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    pub fn signal(&self, signal: Signal) {
        assert!(processes::signal(&self.process_id().to_string(), signal));
    }

    /// The id of the engine that this front end has started.
    pub fn engine(&self) -> String {
        processes::child_of(self.process_id())
    }

    /// Whether the program has ended.
    pub fn is_closed(&self) -> bool {
        self.seen.lock().unwrap().closed
    }

    /// Ends the program as a dropped connection does.
    #[track_caller]
    pub fn hang_up(&mut self) {
        self.signal(Signal::HUP);
        self.wait_for_exit();
    }

    /// Waits for the program's end and its last output, and gives its exit code.
    #[track_caller]
    pub fn wait_for_exit(&mut self) -> u32 {
        wait_until("the terminal is closed", || self.is_closed());
        self.child.wait().unwrap().exit_code()
    }

    /// Whether the modes are those that a shell expects.
    pub fn is_restored(&self) -> bool {
        let cooked = (LocalModes::ICANON | LocalModes::ECHO).bits();
        self.pty.get_termios().unwrap().local_flags.bits() & cooked == cooked
            && self
                .inspect(|it| !it.hide_cursor() && !it.bracketed_paste() && !it.alternate_screen())
    }
}

impl Drop for Terminal {
    /// SIGTERM has altatui stop its engine too. A shell ignores it, and goes with the SIGHUP of `kill`.
    fn drop(&mut self) {
        if self.child.try_wait().unwrap().is_none() {
            self.signal(Signal::TERM);
            self.signal(Signal::CONT);
            self.child.kill().ok();
            self.child.wait().ok();
        }
    }
}

fn joined(rows: impl Iterator<Item = String>) -> String {
    rows.map(|row| format!("{}\n", row.trim_end())).collect::<String>().trim_end().to_owned()
}

fn pty_size((cols, rows): (u16, u16)) -> PtySize {
    PtySize { cols, rows, ..PtySize::default() }
}

fn cells(count: u16) -> NonZeroU16 {
    NonZeroU16::new(count).unwrap()
}
