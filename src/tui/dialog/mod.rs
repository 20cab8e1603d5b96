//! A question to the user, in any of the protocol's forms.

mod choice;
mod select;

use std::time::Instant;

use self::{choice::Choice, select::Select};
use super::{
    field::Field,
    keys::Action,
    surfaces::{self, Pane},
    terminal::Input,
    text::{self, Margin, Panel, Row},
    theme,
    timeline::diff,
};
use crate::protocol::{Answer, Form, Request, Subject, Surface, SurfaceId};

pub enum Outcome {
    Open,
    Answered(Answer),
    /// The user is still typing a prompt.
    ForTheDraft,
    /// The key is the widget's.
    ForThePlugin(Request),
}

pub struct Dialog {
    title: String,
    plugin: Option<String>,
    /// What the user must be able to read before they answer.
    matter: Vec<Matter>,
    control: Control,
}

enum Matter {
    /// Shown character for character.
    Verbatim(Vec<Row>),
    Prose(String),
    Aside(String),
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
    pub fn new(title: String, plugin: Option<String>, form: Form) -> Self {
        let (matter, control) = match form {
            Form::Approval { reason, subject, rules } => {
                let mut matter =
                    vec![Matter::Verbatim(subject_rows(&subject)), Matter::Aside(reason)];
                if !rules.is_empty() {
                    matter.push(Matter::Aside(format!("2 and 3 allow {}", rules.join(", "))));
                }
                (matter, Control::Choice(Choice::approval(&rules)))
            }
            Form::Decision { detail, options } => {
                (vec![Matter::Prose(detail)], Control::Choice(Choice::decision(&options)))
            }
            Form::Select { items, selected } => {
                (vec![], Control::Select(Select::new(items, selected)))
            }
            Form::Input { initial, hint, secret } => {
                let mut field = Field::new();
                field.set_text(&initial);
                if secret {
                    field.mask();
                }
                (vec![], Control::Input { field, hint })
            }
            Form::Text { initial } => {
                let mut field = Field::new();
                field.set_text(&initial);
                (vec![], Control::Text(field))
            }
            Form::Widget(id) => (vec![], Control::Widget(id, None)),
        };
        Self { title, plugin, matter, control }
    }

    /// When it must be drawn again, though nothing has happened.
    pub fn deadline(&self) -> Option<Instant> {
        match &self.control {
            Control::Choice(choice) => choice.deadline(),
            _ => None,
        }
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

    pub fn has_field(&self) -> bool {
        !matches!(&self.control, Control::Choice(choice) if !choice.has_field())
    }

    /// Something covers it. Keys meant for that must not answer it when it shows again.
    pub fn hide(&mut self) {
        if let Control::Choice(choice) = &mut self.control {
            choice.hide();
        }
    }

    pub fn input(&mut self, input: &Input) -> Outcome {
        let action = input.action();
        match (&mut self.control, action) {
            (Control::Choice(choice), _) => choice.input(input, action),
            (_, Some(Action::Dismiss | Action::Cancel)) => Outcome::Answered(Answer::Cancelled),
            (Control::Select(select), _) => select.input(input, action),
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

    /// The dialog in at most `height` rows. Matter that does not fit is handed over once, whole, to
    /// go into the history just above, where the terminal's own scrolling reaches all of it.
    pub fn panel(&mut self, width: usize, height: usize) -> (Panel, Option<Vec<Row>>) {
        let mut panel = Panel::from(self.title_rows(width));
        panel.rows.truncate(height / 2);
        let room = height.saturating_sub(panel.rows.len() + 1).max(1);
        let (control, hint) = match &mut self.control {
            Control::Choice(choice) => (choice.panel(width, room), choice.hint().to_owned()),
            Control::Select(select) => (select.panel(width, room), select.hint()),
            Control::Input { field, hint } => {
                let margin = Margin::hanging("› ", theme::SELECTED);
                (field.panel(margin, hint, width, room), "Enter accepts · Esc cancels".into())
            }
            Control::Text(field) => {
                let panel = field.panel(Margin::hanging("› ", theme::SELECTED), "", width, room);
                (panel, "Enter accepts · Ctrl+J adds a line · Esc cancels".into())
            }
            Control::Widget(_, Some(pane)) => {
                let panel = pane.panel(width.saturating_sub(2), room.saturating_sub(3).max(1));
                (surfaces::indented(panel), pane.hint())
            }
            Control::Widget(_, None) => (Panel::default(), "Esc closes".into()),
        };
        let matter = self.matter_rows(width);
        let fitted = text::split_all(&matter, width);
        let mut overflow = None;
        if fitted.len() + control.rows.len() <= room {
            panel.stack(fitted);
        } else if !matter.is_empty() {
            self.matter.clear();
            overflow = Some([self.title_rows(width), matter].concat());
        }
        panel.stack(control);
        panel.rows.extend((panel.rows.len() + 1 < height).then(Row::default));
        panel.rows.push(text::clip(text::span(format!("  {hint}"), theme::QUIET), width));
        panel.rows.truncate(height);
        (panel, overflow)
    }

    fn title_rows(&self, width: usize) -> Vec<Row> {
        let asker = self.plugin.as_ref().map(|plugin| format!("Plugin {plugin}: "));
        let title = asker.unwrap_or_default() + &self.title;
        text::wrap(&title, theme::STRONG, Margin::hanging("? ", theme::CAUTION.bold()), width)
    }

    fn matter_rows(&self, width: usize) -> Vec<Row> {
        let indented =
            |prose, style| text::wrap(prose, style, Margin::hanging("  ", theme::PLAIN), width);
        let mut rows = Vec::new();
        for matter in &self.matter {
            match matter {
                Matter::Verbatim(verbatim) => rows.extend_from_slice(verbatim),
                Matter::Prose(prose) => rows.extend(indented(prose, theme::PLAIN)),
                Matter::Aside(aside) => rows.extend(indented(aside, theme::QUIET)),
            }
        }
        if !self.matter.is_empty() {
            rows.push(Row::default());
        }
        rows
    }
}

/// Each line of a command or text has a bar, so that none can pass for a part of the dialog.
fn subject_rows(subject: &Subject) -> Vec<Row> {
    match subject {
        Subject::Diffs(diffs) => diff::rows(diffs, ""),
        Subject::Command(text) | Subject::Text(text) => {
            let barred =
                |line| vec![text::span("  │ ", theme::QUIET), text::span(line, theme::PLAIN)];
            text.split_terminator('\n').map(|line| barred(line).into()).collect()
        }
    }
}
