//! A conversation as the `messages` of Chat Completions.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::Value;

use crate::providers::{
    Image,
    history::{Piece, Turn, arguments_text, name_of},
    wire::{Draft, TextOr, present},
};

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub(super) enum Message<'a> {
    System { content: &'a str },
    User { content: TextOr<'a, Part<'a>> },
    Assistant(Assistant<'a>),
    Tool { tool_call_id: &'a str, content: &'a str },
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Part<'a> {
    Text { text: &'a str },
    ImageUrl { image_url: Picture },
}

#[derive(Serialize)]
pub(super) struct Picture {
    url: String,
}

#[derive(Default, Serialize)]
pub(super) struct Assistant<'a> {
    content: Cow<'a, str>,
    /// The fields in which the server gave its reasoning.
    #[serde(flatten)]
    reasoning: Option<&'a serde_json::Map<String, Value>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<Call<'a>>,
}

#[derive(Serialize)]
struct Call<'a> {
    id: &'a str,
    r#type: &'static str,
    function: Function<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<&'a Value>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    arguments: Cow<'a, str>,
}

pub(super) fn messages<'a>(draft: &'a Draft) -> Vec<Message<'a>> {
    // Mistral's models refuse a user's message straight after a tool's.
    let strict_order = draft.model.id.to_lowercase().contains("stral");
    let mut messages = vec![Message::System { content: draft.query.instructions }];
    let push_user = |messages: &mut Vec<_>, text, images| {
        if strict_order && matches!(messages.last(), Some(Message::Tool { .. })) {
            let noted = Assistant { content: "Noted.".into(), ..Assistant::default() };
            messages.push(Message::Assistant(noted));
        }
        messages.push(user(text, images));
    };
    for turn in &draft.turns {
        match turn {
            Turn::User(content) => push_user(&mut messages, &content.text, &content.images),
            Turn::Assistant(pieces) => messages.push(assistant(pieces)),
            Turn::Results(outcomes) => {
                messages.extend(
                    outcomes
                        .iter()
                        .map(|it| Message::Tool { tool_call_id: &it.id, content: it.text }),
                );
                // A tool's message cannot hold an image.
                for outcome in outcomes.iter().filter(|outcome| !outcome.images.is_empty()) {
                    push_user(&mut messages, outcome.text, outcome.images);
                }
            }
        }
    }
    messages
}

fn user<'a>(text: &'a str, images: &[Image]) -> Message<'a> {
    let picture = |image: &Image| Part::ImageUrl { image_url: Picture { url: image.data_url() } };
    let parts = || [Part::Text { text }].into_iter().chain(images.iter().map(picture)).collect();
    Message::User { content: TextOr::of(text, images, parts) }
}

fn assistant<'a>(pieces: &'a [Piece]) -> Message<'a> {
    let mut message = Assistant::default();
    for piece in pieces {
        match piece {
            Piece::Text { text, .. } => message.content += *text,
            Piece::Reasoning { opaque } => message.reasoning = opaque.as_object(),
            Piece::Call { id, call, opaque } => message.tool_calls.push(Call {
                id,
                r#type: "function",
                function: Function { name: name_of(call), arguments: arguments_text(call) },
                extra_content: present(opaque),
            }),
        }
    }
    Message::Assistant(message)
}
