//! The piece of work that an agent is at, and those that wait for it.

use std::{cell::RefCell, time::Instant};

use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::{
    engine::inbox::{Author, Inbox, Prompt, Work},
    protocol::{Activity, WaitingPrompt},
};

#[derive(Default)]
pub(in crate::engine) struct WorkQueue {
    inbox: RefCell<Inbox>,
    running: RefCell<Option<Running>>,
    ended: Notify,
}

struct Running {
    cancel: CancellationToken,
    started: Instant,
    label: String,
}

/// Work that has begun, and what stops it.
pub(super) type Begun = (Work, CancellationToken);

impl WorkQueue {
    pub fn is_busy(&self) -> bool {
        self.running.borrow().is_some()
    }

    pub async fn idle(&self) {
        while self.is_busy() {
            self.ended.notified().await;
        }
    }

    pub fn interrupt(&self) {
        self.running.borrow().iter().for_each(|running| running.cancel.cancel());
    }

    pub fn has_steering(&self) -> bool {
        self.inbox.borrow().has_steering()
    }

    /// Takes back news that has yet to be delivered.
    pub fn withdraw(&self, text: &str) {
        self.inbox.borrow_mut().take(|prompt| !prompt.is_typed() && prompt.text == text);
    }

    /// None if it has to wait.
    pub(super) fn begin(&self, work: Work) -> Option<Begun> {
        if self.is_busy() {
            self.inbox.borrow_mut().push(work);
            return None;
        }
        let (cancel, started) = (CancellationToken::new(), Instant::now());
        self.running.replace(Some(Running {
            cancel: cancel.clone(),
            started,
            label: "Thinking".into(),
        }));
        Some((work, cancel))
    }

    pub(super) fn end(&self) {
        self.running.take();
        self.ended.notify_waiters();
    }

    pub(super) fn begin_next(&self) -> Option<Begun> {
        let next = self.inbox.borrow_mut().pop()?;
        self.begin(next)
    }

    pub(super) fn take_steering(&self) -> Vec<Prompt> {
        self.inbox.borrow_mut().take_steering()
    }

    pub(super) fn take_typed(&self) -> Vec<String> {
        self.inbox.borrow_mut().take_typed()
    }

    /// Drops all that waits, and gives the news among it.
    pub(super) fn clear(&self) -> Vec<Prompt> {
        self.inbox.take().take(|prompt| matches!(prompt.author, Author::Engine))
    }

    pub(super) fn waiting(&self) -> Vec<WaitingPrompt> {
        self.inbox.borrow().waiting()
    }

    pub(super) fn activity(&self) -> Option<Activity> {
        self.running.borrow().as_ref().map(|running| Activity {
            label: running.label.clone(),
            elapsed_ms: running.started.elapsed().as_millis() as u64,
        })
    }

    pub(super) fn set_activity(&self, label: &str) {
        self.running
            .borrow_mut()
            .iter_mut()
            .for_each(|running| label.clone_into(&mut running.label));
    }
}
