//! What the front end remembers of the session on screen.

use std::time::{Duration, Instant};

use crate::protocol::{Entry, Event, Request, SessionView, Stream};

/// The most typing that a crash can lose.
const DRAFT_DELAY: Duration = Duration::from_millis(500);

pub struct Shown {
    id: String,
    has_content: bool,
    last_answer: String,
    answer_is_open: bool,
    /// The draft as the engine has it, if that is known.
    kept_draft: Option<String>,
    draft_due: Option<Instant>,
}

impl Shown {
    pub fn new(view: &SessionView) -> Self {
        let mut shown = Self {
            id: view.id.clone(),
            has_content: view.omitted > 0,
            last_answer: String::new(),
            answer_is_open: false,
            kept_draft: Some(view.draft.clone()),
            draft_due: None,
        };
        view.tail.iter().for_each(|entry| shown.note(entry));
        shown
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// Whether there is anything to come back to.
    pub fn has_content(&self) -> bool {
        self.has_content
    }

    pub fn last_answer(&self) -> &str {
        &self.last_answer
    }

    pub fn follow(&mut self, event: &Event) {
        match event {
            Event::Entry(entry) => self.note(entry),
            Event::Delta { stream: Stream::Answer, text } => {
                if !std::mem::replace(&mut self.answer_is_open, true) {
                    self.last_answer.clear();
                }
                self.last_answer.push_str(text);
            }
            Event::StreamEnded => self.answer_is_open = false,
            Event::RestorePrompt { .. } => {
                self.kept_draft = None;
                self.draft_may_have_changed();
            }
            _ => {}
        }
    }

    pub fn draft_may_have_changed(&mut self) {
        self.draft_due.get_or_insert_with(|| Instant::now() + DRAFT_DELAY);
    }

    pub fn draft_due(&self) -> Option<Instant> {
        self.draft_due
    }

    /// Whether this draft would be there on coming back.
    pub fn keeps(&self, draft: &str) -> bool {
        self.has_content && self.kept_draft.as_deref() == Some(draft)
    }

    /// The request that brings the engine's copy up to date, if it is not.
    pub fn keep_draft(&mut self, text: String) -> Option<Request> {
        self.draft_due = None;
        (self.kept_draft.replace(text.clone()).as_ref() != Some(&text))
            .then_some(Request::Draft { text })
    }

    fn note(&mut self, entry: &Entry) {
        match entry {
            Entry::User { .. } | Entry::Tool(_) => self.has_content = true,
            Entry::Assistant { text } => self.last_answer.clone_from(text),
            _ => {}
        }
    }
}
