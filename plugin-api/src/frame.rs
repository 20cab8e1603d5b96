//! What a widget drew, as it travels from a plugin to the screen.

use ratatui::style::Style;
use serde::{Deserialize, Serialize};

/// A place beside the prompt where a plugin can draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Region {
    /// Between the timeline and the prompt.
    AbovePrompt,
    /// Between the prompt and the status line.
    BelowPrompt,
}

/// A rendered widget. Whoever paints it clips it and drops its control characters.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    /// The rows from the top, each from the left.
    pub rows: Vec<Vec<Run>>,
}

/// Neighbouring cells that share a style.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// The cells' symbols.
    pub text: String,
    /// Their colours and attributes.
    pub style: Style,
}
