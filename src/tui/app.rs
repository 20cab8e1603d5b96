//! What keys and events mean. It does no I/O: what must be done comes back as effects.

use std::{mem, time::Instant};

use super::{
    Exit,
    commands::{self, Local},
    dialog::Outcome,
    keys::{self, Action, Key},
    plugins::PluginsView,
    prompt,
    screen::{self, Screen},
    signals::Waker,
    terminal::{Frame, Input},
    text::{self, Panel, Row},
    theme,
    view::{Flow, View},
};
use crate::protocol::{Entry, Event, PluginEvent, Request, Size, SourceLocation, Tone};

pub enum Effect {
    Send(Request),
    Redraw,
    Suspend,
    /// Let the user edit this draft, and report with [`App::draft_edited`].
    EditDraft(String),
    Open(SourceLocation),
    Leave(Exit),
}

pub struct App {
    screen: Screen,
    /// Covers the screen, except while a question is open.
    view: Option<Box<dyn View>>,
    session: Option<Session>,
    /// Whether the last key was a Ctrl+C that had nothing to clear or stop.
    about_to_exit: bool,
    effects: Vec<Effect>,
}

struct Session {
    id: String,
    has_content: bool,
}

impl App {
    pub fn new(size: Size, waker: Waker) -> Self {
        let screen = Screen::new(size, waker);
        Self { screen, view: None, session: None, about_to_exit: false, effects: Vec::new() }
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        mem::take(&mut self.effects)
    }

    pub fn resize(&mut self, size: Size) {
        self.screen.timeline.set_width(screen::text_width(size));
        self.send(Request::Resize(size));
    }

    pub fn event(&mut self, event: Event) {
        self.follow_session(&event);
        match (event, &mut self.view) {
            (Event::Plugin(PluginEvent::Open(location)), _) => {
                self.effects.push(Effect::Open(location))
            }
            (event, view) => {
                if let Some(view) = view {
                    view.event(&event, &mut self.effects);
                }
                self.screen.apply(event);
            }
        }
    }

    pub fn input(&mut self, input: Input) {
        let about_to_exit = mem::take(&mut self.about_to_exit);
        let action = match input {
            Input::Key(key) => keys::lookup(keys::ACTIONS, key),
            Input::Paste(_) => None,
        };
        match (action, &mut self.screen.question, &mut self.view) {
            (Some(Action::Suspend), ..) => self.effects.push(Effect::Suspend),
            (Some(Action::Redraw), ..) => self.effects.push(Effect::Redraw),
            (_, Some((id, dialog)), _) => match (dialog.input(&input), *id) {
                (Outcome::Open, _) => {}
                (Outcome::ForTheDraft, _) => self.edit_draft(input, action),
                (Outcome::Answered(answer), id) => {
                    self.screen.question = None;
                    self.send(Request::Answer { id, answer });
                }
            },
            (_, None, Some(view)) => {
                if view.input(&input, &mut self.effects) == Flow::Close {
                    self.close_view();
                }
            }
            _ if self.screen.prompt.pick(action) => {}
            _ => match input {
                Input::Key(key) => self.prompt_key(key, action, about_to_exit),
                paste => self.edit_draft(paste, None),
            },
        }
    }

    /// Acts on a text as if it was typed and sent.
    pub fn submit(&mut self, text: String, queue: bool) {
        let request = prompt::request_for(text, queue);
        let local = match &request {
            Request::Command { name, .. } => commands::local(name),
            _ => None,
        };
        match local {
            None => self.send(request),
            Some(Local::Help) => {
                let help = self.screen.prompt.commands().help(self.screen.timeline.width());
                self.screen.timeline.add_rows(help);
            }
            Some(Local::Plugins) => self.open_view(PluginsView::default()),
            Some(Local::Restart) => self.leave(Exit::Restart { session: self.resumable() }),
            Some(Local::Exit) => self.leave(Exit::Quit),
        }
    }

    pub fn draft_edited(&mut self, text: &str) {
        self.screen.prompt.set_draft(text);
    }

    pub fn report(&mut self, error: &anyhow::Error) {
        self.event(Event::Entry(Entry::Notice { tone: Tone::Error, text: format!("{error:#}") }));
    }

    /// When it must be drawn again, though nothing has happened.
    pub fn deadline(&self) -> Option<Instant> {
        self.screen.deadline().filter(|_| self.view.is_none() || self.screen.question.is_some())
    }

    pub fn frame(&mut self, size: Size) -> Frame {
        match &mut self.view {
            Some(view) if self.screen.question.is_none() => {
                Frame::Full(view.panel(size, &mut self.effects))
            }
            _ => {
                self.screen.frame(size, self.about_to_exit.then_some("Press Ctrl+C again to exit"))
            }
        }
    }

    /// What stays in the terminal: the rest of the timeline, an unsent draft, and how to resume.
    pub fn last_frame(&mut self, restarting: bool) -> Frame {
        let (resumable, timeline) = (self.resumable(), &mut self.screen.timeline);
        timeline.settle();
        if let Some(draft) = self.screen.prompt.take() {
            let lines = draft.lines().map(|line| text::row(line, theme::PLAIN));
            timeline.add_rows(
                [text::row("Not sent:", theme::QUIET)].into_iter().chain(lines).collect(),
            );
        }
        if let Some(id) = resumable.filter(|_| !restarting) {
            let command = text::span(format!("altatui --resume {id}"), theme::PLAIN);
            timeline.add_rows(vec![vec![text::span("To go on: ", theme::QUIET), command].into()]);
        }
        Frame::Inline {
            finished: timeline.take_finished(),
            live: Panel::from(vec![Row::default()]),
        }
    }

    fn prompt_key(&mut self, key: Key, action: Option<Action>, about_to_exit: bool) {
        let Screen { prompt, status, surround, .. } = &mut self.screen;
        match action {
            Some(Action::Queue) if !status.is_running() => {}
            Some(Action::Submit | Action::Queue) => {
                if let Some(text) = prompt.take() {
                    self.submit(text, action == Some(Action::Queue));
                }
            }
            Some(Action::Dismiss) => self.send(Request::Interrupt),
            Some(Action::Previous) if prompt.is_empty() && surround.has_waiting() => {
                self.send(Request::Unqueue);
            }
            Some(Action::CycleMode) => {
                self.effects
                    .extend(status.cycle_mode().map(|mode| Effect::Send(Request::SetMode(mode))));
            }
            Some(Action::ExternalEditor) => self.effects.push(Effect::EditDraft(prompt.draft())),
            Some(Action::Cancel) if !prompt.is_empty() => _ = prompt.take(),
            Some(Action::Cancel) if status.is_running() => self.send(Request::Interrupt),
            Some(Action::Cancel) if about_to_exit => self.leave(Exit::Quit),
            Some(Action::Cancel) => self.about_to_exit = true,
            Some(Action::EndOfInput) if prompt.is_empty() => self.leave(Exit::Quit),
            _ => prompt.edit(key, action),
        }
    }

    fn edit_draft(&mut self, input: Input, action: Option<Action>) {
        match input {
            Input::Key(key) => self.screen.prompt.edit(key, action),
            Input::Paste(text) => self.screen.prompt.paste(&text),
        }
    }

    fn follow_session(&mut self, event: &Event) {
        let is_content = |entry: &Entry| matches!(entry, Entry::User { .. } | Entry::Tool(_));
        match (event, &mut self.session) {
            (Event::Session(view), _) => {
                let has_content = view.omitted > 0 || view.tail.iter().any(is_content);
                if self.session.replace(Session { id: view.id.clone(), has_content }).is_some() {
                    let label =
                        if has_content { "── Resumed session" } else { "── New session" };
                    self.screen.timeline.settle();
                    self.screen.timeline.add_rows(vec![text::row(label, theme::QUIET)]);
                }
            }
            (Event::Entry(entry), Some(session)) => session.has_content |= is_content(entry),
            _ => {}
        }
    }

    fn resumable(&self) -> Option<String> {
        self.session
            .as_ref()
            .filter(|session| session.has_content)
            .map(|session| session.id.clone())
    }

    fn open_view(&mut self, mut view: impl View + 'static) {
        self.close_view();
        view.opened(&mut self.effects);
        self.view = Some(Box::new(view));
    }

    fn close_view(&mut self) {
        if let Some(mut view) = self.view.take() {
            view.closed(&mut self.effects);
        }
    }

    fn send(&mut self, request: Request) {
        self.effects.push(Effect::Send(request));
    }

    fn leave(&mut self, exit: Exit) {
        self.effects.push(Effect::Leave(exit));
    }
}
