//! A conversation as the `contents` of the Gemini API.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::Value;

use crate::providers::{
    Image,
    history::{Outcome, Piece, Turn, alternating, arguments_object, name_of},
    wire::present,
};

/// What Google documents as the signature of a call that another model made.
const FOREIGN_SIGNATURE: &str = "skip_thought_signature_validator";

#[derive(Serialize)]
pub(super) struct Content<'a> {
    role: &'static str,
    parts: Vec<Part<'a>>,
}

#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Part<'a> {
    Made {
        #[serde(flatten)]
        data: Payload<'a>,
        #[serde(skip_serializing_if = "Option::is_none")]
        thought_signature: Option<Cow<'a, Value>>,
    },
    AsReceived(&'a Value),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Payload<'a> {
    Text(&'a str),
    InlineData { mime_type: &'a str, data: &'a str },
    FunctionCall { id: &'a str, name: &'a str, args: Value },
    FunctionResponse { id: &'a str, name: &'a str, response: Response<'a> },
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
enum Response<'a> {
    Output(&'a str),
    Error(&'a str),
}

pub(super) fn contents<'a>(turns: &'a [Turn]) -> Vec<Content<'a>> {
    let unsigned = |data| Part::Made { data, thought_signature: None };
    let contents = alternating(turns.iter().map(|turn| match turn {
        Turn::User(user) => {
            let data = user.images.iter().map(picture).chain([Payload::Text(&user.text)]);
            ("user", data.map(unsigned).collect())
        }
        Turn::Assistant(pieces) => ("model", model_parts(pieces)),
        Turn::Results(outcomes) => {
            let pictures = outcomes.iter().flat_map(|it| it.images).map(picture);
            ("user", outcomes.iter().map(response).chain(pictures).map(unsigned).collect())
        }
    }));
    contents.into_iter().map(|(role, parts)| Content { role, parts }).collect()
}

fn picture(image: &Image) -> Payload<'_> {
    Payload::InlineData { mime_type: &image.media_type, data: &image.base64 }
}

fn response<'a>(Outcome { id, name, text, is_error, .. }: &'a Outcome) -> Payload<'a> {
    let response = if *is_error { Response::Error(text) } else { Response::Output(text) };
    Payload::FunctionResponse { id, name, response }
}

fn model_parts<'a>(pieces: &'a [Piece]) -> Vec<Part<'a>> {
    // Only the first call of a step is signed, and it must be.
    let mut stand_in = Some(FOREIGN_SIGNATURE);
    let part = |piece: &'a Piece| match piece {
        Piece::Text { text, opaque } => Part::Made {
            data: Payload::Text(text),
            thought_signature: present(opaque).map(Cow::Borrowed),
        },
        Piece::Reasoning { opaque } => Part::AsReceived(opaque),
        Piece::Call { id, call, opaque } => Part::Made {
            data: Payload::FunctionCall { id, name: name_of(call), args: arguments_object(call) },
            thought_signature: present(opaque)
                .map(Cow::Borrowed)
                .or(stand_in.take().map(|it| Cow::Owned(it.into()))),
        },
    };
    pieces.iter().map(part).collect()
}
