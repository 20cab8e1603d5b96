//! The terminal front end. It knows the engine only through [`crate::protocol`].

mod app;
mod aside;
mod attention;
mod clipboard;
mod commands;
mod dialog;
mod dialogs;
mod editor;
mod effect;
mod event_loop;
mod field;
mod keymap;
mod keys;
mod link;
mod markdown;
mod menu;
mod plugins;
mod prompt;
mod screen;
mod sessions;
mod settings;
mod shortcuts;
mod shown;
mod signals;
pub mod standalone;
mod status_line;
mod surfaces;
mod surround;
mod terminal;
mod text;
mod theme;
mod timeline;
mod transcript;
mod view;

use std::os::unix::net::UnixStream;

use self::{app::App, event_loop::EventLoop, link::Link, signals::Signals, terminal::Terminal};
pub use self::{editor::open as open_in_editor, terminal::Depth};
use crate::protocol::Tone;

/// Why the front end ended.
#[derive(Debug, PartialEq)]
pub enum Exit {
    Quit,
    /// The engine goes on: the user said so, or the terminal is gone.
    Detach,
    /// `/restart`: the caller starts altatui anew on this session.
    Restart {
        session: Option<String>,
    },
}

/// The way to an engine.
pub struct Connection {
    pub socket: UnixStream,
    /// Which of a running engine's sessions to show.
    pub session: Option<String>,
    /// Whether the user has yet to pick a session.
    pub picks: bool,
    /// A warning for the user.
    pub notice: Option<String>,
}

/// Draws the prompt, then calls `connect` and serves that engine until the user leaves.
/// `first_prompt` is submitted as if typed, unless it is not known yet to which session.
pub fn run(
    connect: impl FnOnce() -> anyhow::Result<Connection>,
    first_prompt: Option<String>,
) -> anyhow::Result<Exit> {
    let signals = Signals::watch()?;
    let mut terminal = Terminal::open()?;
    let mut app = App::new(terminal.size(), signals.waker());
    terminal.draw(app.frame(terminal.size()))?;
    let served = connect().and_then(|Connection { socket, session, picks, notice }| {
        let mut link = Link::attach(socket, session, terminal.size())?;
        notice.into_iter().for_each(|notice| app.notify(Tone::Warning, notice));
        match first_prompt {
            Some(text) if picks => app.set_draft(&text),
            Some(text) => app.submit(text, false),
            None => {}
        }
        let exit = EventLoop::new(&mut terminal, &mut app, &mut link, signals).run()?;
        Ok((exit, link))
    });
    // After a hangup there is nowhere to draw, and nobody to tell.
    terminal.draw(app.last_frame(served.as_ref().map_or(&Exit::Quit, |(exit, _)| exit))).ok();
    drop(terminal);
    let (exit, link) = served?;
    if exit == Exit::Detach {
        link.leave()
    } else {
        link.stop_engine()?
    }
    Ok(exit)
}
