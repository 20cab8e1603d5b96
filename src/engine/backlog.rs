//! Keeping what the user types in order while a slash command is on its way through the hooks.

use std::cell::RefCell;

use tokio_util::sync::CancellationToken;

use super::{Engine, agent::Agent, commands, drafts};
use crate::protocol::{Event, Request};

/// Has a list while it is closed.
#[derive(Default)]
pub(super) struct Backlog(RefCell<Option<Held>>);

#[derive(Default)]
struct Held {
    requests: Vec<Request>,
    cancel: CancellationToken,
}

impl Backlog {
    /// Gives what [`Self::cancel`] cancels.
    pub fn close(&self) -> CancellationToken {
        self.0.borrow_mut().get_or_insert_default().cancel.clone()
    }

    /// Tells the command that has closed it to give up.
    pub fn cancel(&self) {
        self.0.borrow().iter().for_each(|held| held.cancel.cancel());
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
            Some(held) => held.requests.push(request),
            None => return Some(request),
        }
        None
    }

    /// Gives back what has waited, oldest first.
    pub fn open(&self) -> Vec<Request> {
        self.0.take().unwrap_or_default().requests
    }
}

/// Puts what has waited back in the prompt of the session that it was typed in.
pub(super) fn hand_back(engine: &Engine, agent: &Agent, requests: Vec<Request>) {
    let mut texts = Vec::new();
    for request in requests {
        match request {
            Request::Prompt { text } | Request::Queue { text } => texts.push(text),
            Request::Shell { command } => texts.push(format!("!{command}")),
            Request::Command { name, args } => texts.push(format!("/{name} {args}").trim().into()),
            Request::Draft { text } => drafts::keep(agent, &text),
            Request::SetMode(mode) if engine.agent().id() == agent.id() => {
                commands::set_mode(engine, mode);
            }
            _ => {}
        }
    }
    if !texts.is_empty() {
        agent.emit(Event::RestorePrompt { text: texts.join("\n") });
    }
}
