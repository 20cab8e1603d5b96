//! A conversation as the `input` of the Responses API.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::Value;

use crate::providers::{
    Image,
    history::{Piece, Turn, arguments_text, name_of},
    wire::{TextOr, present},
};

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Item<'a> {
    Message {
        role: &'static str,
        content: [Part<'a>; 1],
        #[serde(skip_serializing_if = "Option::is_none")]
        phase: Option<&'a Value>,
    },
    FunctionCall {
        call_id: &'a str,
        name: &'a str,
        arguments: Cow<'a, str>,
    },
    FunctionCallOutput {
        call_id: &'a str,
        output: TextOr<'a, Part<'a>>,
    },
    #[serde(untagged)]
    Input {
        role: &'static str,
        content: TextOr<'a, Part<'a>>,
    },
    #[serde(untagged)]
    AsReceived(&'a Value),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Part<'a> {
    InputText { text: &'a str },
    InputImage { detail: &'static str, image_url: String },
    OutputText { text: &'a str, annotations: [(); 0] },
}

pub(super) fn input<'a>(turns: &'a [Turn]) -> Vec<Item<'a>> {
    let mut items = Vec::new();
    for turn in turns {
        match turn {
            Turn::User(user) => {
                items.push(Item::Input { role: "user", content: content(&user.text, &user.images) })
            }
            Turn::Assistant(pieces) => items.extend(pieces.iter().map(assistant_item)),
            Turn::Results(outcomes) => items.extend(outcomes.iter().map(|it| {
                Item::FunctionCallOutput { call_id: &it.id, output: content(it.text, it.images) }
            })),
        }
    }
    items
}

fn content<'a>(text: &'a str, images: &[Image]) -> TextOr<'a, Part<'a>> {
    let picture = |image: &Image| Part::InputImage { detail: "auto", image_url: image.data_url() };
    TextOr::of(text, images, || {
        [Part::InputText { text }].into_iter().chain(images.iter().map(picture)).collect()
    })
}

fn assistant_item<'a>(piece: &'a Piece) -> Item<'a> {
    match piece {
        Piece::Text { text, opaque } => Item::Message {
            role: "assistant",
            content: [Part::OutputText { text, annotations: [] }],
            phase: present(opaque),
        },
        Piece::Reasoning { opaque } => Item::AsReceived(opaque),
        Piece::Call { id, call, .. } => {
            Item::FunctionCall { call_id: id, name: name_of(call), arguments: arguments_text(call) }
        }
    }
}
