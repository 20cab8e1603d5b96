//! What all full-screen views have in common.

use super::{
    app::Effect,
    keys::Binding,
    terminal::Input,
    text::{self, Margin, Panel, Row},
    theme,
};
use crate::protocol::{Event, Size};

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

    fn closed(&mut self, _effects: &mut Vec<Effect>) {}
}

/// A footer that names those of a view's keys that have a description.
pub fn key_hints<A>(table: &[Binding<A>], width: usize) -> Vec<Row> {
    let (mut hints, mut rows) = (text::Wrapper::new(Margin::default(), width), Vec::new());
    for Binding(_, keys, about) in table.iter().filter(|binding| !binding.2.is_empty()) {
        hints.push(&keys[0].to_string(), theme::ACCENT, &mut rows);
        hints.push(&format!(" {about}  "), theme::QUIET, &mut rows);
    }
    hints.finish(&mut rows);
    rows
}
