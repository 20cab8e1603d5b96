//! A stand-in for the user, with which a plugin's commands are tried and its widgets read as text.

use std::{
    cell::{Cell, RefCell},
    collections::VecDeque,
};

use crate::protocol::{Answer, Form, KeyPress, Place, Region, Size, Surface};

pub struct Trial {
    pub size: Size,
    /// The call of the command that is tried. What other calls ask goes to the user.
    pub call: Cell<Option<u64>>,
    keys: RefCell<Vec<KeyPress>>,
    answers: RefCell<VecDeque<String>>,
    /// What the user would have seen, in order: what it was, and its text.
    sights: RefCell<Vec<(String, String)>>,
}

impl Trial {
    /// `keys` go to the first custom dialog or view, and `answers` to the other dialogs in turn.
    pub fn new(size: Size, keys: Vec<KeyPress>, answers: Vec<String>) -> Self {
        let answers = RefCell::new(answers.into());
        Self { size, call: Cell::new(None), keys: keys.into(), answers, sights: RefCell::default() }
    }

    pub fn take_sights(&self) -> Vec<(String, String)> {
        self.sights.take()
    }

    pub fn note(&self, what: impl Into<String>, text: impl Into<String>) {
        self.sights.borrow_mut().push((what.into(), text.into()));
    }

    pub fn saw(&self, surface: &Surface) {
        let mut lines = surface.frame.as_ref().map(|frame| frame.lines()).unwrap_or_default();
        let what = match &surface.place {
            Place::Region(Region::AbovePrompt) => "above the prompt".into(),
            Place::Region(Region::BelowPrompt) => "below the prompt".into(),
            Place::Region(Region::Welcome) => "welcome card".into(),
            Place::Dialog(title) => format!("dialog: {title}"),
            Place::View { title, .. } => format!("view: {title}"),
            Place::Card(_, card) => {
                lines.extend(lines.is_empty().then(|| card.markdown.clone()));
                format!("card: {}", card.title)
            }
            Place::Tool(_) | Place::Output => "output".into(),
        };
        lines.extend(surface.is_stalled.then(|| "(the plugin is not answering)".into()));
        self.note(what, lines.join("\n").trim_end());
    }

    pub(super) fn take_keys(&self) -> Vec<KeyPress> {
        self.keys.take()
    }

    /// An option is chosen by its label. Without an answer that fits, the dialog is cancelled.
    pub(super) fn answer(&self, title: &str, form: Form) -> Answer {
        let given = self.answers.borrow_mut().pop_front();
        let options = match form {
            Form::Decision { options, .. } => options,
            Form::Select { items, .. } => items.into_iter().map(|item| item.label).collect(),
            _ => Vec::new(),
        };
        self.note(format!("dialog: {title}"), options.join("\n"));
        match given {
            Some(text) if options.is_empty() => Answer::Text(text),
            Some(text) => (options.iter().position(|option| option.eq_ignore_ascii_case(&text)))
                .map_or(Answer::Cancelled, Answer::Chosen),
            None => Answer::Cancelled,
        }
    }
}
