//! Asking the user, one question at a time.

use std::cell::{Cell, RefCell};

use tokio::sync::{Mutex, oneshot};

use super::outbox::Outbox;
use crate::protocol::{Answer, Event, Form, Item, Question, QuestionId};

pub(super) struct Questions {
    outbox: Outbox,
    interactive: bool,
    turn: Mutex<()>,
    count: Cell<u64>,
    open: RefCell<Option<(QuestionId, oneshot::Sender<Answer>)>>,
}

/// Withdraws its question when the asker stops waiting.
struct Open<'a>(&'a Questions, QuestionId);

impl Drop for Open<'_> {
    fn drop(&mut self) {
        self.0.open.take();
        self.0.outbox.send(Event::QuestionClosed { id: self.1 });
    }
}

impl Questions {
    pub fn new(outbox: Outbox, interactive: bool) -> Self {
        Self {
            outbox,
            interactive,
            turn: Mutex::new(()),
            count: Cell::new(0),
            open: RefCell::new(None),
        }
    }

    /// Whether there is anyone to ask. If not, every question is cancelled at once.
    pub fn is_interactive(&self) -> bool {
        self.interactive
    }

    /// `plugin` is the plugin that asks, if one does.
    pub async fn ask(&self, title: &str, plugin: Option<&str>, form: Form) -> Answer {
        if !self.interactive {
            return Answer::Cancelled;
        }
        let _turn = self.turn.lock().await;
        let (id, (sender, answer)) =
            (QuestionId(self.count.replace(self.count.get() + 1)), oneshot::channel());
        self.open.replace(Some((id, sender)));
        let _open = Open(self, id);
        self.outbox.send(Event::Question(Question {
            id,
            title: title.into(),
            plugin: plugin.map(Into::into),
            form,
        }));
        answer.await.unwrap_or(Answer::Cancelled)
    }

    pub fn answer(&self, id: QuestionId, answer: Answer) {
        if let Some((_, sender)) = self.open.borrow_mut().take_if(|(open, _)| *open == id) {
            let _ = sender.send(answer);
        }
    }

    /// One of `choices`, each shown as a label and a detail.
    pub async fn select<T>(
        &self,
        title: &str,
        choices: Vec<(T, String, String)>,
        selected: usize,
    ) -> Option<T> {
        let (values, items): (Vec<_>, _) = choices
            .into_iter()
            .map(|(value, label, detail)| (value, Item { label, detail }))
            .unzip();
        let Answer::Chosen(index) = self.ask(title, None, Form::Select { items, selected }).await
        else {
            return None;
        };
        values.into_iter().nth(index)
    }

    /// The index of one of `options`.
    pub async fn decide(&self, title: &str, detail: String, options: &[&str]) -> Option<usize> {
        let form = Form::Decision {
            detail,
            options: options.iter().map(|option| (*option).into()).collect(),
        };
        let Answer::Chosen(index) = self.ask(title, None, form).await else { return None };
        Some(index)
    }

    /// A line of text, trimmed.
    pub async fn input(
        &self,
        title: &str,
        initial: &str,
        hint: &str,
        secret: bool,
    ) -> Option<String> {
        let form = Form::Input { initial: initial.into(), hint: hint.into(), secret };
        let Answer::Text(text) = self.ask(title, None, form).await else { return None };
        Some(text.trim().into())
    }
}
