//! The user's terminal. Only this module reads or writes it, and it never asks it a question.

mod input;
mod modes;
mod painter;
mod palette;
mod pen;

use std::{
    env,
    io::{self, IsTerminal},
    mem,
    time::Instant,
};

use anyhow::{Context, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};

pub use input::Input;
pub use palette::Depth;

use self::{input::Decoder, painter::Painter, palette::Palette, pen::Pen};
use super::text::{self, Panel, Row};
use crate::protocol::{Size, Theme};

/// A frame of more bytes than this may be shown half drawn, unless the terminal is told to wait.
const SMALL_FRAME: usize = 512;

/// What to show.
pub enum Frame {
    /// Rows to add to the history, and the live area under them.
    Inline { finished: Vec<Row>, live: Panel },
    /// The whole of the alternate screen.
    Full(Panel),
}

/// What the terminal is told besides its frames.
pub enum Message {
    Copy(String),
    /// Rings the bell, and asks for a desktop notification.
    Notify(String),
    Title(String),
    Theme(Theme),
}

pub struct Terminal {
    title: Option<String>,
    /// It follows the next frame, which matters more.
    title_is_new: bool,
    painter: Painter,
    decoder: Decoder,
    size: Size,
}

impl Terminal {
    pub fn open() -> anyhow::Result<Self> {
        const INSTEAD: &str = "Use `altatui run PROMPT`, which needs none";
        ensure!(
            io::stdin().is_terminal() && io::stdout().is_terminal(),
            "altatui needs a terminal for its input and output. {INSTEAD}, or `ssh -t`."
        );
        ensure!(
            !term_is("dumb"),
            "altatui needs a terminal that can move its cursor, but TERM is `dumb`. {INSTEAD}."
        );
        modes::enter().context("cannot set up the terminal")?;
        let size = size();
        let mut painter = Painter::new(size, Depth::of_terminal());
        painter.clear();
        Ok(Self { title: None, title_is_new: false, painter, decoder: Decoder::default(), size })
    }

    pub fn size(&self) -> Size {
        self.size
    }

    /// Takes up a change of size, and tells whether there was one.
    pub fn follow_size(&mut self) -> bool {
        let size = size();
        if size == self.size {
            return false;
        }
        self.size = size;
        let reflows = env::var_os("XTERM_VERSION").is_none() || env::var_os("TMUX").is_some();
        self.painter.resize(size, reflows && !term_is("linux"));
        if modes::is_alternate_screen() {
            self.painter.restart_after("\x1b[H");
        }
        true
    }

    /// What is waiting if the terminal is `readable`, and else what is overdue. An error, the end of
    /// input among them, means that the user is gone.
    pub fn inputs(&mut self, readable: bool) -> io::Result<Vec<Input>> {
        if !readable {
            return Ok(self.decoder.expire(Instant::now()).into_iter().collect());
        }
        let mut buffer = [0; 4096];
        match rustix::io::retry_on_intr(|| rustix::io::read(io::stdin(), &mut buffer)) {
            Ok(0) => Err(io::ErrorKind::UnexpectedEof.into()),
            Ok(count) => Ok(self.decoder.feed(&buffer[..count], Instant::now())),
            Err(rustix::io::Errno::AGAIN) => Ok(Vec::new()),
            Err(error) => Err(error.into()),
        }
    }

    /// When to call [`Self::inputs`] though nothing more can be read by then.
    pub fn input_deadline(&self) -> Option<Instant> {
        self.decoder.deadline()
    }

    /// Whether the last byte is the Esc key, unless more follows by the deadline.
    pub fn may_be_escape(&self) -> bool {
        self.decoder.may_be_escape()
    }

    pub fn draw(&mut self, frame: Frame) -> io::Result<()> {
        self.use_screen(matches!(frame, Frame::Full(_)));
        match frame {
            Frame::Inline { finished, live } => self.painter.paint(&finished, live),
            Frame::Full(panel) => self.painter.paint(&[], panel),
        }
        self.flush()?;
        let title = self.title.as_ref().filter(|_| mem::take(&mut self.title_is_new));
        title.map_or(Ok(()), |title| modes::set_title(&text::clean(title)))
    }

    pub fn tell(&mut self, message: Message) -> io::Result<()> {
        match message {
            Message::Copy(text) => {
                modes::write(&format!("\x1b]52;c;{}\x07", BASE64_STANDARD.encode(text)))
            }
            Message::Notify(text) => {
                let request = format!("\x1b]9;{}\x07", text::clean(&text));
                // tmux passes on what it does not know only when it is wrapped.
                let in_tmux = env::var_os("TMUX").is_some();
                let request =
                    if in_tmux { format!("\x1bPtmux;\x1b{request}\x1b\\") } else { request };
                modes::write(&format!("{request}\x07"))
            }
            Message::Title(title) => {
                self.title_is_new |= self.title.replace(title) != self.title;
                Ok(())
            }
            Message::Theme(theme) => {
                self.painter.set_theme(theme);
                Ok(())
            }
        }
    }

    /// Makes the next frame be drawn whole.
    pub fn invalidate(&mut self) {
        self.painter.clear();
    }

    /// Lends the terminal, as it was found and without the live area, to another program.
    pub fn lend<T>(&mut self, borrower: impl FnOnce() -> T) -> io::Result<T> {
        self.use_screen(false);
        self.painter.clear();
        self.flush()?;
        modes::leave();
        let result = borrower();
        modes::enter()?;
        self.title_is_new = true;
        Ok(result)
    }

    /// Sets the modes again, which a shell resets when something else stops this process.
    pub fn reclaim(&mut self) -> io::Result<()> {
        crossterm::terminal::disable_raw_mode()?;
        modes::enter()
    }

    fn use_screen(&mut self, alternate: bool) {
        if alternate != modes::is_alternate_screen() {
            self.painter.clear();
            self.painter.restart_after(modes::switch_screen(alternate));
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        let output = self.painter.take_output();
        if output.len() > SMALL_FRAME {
            modes::write(&format!("\x1b[?2026h{output}\x1b[?2026l"))
        } else {
            modes::write(&output)
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        modes::leave();
    }
}

/// Rows as lines for a terminal that is not open.
pub fn styled(rows: &[Row], theme: Theme) -> String {
    let mut pen = Pen::new(Palette { depth: Depth::of_terminal(), theme });
    for row in rows {
        row.spans.iter().for_each(|span| pen.write(&text::clean(&span.content), 0, span.style));
        pen.control("\n");
    }
    pen.take_output()
}

fn term_is(name: &str) -> bool {
    env::var_os("TERM").is_some_and(|term| term == name)
}

/// A serial line or a fresh container reports no size; the classic one stands in.
pub fn size() -> Size {
    match rustix::termios::tcgetwinsize(io::stdout()) {
        Ok(size) if size.ws_col > 0 && size.ws_row > 0 => {
            Size { columns: size.ws_col, rows: size.ws_row }
        }
        _ => Size { columns: 80, rows: 24 },
    }
}
