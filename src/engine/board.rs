//! Where each open session says how it stands, for the front end and for whoever waits on that.

use std::cell::RefCell;

use tokio::sync::Notify;

use super::outbox::Outbox;
use crate::protocol::{Event, OpenSession};

pub(super) struct Board {
    outbox: Outbox,
    sessions: RefCell<Vec<OpenSession>>,
    changed: Notify,
}

impl Board {
    pub fn new(outbox: Outbox) -> Self {
        Self { outbox, sessions: RefCell::default(), changed: Notify::new() }
    }

    pub fn post(&self, session: OpenSession) {
        let mut sessions = self.sessions.take();
        match sessions.iter_mut().find(|it| it.id == session.id) {
            Some(old) => *old = session,
            None => sessions.push(session),
        }
        self.publish(sessions);
    }

    pub fn remove(&self, id: &str) {
        let mut sessions = self.sessions.take();
        sessions.retain(|it| it.id != id);
        self.publish(sessions);
    }

    /// Waits until `condition` holds. It is tried whenever a session posts.
    pub async fn until(&self, condition: impl Fn() -> bool) {
        while !condition() {
            self.changed.notified().await;
        }
    }

    fn publish(&self, sessions: Vec<OpenSession>) {
        self.outbox.send(Event::OpenSessions(sessions.clone()));
        self.sessions.replace(sessions);
        self.changed.notify_waiters();
    }
}
