//! Plugins' surfaces on screen. A [`Pane`] shows the last frame of one, wherever it stands.

mod view;

pub use view::{PluginView, view_panel};

use super::{
    markdown,
    terminal::Input,
    text::{self, Cursor, Panel, Row},
    theme,
};
use crate::protocol::{Frame, KeyPress, Place, PluginRequest, Request, Surface, SurfaceId};

/// How many bytes of Markdown are laid out where the user cannot scroll it.
const GLIMPSE: usize = 8 << 10;

#[derive(Clone)]
pub struct Pane {
    pub surface: Surface,
    /// Its Markdown as rows, and the width that they are for.
    laid_out: Option<(usize, Vec<Row>)>,
    /// How many of those are above the screen, and how many on it.
    scroll: (usize, usize),
}

impl Pane {
    pub fn new(surface: Surface) -> Self {
        Self { surface, laid_out: None, scroll: (0, 0) }
    }

    pub fn id(&self) -> SurfaceId {
        self.surface.id
    }

    /// Takes in its surface's latest state. False if that is not among `all`.
    pub fn follow(&mut self, all: &[Surface]) -> bool {
        let Some(latest) = all.iter().find(|it| it.id == self.id()) else { return false };
        if prose(&self.surface) != prose(latest) {
            self.laid_out = None;
        }
        self.surface = latest.clone();
        true
    }

    /// Scrolls its Markdown, or else gives the request that takes the key to the plugin.
    pub fn input(&mut self, input: &Input) -> Option<Request> {
        let key = match input {
            Input::Key(key) => key.for_plugin()?,
            Input::Paste(text) => KeyPress::Paste(text.clone()),
        };
        let (top, page) = self.scroll;
        self.scroll.0 = match key {
            KeyPress::Up if self.hidden() > 0 => top.saturating_sub(1),
            KeyPress::Down if self.hidden() > 0 => top + 1,
            KeyPress::PageUp if self.hidden() > 0 => top.saturating_sub(page),
            KeyPress::PageDown if self.hidden() > 0 => top + page,
            key => return Some(Request::Plugin(PluginRequest::Key(self.id(), key))),
        }
        .min(self.hidden());
        None
    }

    /// As much of it as fits. Its cells go before its Markdown.
    pub fn panel(&mut self, width: usize, height: usize) -> Panel {
        let Surface { plugin, frame, is_stalled, .. } = &self.surface;
        if *is_stalled {
            let notice = text::span(format!("Plugin {plugin} is not answering."), theme::CAUTION);
            return text::last(vec![text::clip(notice, width)], height).into();
        }
        let blank = Frame::default();
        let frame = frame.as_deref().unwrap_or(&blank);
        let mut cells = Panel::from(cell_rows(frame, width));
        cells.rows.truncate(height);
        cells.cursor = frame.cursor.map(|(x, y)| Cursor { row: y.into(), column: x.into() });
        self.laid_out.take_if(|(its, _)| *its != width);
        let lay_out = || (width, markdown_rows(prose(&self.surface), width));
        let (_, prose) = self.laid_out.get_or_insert_with(lay_out);
        let page = prose.len().min(height - cells.rows.len());
        let top = self.scroll.0.min(prose.len() - page);
        self.scroll = (top, page);
        let mut panel = Panel::from(prose[top..top + page].to_vec());
        panel.stack(cells);
        panel
    }

    /// What keys do, as of the last `panel`.
    pub fn hint(&self) -> String {
        let (top, page) = self.scroll;
        let place = (self.hidden() > 0)
            .then(|| format!("↑↓ scroll ({}%)", 100 * (top + page) / (self.hidden() + page)));
        let own = self.surface.frame.as_ref().map(|frame| frame.hint.clone());
        let parts = [place, own.filter(|own| !own.is_empty()), Some("Esc closes".into())];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    }

    fn hidden(&self) -> usize {
        self.laid_out.as_ref().map_or(0, |(_, rows)| rows.len().saturating_sub(self.scroll.1))
    }
}

/// All of a frame that will not change.
pub fn frame_rows(frame: &Frame, width: usize) -> Vec<Row> {
    [markdown_rows(&frame.markdown, width), cell_rows(frame, width)].concat()
}

/// Whether no cell of it would be cut off.
pub fn fits(frame: &Frame, width: usize) -> bool {
    cell_rows(frame, width + 2).iter().all(|row| row.width() <= width)
}

/// Moves it two columns to the right, under the text of a heading.
pub fn indented(panel: impl Into<Panel>) -> Panel {
    let mut panel = panel.into();
    let filled = panel.rows.iter_mut().filter(|row| !row.spans.is_empty());
    filled.for_each(|row| row.spans.insert(0, text::padding(2)));
    panel.cursor.iter_mut().for_each(|at| at.column += 2);
    panel
}

/// The Markdown that a surface shows. A card's own stands in while its widget draws nothing.
fn prose(surface: &Surface) -> &str {
    let text = match (surface.frame.as_ref().filter(|it| !it.is_empty()), &surface.place) {
        (Some(frame), Place::Dialog(_) | Place::View { .. }) => return &frame.markdown,
        (Some(frame), _) => &frame.markdown,
        (None, Place::Card(_, card)) => &card.markdown,
        (None, _) => "",
    };
    &text[..text.floor_char_boundary(GLIMPSE)]
}

pub fn markdown_rows(text: &str, width: usize) -> Vec<Row> {
    if text.is_empty() {
        return Vec::new();
    }
    text::split_all(&markdown::render(text, theme::PLAIN, width), width)
}

fn cell_rows(frame: &Frame, width: usize) -> Vec<Row> {
    let rows = frame.rows.iter().map(|runs| {
        let row = text::drawn(runs);
        if row.width() <= width { row } else { text::split(&row, width).next().unwrap_or_default() }
    });
    rows.collect()
}
