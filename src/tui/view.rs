//! Full-screen views: what each must do, the one that is open, and the parts that they share.

use super::{
    effect::Effect,
    keys::{Action, Binding},
    terminal::Input,
    text::{self, Margin, Panel, Row},
    theme,
};
use crate::protocol::{Event, QuestionId, Size};

/// Below this many rows a view has no header.
const LOW: u16 = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Flow {
    Stay,
    Close,
}

/// A view covers the inline screen, which goes on following the engine underneath. A question that
/// comes meanwhile takes the screen back until it is answered.
///
/// It does no I/O: what it wants done, a request to the engine above all, goes into `effects`.
pub trait View {
    fn opened(&mut self, _effects: &mut Vec<Effect>) {}

    /// Sees every event of the engine.
    fn event(&mut self, event: &Event, effects: &mut Vec<Effect>);

    fn input(&mut self, input: &Input, effects: &mut Vec<Effect>) -> Flow;

    /// The whole screen. Rows past its size are cut off.
    fn panel(&mut self, size: Size, effects: &mut Vec<Effect>) -> Panel;

    /// The action that opens it, whose key then closes it too.
    fn key(&self) -> Option<Action> {
        None
    }

    /// Whether an event has ended it.
    fn is_done(&self) -> bool {
        false
    }

    fn closed(&mut self, _effects: &mut Vec<Effect>) {}
}

/// The view that is open, if one is.
#[derive(Default)]
pub struct Cover {
    view: Option<Box<dyn View>>,
    /// The question that it was opened over, and so does not give way to.
    over: Option<QuestionId>,
}

impl Cover {
    pub fn open(
        &mut self,
        mut view: Box<dyn View>,
        over: Option<QuestionId>,
        effects: &mut Vec<Effect>,
    ) {
        self.close(effects);
        view.opened(effects);
        *self = Self { view: Some(view), over };
    }

    pub fn close(&mut self, effects: &mut Vec<Effect>) {
        if let Some(mut view) = self.view.take() {
            view.closed(effects);
        }
    }

    /// Whether it has the screen while this question is open.
    pub fn covers(&self, question: Option<QuestionId>) -> bool {
        self.view.is_some() && (question.is_none() || question == self.over)
    }

    pub fn key(&self) -> Option<Action> {
        self.view.as_ref()?.key()
    }

    pub fn event(&mut self, event: &Event, effects: &mut Vec<Effect>) {
        self.view.iter_mut().for_each(|view| view.event(event, effects));
        if self.view.as_ref().is_some_and(|view| view.is_done()) {
            self.close(effects);
        }
    }

    pub fn input(&mut self, input: &Input, effects: &mut Vec<Effect>) {
        if self.view.as_mut().is_some_and(|view| view.input(input, effects) == Flow::Close) {
            self.close(effects);
        }
    }

    pub fn panel(&mut self, size: Size, effects: &mut Vec<Effect>) -> Panel {
        self.view.as_mut().map(|view| view.panel(size, effects)).unwrap_or_default()
    }
}

/// A view's name and a quiet note, and a blank row under them.
pub fn header(name: &str, note: &str, size: Size) -> Vec<Row> {
    let spans =
        vec![text::span(name, theme::STRONG), text::span(format!("  {note}"), theme::QUIET)];
    if size.rows < LOW {
        Vec::new()
    } else {
        vec![text::clip(spans, text::width(size)), Row::default()]
    }
}

/// A footer that names those of a view's keys that have a description.
pub fn key_hints<A>(table: &[Binding<A>], width: usize) -> Vec<Row> {
    let described = table.iter().filter(|binding| !binding.2.is_empty());
    hints(described.map(|Binding(_, keys, about)| (keys[0], *about)), width)
}

/// A footer of keys, each with what it does.
pub fn hints<'a>(
    keys: impl IntoIterator<Item = (impl ToString, &'a str)>,
    width: usize,
) -> Vec<Row> {
    let (mut hints, mut rows) = (text::Wrapper::new(Margin::default(), width), Vec::new());
    for (key, about) in keys {
        hints.push(&key.to_string(), theme::ACCENT, &mut rows);
        hints.push(&format!(" {about}  "), theme::QUIET, &mut rows);
    }
    hints.finish(&mut rows);
    rows
}
