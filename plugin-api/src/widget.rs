//! The trait behind all that a plugin draws, and the places beside the prompt.

use std::{rc::Rc, time::Duration};

use ratatui::{
    buffer::Buffer,
    layout::{Position, Rect},
    text::{Line, Text},
    widgets::Widget,
};
use serde::{Deserialize, Serialize};

use crate::{Context, KeyPress, Plugin, member::Handler, surface::Factory, wire::Contribution};

impl<S: 'static> Plugin<S> {
    /// Draws a widget in `region`. It is made anew whenever the state or its size changes.
    pub fn widget<W: PluginWidget + 'static>(
        self,
        region: Region,
        make: impl Fn(&S) -> W + 'static,
    ) -> Self {
        let draw = Handler::Region(region, self.cx.factory(make));
        self.cx.member.add(Contribution::Widget(region), draw);
        self
    }
}

impl<S: 'static> Context<S> {
    pub(crate) fn factory<W: PluginWidget + 'static>(
        &self,
        make: impl Fn(&S) -> W + 'static,
    ) -> Factory {
        let state = self.state.clone();
        Rc::new(move || Box::new(make(&state.borrow())))
    }
}

/// A place beside the prompt where a plugin can draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Region {
    /// Between the timeline and the prompt.
    AbovePrompt,
    /// Between the prompt and the status line.
    BelowPrompt,
    /// In place of the timeline of a new session, until its first prompt.
    Welcome,
}

/// Something drawn with ratatui. It is drawn in the plugin's process, and only the cells travel.
///
/// `String`, [`Markdown`], and ratatui's `Line` and `Text`, are widgets as they are, and [`Fixed`]
/// makes one of any other of ratatui's. One that is kept,
/// as in a dialog or a view, reaches the plugin's state through a [`Context`] of its own.
pub trait PluginWidget {
    /// The rows that it wants at this width. With 0 it is hidden. It may get fewer; a view gets all.
    fn height(&self, _width: u16) -> u16 {
        1
    }

    /// Draws it: at first, and after a key, a resize or a change of the plugin's state.
    fn render(&mut self, area: Rect, buf: &mut Buffer);

    /// Takes a key, in a dialog or a view. Esc and Ctrl+C never come: they close it.
    fn key(&mut self, _key: KeyPress) -> Flow {
        Flow::Ignored
    }

    /// What its keys do, such as "↑↓ select · d deletes", for the line under it.
    fn hint(&self) -> String {
        String::new()
    }

    /// Where the terminal's cursor shows, as of the last `render`.
    fn cursor(&self) -> Option<Position> {
        None
    }

    /// Asks to be drawn again after this long, as a clock would. At most 30 frames a second come.
    fn redraw_after(&self) -> Option<Duration> {
        None
    }

    /// Markdown that altatui lays out above its rows, and in a dialog or a view lets the user scroll.
    fn markdown(&self) -> &str {
        ""
    }
}

/// What a key does to a dialog or a view.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// It stays open.
    Stay,
    /// The user is done with it.
    Close,
    /// The key means nothing to it. It stays open, except that `q` then cancels a view.
    Ignored,
}

/// A widget that looks like the model's answers, with tables and highlighted code.
pub struct Markdown(pub String);

impl PluginWidget for Markdown {
    fn height(&self, _width: u16) -> u16 {
        0
    }

    fn render(&mut self, _area: Rect, _buf: &mut Buffer) {}

    fn markdown(&self) -> &str {
        &self.0
    }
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

/// Any ratatui widget at a height: `Fixed(1, Gauge::default().percent(40))`.
pub struct Fixed<W>(pub u16, pub W);

impl<W: Widget + Clone> PluginWidget for Fixed<W> {
    fn height(&self, _width: u16) -> u16 {
        self.0
    }

    fn render(&mut self, area: Rect, buf: &mut Buffer) {
        self.1.clone().render(area, buf);
    }
}

/// Has a type that holds a widget stand for it. `$with` borrows that, or is `None` if it holds none.
macro_rules! stand_for {
    ($with:expr, $with_mut:expr) => {
        fn height(&self, width: u16) -> u16 {
            $with(self).map_or(0, |it| it.height(width))
        }

        fn render(&mut self, area: Rect, buf: &mut Buffer) {
            $with_mut(self).into_iter().for_each(|it| it.render(area, buf));
        }

        fn key(&mut self, key: KeyPress) -> Flow {
            $with_mut(self).map_or(Flow::Ignored, |it| it.key(key))
        }

        fn hint(&self) -> String {
            $with(self).map(|it| it.hint()).unwrap_or_default()
        }

        fn cursor(&self) -> Option<Position> {
            $with(self)?.cursor()
        }

        fn redraw_after(&self) -> Option<Duration> {
            $with(self)?.redraw_after()
        }

        fn markdown(&self) -> &str {
            $with(self).map_or("", |it| it.markdown())
        }
    };
}

/// `None` is hidden.
impl<W: PluginWidget> PluginWidget for Option<W> {
    stand_for!(Option::as_ref, Option::as_mut);
}

/// For a factory that makes widgets of several types.
impl PluginWidget for Box<dyn PluginWidget> {
    stand_for!(|it| Some(Box::as_ref(it)), |it| Some(Box::as_mut(it)));
}
