//! The queue of one front end. Pushing never waits, and what a slow reader would not miss is left out.

use std::cell::{Cell, RefCell};

use tokio::{
    sync::Notify,
    time::{Instant, timeout_at},
};

use crate::protocol::{Event, FRAME};

/// With this many events unread, live output is left out.
const CONGESTED: usize = 256;

#[derive(Default)]
pub struct Link {
    queue: RefCell<Vec<Event>>,
    closed: Cell<bool>,
    changed: Notify,
    /// Whether the queue has more than the next piece of a stream.
    is_urgent: Cell<bool>,
    /// Until when the pieces of a stream gather, so that the front end wakes once a frame.
    gathering: Cell<Option<Instant>>,
}

impl Link {
    pub fn push(&self, event: Event) {
        let mut queue = self.queue.borrow_mut();
        let congested = queue.len() > CONGESTED;
        let is_urgent = !matches!(event, Event::Delta { .. });
        self.is_urgent.update(|it| it || is_urgent);
        if is_urgent || queue.is_empty() {
            self.changed.notify_one();
        }
        match (queue.last_mut(), event) {
            _ if self.closed.get() => {}
            (Some(Event::Delta { stream, text }), Event::Delta { stream: same, text: more })
                if *stream == same =>
            {
                text.push_str(&more)
            }
            (_, Event::ToolOutput { .. }) if congested => {}
            (_, event) => {
                if congested && event.is_state() {
                    queue.retain(|older| !event.supersedes(older));
                }
                queue.push(event);
            }
        }
    }

    /// All that has been queued; `None` once the link is closed and empty.
    pub async fn next(&self) -> Option<Vec<Event>> {
        loop {
            let (is_empty, is_closed) = (self.queue.borrow().is_empty(), self.closed.get());
            let may_wait = !self.is_urgent.get() && !is_closed;
            match self.gathering.get().filter(|until| may_wait && *until > Instant::now()) {
                _ if is_empty && is_closed => return None,
                _ if is_empty => self.changed.notified().await,
                Some(until) => _ = timeout_at(until, self.changed.notified()).await,
                None => {
                    self.gathering.set((!self.is_urgent.take()).then(|| Instant::now() + FRAME));
                    return Some(self.queue.take());
                }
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
