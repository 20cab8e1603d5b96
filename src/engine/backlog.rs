//! Keeping what the user types in order while a slash command is on its way through the hooks.

use std::cell::RefCell;

use crate::protocol::Request;

/// Has a list while it is closed.
#[derive(Default)]
pub(super) struct Backlog(RefCell<Option<Vec<Request>>>);

impl Backlog {
    pub fn close(&self) {
        self.0.borrow_mut().get_or_insert_default();
    }

    pub fn is_closed(&self) -> bool {
        self.0.borrow().is_some()
    }

    /// None if the request has to wait. An answer or an interrupt never does: a hook may need it.
    pub fn admit(&self, request: Request) -> Option<Request> {
        use Request::{Command, Draft, Prompt, Queue, SetMode, Shell};
        let is_typed = matches!(
            request,
            Command { .. }
                | Draft { .. }
                | Prompt { .. }
                | Queue { .. }
                | SetMode(_)
                | Shell { .. }
        );
        match self.0.borrow_mut().as_mut().filter(|_| is_typed) {
            Some(waiting) => waiting.push(request),
            None => return Some(request),
        }
        None
    }

    /// Gives back what has waited, oldest first.
    pub fn open(&self) -> Vec<Request> {
        self.0.take().unwrap_or_default()
    }
}
