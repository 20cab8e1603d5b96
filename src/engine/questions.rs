//! Asking the user. Any number of questions can wait; the front end has one at a time.

use std::cell::{Cell, RefCell};

use tokio::sync::oneshot;

use super::outbox::Outbox;
use crate::protocol::{Answer, Event, Form, Item, Question, QuestionId};

pub(super) struct Questions {
    outbox: Outbox,
    interactive: bool,
    count: Cell<u64>,
    /// Oldest first.
    pending: RefCell<Vec<Pending>>,
    shown_session: RefCell<String>,
    on_screen: Cell<Option<QuestionId>>,
}

struct Pending {
    question: Question,
    /// It is put only while this session is shown.
    session: Option<String>,
    answer: oneshot::Sender<Answer>,
}

/// A question that has been put. Dropping it withdraws the question.
pub(super) struct Asked<'a> {
    questions: &'a Questions,
    id: QuestionId,
    answer: oneshot::Receiver<Answer>,
}

impl Asked<'_> {
    pub async fn answer(mut self) -> Answer {
        (&mut self.answer).await.unwrap_or(Answer::Cancelled)
    }
}

impl Drop for Asked<'_> {
    fn drop(&mut self) {
        self.questions.pending.borrow_mut().retain(|it| it.question.id != self.id);
        self.questions.publish();
    }
}

impl Questions {
    pub fn new(outbox: Outbox, interactive: bool) -> Self {
        Self {
            outbox,
            interactive,
            count: Cell::new(0),
            pending: RefCell::default(),
            shown_session: RefCell::default(),
            on_screen: Cell::new(None),
        }
    }

    /// Whether there is anyone to ask. If not, every question is cancelled at once.
    pub fn is_interactive(&self) -> bool {
        self.interactive
    }

    /// Asks over whichever session is shown; a run asks through its agent instead.
    /// `plugin` is the plugin that asks, if one does.
    pub async fn ask(&self, title: &str, plugin: Option<&str>, form: Form) -> Answer {
        self.put(None, title, plugin, form).answer().await
    }

    pub fn put(
        &self,
        session: Option<String>,
        title: &str,
        plugin: Option<&str>,
        form: Form,
    ) -> Asked<'_> {
        let id = QuestionId(self.count.replace(self.count.get() + 1));
        let (sender, answer) = oneshot::channel();
        if self.interactive {
            let question =
                Question { id, title: title.into(), plugin: plugin.map(Into::into), form };
            self.pending.borrow_mut().push(Pending { question, session, answer: sender });
            self.publish();
        }
        Asked { questions: self, id, answer }
    }

    pub fn answer(&self, id: QuestionId, answer: Answer) {
        for pending in self.pending.borrow_mut().extract_if(.., |it| it.question.id == id) {
            let _ = pending.answer.send(answer.clone());
        }
    }

    /// Whether a question of this session waits, or with `None`, one of no session.
    pub fn has_pending(&self, session: Option<&str>) -> bool {
        self.pending.borrow().iter().any(|it| it.session.as_deref() == session)
    }

    /// The front end has been shown this session afresh, and so has no question.
    pub fn show(&self, session: String) {
        self.shown_session.replace(session);
        self.on_screen.take();
        self.publish();
    }

    fn publish(&self) {
        let (pending, shown) = (self.pending.borrow(), self.shown_session.borrow());
        let due = pending.iter().find(|it| it.session.as_ref().is_none_or(|own| *own == *shown));
        let due = due.map(|it| &it.question);
        let before = self.on_screen.replace(due.map(|it| it.id));
        if before != self.on_screen.get() {
            let closed = before.map(|id| Event::QuestionClosed { id });
            let opened = due.cloned().map(Event::Question);
            closed.into_iter().chain(opened).for_each(|event| self.outbox.send(event));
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
