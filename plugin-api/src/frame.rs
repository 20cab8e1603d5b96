//! Surfaces on the wire. Plugin authors do not need this.
//!
//! A surface is a request that stays open. The plugin opens it with a [`Place`]. The host sends it
//! [`Input`]s, first of all its size, and each is answered by a [`Patch`]; more come when the widget
//! changes by itself. The host closes it by replying, and the plugin by cancelling.

use ratatui::{
    buffer::Cell,
    style::{Color, Style},
    text::Span,
};
use serde::{Deserialize, Serialize};

use crate::{Card, KeyPress, Region, Theme};

/// In bytes. No grapheme that a terminal can show comes near it.
const LONGEST_SYMBOL: usize = 64;

/// Where a surface is shown.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Place {
    /// Beside the prompt.
    Region(Region),
    /// In place of the prompt, under this title.
    Dialog(String),
    /// On the whole screen.
    View {
        /// Stands above it.
        title: String,
        /// The command that opens it again after a reload, and its arguments.
        command: Option<(String, String)>,
        /// The session that it was opened for.
        session: Option<String>,
    },
    /// In the timeline of a session; with none, of the one in front.
    Card(Option<String>, Card),
    /// Under the heading of the running tool call of this id.
    Tool(String),
    /// On the standard output of a command line.
    Output,
}

/// What the host tells a surface.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Input {
    /// It has this room from now on. Nothing is drawn before the first.
    Resize(Viewport),
    /// The user pressed a key.
    Key(KeyPress),
}

/// The room that a widget has.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Viewport {
    /// Its width.
    pub columns: u16,
    /// The most that its height can be.
    pub rows: u16,
    /// Whether it gets all those rows, whatever it asks for.
    pub fills: bool,
    /// The user's theme.
    pub theme: Theme,
}

/// A rendered widget. Whoever paints it clips it and makes its control characters visible.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Frame {
    /// For the host to lay out, above the rows.
    pub markdown: String,
    /// The rows from the top, each from the left.
    pub rows: Vec<Vec<Run>>,
    /// Column and row.
    pub cursor: Option<(u16, u16)>,
    /// What its keys do.
    pub hint: String,
}

/// Neighbouring cells that share a style.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    /// The cells' symbols.
    pub text: String,
    /// Their colours and attributes.
    #[serde(with = "style")]
    pub style: Style,
}

/// How a frame differs from the one before.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Patch {
    /// Whether it answers an [`Input`].
    pub answers: bool,
    height: usize,
    rows: Vec<(usize, Vec<Run>)>,
    markdown: Option<String>,
    cursor: Option<(u16, u16)>,
    hint: String,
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

impl Run {
    /// What a widget drew on one row of a buffer, without the blanks at its end.
    pub fn of_cells(row: &[Cell]) -> Vec<Self> {
        let (mut runs, mut column, mut last_look) = (Vec::new(), 0, None);
        let used = row.iter().rposition(|cell| *cell != Cell::EMPTY).map_or(0, |last| last + 1);
        while let Some(cell) = row[..used].get(column) {
            let symbol = cell.symbol();
            let symbol = &symbol[..symbol.floor_char_boundary(LONGEST_SYMBOL)];
            // A wide character covers the cells after it, and half of one is left out.
            let width = if symbol.len() == 1 { 1 } else { Span::raw(symbol).width().max(1) };
            column += width;
            if width == 2 && column > row.len() {
                break;
            }
            let look = (cell.fg, cell.bg, cell.modifier);
            if last_look.replace(look) != Some(look) {
                let colour = |colour| Some(colour).filter(|colour| *colour != Color::Reset);
                let style = Style { fg: colour(cell.fg), bg: colour(cell.bg), ..Style::new() };
                runs.push(Self { text: String::new(), style: style.add_modifier(cell.modifier) });
            }
            if let Some(run) = runs.last_mut() {
                run.text.push_str(symbol);
            }
        }
        runs
    }
}

impl Frame {
    /// Its text by lines, without styles or trailing blanks.
    pub fn lines(&self) -> Vec<String> {
        let text = |row: &Vec<Run>| row.iter().map(|run| run.text.as_str()).collect::<String>();
        let rows = self.rows.iter().map(|row| text(row).trim_end().to_owned());
        self.markdown.lines().map(String::from).chain(rows).collect()
    }

    /// Whether it shows nothing.
    pub fn is_empty(&self) -> bool {
        self.markdown.is_empty() && self.rows.is_empty()
    }

    /// What turns `before` into this.
    pub fn changes_since(&self, before: &Self, answers: bool) -> Patch {
        let rows = self.rows.iter().enumerate();
        let changed = rows.filter(|(index, row)| before.rows.get(*index) != Some(row));
        Patch {
            answers,
            height: self.rows.len(),
            rows: changed.map(|(index, row)| (index, row.clone())).collect(),
            markdown: (self.markdown != before.markdown).then(|| self.markdown.clone()),
            cursor: self.cursor,
            hint: self.hint.clone(),
        }
    }

    /// Takes in a patch, as far as it fits in `most_rows`.
    pub fn apply(&mut self, patch: Patch, most_rows: u16) {
        self.rows.resize(patch.height.min(most_rows.into()), Vec::new());
        for (index, runs) in patch.rows {
            if let Some(row) = self.rows.get_mut(index) {
                *row = runs;
            }
        }
        (self.cursor, self.hint) = (patch.cursor, patch.hint);
        if let Some(markdown) = patch.markdown {
            self.markdown = markdown;
        }
    }
}
