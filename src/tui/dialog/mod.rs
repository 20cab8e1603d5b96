//! A question to the user, in any of the protocol's forms.

mod choice;
mod guard;
mod matter;
mod select;

use std::time::Instant;

pub use self::guard::Typing;
use self::{choice::Choice, guard::Guard, matter::Matter, select::Select};
use super::{
    field::Field,
    keys::Action,
    surfaces::{self, Pane},
    terminal::Input,
    text::{self, Margin, Panel, Row},
    theme,
};
use crate::protocol::{Answer, Form, Request, Surface, SurfaceId};

pub enum Outcome {
    Open,
    Answered(Answer),
    /// The user is still typing a prompt. Before this key come the digits that seemed to select.
    ForTheDraft(String),
    /// The key is the widget's.
    ForThePlugin(Request),
}

pub struct Dialog {
    matter: Matter,
    control: Control,
    guard: Guard,
    is_plugins: bool,
}

enum Control {
    Choice(Choice),
    Select(Select),
    Input {
        field: Field,
        hint: String,
    },
    Text(Field),
    /// The pane comes with the surface's first news.
    Widget(SurfaceId, Option<Pane>),
}

impl Dialog {
    /// One that the user's key has opened, and which takes the next.
    pub fn new(question: &str, form: Form) -> Self {
        let mut matter = Matter::new(question);
        let control = match form {
            Form::Approval { reason, subject, rules } => {
                matter.show(&subject);
                matter.note(reason);
                if !rules.is_empty() {
                    matter.note(format!("Options 2 and 3 allow {}", rules.join(", ")));
                }
                Control::Choice(Choice::approval(&rules))
            }
            Form::Decision { detail, options } => {
                matter.explain(&detail);
                Control::Choice(Choice::decision(&options))
            }
            Form::Select { items, selected } => Control::Select(Select::new(items, selected)),
            Form::Input { initial, hint, secret } => {
                let mut field = Field::new();
                field.set_text(&initial);
                if secret {
                    field.mask();
                }
                Control::Input { field, hint }
            }
            Form::Text { initial } => {
                let mut field = Field::new();
                field.set_text(&initial);
                Control::Text(field)
            }
            Form::Widget(id) => Control::Widget(id, None),
        };
        Self { matter, control, guard: Guard::Lifted, is_plugins: false }
    }

    /// One that comes from the engine or a plugin, maybe while the user does something else.
    pub fn arriving(question: &str, plugin: Option<&str>, form: Form, typing: &Typing) -> Self {
        let asker = plugin.map(|plugin| format!("Plugin {plugin}: ")).unwrap_or_default();
        let is_plugins = plugin.is_some();
        Self { guard: typing.guard_for(&form), is_plugins, ..Self::new(&(asker + question), form) }
    }

    /// When it must be drawn again, though nothing has happened.
    pub fn deadline(&self) -> Option<Instant> {
        if let Guard::Until(end) = self.guard { Some(end) } else { None }
    }

    pub fn follow(&mut self, all: &[Surface]) {
        match &mut self.control {
            Control::Widget(_, Some(pane)) => _ = pane.follow(all),
            Control::Widget(id, pane) => {
                *pane = all.iter().find(|it| it.id == *id).cloned().map(Pane::new);
            }
            _ => {}
        }
    }

    pub fn is_plugins(&self) -> bool {
        self.is_plugins
    }

    pub fn has_field(&self) -> bool {
        !matches!(&self.control, Control::Choice(choice) if !choice.has_field())
    }

    /// Something covers it. Keys meant for that must not make its choice when it shows again.
    pub fn hide(&mut self) {
        if !self.has_field() {
            self.guard = Guard::Unseen { last_key: None };
        }
    }

    pub fn input(&mut self, input: &Input) -> Outcome {
        if input.page().is_some_and(|down| self.matter.turn_page(down)) {
            return Outcome::Open;
        }
        if self.guard != Guard::Lifted {
            return self.ward_off(input);
        }
        match (&mut self.control, input.action()) {
            (Control::Choice(choice), _) => {
                let outcome = choice.input(input);
                if matches!(outcome, Outcome::ForTheDraft(_)) {
                    self.guard = Guard::after_a_key();
                }
                outcome
            }
            (_, Some(Action::Dismiss | Action::Cancel)) => Outcome::Answered(Answer::Cancelled),
            (Control::Select(select), _) => select.input(input),
            (Control::Widget(_, pane), _) => pane
                .as_mut()
                .and_then(|it| it.input(input))
                .map_or(Outcome::Open, Outcome::ForThePlugin),
            (Control::Input { field, .. } | Control::Text(field), Some(Action::Submit)) => {
                Outcome::Answered(Answer::Text(field.text()))
            }
            (Control::Text(field), _) => {
                field.type_text(input);
                Outcome::Open
            }
            (Control::Input { field, .. }, _) => {
                field.type_line(input);
                Outcome::Open
            }
        }
    }

    /// The dialog in at most `height` rows.
    pub fn panel(&mut self, width: usize, height: usize) -> Panel {
        self.guard = self.guard.drawn();
        let mut panel = Panel::from(self.matter.title(width, height / 2));
        let room = height.saturating_sub(panel.rows.len() + 1).max(1);
        let shares_room = self.matter.has_rows() && self.has_field();
        let (mut control, mut hint) =
            self.control.panel(width, if shares_room { room.div_ceil(2) } else { room });
        if self.guard != Guard::Lifted {
            let dim = control.rows.iter().map(|row| text::row(row.to_string(), theme::QUIET));
            (control, hint) = (dim.collect::<Vec<_>>().into(), "…".into());
        }
        panel.stack(self.matter.rows(room.saturating_sub(control.rows.len())));
        panel.stack(control);
        panel.rows.extend((panel.rows.len() + 1 < height).then(Row::default));
        panel.rows.push(text::clip(text::span(format!("  {hint}"), theme::QUIET), width));
        panel.rows.truncate(height);
        panel
    }

    /// All that it asks, once, if the last [`Self::panel`] could show only a page of it.
    pub fn take_overflow(&mut self) -> Option<Vec<Row>> {
        self.matter.take_overflow()
    }

    /// Takes a key that was not meant for it.
    fn ward_off(&mut self, input: &Input) -> Outcome {
        let is_approval = matches!(&self.control, Control::Choice(choice) if choice.is_approval());
        match input.action() {
            // Leaving an approval stops the run, which is what that key in flight was meant to do.
            Some(Action::Dismiss | Action::Cancel) if is_approval => {
                return Outcome::Answered(Answer::Cancelled);
            }
            Some(Action::Previous | Action::Next) => self.guard = Guard::after_a_key(),
            _ if input.is_typing() => {
                self.guard = Guard::after_a_key();
                return Outcome::ForTheDraft(String::new());
            }
            _ => {}
        }
        Outcome::Open
    }
}

impl Control {
    /// With what its keys do.
    fn panel(&mut self, width: usize, height: usize) -> (Panel, String) {
        let margin = Margin::hanging("› ", theme::SELECTED);
        match self {
            Self::Choice(choice) => (choice.panel(width, height), choice.hint().into()),
            Self::Select(select) => (select.panel(width, height), select.hint()),
            Self::Input { field, hint } => {
                (field.panel(margin, hint, width, height), "Enter accepts · Esc cancels".into())
            }
            Self::Text(field) => {
                let panel = field.panel(margin, "", width, height);
                (panel, "Enter accepts · Ctrl+J adds a line · Esc cancels".into())
            }
            Self::Widget(_, Some(pane)) => {
                let panel = pane.panel(width.saturating_sub(2), height.saturating_sub(3).max(1));
                (surfaces::indented(panel), pane.hint())
            }
            Self::Widget(_, None) => (Panel::default(), "Esc closes".into()),
        }
    }
}
