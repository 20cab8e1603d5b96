//! The terminal's modes, which are put back on every way out, a panic included.

use std::{
    io::{self, Write},
    panic,
    sync::{
        Once,
        atomic::{AtomicBool, Ordering},
    },
    thread,
};

use crossterm::terminal::{disable_raw_mode, enable_raw_mode, is_raw_mode_enabled};
use rustix::{
    event::{PollFd, PollFlags, poll},
    io::Errno,
};

static ALTERNATE_SCREEN: AtomicBool = AtomicBool::new(false);
static TITLE_SAVED: AtomicBool = AtomicBool::new(false);

/// Turns on raw mode and bracketed paste.
pub fn enter() -> io::Result<()> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let (owner, report) = (thread::current().id(), panic::take_hook());
        // Unwinding would restore the terminal too, but only after the message was written.
        panic::set_hook(Box::new(move |info| {
            if thread::current().id() == owner {
                leave();
            }
            report(info);
        }));
    });
    enable_raw_mode()?;
    write("\x1b[?2004h")
}

/// Undoes all modes. Errors are dropped, since a terminal that is gone needs no restoring.
pub fn leave() {
    if is_raw_mode_enabled().unwrap_or(true) {
        let screen = if is_alternate_screen() { switch_screen(false) } else { "" };
        let title = if TITLE_SAVED.swap(false, Ordering::Relaxed) { "\x1b[23;2t" } else { "" };
        write(&format!("{title}{screen}\x1b[m\x1b[?25h\x1b[?2004l")).ok();
        disable_raw_mode().ok();
    }
}

/// Sets the window's title, after the terminal has put the one that it had on its stack.
pub fn set_title(safe_title: &str) -> io::Result<()> {
    let save = if TITLE_SAVED.swap(true, Ordering::Relaxed) { "" } else { "\x1b[22;2t" };
    write(&format!("{save}\x1b]2;{safe_title}\x1b\\"))
}

pub fn is_alternate_screen() -> bool {
    ALTERNATE_SCREEN.load(Ordering::Relaxed)
}

/// The sequence that the caller must write to be on that screen.
pub fn switch_screen(alternate: bool) -> &'static str {
    ALTERNATE_SCREEN.store(alternate, Ordering::Relaxed);
    if alternate { "\x1b[?1049h\x1b[H" } else { "\x1b[?1049l" }
}

/// Writes past the line buffer of `Stdout`, which would send a frame in two parts.
pub fn write(output: &str) -> io::Result<()> {
    struct Unbuffered;
    impl Write for Unbuffered {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            let stdout = io::stdout();
            loop {
                match rustix::io::write(&stdout, bytes) {
                    // Another program on this terminal has left it non-blocking.
                    Err(Errno::AGAIN) => poll(&mut [PollFd::new(&stdout, PollFlags::OUT)], None)?,
                    written => return Ok(written?),
                };
            }
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    Unbuffered.write_all(output.as_bytes())
}

#[cfg(test)]
mod tests {
    use std::{env, io::Read};

    use portable_pty::{CommandBuilder, PtySize, native_pty_system};

    /// Runs itself again on a pty, where it panics on the alternate screen.
    #[test]
    fn a_panic_restores_the_terminal_before_its_message() {
        if env::var_os("ON_A_PTY").is_some() {
            super::enter().unwrap();
            super::write(super::switch_screen(true)).unwrap();
            panic!("first\nsecond");
        }
        let pty = native_pty_system().openpty(PtySize::default()).unwrap();
        let mut command = CommandBuilder::new(env::current_exe().unwrap());
        command.args(["--nocapture", "a_panic_restores_the_terminal_before_its_message"]);
        command.env("ON_A_PTY", "1");
        let mut child = pty.slave.spawn_command(command).unwrap();
        drop(pty.slave);
        let mut output = String::new();
        pty.master.try_clone_reader().unwrap().read_to_string(&mut output).unwrap();
        assert!(!child.wait().unwrap().success());
        let (_, after) = output.split_once("\x1b[?1049l\x1b[m\x1b[?25h\x1b[?2004l").unwrap();
        assert!(after.contains("first\r\nsecond"), "{output:?}");
    }
}
