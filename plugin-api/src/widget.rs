//! The trait behind all that a plugin draws, and how a widget becomes a frame.

use ratatui::{
    buffer::{Buffer, Cell},
    layout::Rect,
    style::{Color, Style},
    text::{Line, Span, Text},
    widgets::Widget,
};

use crate::frame::{Frame, Run};

/// No terminal has room for more beside its prompt.
const MAX_ROWS: u16 = 100;

/// Something drawn with ratatui. It is drawn in the plugin's process, and only the cells travel.
///
/// `String`, and ratatui's `Line` and `Text`, are widgets as they are.
pub trait PluginWidget {
    /// The rows that it wants at this width. With 0 it is hidden. altatui may show fewer.
    fn height(&self, _width: u16) -> u16 {
        1
    }

    /// Draws it.
    fn render(&mut self, area: Rect, buf: &mut Buffer);
}

impl PluginWidget for Text<'_> {
    fn height(&self, _width: u16) -> u16 {
        self.lines.len().try_into().unwrap_or(u16::MAX)
    }

    fn render(&mut self, area: Rect, buf: &mut Buffer) {
        Widget::render(&*self, area, buf);
    }
}

impl PluginWidget for Line<'_> {
    fn render(&mut self, area: Rect, buf: &mut Buffer) {
        Widget::render(&*self, area, buf);
    }
}

impl PluginWidget for String {
    fn height(&self, _width: u16) -> u16 {
        self.lines().count().try_into().unwrap_or(u16::MAX)
    }

    fn render(&mut self, area: Rect, buf: &mut Buffer) {
        Widget::render(Text::raw(self.as_str()), area, buf);
    }
}

/// `None` is hidden.
impl<W: PluginWidget> PluginWidget for Option<W> {
    fn height(&self, width: u16) -> u16 {
        self.as_ref().map_or(0, |widget| widget.height(width))
    }

    fn render(&mut self, area: Rect, buf: &mut Buffer) {
        if let Some(widget) = self {
            widget.render(area, buf);
        }
    }
}

pub(crate) fn draw(widget: &mut dyn PluginWidget, width: u16) -> Frame {
    let area = Rect::new(0, 0, width, widget.height(width).min(MAX_ROWS));
    if area.is_empty() {
        return Frame::default();
    }
    let mut buffer = Buffer::empty(area);
    widget.render(area, &mut buffer);
    Frame { rows: buffer.content.chunks(width.into()).map(runs).collect() }
}

fn runs(row: &[Cell]) -> Vec<Run> {
    let mut runs: Vec<Run> = Vec::new();
    let used = row.iter().rposition(|cell| *cell != Cell::EMPTY).map_or(0, |last| last + 1);
    let mut column = 0;
    while let Some(cell) = row[..used].get(column) {
        let colour = |colour| Some(colour).filter(|colour| *colour != Color::Reset);
        let style = Style { fg: colour(cell.fg), bg: colour(cell.bg), ..Style::new() };
        let style = style.add_modifier(cell.modifier);
        match runs.last_mut() {
            Some(run) if run.style == style => run.text.push_str(cell.symbol()),
            _ => runs.push(Run { text: cell.symbol().into(), style }),
        }
        // A wide character covers the cells after it.
        column += Span::raw(cell.symbol()).width().max(1);
    }
    runs
}
