//! The one thread that waits on the terminal, the engine and signals, and decides when to draw.

use std::{
    io, mem,
    time::{Duration, Instant},
};

use anyhow::bail;
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    io::Errno,
    process,
};

use super::{
    Exit,
    app::App,
    editor,
    effect::Effect,
    link::Link,
    signals::{Signal, Signals},
    terminal::Terminal,
};
use crate::protocol::{Event, FRAME, PluginEvent, PluginRequest, Request, Tone, printable};

/// How long a frame waits for the engine to stop a run, or a plugin to take a key, so that one write shows all of that.
const ANSWER_TIME: Duration = Duration::from_millis(10);
/// The longest that a backlog of events keeps keys waiting.
const TURN: Duration = Duration::from_millis(8);

pub struct EventLoop<'a> {
    terminal: &'a mut Terminal,
    app: &'a mut App,
    link: &'a mut Link,
    signals: Signals,
    last_frame: Instant,
    next_frame: Option<Instant>,
    /// Whether a key has gone to a plugin, whose answer is then drawn at once.
    awaits_plugin: bool,
    ending: Option<Exit>,
}

impl<'a> EventLoop<'a> {
    pub fn new(
        terminal: &'a mut Terminal,
        app: &'a mut App,
        link: &'a mut Link,
        signals: Signals,
    ) -> Self {
        Self {
            terminal,
            app,
            link,
            signals,
            last_frame: Instant::now(),
            next_frame: None,
            awaits_plugin: false,
            ending: None,
        }
    }

    pub fn run(mut self) -> anyhow::Result<Exit> {
        loop {
            self.perform_effects()?;
            if let Some(ending) = self.ending.take() {
                self.app.keep_draft();
                self.perform_effects()?;
                return Ok(ending);
            }
            if self.frame_due().is_some_and(|due| due <= Instant::now()) {
                self.draw();
                continue;
            }
            let [keys, signals, engine] = self.wait()?;
            if signals {
                self.take_signals(false);
            }
            self.take_input(keys)?;
            if engine || self.link.has_backlog() {
                self.take_events()?;
            }
        }
    }

    /// Which of the terminal, the signals and the engine are ready.
    fn wait(&self) -> io::Result<[bool; 3]> {
        let backlog = self.link.has_backlog().then(Instant::now);
        let deadline =
            [backlog, self.frame_due(), self.terminal.input_deadline()].into_iter().flatten().min();
        let timeout = deadline.map(|it| it.saturating_duration_since(Instant::now()));
        let timeout = timeout.and_then(|it| Timespec::try_from(it).ok());
        let stdin = io::stdin();
        let mut watched = [
            PollFd::new(&stdin, PollFlags::IN),
            PollFd::new(&self.signals, PollFlags::IN),
            self.link.poll_fd(),
        ];
        match poll(&mut watched, timeout.as_ref()) {
            Ok(_) | Err(Errno::INTR) => Ok(watched.map(|it| !it.revents().is_empty())),
            Err(error) => Err(error.into()),
        }
    }

    /// An interrupt that came while the terminal was `lent` was meant for the borrower.
    fn take_signals(&mut self, lent: bool) {
        for signal in self.signals.take() {
            match signal {
                Signal::Resized => {}
                Signal::Continued | Signal::Interrupted if lent => {}
                Signal::Continued => _ = self.on_terminal(Terminal::reclaim),
                Signal::HungUp => self.ending = Some(Exit::Detach),
                Signal::Interrupted | Signal::Terminated => self.ending = Some(Exit::Quit),
            }
        }
        self.follow_size();
        self.draw_by(Instant::now());
    }

    fn take_input(&mut self, readable: bool) -> anyhow::Result<()> {
        let inputs = self.on_terminal(|terminal| terminal.inputs(readable)).unwrap_or_default();
        for input in inputs {
            if self.ending.is_none() {
                self.app.input(input);
                self.draw_by(Instant::now());
                self.perform_effects()?;
            }
        }
        Ok(())
    }

    fn take_events(&mut self) -> anyhow::Result<()> {
        self.link.flush();
        let began = Instant::now();
        while self.ending.is_none()
            && began.elapsed() < TURN
            && let Some(event) = self.link.receive()?
        {
            let streams = match event {
                Event::Plugin(PluginEvent::Surfaces(_)) => !mem::take(&mut self.awaits_plugin),
                Event::Plugin(PluginEvent::Choices(..)) => false,
                // The engine paces a stream, but a large piece of it comes in parts.
                Event::Delta { .. } => self.link.has_backlog(),
                Event::ToolOutput { .. } | Event::Plugin(_) => true,
                _ => false,
            };
            self.draw_by(if streams { self.last_frame + FRAME } else { began });
            match event {
                Event::Fatal { message } => bail!("{}", printable(&message)),
                Event::MovedTo { socket, session } => {
                    self.link.move_to(&socket, session, self.terminal.size())?
                }
                event => self.app.event(event),
            }
        }
        Ok(())
    }

    fn perform_effects(&mut self) -> anyhow::Result<()> {
        while let Some(effect) = self.app.next_effect() {
            match effect {
                Effect::Send(request) => {
                    if matches!(
                        request,
                        Request::Interrupt | Request::Plugin(PluginRequest::Key(..))
                    ) {
                        self.next_frame = Some(Instant::now() + ANSWER_TIME);
                    }
                    self.awaits_plugin |= matches!(
                        request,
                        Request::Plugin(PluginRequest::Key(..)) | Request::Command { .. }
                    );
                    self.link.send(request)?;
                }
                Effect::Tell(message) => _ = self.on_terminal(|terminal| terminal.tell(message)),
                Effect::Redraw => self.terminal.invalidate(),
                Effect::Leave(exit) => self.ending = Some(exit),
                Effect::Suspend => {
                    _ = self
                        .lend(|| Ok(process::kill_current_process_group(process::Signal::TSTP)?))
                }
                Effect::Open(location) => _ = self.lend(|| editor::open(&location)),
                Effect::EditDraft(draft) => {
                    if let Some(edited) = self.lend(|| editor::edit(&draft)) {
                        self.app.set_draft(&edited);
                    }
                }
            }
        }
        Ok(())
    }

    fn lend<T>(&mut self, borrower: impl FnOnce() -> anyhow::Result<T>) -> Option<T> {
        let result = self.on_terminal(|terminal| terminal.lend(borrower))?;
        self.take_signals(true);
        result.inspect_err(|error| self.app.notify(Tone::Error, format!("{error:#}"))).ok()
    }

    fn follow_size(&mut self) {
        if self.terminal.follow_size() {
            self.app.resize(self.terminal.size());
        }
    }

    /// While a byte may yet be Esc, a stream stands still: it stops at once for the user, and a slow
    /// link is clear for the frame that says so.
    fn frame_due(&self) -> Option<Instant> {
        self.next_frame.filter(|_| !self.terminal.may_be_escape())
    }

    fn draw_by(&mut self, due: Instant) {
        self.next_frame = Some(self.next_frame.map_or(due, |earlier| earlier.min(due)));
    }

    fn draw(&mut self) {
        // The signal may still be on its way, and a frame of the old size would spoil the history.
        self.follow_size();
        let frame = self.app.frame(self.terminal.size());
        self.on_terminal(|terminal| terminal.draw(frame));
        (self.last_frame, self.next_frame) = (Instant::now(), self.app.deadline());
    }

    /// Any failure of the terminal is a hangup, whether or not a signal says so.
    fn on_terminal<T>(&mut self, act: impl FnOnce(&mut Terminal) -> io::Result<T>) -> Option<T> {
        act(self.terminal).inspect_err(|_| self.ending = Some(Exit::Detach)).ok()
    }
}
