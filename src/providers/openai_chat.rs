//! OpenAI's Chat Completions, as the many compatible servers really speak it.

mod conversation;

use serde_json::{Value, json};

use super::{
    Block, BlockKind, Finish, ProviderError, ToolCall, Usage,
    assembler::Assembler,
    history::is_json,
    wire::{Draft, Wire, append, as_written, count, items, text, with_conversation},
};
use crate::protocol::Stream;

pub(super) struct OpenAiChat;

impl Wire for OpenAiChat {
    fn path(&self, _model: &str) -> String {
        "chat/completions".into()
    }

    fn fields(&self, draft: &Draft) -> Value {
        let mut body = json!({ "model": draft.model.id, "stream": true, "stream_options": { "include_usage": true } });
        if let Some(effort) = draft.effort.level() {
            body["reasoning_effort"] = effort.into();
        }
        if let Some(limit) = draft.max_output_tokens {
            body["max_tokens"] = limit.into();
        }
        if draft.model.id.starts_with("anthropic/") {
            // Behind a gateway, these models cache only when asked to.
            body["cache_control"] = json!({ "type": "ephemeral" });
        }
        if !draft.query.tools.is_empty() {
            body["tools"] = draft
                .query
                .tools
                .iter()
                .map(|tool| json!({ "type": "function", "function": tool }))
                .collect();
        }
        body
    }

    fn encode(&self, fields: &Value, draft: &Draft) -> Vec<u8> {
        with_conversation(fields, "messages", &conversation::messages(draft))
    }

    fn decode(&self, event: &Value, reply: &mut Assembler) -> Result<(), ProviderError> {
        let usage = event
            .get("usage")
            .filter(|usage| usage.is_object())
            .unwrap_or(&event["x_groq"]["usage"]);
        if let Some(input) = count(&usage["prompt_tokens"]) {
            let details = &usage["prompt_tokens_details"];
            reply.usage = Usage {
                input,
                cache_read: count(&details["cached_tokens"])
                    .or(count(&usage["prompt_cache_hit_tokens"]))
                    .unwrap_or(0),
                cache_write: count(&details["cache_write_tokens"]).unwrap_or(0),
                output: count(&usage["completion_tokens"]).unwrap_or(0),
                cost: usage["cost"].as_f64(),
            };
        }
        let Some(choice) = items(&event["choices"]).first() else { return Ok(()) };
        let delta = choice.get("delta").unwrap_or(&choice["message"]);
        decode_reasoning(delta, reply);
        decode_content(&delta["content"], Stream::Answer, reply);
        reply.write(Stream::Answer, text(&delta["refusal"]));
        for call in items(&delta["tool_calls"]) {
            decode_call(call, reply);
        }
        match text(&choice["finish_reason"]) {
            "" => {}
            "error" => return Err(ProviderError::in_stream(choice)),
            "length" | "max_tokens" | "model_length" => reply.finish = Some(Finish::Length),
            "content_filter" => reply.finish = Some(Finish::Withheld("content filter".into())),
            _ => reply.finish = Some(Finish::Complete),
        }
        Ok(())
    }
}

/// Content is a string, or on some servers a list of typed parts.
fn decode_content(content: &Value, stream: Stream, reply: &mut Assembler) {
    reply.write(stream, text(content));
    for part in items(content) {
        reply.write(stream, text(&part["text"]));
        decode_content(&part["thinking"], Stream::Reasoning, reply);
    }
}

/// Shows the reasoning, and gathers the fields that carried it in one block, to be sent back.
fn decode_reasoning(delta: &Value, reply: &mut Assembler) {
    let field = ["reasoning_content", "reasoning"]
        .into_iter()
        .find(|field| !text(&delta[field]).is_empty());
    let details = items(&delta["reasoning_details"]);
    if field.is_none() && details.is_empty() {
        return;
    }
    reply.write(Stream::Reasoning, field.map_or("", |field| text(&delta[field])));
    let gathers = |_, block: &Block| {
        matches!(block.kind, BlockKind::Reasoning(_)) && block.opaque.is_object()
    };
    if reply.find(gathers).is_none() {
        match reply.find(|_, block| matches!(block.kind, BlockKind::Reasoning(_))) {
            Some(block) => block.opaque = json!({}),
            None => reply.open(None, BlockKind::Reasoning(String::new())).opaque = json!({}),
        }
    }
    let Some(Block { opaque, .. }) = reply.find(gathers) else { return };
    if let Some(field) = field {
        append(opaque, field, text(&delta[field]));
    }
    for detail in details.iter().filter(|detail| detail.is_object()) {
        match &mut opaque["reasoning_details"] {
            Value::Array(gathered) => merge_detail(gathered, detail),
            none => *none = json!([detail]),
        }
    }
}

/// A detail's text comes in pieces, and its signature last; it is checked as a whole.
fn merge_detail(gathered: &mut Vec<Value>, piece: &Value) {
    let continues = |last: &&mut Value| {
        last["type"] == piece["type"]
            && last["index"] == piece["index"]
            && piece.get("data").is_none()
    };
    let Some(last) = gathered.last_mut().filter(continues) else {
        return gathered.push(piece.clone());
    };
    for (field, value) in piece.as_object().into_iter().flatten() {
        match field.as_str() {
            "text" | "summary" => append(last, field, text(value)),
            _ if !as_written(value).is_empty() => last[field] = value.clone(),
            _ => {}
        }
    }
}

/// Servers reuse indexes, leave out ids and repeat names, so none of them alone says which call a
/// piece belongs to.
fn decode_call(piece: &Value, reply: &mut Assembler) {
    let (index, id) = (count(&piece["index"]), as_written(&piece["id"]));
    let function = piece.get("function").unwrap_or(piece);
    let (name, arguments) = (text(&function["name"]), as_written(&function["arguments"]));
    let continued = |number: Option<u64>, block: &Block, by_id: bool| {
        let BlockKind::Call(call) = &block.kind else { return false };
        let same_place = index.is_none() || number == index;
        let begins_another = !name.is_empty()
            && !call.name.is_empty()
            && (name != call.name
                || (!id.is_empty() && !call.id.is_empty() && id != call.id)
                || (id.is_empty() && is_json(&call.arguments)));
        same_place && !begins_another && (!by_id || (!id.is_empty() && id == call.id))
    };
    let by_id = reply.find(|number, block| continued(number, block, true)).is_some();
    let Some(block) = reply.find(|number, block| continued(number, block, by_id)) else {
        if !(name.is_empty() && id.is_empty() && arguments.is_empty()) {
            let call = ToolCall { id, name: name.into(), arguments };
            reply.open(index, BlockKind::Call(call)).opaque = piece["extra_content"].clone();
        }
        return;
    };
    if let Some(extra) = piece.get("extra_content").filter(|extra| !extra.is_null()) {
        block.opaque = extra.clone();
    }
    let BlockKind::Call(call) = &mut block.kind else { return };
    if call.id.is_empty() {
        call.id = id;
    }
    if call.name.is_empty() {
        call.name = name.into();
    }
    // Some servers end a call by sending all of its arguments again, or begin it with an empty object.
    if arguments.starts_with('{') && is_json(&call.arguments) {
        call.arguments.clear();
    }
    call.arguments.push_str(&arguments);
}
