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
    #[serde(with = "style")]
    pub style: Style,
}

/// A style as `[foreground, background, modifiers]`. ratatui's own `serde` feature would slow the
/// first build.
mod style {
    use ratatui::style::{Color, Modifier, Style};
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(style: &Style, serializer: S) -> Result<S::Ok, S::Error> {
        let name = |colour: Option<Color>| colour.map(|colour| colour.to_string());
        (name(style.fg), name(style.bg), style.add_modifier.bits()).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Style, D::Error> {
        let (fg, bg, modifiers) = Deserialize::deserialize(deserializer)?;
        let colour = |name: Option<String>| name?.parse().ok();
        let style = Style { fg: colour(fg), bg: colour(bg), ..Style::new() };
        Ok(style.add_modifier(Modifier::from_bits_truncate(modifiers)))
    }
}

impl Frame {
    /// The text of each row, without its styles or trailing blanks.
    pub fn lines(&self) -> Vec<String> {
        let text = |row: &Vec<Run>| row.iter().map(|run| run.text.as_str()).collect::<String>();
        self.rows.iter().map(|row| text(row).trim_end().to_owned()).collect()
    }
}
