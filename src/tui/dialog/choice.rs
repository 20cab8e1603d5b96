//! A choice among a few numbered options. Typed text is not for it, and goes to the draft.

use std::mem;

use super::Outcome;
use crate::{
    protocol::{Answer, Approval},
    tui::{
        field::Field,
        keys::Action,
        menu::{self, Menu},
        terminal::Input,
        text::{Margin, Panel},
        theme,
    },
};

pub struct Choice {
    menu: Menu,
    answers: Vec<Answer>,
    /// Those that have selected since the last other key. They may yet turn out to begin a word.
    digits: String,
    /// Open once the user has chosen to deny with a word to the model.
    feedback: Option<Field>,
}

impl Choice {
    pub fn approval(rules: &[String]) -> Self {
        let mut options = vec![("Allow once", Approval::Once)];
        if !rules.is_empty() {
            options.push(("Allow for this session", Approval::Session));
            options.push(("Always allow in this project", Approval::Always));
        }
        options.push(("Deny, and say why", Approval::Deny { feedback: String::new() }));
        Self::new(options.into_iter().map(|(label, approval)| (label, Answer::Approval(approval))))
    }

    pub fn decision(options: &[String]) -> Self {
        Self::new(
            options.iter().enumerate().map(|(index, it)| (it.as_str(), Answer::Chosen(index))),
        )
    }

    fn new<'a>(options: impl Iterator<Item = (&'a str, Answer)>) -> Self {
        let numbered =
            |(index, (label, answer))| (menu::item(format!("{}. {label}", index + 1), ""), answer);
        let (items, answers): (Vec<_>, _) = options.enumerate().map(numbered).unzip();
        Self { menu: Menu::new(items, 0), answers, digits: String::new(), feedback: None }
    }

    pub fn is_approval(&self) -> bool {
        matches!(self.answers.first(), Some(Answer::Approval(_)))
    }

    pub fn has_field(&self) -> bool {
        self.feedback.is_some()
    }

    pub fn input(&mut self, input: &Input) -> Outcome {
        let (action, digits) = (input.action(), mem::take(&mut self.digits));
        let leaves = matches!(action, Some(Action::Dismiss | Action::Cancel));
        if let Some(field) = &mut self.feedback {
            if action == Some(Action::Submit) {
                return Outcome::Answered(Answer::Approval(Approval::Deny {
                    feedback: field.text(),
                }));
            }
            field.type_line(input);
            self.feedback.take_if(|_| leaves);
            return Outcome::Open;
        }
        match (action, self.numbered(input)) {
            _ if leaves => return Outcome::Answered(Answer::Cancelled),
            (Some(Action::Submit), _) => return self.confirm(),
            (_, Some(index)) => {
                self.menu.select(index);
                self.digits = format!("{digits}{}", index + 1);
            }
            _ if self.menu.steer(input) => {}
            _ if input.is_typing() => {
                self.menu.select(0);
                return Outcome::ForTheDraft(digits);
            }
            _ => {}
        }
        Outcome::Open
    }

    pub fn panel(&mut self, width: usize, height: usize) -> Panel {
        if let Some(field) = &mut self.feedback {
            let margin = Margin::hanging("Deny: ", theme::CAUTION);
            return field.panel(margin, "a word to the model, or just Enter", width, height);
        }
        self.menu.rows(width, height).into()
    }

    pub fn hint(&self) -> &'static str {
        match self.feedback {
            Some(_) => "Enter denies · Esc goes back",
            None if self.is_approval() => {
                "Enter confirms · ↑↓ or a number selects · Esc stops the run"
            }
            None => "Enter confirms · ↑↓ or a number selects · Esc cancels",
        }
    }

    fn numbered(&self, input: &Input) -> Option<usize> {
        let Input::Key(key) = input else { return None };
        let number = usize::try_from(key.text()?.to_digit(10)?).ok()?;
        number.checked_sub(1).filter(|&index| index < self.answers.len())
    }

    fn confirm(&mut self) -> Outcome {
        match self.menu.selected().and_then(|(index, _)| self.answers.get(index)) {
            Some(Answer::Approval(Approval::Deny { .. })) => {
                self.feedback = Some(Field::new());
                Outcome::Open
            }
            answer => Outcome::Answered(answer.cloned().unwrap_or(Answer::Cancelled)),
        }
    }
}
