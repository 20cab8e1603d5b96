//! A session as the front end has seen it.

use std::cell::Cell;

use crate::{
    engine::outbox::{Feed, Outbox},
    protocol::{Event, SessionView},
};

pub(super) struct Presence {
    outbox: Outbox,
    feed: Feed,
    /// Whether a run has ended while no front end showed it.
    ended_unseen: Cell<bool>,
}

impl Presence {
    pub fn new(outbox: &Outbox) -> Self {
        Self { outbox: outbox.clone(), feed: Feed::default(), ended_unseen: Cell::new(false) }
    }

    pub fn send(&self, event: Event) {
        if let Event::RunEnded(_) = event {
            self.ended_unseen.set(!self.outbox.is_watching(&self.feed));
        }
        self.outbox.send_from(&self.feed, event);
    }

    /// Puts it on screen. `refresh` says how it stands now that it is seen.
    pub fn show(&self, view: SessionView, refresh: impl FnOnce()) {
        self.ended_unseen.set(false);
        refresh();
        self.outbox.show(&self.feed, view);
    }

    pub fn has_ended_unseen(&self) -> bool {
        self.ended_unseen.get()
    }
}
