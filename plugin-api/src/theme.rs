//! altatui's look, for widgets that want to share it.

use std::cell::Cell;

use ratatui::style::Style;
use serde::{Deserialize, Serialize};

thread_local! {
    static CURRENT: Cell<Theme> = Cell::default();
}

/// The user's theme. altatui applies it to named colours, so these styles read on light and dark.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Theme {
    /// The terminal's own palette, on a background that is not known.
    #[default]
    Terminal,
    /// For a dark background.
    Dark,
    /// For a light one.
    Light,
}

impl Theme {
    /// Headings.
    pub const STRONG: Style = Style::new().bold();

    /// What matters less.
    pub const QUIET: Style = Style::new().dim();

    /// Names, keys and what is under way.
    pub const ACCENT: Style = Style::new().cyan();

    /// The selected item of a list, which altatui marks with `▸ `.
    pub const SELECTED: Style = Style::new().cyan().bold();

    /// Success.
    pub const GOOD: Style = Style::new().green();

    /// What needs attention.
    pub const CAUTION: Style = Style::new().yellow();

    /// Failure.
    pub const BAD: Style = Style::new().red();

    /// The theme of the widget that is being made or drawn, for one that picks RGB colours.
    pub fn current() -> Self {
        CURRENT.get()
    }

    pub(crate) fn make_current(self) {
        CURRENT.set(self);
    }
}
