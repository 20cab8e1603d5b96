//! Cursor moves, styles and text as escape sequences, in as few bytes as will do.

use std::{cmp::Ordering, mem};

use ratatui::style::{Color, Modifier, Style};

use super::palette::{NAMED, Palette};

/// Collects output, and knows where that leaves the cursor. Rows count from the live area's top.
pub struct Pen {
    out: String,
    pub palette: Palette,
    style: Style,
    row: usize,
    /// Unknown after the last column was written, where terminals differ.
    column: Option<usize>,
}

impl Pen {
    pub fn new(palette: Palette) -> Self {
        Self { out: String::new(), palette, style: Style::new(), row: 0, column: None }
    }

    pub fn take_output(&mut self) -> String {
        self.set_style(Style::new());
        mem::take(&mut self.out)
    }

    /// A sequence that does not move the cursor, or after which the caller says where it is.
    pub fn control(&mut self, sequence: &str) {
        // Erased and inserted cells take on the current background.
        self.set_style(Style::new());
        self.out.push_str(sequence);
    }

    /// The cursor has not moved, but its row has this number from now on.
    pub fn renumber(&mut self, row: usize) {
        self.row = row;
    }

    pub fn forget_column(&mut self) {
        self.column = None;
    }

    /// Moves down by line feeds, which at the screen's bottom scroll into every terminal's history.
    pub fn move_to_row(&mut self, row: usize) {
        if self.column.is_none() {
            self.move_to_column(0);
        }
        match row.cmp(&self.row) {
            Ordering::Less => self.counted(self.row - row, 'A'),
            Ordering::Greater => self.control(&"\n".repeat(row - self.row)),
            Ordering::Equal => {}
        }
        self.row = row;
    }

    pub fn move_to(&mut self, row: usize, column: usize) {
        self.move_to_row(row);
        self.move_to_column(column);
    }

    fn move_to_column(&mut self, column: usize) {
        match self.column {
            Some(now) if now == column => {}
            _ if column == 0 => self.out.push('\r'),
            Some(now) if now == column + 1 => self.out.push('\x08'),
            Some(now) if now < column => self.counted(column - now, 'C'),
            _ => self.counted(column + 1, 'G'),
        }
        self.column = Some(column);
    }

    /// Pushes the cursor's row and those below it down.
    pub fn insert_rows(&mut self, count: usize) {
        self.set_style(Style::new());
        self.counted(count, 'L');
        self.forget_column();
    }

    /// Erases a row and all below it.
    pub fn erase_from(&mut self, row: usize) {
        self.move_to(row, 0);
        // From the second column, since tmux saves a screen that is erased from its very corner.
        self.control("\x1b[K\x1b[C\x1b[J\r");
    }

    /// Writes text that is safe and `width` columns wide.
    pub fn write(&mut self, text: &str, width: usize, style: Style) {
        self.set_style(style);
        self.out.push_str(text);
        self.column = self.column.map(|column| column + width);
    }

    fn counted(&mut self, count: usize, command: char) {
        self.out.push_str("\x1b[");
        if count != 1 {
            self.out.push_str(&count.to_string());
        }
        self.out.push(command);
    }

    fn set_style(&mut self, style: Style) {
        if style == self.style {
            return;
        }
        let colour = |colour: Option<Color>| self.palette.resolve(colour?);
        let new = Style { fg: colour(style.fg), bg: colour(style.bg), ..Style::new() }
            .add_modifier(style.add_modifier);
        let mut old = mem::replace(&mut self.style, new);
        if new == old {
            return;
        }
        let mut codes = Vec::new();
        if old.patch(new) != new {
            old = Style::new();
            codes.push(if new == old { String::new() } else { "0".into() });
        }
        let added = new.add_modifier - old.add_modifier;
        let attributes = ATTRIBUTES.iter().filter(|(modifier, _)| added.contains(*modifier));
        codes.extend(attributes.map(|(_, code)| code.to_string()));
        codes.extend(new.fg.filter(|_| new.fg != old.fg).map(|it| colour_code(it, 30)));
        codes.extend(new.bg.filter(|_| new.bg != old.bg).map(|it| colour_code(it, 40)));
        if !codes.is_empty() {
            self.out.extend(["\x1b[", &codes.join(";"), "m"]);
        }
    }
}

const ATTRIBUTES: [(Modifier, u8); 6] = [
    (Modifier::BOLD, 1),
    (Modifier::DIM, 2),
    (Modifier::ITALIC, 3),
    (Modifier::UNDERLINED, 4),
    (Modifier::REVERSED, 7),
    (Modifier::CROSSED_OUT, 9),
];

/// Named colours take their short form, which 16-colour terminals know too.
fn colour_code(colour: Color, base: usize) -> String {
    match (colour, NAMED.iter().position(|named| *named == colour)) {
        (Color::Rgb(red, green, blue), _) => format!("{};2;{red};{green};{blue}", base + 8),
        (Color::Indexed(index), _) => format!("{};5;{index}", base + 8),
        (_, Some(bright @ 8..)) => (base + 52 + bright).to_string(),
        (_, plain) => (base + plain.unwrap_or(9)).to_string(),
    }
}
