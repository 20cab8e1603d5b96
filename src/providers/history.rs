//! Stored messages as turns that every server accepts.
//!
//! Whatever an interrupt or a crash left behind, each call is followed by one result, no text is
//! blank, and another model's reasoning is gone. The same messages always give the same turns, so a
//! server's prompt cache keeps matching.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::{Block, BlockKind, Content, Message, ToolCall, ToolResult};

pub(super) enum Turn<'a> {
    User(&'a Content),
    Assistant(Vec<Piece<'a>>),
    /// One for each call of the turn before, in its order.
    Results(Vec<Outcome<'a>>),
}

/// A block of a reply. `opaque` is null unless the model that wrote it is the one being asked.
pub(super) enum Piece<'a> {
    Text { text: &'a str, opaque: &'a Value },
    Reasoning { opaque: &'a Value },
    Call { id: Cow<'a, str>, call: &'a ToolCall, opaque: &'a Value },
}

pub(super) struct Outcome<'a> {
    pub id: Cow<'a, str>,
    pub name: &'a str,
    pub text: &'a str,
    pub images: &'a [super::Image],
    pub is_error: bool,
}

pub(super) fn turns<'a>(messages: &'a [Message], origin: &str) -> Vec<Turn<'a>> {
    let mut turns = Vec::new();
    let mut foreign_calls = 0;
    for (index, message) in messages.iter().enumerate() {
        match message {
            Message::User(content) if !content.text.trim().is_empty() => {
                turns.push(Turn::User(content))
            }
            Message::Assistant(reply) => {
                let own = reply.origin == origin;
                let pieces: Vec<_> = reply
                    .blocks
                    .iter()
                    .filter_map(|block| piece(block, own, &mut foreign_calls))
                    .collect();
                let outcomes = outcomes(&pieces, &messages[index + 1..]);
                if pieces.iter().any(|piece| !matches!(piece, Piece::Reasoning { .. })) {
                    turns.push(Turn::Assistant(pieces));
                }
                if !outcomes.is_empty() {
                    turns.push(Turn::Results(outcomes));
                }
            }
            Message::User(_) | Message::ToolResult(_) => {}
        }
    }
    turns
}

fn piece<'a>(block: &'a Block, own: bool, foreign_calls: &mut u32) -> Option<Piece<'a>> {
    let opaque = if own { &block.opaque } else { &Value::Null };
    match &block.kind {
        BlockKind::Text(text) => (!text.trim().is_empty()).then_some(Piece::Text { text, opaque }),
        BlockKind::Reasoning(_) => (!opaque.is_null()).then_some(Piece::Reasoning { opaque }),
        BlockKind::Call(call) if own => Some(Piece::Call { id: Cow::from(&call.id), call, opaque }),
        BlockKind::Call(call) => {
            // Nine letters and digits, unique: the one form of id that every server takes.
            *foreign_calls += 1;
            Some(Piece::Call { id: format!("c{foreign_calls:08}").into(), call, opaque })
        }
    }
}

fn outcomes<'a>(pieces: &[Piece<'a>], following: &'a [Message]) -> Vec<Outcome<'a>> {
    let results = following.iter().map_while(|message| match message {
        Message::ToolResult(result) => Some(result),
        _ => None,
    });
    let outcome = |id: &Cow<'a, str>, call: &'a ToolCall| {
        let result = results.clone().find(|result| result.call_id == call.id);
        let (text, images, is_error) = match result {
            Some(ToolResult { content, is_error, .. }) => {
                let blank = content.text.trim().is_empty();
                (if blank { "(no output)" } else { &content.text }, &content.images[..], *is_error)
            }
            None => {
                ("The call was interrupted, and may or may not have taken effect.", &[][..], true)
            }
        };
        Outcome { id: id.clone(), name: name_of(call), text, images, is_error }
    };
    let calls = pieces.iter().filter_map(|piece| match piece {
        Piece::Call { id, call, .. } => Some(outcome(id, call)),
        _ => None,
    });
    calls.collect()
}

/// The call's name, unless a server would refuse to take it back.
pub(super) fn name_of(call: &ToolCall) -> &str {
    let legal = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let fits = (1..=64).contains(&call.name.len()) && call.name.chars().all(legal);
    if fits { &call.name } else { "invalid_name" }
}

/// The call's arguments as an object, since servers refuse a history with anything else.
pub(super) fn arguments_object(call: &ToolCall) -> Value {
    call.parsed_arguments()
        .map_or_else(|_| json!({ "invalid_arguments": call.arguments }), Value::Object)
}

/// [`arguments_object`] as text: the model's own bytes where they are well formed.
pub(super) fn arguments_text(call: &ToolCall) -> Cow<'_, str> {
    let text = &call.arguments;
    if text.trim_start().starts_with('{') && is_json(text) {
        text.into()
    } else {
        arguments_object(call).to_string().into()
    }
}

pub(super) fn is_json(text: &str) -> bool {
    serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}

/// Joins neighbours of one role, for protocols whose roles must alternate.
pub(super) fn alternating<Part>(
    turns: impl Iterator<Item = (&'static str, Vec<Part>)>,
) -> Vec<(&'static str, Vec<Part>)> {
    let mut joined: Vec<(_, Vec<_>)> = Vec::new();
    for (role, parts) in turns {
        match joined.last_mut() {
            Some((last, earlier)) if *last == role => earlier.extend(parts),
            _ => joined.push((role, parts)),
        }
    }
    joined
}
