//! The colours that are sent: those of the theme, as near as this terminal can show them.

use std::{env, fmt};

use anstyle::{Ansi256Color, AnsiColor, RgbColor};
use anstyle_lossy::{palette::VGA, rgb_to_ansi, rgb_to_xterm, xterm_to_ansi};
use ratatui::style::Color;

use crate::protocol::Theme;

/// The named colours, in the order of their codes.
pub const NAMED: [Color; 16] = {
    use Color::*;
    [
        Black,
        Red,
        Green,
        Yellow,
        Blue,
        Magenta,
        Cyan,
        Gray,
        DarkGray,
        LightRed,
        LightGreen,
        LightYellow,
        LightBlue,
        LightMagenta,
        LightCyan,
        White,
    ]
};

/// Red, green, yellow, blue, magenta and cyan.
const ON_DARK: [u32; 6] = [0xff8787, 0x87d787, 0xe5c07b, 0x82aaff, 0xd0a0f0, 0x6cc7d9];
const ON_LIGHT: [u32; 6] = [0xb3261e, 0x116b1e, 0x875a00, 0x1a56c4, 0x8435b0, 0x00658a];

/// Terminals that have true colour, which `COLORTERM` would tell if SSH passed it on.
const TRUE_COLOUR: [&str; 6] = ["direct", "kitty", "ghostty", "alacritty", "foot", "wezterm"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Depth {
    None,
    Named,
    Indexed,
    True,
}

impl Depth {
    pub fn of_terminal() -> Self {
        let variable = |name| env::var(name).unwrap_or_default();
        match (variable("TERM"), &*variable("COLORTERM")) {
            _ if !variable("NO_COLOR").is_empty() => Self::None,
            (_, "truecolor" | "24bit") => Self::True,
            (term, _) if TRUE_COLOUR.iter().any(|name| term.contains(name)) => Self::True,
            (term, _) if term.contains("256") => Self::Indexed,
            _ => Self::Named,
        }
    }
}

impl fmt::Display for Depth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::None => "no colour",
            Self::Named => "16 colours",
            Self::Indexed => "256 colours",
            Self::True => "true colour",
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct Palette {
    pub depth: Depth,
    pub theme: Theme,
}

impl Palette {
    /// `None` leaves the terminal's default.
    pub fn resolve(self, colour: Color) -> Option<Color> {
        let named = |ansi: AnsiColor| NAMED[usize::from(Ansi256Color::from_ansi(ansi).index())];
        Some(match (self.depth, self.themed(colour).unwrap_or(colour)) {
            (Depth::None, _) | (_, Color::Reset) => return None,
            // Few palettes have a yellow that reads on white.
            (Depth::Named, Color::Yellow) if self.theme == Theme::Light => Color::Magenta,
            (Depth::Named, Color::Rgb(r, g, b)) => named(rgb_to_ansi(RgbColor(r, g, b), VGA)),
            (Depth::Named, Color::Indexed(index)) => named(xterm_to_ansi(Ansi256Color(index), VGA)),
            (Depth::Indexed, Color::Rgb(r, g, b)) => {
                Color::Indexed(rgb_to_xterm(RgbColor(r, g, b)).0)
            }
            (_, colour) => colour,
        })
    }

    fn themed(self, colour: Color) -> Option<Color> {
        let hues = match (self.depth, self.theme) {
            (Depth::None | Depth::Named, _) | (_, Theme::Terminal) => return None,
            (_, Theme::Dark) => ON_DARK,
            (_, Theme::Light) => ON_LIGHT,
        };
        let code = NAMED.iter().position(|it| *it == colour)?;
        hues.get((code % 8).checked_sub(1)?).copied().map(Color::from_u32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Relative luminance, as WCAG 2 defines it.
    fn luminance(colour: Color) -> f64 {
        let RgbColor(r, g, b) = match colour {
            Color::Rgb(r, g, b) => RgbColor(r, g, b),
            Color::Indexed(index) => anstyle_lossy::xterm_to_rgb(Ansi256Color(index), VGA),
            other => panic!("{other} is not fixed"),
        };
        let linear = |channel: u8| match f64::from(channel) / 255.0 {
            low @ ..=0.04045 => low / 12.92,
            high => ((high + 0.055) / 1.055).powf(2.4),
        };
        0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b)
    }

    #[test]
    fn each_theme_has_enough_contrast_on_its_background() {
        for (theme, background) in [(Theme::Dark, 0x282c34), (Theme::Light, 0xfdf6e3)] {
            for (depth, &hue) in [Depth::Indexed, Depth::True]
                .into_iter()
                .flat_map(|depth| NAMED[1..7].iter().map(move |hue| (depth, hue)))
            {
                let colours =
                    [Palette { depth, theme }.resolve(hue).unwrap(), Color::from_u32(background)];
                let [a, b] = colours.map(|colour| luminance(colour) + 0.05);
                assert!(a.max(b) / a.min(b) >= 4.5, "{hue} of {theme:?} in {depth}");
            }
        }
    }
}
