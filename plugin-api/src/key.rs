//! The keys that a dialog or a view is given.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A key, for [`crate::PluginWidget::key`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "a key's name says it all")]
pub enum KeyPress {
    /// A character as typed, so upper case with Shift.
    Char(char),
    Ctrl(char),
    Alt(char),
    F(u8),
    Enter,
    Tab,
    /// Shift+Tab.
    BackTab,
    Backspace,
    Delete,
    Left,
    Right,
    Up,
    Down,
    Home,
    End,
    PageUp,
    PageDown,
    Paste(String),
}

impl KeyPress {
    /// Where the selection is after this key in a list of `count`. Any other key only keeps it in.
    pub fn steer(&self, selected: usize, count: usize) -> usize {
        let moved = match self {
            Self::Up => selected.saturating_sub(1),
            Self::Down => selected.saturating_add(1),
            Self::PageUp => selected.saturating_sub(10),
            Self::PageDown => selected.saturating_add(10),
            Self::Home => 0,
            Self::End => count,
            _ => selected,
        };
        moved.min(count.saturating_sub(1))
    }
}

/// Reads `x`, `space`, `enter`, `pageup`, `f2`, `ctrl+s` and the like.
impl FromStr for KeyPress {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        use KeyPress::*;
        let named = [
            Enter, Tab, BackTab, Backspace, Delete, Left, Right, Up, Down, Home, End, PageUp,
            PageDown,
        ];
        let lower = text.to_lowercase();
        let after = |prefix| lower.strip_prefix(prefix)?.parse().ok();
        (text.parse().ok().or((lower == "space").then_some(' ')).map(Char))
            .or_else(|| after("ctrl+").map(Ctrl))
            .or_else(|| after("alt+").map(Alt))
            .or_else(|| lower.strip_prefix('f')?.parse().ok().map(F))
            .or_else(|| named.into_iter().find(|key| format!("{key:?}").to_lowercase() == lower))
            .ok_or_else(|| format!("`{text}` is not a key such as x, space, down, f2 or ctrl+s"))
    }
}
