//! The terminal front end. It knows the engine only through [`crate::protocol`].

mod app;
mod commands;
mod dialog;
mod editor;
mod event_loop;
mod field;
mod keys;
mod link;
mod markdown;
mod menu;
mod plugins;
mod prompt;
mod screen;
mod signals;
mod status_line;
mod surround;
mod terminal;
mod text;
mod theme;
mod timeline;
mod view;

use std::os::unix::net::UnixStream;

pub use self::editor::open as open_in_editor;
use self::{
    app::App,
    event_loop::{Ending, EventLoop},
    link::Link,
    signals::Signals,
    terminal::Terminal,
};

/// Why the front end ended.
#[derive(Debug)]
pub enum Exit {
    Quit,
    /// `/restart`: the caller starts altatui anew on this session.
    Restart {
        session: Option<String>,
    },
}

/// Draws the prompt, then calls `connect` and serves that engine until the user leaves.
/// `first_prompt` is submitted as if typed.
pub fn run(
    connect: impl FnOnce() -> anyhow::Result<UnixStream>,
    first_prompt: Option<String>,
) -> anyhow::Result<Exit> {
    let signals = Signals::watch()?;
    let mut terminal = Terminal::open()?;
    let mut app = App::new(terminal.size(), signals.waker());
    terminal.draw(app.frame(terminal.size()))?;
    if let Some(text) = first_prompt {
        app.submit(text, false);
    }
    let served = connect().and_then(|socket| {
        let mut link = Link::attach(socket, terminal.size())?;
        let ending = EventLoop::new(&mut terminal, &mut app, &mut link, signals).run()?;
        Ok((ending, link))
    });
    let restarting = matches!(served, Ok((Ending::Left(Exit::Restart { .. }), _)));
    // After a hangup there is nowhere to draw, and nobody to tell.
    terminal.draw(app.last_frame(restarting)).ok();
    drop(terminal);
    match served? {
        (Ending::Left(exit), link) => link.stop_engine().map(|()| exit),
        (Ending::HungUp, _) => Ok(Exit::Quit),
    }
}
