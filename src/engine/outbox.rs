//! Events on their way to the front end, and enough of them kept to bring a new one up to date.
//!
//! Sending never waits, so a slow or frozen front end cannot hold up a run.

use std::{cell::RefCell, mem::take, rc::Rc};

use super::link::Link;
use crate::protocol::{Entry, Event, SessionView, Stream, Tone, ToolHeading};

const MOST_MISSED: usize = 100;
/// How many bytes of a running call's output a new front end gets.
const OUTPUT_KEPT: usize = 2048;

#[derive(Clone, Default)]
pub(super) struct Outbox(Rc<RefCell<State>>);

#[derive(Default)]
struct State {
    link: Option<Rc<Link>>,
    /// The state that belongs to no session.
    current: Latest,
    /// What was said outside any session while nobody was attached.
    missed: Vec<Entry>,
    shown: Feed,
}

/// What is live in one session, whether or not it is shown.
#[derive(Clone, Default)]
pub(super) struct Feed(Rc<RefCell<Live>>);

#[derive(Default)]
struct Live {
    current: Latest,
    stream: Option<(Stream, String)>,
    /// Entries that came in the middle of a stream, and wait for its end.
    held: Vec<Entry>,
    /// The calls that are running, each with the end of its output.
    cards: Vec<(ToolHeading, String)>,
}

/// The latest of each kind of event that replaces the one before.
#[derive(Default)]
struct Latest(Vec<Event>);

impl Outbox {
    /// Makes `link` the front end, in place of any other. [`Self::show`] must follow.
    pub fn attach(&self, link: Rc<Link>) {
        if let Some(old) = self.0.borrow_mut().link.replace(link) {
            old.push(Event::Fatal {
                message: "the session was attached from another terminal".into(),
            });
            old.close();
        }
    }

    /// Brings the front end up to date on a session, whose events it gets from now on.
    pub fn show(&self, feed: &Feed, mut view: SessionView) {
        let mut state = self.0.borrow_mut();
        state.shown = feed.clone();
        let Some(link) = state.front_end().cloned() else { return };
        let mut live = feed.0.borrow_mut();
        live.held.retain(|entry| !view.tail.contains(entry));
        view.tail.append(&mut state.missed);
        let events = state.current.0.iter().cloned().chain([Event::Session(view)]);
        events.chain(live.replay()).for_each(|event| link.push(event));
    }

    /// Whether a front end is showing this session.
    pub fn is_watching(&self, feed: &Feed) -> bool {
        let state = self.0.borrow();
        state.front_end().is_some() && Rc::ptr_eq(&state.shown.0, &feed.0)
    }

    /// Sends an event that belongs to no session. An entry goes into whichever is shown.
    pub fn send(&self, event: Event) {
        let mut state = self.0.borrow_mut();
        match (state.front_end().cloned(), event) {
            (Some(_), event @ Event::Entry(_)) => {
                let shown = state.shown.clone();
                drop(state);
                self.send_from(&shown, event);
            }
            (None, Event::Entry(entry)) if state.missed.len() < MOST_MISSED => {
                state.missed.push(entry)
            }
            (link, event) => {
                if let (true, Some(link)) = (state.current.is_news(&event), link) {
                    link.push(event);
                }
            }
        }
    }

    /// Sends an event of a session, if that is shown.
    pub fn send_from(&self, feed: &Feed, event: Event) {
        let due = feed.0.borrow_mut().follow(event);
        if let (true, Some(link)) = (self.is_watching(feed), &self.0.borrow().link) {
            due.into_iter().for_each(|event| link.push(event));
        }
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

impl State {
    fn front_end(&self) -> Option<&Rc<Link>> {
        self.link.as_ref().filter(|link| !link.is_closed())
    }
}

impl Live {
    /// Takes note of an event, and gives those that are due now.
    fn follow(&mut self, event: Event) -> Vec<Event> {
        match &event {
            Event::Entry(entry) if self.stream.is_some() => {
                self.held.push(entry.clone());
                return Vec::new();
            }
            Event::Entry(Entry::Tool(card)) => {
                self.cards.retain(|(open, _)| open.id != card.heading.id)
            }
            Event::ToolStarted(heading) => self.cards.push((heading.clone(), String::new())),
            Event::ToolOutput { id, text } => {
                if let Some((_, output)) = self.cards.iter_mut().find(|(open, _)| open.id == *id) {
                    output.push_str(text);
                    output.drain(
                        ..output.ceil_char_boundary(output.len().saturating_sub(OUTPUT_KEPT)),
                    );
                }
            }
            Event::Delta { stream, text } => {
                self.stream.get_or_insert((*stream, String::new())).1.push_str(text)
            }
            Event::StreamEnded => {
                self.stream = None;
                let held = take(&mut self.held).into_iter();
                let released = held.flat_map(|entry| self.follow(Event::Entry(entry)));
                return [event].into_iter().chain(released).collect();
            }
            event if !self.current.is_news(event) => return Vec::new(),
            _ => {}
        }
        vec![event]
    }

    fn replay(&self) -> impl Iterator<Item = Event> {
        let cards = self.cards.iter().cloned().flat_map(|(heading, text)| {
            let output = Event::ToolOutput { id: heading.id.clone(), text };
            [Event::ToolStarted(heading), output]
        });
        let stream = self.stream.clone().map(|(stream, text)| Event::Delta { stream, text });
        cards.chain(stream).chain(self.current.0.iter().cloned())
    }
}

impl Latest {
    /// Keeps the event if it is a state, and tells whether it says anything new.
    fn is_news(&mut self, event: &Event) -> bool {
        let is_news = !self.0.contains(event);
        if is_news && event.is_state() {
            self.0.retain(|older| !event.supersedes(older));
            self.0.push(event.clone());
        }
        is_news
    }
}
