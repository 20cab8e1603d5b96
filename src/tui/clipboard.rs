//! Copying, by asking the terminal. That works through SSH, and nothing tells whether it has.

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use super::{effect::Effect, terminal::Message};
use crate::protocol::{Tone, printable};

/// tmux drops a longer sequence without a word.
const MOST_BYTES: usize = 512 << 10;

/// Gives what to tell the user. What is copied is what was shown, so no control character is in it.
pub fn send(what: &str, text: &str, effects: &mut Vec<Effect>) -> (Tone, String) {
    match printable(text.trim_matches('\n')) {
        text if text.is_empty() => (Tone::Info, "There is nothing to copy.".into()),
        text if text.len() > MOST_BYTES => {
            (Tone::Error, "That is more than the 512 KB that a terminal takes. Use /export.".into())
        }
        text => {
            effects.push(Effect::Tell(Message::Copy(text.into())));
            (Tone::Success, format!("Sent {what} to the terminal's clipboard."))
        }
    }
}

pub fn code_blocks(markdown: &str) -> Vec<String> {
    let (mut blocks, mut open) = (Vec::new(), None::<String>);
    for event in Parser::new(markdown) {
        match (event, &mut open) {
            (Event::Start(Tag::CodeBlock(_)), _) => open = Some(String::new()),
            (Event::Text(text), Some(code)) => code.push_str(&text),
            (Event::End(TagEnd::CodeBlock), _) => blocks.extend(open.take()),
            _ => {}
        }
    }
    blocks
}
