//! Text from a model, a tool or a plugin, made safe to write to a terminal.

use std::borrow::Cow;

/// The text with a visible stand-in for each character that a terminal would obey, or that would
/// reorder what it shows. Line feeds and tabs stay, and CRLF becomes a line feed.
pub fn printable(text: &str) -> Cow<'_, str> {
    if text.chars().all(|c| stand_in(c).is_none()) {
        return Cow::Borrowed(text);
    }
    text.replace("\r\n", "\n").chars().map(|c| stand_in(c).unwrap_or(c)).collect()
}

fn stand_in(c: char) -> Option<char> {
    const CONTROL_PICTURES: u32 = 0x2400;
    match c {
        '\n' | '\t' => None,
        '\0'..='\x1f' => char::from_u32(CONTROL_PICTURES + u32::from(c)),
        '\x7f' => Some('␡'),
        // C1 controls, line and paragraph separators, bidirectional overrides and isolates, and tags.
        '\u{80}'..='\u{9f}'
        | '\u{2028}'..='\u{202e}'
        | '\u{2066}'..='\u{2069}'
        | '\u{e0000}'..='\u{e007f}' => Some(char::REPLACEMENT_CHARACTER),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::printable;

    #[test]
    fn controls_become_visible_and_text_stays() {
        assert_eq!(printable("a\x1b]0;t\x07\r\n\tb\rc\u{9b}\u{202e}é"), "a␛]0;t␇\n\tb␍c��é");
    }
}
