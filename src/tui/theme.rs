//! Every style of the front end.
//!
//! They use the terminal's own palette and no background, so that they read on light and dark.

use ratatui::style::Style;

use crate::protocol::{Theme, Tone};

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = Theme::STRONG;
pub const QUIET: Style = Theme::QUIET;
pub const ACCENT: Style = Theme::ACCENT;
pub const SELECTED: Style = Theme::SELECTED;
pub const GOOD: Style = Theme::GOOD;
pub const CAUTION: Style = Theme::CAUTION;
pub const BAD: Style = Theme::BAD;
pub const MATCH: Style = Style::new().yellow().reversed();
pub const REASONING: Style = Style::new().dim().italic();

pub const TITLE: Style = Style::new().bold().underlined();
pub const EMPHASIS: Style = Style::new().italic();
pub const STRUCK: Style = Style::new().crossed_out();
pub const LINK: Style = Style::new().underlined();

/// Syntax scopes and their styles. The first whose name begins a scope's applies.
pub const SYNTAX: &[(&str, Style)] = &[
    ("comment", QUIET),
    ("string", GOOD),
    ("constant", ACCENT),
    ("keyword.operator", PLAIN),
    ("keyword", Style::new().magenta()),
    ("storage", Style::new().magenta()),
    ("entity.name.tag", ACCENT),
    ("entity.name", STRONG),
    ("support", ACCENT),
    ("markup.heading", STRONG),
    ("markup.inserted", GOOD),
    ("markup.deleted", BAD),
];

/// The mark that opens a notice, which tells its tone without colour too.
pub fn mark(tone: Tone) -> (&'static str, Style) {
    match tone {
        Tone::Info => ("· ", QUIET),
        Tone::Success => ("✓ ", GOOD),
        Tone::Warning => ("! ", CAUTION),
        Tone::Error => ("✗ ", BAD),
    }
}
