//! The dialogs that stand in the prompt's place, and which of them has the keys.

use super::{
    aside::{Aside, Chosen},
    dialog::{Dialog, Outcome, Typing},
    keys::Action,
    terminal::Input,
};
use crate::protocol::{Question, QuestionId, Request, Surface};

#[derive(Default)]
pub struct Dialogs {
    question: Option<(QuestionId, Dialog)>,
    /// It stands before the engine's question.
    aside: Option<Aside>,
    typing: Typing,
}

/// What a key in a dialog comes to.
pub enum Reply {
    Send(Request),
    Chosen(Chosen),
    /// The key is for the draft, after this text.
    ForTheDraft(String),
}

impl Dialogs {
    pub fn key_pressed(&mut self) {
        self.typing.key_pressed();
    }

    pub fn sent(&mut self, request: &Request) {
        self.typing.sent(request);
    }

    pub fn ask(&mut self, Question { id, title, plugin, form }: Question) {
        self.question = Some((id, Dialog::arriving(&title, plugin.as_deref(), form, &self.typing)));
        if self.aside.is_some() {
            self.hide_question();
        }
    }

    pub fn question(&self) -> Option<QuestionId> {
        self.question.as_ref().map(|(id, _)| *id)
    }

    pub fn close_question(&mut self) {
        self.question = None;
    }

    pub fn hide_question(&mut self) {
        self.question.iter_mut().for_each(|(_, dialog)| dialog.hide());
    }

    pub fn follow(&mut self, all: &[Surface]) {
        self.question.iter_mut().for_each(|(_, dialog)| dialog.follow(all));
    }

    pub fn open(&mut self, aside: Aside) {
        self.hide_question();
        self.aside = Some(aside);
    }

    pub fn top(&self) -> Option<&Dialog> {
        let aside = self.aside.as_ref().map(|aside| &aside.dialog);
        aside.or(self.question.as_ref().map(|(_, dialog)| dialog))
    }

    pub fn top_mut(&mut self) -> Option<&mut Dialog> {
        let aside = self.aside.as_mut().map(|aside| &mut aside.dialog);
        aside.or(self.question.as_mut().map(|(_, dialog)| dialog))
    }

    /// Whether a key that would end altatui at an empty prompt is a dialog's.
    pub fn keeps_end_of_input(&self) -> bool {
        self.aside.is_some() || self.top().is_some_and(Dialog::has_field)
    }

    /// Whether a plugin's question has the keys.
    pub fn plugin_asks(&mut self) -> bool {
        self.aside.is_none() && self.top_mut().is_some_and(|dialog| dialog.is_plugins())
    }

    /// `bound` is what the key would do in the prompt.
    pub fn input(&mut self, input: &Input, bound: Option<Action>) -> Option<Reply> {
        let outcome = match &mut self.aside {
            Some(aside) => aside.input(input, bound),
            None => self.top_mut()?.input(input),
        };
        match outcome {
            Outcome::Open => None,
            Outcome::ForThePlugin(request) => Some(Reply::Send(request)),
            Outcome::ForTheDraft(before) => Some(Reply::ForTheDraft(before)),
            Outcome::Answered(answer) => match self.aside.take() {
                Some(aside) => aside.chosen(answer).map(Reply::Chosen),
                None => Some(Reply::Send(Request::Answer { id: self.question.take()?.0, answer })),
            },
        }
    }
}
