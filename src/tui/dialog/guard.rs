//! What keeps keys that were meant for something else from answering a question.

use std::time::{Duration, Instant};

use crate::protocol::{Answer, Form, PluginRequest, Request};

const TIME_TO_NOTICE: Duration = Duration::from_millis(350);
const PAUSE_IN_TYPING: Duration = Duration::from_millis(900);
/// How long after a command a question counts as its own, if the user waits for it.
const AWAITED: Duration = Duration::from_secs(10);
/// The same if they type on, which is then meant for its list or field.
const TYPED_AHEAD: Duration = Duration::from_secs(1);

/// It is lifted once the question has been on screen for a moment and the keys have paused.
#[derive(Clone, Copy, PartialEq)]
pub enum Guard {
    Unseen { last_key: Option<Instant> },
    Until(Instant),
    Lifted,
}

impl Guard {
    pub fn after_a_key() -> Self {
        Self::Until(Instant::now() + PAUSE_IN_TYPING)
    }

    /// Only drawing lifts it, so no key counts that was sent before the user saw that.
    pub fn drawn(self) -> Self {
        let now = Instant::now();
        match self {
            Self::Unseen { last_key } => {
                let paused = last_key.map_or(now, |key| key + PAUSE_IN_TYPING);
                Self::Until(paused.max(now + TIME_TO_NOTICE))
            }
            Self::Until(end) if end <= now => Self::Lifted,
            guard => guard,
        }
    }
}

/// What the user was doing when a question came.
#[derive(Default)]
pub struct Typing {
    /// None if they have pressed no key since they last sent something off.
    last_key: Option<Instant>,
    /// When they last did what a question may follow from.
    asked: Option<Instant>,
}

impl Typing {
    pub fn key_pressed(&mut self) {
        self.last_key = Some(Instant::now());
    }

    /// The next question may follow from that answer.
    pub fn answered(&mut self) {
        (self.last_key, self.asked) = (None, Some(Instant::now()));
    }

    pub fn sent(&mut self, request: &Request) {
        (self.last_key, self.asked) = match request {
            Request::Prompt { .. }
            | Request::Queue { .. }
            | Request::Shell { .. }
            | Request::Answer { answer: Answer::Approval(_), .. } => (None, None),
            Request::Command { .. }
            | Request::Answer { .. }
            | Request::Plugin(PluginRequest::Trust) => return self.answered(),
            Request::Plugin(PluginRequest::Key(..)) => (self.last_key, Some(Instant::now())),
            _ => return,
        };
    }

    pub fn guard_for(&self, form: &Form) -> Guard {
        let asked_within = |time| self.asked.is_some_and(|asked| asked.elapsed() < time);
        let is_awaited = asked_within(AWAITED) && self.last_key <= self.asked;
        let takes_keys = match form {
            Form::Approval { .. } => false,
            Form::Decision { .. } => is_awaited,
            _ => is_awaited || asked_within(TYPED_AHEAD) || self.last_key.is_none(),
        };
        if takes_keys { Guard::Lifted } else { Guard::Unseen { last_key: self.last_key } }
    }
}
