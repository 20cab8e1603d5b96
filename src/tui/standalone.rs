//! A plugin's surface with no session around it, as its command line shows one.

use std::{io, time::Instant};

use super::{
    dialog::{Dialog, Outcome, Typing},
    keys::Action,
    surfaces::{self, Pane},
    terminal::{self, Frame, Input, Message, Terminal},
    text,
};
use crate::protocol::{Answer, Form, KeyPress, PluginRequest, Request, Size, Surface, Theme};

/// The size of the terminal, or the classic one in a pipe.
pub fn output_size() -> Size {
    terminal::size()
}

/// What a surface shows, as lines to print. Without a theme they are plain.
pub fn printed(surface: &Surface, theme: Option<Theme>) -> String {
    let rows =
        surface.frame.iter().flat_map(|it| surfaces::frame_rows(it, text::width(output_size())));
    let mut rows: Vec<_> = rows.collect();
    while rows.pop_if(|row| row.width() == 0).is_some() {}
    match theme {
        Some(theme) => terminal::styled(&rows, theme),
        None => rows.iter().map(|row| format!("{}\n", row.to_string().trim_end())).collect(),
    }
}

/// Has the terminal until it is dropped. Its owner does the waiting.
pub struct Standalone {
    terminal: Terminal,
    pane: Pane,
    /// It stands in place of the pane.
    question: Option<Dialog>,
    typing: Typing,
}

/// What the user did.
pub enum Deed {
    Pressed(KeyPress),
    Answered(Answer),
    Closed,
}

impl Standalone {
    pub fn open(surface: Surface, theme: Theme) -> anyhow::Result<Self> {
        let mut terminal = Terminal::open()?;
        terminal.tell(Message::Theme(theme))?;
        Ok(Self { terminal, pane: Pane::new(surface), question: None, typing: Typing::default() })
    }

    pub fn ask(&mut self, title: String, plugin: Option<String>, form: Form) {
        self.question = Some(Dialog::arriving(&title, plugin.as_deref(), form, &self.typing));
    }

    /// False if its surface is not among `all`.
    pub fn draw(&mut self, all: &[Surface]) -> io::Result<bool> {
        self.terminal.follow_size();
        let is_open = self.pane.follow(all);
        let size = self.terminal.size();
        let panel = match &mut self.question {
            Some(dialog) => dialog.panel(text::width(size), size.rows.into()),
            None => surfaces::view_panel(&mut self.pane, size),
        };
        self.terminal.draw(Frame::Full(panel)).map(|()| is_open)
    }

    /// When to call [`Self::input`] though nothing can be read.
    pub fn deadline(&self) -> Option<Instant> {
        self.question
            .iter()
            .filter_map(Dialog::deadline)
            .chain(self.terminal.input_deadline())
            .min()
    }

    pub fn input(&mut self, readable: bool) -> io::Result<Vec<Deed>> {
        let inputs = self.terminal.inputs(readable)?;
        Ok(inputs.iter().filter_map(|input| self.deed(input)).collect())
    }

    fn deed(&mut self, input: &Input) -> Option<Deed> {
        if let Some(dialog) = &mut self.question {
            let Outcome::Answered(answer) = dialog.input(input) else { return None };
            self.question = None;
            self.typing.answered();
            return Some(Deed::Answered(answer));
        }
        if matches!(input.action(), Some(Action::Dismiss | Action::Cancel)) {
            return Some(Deed::Closed);
        }
        let request = self.pane.input(input)?;
        self.typing.key_pressed();
        self.typing.sent(&request);
        let Request::Plugin(PluginRequest::Key(_, key)) = request else {
            return None;
        };
        Some(Deed::Pressed(key))
    }
}
