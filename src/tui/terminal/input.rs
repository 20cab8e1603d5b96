//! The terminal's bytes as keys and pastes, however a slow link cuts them up.

use std::time::{Duration, Instant};

use termina::{
    Event, Parser,
    event::{KeyCode, KeyEventKind, Modifiers},
};

use crate::tui::keys::{self, Action, Key};

const ESC: u8 = 0x1b;
const PASTE_START: [u8; 6] = *b"\x1b[200~";
const PASTE_END: &[u8] = b"\x1b[201~";

#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    Key(Key),
    Paste(String),
}

impl Input {
    pub fn action(&self) -> Option<Action> {
        match self {
            Self::Key(key) => keys::lookup(keys::ACTIONS, *key),
            Self::Paste(_) => None,
        }
    }

    /// For PageUp and PageDown, whether it is down.
    pub fn page(&self) -> Option<bool> {
        let is = |code| *self == Self::Key(Key::plain(code));
        (is(KeyCode::PageUp) || is(KeyCode::PageDown)).then(|| is(KeyCode::PageDown))
    }

    /// Whether it types or edits in a text field.
    pub fn is_typing(&self) -> bool {
        let Self::Key(key) = self else { return true };
        let edits = keys::lookup(keys::EDITS, *key).is_some();
        edits || key.text().is_some() || self.action() == Some(Action::Newline)
    }
}

/// What the parser is in the middle of.
#[derive(Clone, Copy, PartialEq)]
enum Open {
    Escape,
    Sequence,
    Paste,
}

#[derive(Default)]
pub struct Decoder {
    parser: Parser,
    recent: [u8; PASTE_START.len()],
    open: Option<Open>,
    /// Whether an Esc before the open sequence stands for Alt, as rxvt and PuTTY send it.
    has_alt: bool,
    last_read: Option<Instant>,
}

impl Decoder {
    pub fn feed(&mut self, bytes: &[u8], now: Instant) -> Vec<Input> {
        let mut inputs = Vec::new();
        for (index, &byte) in bytes.iter().enumerate() {
            if byte == ESC && self.open == Some(Open::Escape) {
                let rest = &bytes[index..];
                if matches!(rest, [_, b'[' | b'O', ..]) && !rest.starts_with(&PASTE_START) {
                    self.has_alt = true;
                    continue;
                }
                inputs.extend(self.close());
            }
            self.recent.rotate_left(1);
            self.recent[PASTE_START.len() - 1] = byte;
            self.open = match self.open {
                Some(Open::Paste) => self.open,
                _ if self.recent == PASTE_START => Some(Open::Paste),
                None if byte == ESC => Some(Open::Escape),
                open => open.and(Some(Open::Sequence)),
            };
            self.parser.parse(&[byte], true);
            inputs.extend(self.pop());
        }
        self.last_read = Some(now);
        inputs
    }

    pub fn may_be_escape(&self) -> bool {
        self.open == Some(Open::Escape)
    }

    /// When to stop waiting for the rest of a sequence.
    pub fn deadline(&self) -> Option<Instant> {
        let patience = match self.open? {
            Open::Escape => 60,
            Open::Sequence => 500,
            Open::Paste => 10_000,
        };
        Some(self.last_read? + Duration::from_millis(patience))
    }

    /// Past the deadline, a lone Esc is that key, a paste is over, and anything else is dropped.
    pub fn expire(&mut self, now: Instant) -> Option<Input> {
        self.deadline().filter(|&deadline| deadline <= now).and_then(|_| self.close())
    }

    fn close(&mut self) -> Option<Input> {
        let ending = if self.open == Some(Open::Paste) { PASTE_END } else { &[] };
        self.parser.parse(ending, false);
        let input = self.pop();
        *self = Self::default();
        input
    }

    fn pop(&mut self) -> Option<Input> {
        let event = self.parser.pop()?;
        self.open = None;
        let has_alt = std::mem::take(&mut self.has_alt);
        match event {
            Event::Key(mut key) if key.kind != KeyEventKind::Release => {
                key.modifiers |= if has_alt { Modifiers::ALT } else { Modifiers::NONE };
                Some(Input::Key(key.into()))
            }
            Event::Paste(text) => {
                Some(Input::Paste(text.replace("\r\n", "\n").replace('\r', "\n")))
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What comes of reads that arrive at these milliseconds.
    fn decode(reads: &[(u64, &[u8])]) -> Vec<Input> {
        let (start, mut decoder, mut inputs) = (Instant::now(), Decoder::default(), Vec::new());
        for &(at, bytes) in reads {
            let now = start + Duration::from_millis(at);
            inputs.extend(decoder.expire(now));
            inputs.extend(decoder.feed(bytes, now));
        }
        inputs
    }

    fn key(code: KeyCode) -> Input {
        Input::Key(Key::plain(code))
    }

    #[test]
    fn a_sequence_in_parts_is_one_key() {
        assert_eq!(decode(&[(0, b"\x1b"), (55, b"["), (300, b"A")]), [key(KeyCode::Up)]);
        assert_eq!(decode(&[(0, b"\xc3"), (900, b"\xa9")]), [key(KeyCode::Char('é'))]);
    }

    #[test]
    fn a_lone_escape_is_a_key_once_nothing_follows() {
        let expected = [key(KeyCode::Escape), key(KeyCode::Char('a'))];
        assert_eq!(decode(&[(0, b"\x1b"), (61, b"a")]), expected);
        let expected = [key(KeyCode::Escape), Input::Paste("a".into())];
        assert_eq!(decode(&[(0, b"\x1b\x1b[200~a\x1b[201~")]), expected);
    }

    #[test]
    fn a_sequence_that_never_ends_does_not_swallow_later_keys() {
        assert_eq!(decode(&[(0, b"\x1b]"), (600, b"a")]), [key(KeyCode::Char('a'))]);
    }

    #[test]
    fn a_paste_survives_a_stall() {
        let reads: [(u64, &[u8]); 2] = [(0, b"\x1b[200~a\r\x1b"), (3000, b"b\x1b[201~")];
        assert_eq!(decode(&reads), [Input::Paste("a\n\x1bb".into())]);
    }

    #[test]
    fn no_bytes_leave_the_keyboard_dead() {
        let mut random = fastrand::Rng::with_seed(1);
        let alphabet = b"\x1b\x1b\x1b[[[]P\\;;:?<>$0012~uMRmyO \xc3\xff\x07";
        for _ in 0..20_000 {
            let noise: Vec<u8> = (0..12).filter_map(|_| random.choice(alphabet).copied()).collect();
            let inputs = decode(&[(0, &noise), (20_000, b"aa")]);
            assert_eq!(inputs.last(), Some(&key(KeyCode::Char('a'))), "{noise:?}");
        }
    }
}
