//! Events on their way to the front end, and enough of them kept to bring a new one up to date.
//!
//! Sending never waits, so a slow or frozen front end cannot hold up a run.

use std::{
    cell::{Cell, RefCell},
    mem::{discriminant, take},
    rc::Rc,
};

use tokio::sync::Notify;

use crate::protocol::{Entry, Event, PluginEvent, SessionView, Stream, Tone, ToolHeading};

/// With this many events unread, live output is left out.
const CONGESTED: usize = 256;

/// The queue of one front end.
#[derive(Default)]
pub struct Link {
    queue: RefCell<Vec<Event>>,
    closed: Cell<bool>,
    changed: Notify,
}

impl Link {
    pub fn push(&self, event: Event) {
        let mut queue = self.queue.borrow_mut();
        let congested = queue.len() > CONGESTED;
        match (queue.last_mut(), event) {
            _ if self.closed.get() => {}
            (Some(Event::Delta { stream, text }), Event::Delta { stream: same, text: more })
                if *stream == same =>
            {
                text.push_str(&more)
            }
            (_, Event::ToolOutput { .. }) if congested => {}
            (_, event) => {
                if congested && is_state(&event) {
                    queue.retain(|older| !supersedes(&event, older));
                }
                queue.push(event);
            }
        }
        self.changed.notify_one();
    }

    /// All that has been queued; `None` once the link is closed and empty.
    pub async fn next(&self) -> Option<Vec<Event>> {
        loop {
            match self.queue.take() {
                events if !events.is_empty() => return Some(events),
                _ if self.closed.get() => return None,
                _ => self.changed.notified().await,
            }
        }
    }

    pub fn close(&self) {
        self.closed.set(true);
        self.changed.notify_one();
    }

    pub fn is_closed(&self) -> bool {
        self.closed.get()
    }
}

#[derive(Clone, Default)]
pub(super) struct Outbox(Rc<RefCell<State>>);

#[derive(Default)]
struct State {
    link: Option<Rc<Link>>,
    /// The latest of each kind of event that replaces the one before.
    current: Vec<Event>,
    stream: Option<(Stream, String)>,
    /// Entries that came in the middle of a stream, and wait for its end.
    held: Vec<Entry>,
    cards: Vec<ToolHeading>,
}

impl Outbox {
    pub fn attach(&self, link: Rc<Link>, view: SessionView) {
        let mut state = self.0.borrow_mut();
        if let Some(old) = state.link.replace(link.clone()) {
            old.push(Event::Fatal {
                message: "the session was attached from another terminal".into(),
            });
            old.close();
        }
        link.push(Event::Session(view));
        state.cards.iter().for_each(|card| link.push(Event::ToolStarted(card.clone())));
        state.stream.iter().for_each(|(stream, text)| {
            link.push(Event::Delta { stream: *stream, text: text.clone() })
        });
        state.current.iter().for_each(|event| link.push(event.clone()));
    }

    pub fn send(&self, event: Event) {
        let mut state = self.0.borrow_mut();
        let mut released = Vec::new();
        match &event {
            Event::Entry(entry) if state.stream.is_some() => return state.held.push(entry.clone()),
            Event::Entry(Entry::Tool(card)) => {
                state.cards.retain(|open| open.id != card.heading.id)
            }
            Event::ToolStarted(heading) => state.cards.push(heading.clone()),
            Event::Delta { stream, text } => {
                state.stream.get_or_insert((*stream, String::new())).1.push_str(text)
            }
            Event::StreamEnded => (state.stream, released) = (None, take(&mut state.held)),
            Event::QuestionClosed { .. } => {
                state.current.retain(|event| !matches!(event, Event::Question(_)))
            }
            event if state.current.contains(event) => return,
            event if is_state(event) => {
                state.current.retain(|older| !supersedes(event, older));
                state.current.push(event.clone());
            }
            _ => {}
        }
        if let Some(link) = &state.link {
            link.push(event);
        }
        drop(state);
        released.into_iter().for_each(|entry| self.send(Event::Entry(entry)));
    }

    /// Says something that is not kept with the session.
    pub fn notice(&self, tone: Tone, text: impl Into<String>) {
        self.send(Event::Entry(Entry::Notice { tone, text: text.into() }));
    }

    pub fn error(&self, error: &anyhow::Error) {
        self.notice(Tone::Error, format!("{error:#}"));
    }

    /// Shows Markdown that is not kept with the session.
    pub fn report(&self, text: String) {
        self.send(Event::Entry(Entry::Report { text }));
    }
}

fn is_state(event: &Event) -> bool {
    use PluginEvent::{Building, StatusItems, Widgets};
    matches!(
        event,
        Event::Status(_)
            | Event::Commands(_)
            | Event::Waiting(_)
            | Event::Question(_)
            | Event::Plugin(StatusItems(_) | Widgets(_) | Building(_))
    )
}

fn supersedes(newer: &Event, older: &Event) -> bool {
    match (newer, older) {
        (Event::Plugin(newer), Event::Plugin(older)) => discriminant(newer) == discriminant(older),
        _ => discriminant(newer) == discriminant(older),
    }
}
