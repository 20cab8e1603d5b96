//! A choice that may appear while the user types, and which their typing must not make.
//!
//! It takes Enter only once it has been on screen for a moment and the typing has paused.
//! Typed text goes to the draft, and starts the pause anew.

use std::time::{Duration, Instant};

use super::Outcome;
use crate::{
    protocol::{Answer, Approval},
    tui::{
        field::Field,
        keys::{self, Action},
        menu::{self, Menu},
        terminal::Input,
        text::{self, Margin, Panel},
        theme,
    },
};

const TIME_TO_NOTICE: Duration = Duration::from_millis(350);
const PAUSE_IN_TYPING: Duration = Duration::from_millis(900);

pub struct Choice {
    menu: Menu,
    answers: Vec<Answer>,
    guard: Guard,
    /// Open once the user has chosen to deny with a word to the model.
    feedback: Option<Field>,
}

#[derive(Clone, Copy, PartialEq)]
enum Guard {
    Unseen,
    Until(Instant),
    Lifted,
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
        Self { menu: Menu::new(items, 0), answers, guard: Guard::Unseen, feedback: None }
    }

    pub fn deadline(&self) -> Option<Instant> {
        match self.guard {
            Guard::Until(instant) => Some(instant),
            Guard::Unseen | Guard::Lifted => None,
        }
    }

    pub fn has_field(&self) -> bool {
        self.feedback.is_some()
    }

    pub fn hide(&mut self) {
        self.guard = Guard::Unseen;
    }

    pub fn input(&mut self, input: &Input, action: Option<Action>) -> Outcome {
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
        let lifted = self.guard == Guard::Lifted;
        let is_approval = matches!(self.answers.first(), Some(Answer::Approval(_)));
        match (action, self.numbered(input)) {
            // Leaving an approval stops the run, which is what that key in flight was meant to do.
            _ if leaves && (lifted || is_approval) => return Outcome::Answered(Answer::Cancelled),
            (Some(Action::Submit), _) if lifted => return self.confirm(),
            (_, Some(index)) if lifted => self.menu.select(index),
            _ if self.menu.steer(action) => {}
            _ if is_typing(input, action) => {
                self.guard = Guard::Until(Instant::now() + PAUSE_IN_TYPING);
                return Outcome::ForTheDraft;
            }
            _ => {}
        }
        Outcome::Open
    }

    /// Drawing is what lifts the guard, so no key counts that was sent before the user saw that.
    pub fn panel(&mut self, width: usize, height: usize) -> Panel {
        self.guard = match self.guard {
            Guard::Unseen => Guard::Until(Instant::now() + TIME_TO_NOTICE),
            Guard::Until(instant) if instant <= Instant::now() => Guard::Lifted,
            guard => guard,
        };
        if let Some(field) = &mut self.feedback {
            let margin = Margin::hanging("Deny: ", theme::CAUTION);
            return field.panel(margin, "a word to the model, or just Enter", width, height);
        }
        let mut rows = self.menu.rows(width, height);
        if self.guard != Guard::Lifted {
            rows = rows.iter().map(|row| text::row(row.to_string(), theme::QUIET)).collect();
        }
        rows.into()
    }

    pub fn hint(&self) -> &'static str {
        match (&self.feedback, self.guard) {
            (Some(_), _) => "Enter denies · Esc goes back",
            (None, Guard::Lifted) => "Enter confirms · ↑↓ or a number selects · Esc cancels",
            (None, _) => "…",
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

fn is_typing(input: &Input, action: Option<Action>) -> bool {
    match input {
        Input::Paste(_) => true,
        Input::Key(key) => {
            let edits = keys::lookup(keys::EDITS, *key).is_some();
            edits || key.text().is_some() || action == Some(Action::Newline)
        }
    }
}
