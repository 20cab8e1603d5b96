//! A conversation as the `contents` of the Gemini API.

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
    Text {
        text: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        thought_signature: Option<&'a Value>,
    },
    Picture {
        inline_data: Blob<'a>,
    },
    Call {
        function_call: Call<'a>,
        #[serde(skip_serializing_if = "Option::is_none")]
        thought_signature: Option<&'a str>,
    },
    Response {
        function_response: Response<'a>,
    },
    AsReceived(&'a Value),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Blob<'a> {
    mime_type: &'a str,
    data: &'a str,
}

#[derive(Serialize)]
struct Call<'a> {
    id: &'a str,
    name: &'a str,
    args: Value,
}

#[derive(Serialize)]
struct Response<'a> {
    id: &'a str,
    name: &'a str,
    response: Printed<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
enum Printed<'a> {
    Output(&'a str),
    Error(&'a str),
}

pub(super) fn contents<'a>(turns: &'a [Turn]) -> Vec<Content<'a>> {
    let contents = alternating(turns.iter().map(|turn| match turn {
        Turn::User(user) => {
            let text = Part::Text { text: &user.text, thought_signature: None };
            ("user", user.images.iter().map(picture).chain([text]).collect())
        }
        Turn::Assistant(pieces) => ("model", model_parts(pieces)),
        Turn::Results(outcomes) => {
            let pictures = outcomes.iter().flat_map(|it| it.images).map(picture);
            ("user", outcomes.iter().map(response).chain(pictures).collect())
        }
    }));
    contents.into_iter().map(|(role, parts)| Content { role, parts }).collect()
}

fn picture(image: &Image) -> Part<'_> {
    Part::Picture { inline_data: Blob { mime_type: &image.media_type, data: &image.base64 } }
}

fn response<'a>(Outcome { id, name, text, is_error, .. }: &'a Outcome) -> Part<'a> {
    let response = if *is_error { Printed::Error(text) } else { Printed::Output(text) };
    Part::Response { function_response: Response { id, name, response } }
}

fn model_parts<'a>(pieces: &'a [Piece]) -> Vec<Part<'a>> {
    let mut for_first_call = Some(FOREIGN_SIGNATURE);
    let part = |piece: &'a Piece| match piece {
        Piece::Text { text, opaque } => Part::Text { text, thought_signature: present(opaque) },
        Piece::Reasoning { opaque } => Part::AsReceived(opaque),
        Piece::Call { id, call, opaque } => {
            // Only the first call of a step is signed, and it must be.
            let stand_in = for_first_call.take();
            let function_call = Call { id, name: name_of(call), args: arguments_object(call) };
            Part::Call { function_call, thought_signature: opaque.as_str().or(stand_in) }
        }
    };
    pieces.iter().map(part).collect()
}
