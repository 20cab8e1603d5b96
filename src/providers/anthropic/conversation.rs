//! A conversation as the `messages` of Anthropic's API.

use serde::Serialize;
use serde_json::Value;

use crate::providers::{
    Image,
    history::{Outcome, Piece, Turn, alternating, arguments_object, name_of},
    wire::TextOr,
};

/// Marks the end of a prefix that the server is to cache.
pub(super) const CACHED: CacheControl = CacheControl::Ephemeral;

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum CacheControl {
    Ephemeral,
}

#[derive(Serialize)]
pub(super) struct Message<'a> {
    role: &'static str,
    content: Vec<Block<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Text {
        text: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        cache_control: Option<CacheControl>,
    },
    Image {
        source: Source<'a>,
    },
    ToolUse {
        id: &'a str,
        name: &'a str,
        input: Value,
    },
    ToolResult {
        tool_use_id: &'a str,
        is_error: bool,
        content: TextOr<'a, Self>,
        #[serde(skip_serializing_if = "Option::is_none")]
        cache_control: Option<CacheControl>,
    },
    #[serde(untagged)]
    AsReceived(&'a Value),
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "base64")]
struct Source<'a> {
    media_type: &'a str,
    data: &'a str,
}

pub(super) fn messages<'a>(turns: &'a [Turn]) -> Vec<Message<'a>> {
    let mut messages = alternating(turns.iter().map(|turn| match turn {
        Turn::User(content) => ("user", content_blocks(&content.text, &content.images)),
        Turn::Assistant(pieces) => ("assistant", pieces.iter().map(assistant_block).collect()),
        Turn::Results(outcomes) => ("user", outcomes.iter().map(result_block).collect()),
    }));
    // The server looks only 20 blocks back for a cached prefix, so the last request's end is marked too.
    for (_, blocks) in messages.iter_mut().rev().filter(|(role, _)| *role == "user").take(2) {
        if let Some(Block::Text { cache_control, .. } | Block::ToolResult { cache_control, .. }) =
            blocks.last_mut()
        {
            *cache_control = Some(CACHED);
        }
    }
    messages.into_iter().map(|(role, content)| Message { role, content }).collect()
}

fn content_blocks<'a>(text: &'a str, images: &'a [Image]) -> Vec<Block<'a>> {
    let pictures = images.iter().map(|Image { media_type, base64 }| Block::Image {
        source: Source { media_type, data: base64 },
    });
    pictures.chain([Block::Text { text, cache_control: None }]).collect()
}

fn assistant_block<'a>(piece: &'a Piece) -> Block<'a> {
    match piece {
        Piece::Text { text, .. } => Block::Text { text, cache_control: None },
        Piece::Reasoning { opaque } => Block::AsReceived(opaque),
        Piece::Call { id, call, .. } => {
            Block::ToolUse { id, name: name_of(call), input: arguments_object(call) }
        }
    }
}

fn result_block<'a>(Outcome { id, text, images, is_error, .. }: &'a Outcome) -> Block<'a> {
    let content = TextOr::of(text, images, || content_blocks(text, images));
    Block::ToolResult { tool_use_id: id, is_error: *is_error, content, cache_control: None }
}
