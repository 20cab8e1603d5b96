//! OpenAI's Responses API, also as Azure serves it. Nothing is stored on the server.

mod conversation;

use serde_json::{Value, json};

use super::{
    Block, BlockKind, Finish, ProviderError, ToolCall, Usage,
    assembler::Assembler,
    wire::{Draft, Wire, as_written, count, items, text, with_conversation},
};
use crate::protocol::Stream;

pub(super) struct OpenAiResponses {
    pub azure: bool,
}

impl Wire for OpenAiResponses {
    fn path(&self, _model: &str) -> String {
        "responses".into()
    }

    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)> {
        let header = |key: &str| {
            if self.azure {
                ("api-key", key.into())
            } else {
                ("authorization", format!("Bearer {key}"))
            }
        };
        key.map(header).into_iter().collect()
    }

    fn fields(&self, draft: &Draft) -> Value {
        let mut body = json!({
            "model": draft.model.id,
            "stream": true,
            "store": false,
            "prompt_cache_key": draft.query.conversation,
            "instructions": draft.query.instructions,
        });
        // Models from before reasoning refuse both fields.
        if !["gpt-3", "gpt-4"].iter().any(|family| draft.model.id.starts_with(family)) {
            body["include"] = json!(["reasoning.encrypted_content"]);
            if let Some(effort) = draft.effort.level() {
                body["reasoning"] = json!({ "effort": effort, "summary": "auto" });
            }
        }
        if let Some(limit) = draft.max_output_tokens {
            body["max_output_tokens"] = limit.into();
        }
        if !draft.query.tools.is_empty() {
            // Strict mode, the default here, would make every optional argument required.
            let tools = draft.query.tools.iter().map(|tool| {
                json!({ "type": "function", "name": tool.name, "description": tool.description, "parameters": tool.parameters, "strict": false })
            });
            body["tools"] = tools.collect();
        }
        body
    }

    fn encode(&self, fields: &Value, draft: &Draft) -> Vec<u8> {
        with_conversation(fields, "input", &conversation::input(&draft.turns))
    }

    fn decode(&self, event: &Value, reply: &mut Assembler) -> Result<(), ProviderError> {
        let (index, delta, response) =
            (count(&event["output_index"]), text(&event["delta"]), &event["response"]);
        match text(&event["type"]).trim_start_matches("response.") {
            "output_item.added" => open_item(index, &event["item"], reply),
            "output_item.done" => close_item(index, &event["item"], reply),
            "output_text.delta" | "refusal.delta" => reply.write(Stream::Answer, delta),
            "reasoning_summary_text.delta" | "reasoning_text.delta" => {
                reply.write(Stream::Reasoning, delta)
            }
            "reasoning_summary_part.added" if count(&event["summary_index"]) > Some(0) => {
                reply.write(Stream::Reasoning, "\n\n");
            }
            "function_call_arguments.delta" => {
                if let Some(Block { kind: BlockKind::Call(call), .. }) = reply.numbered(index) {
                    call.arguments.push_str(delta);
                }
            }
            "failed" => {
                return Err(ProviderError::in_stream(&json!({ "error": response["error"] })));
            }
            "completed" | "incomplete" => {
                let usage = &response["usage"];
                reply.usage = Usage {
                    input: count(&usage["input_tokens"]).unwrap_or(0),
                    cache_read: count(&usage["input_tokens_details"]["cached_tokens"]).unwrap_or(0),
                    cache_write: count(&usage["input_tokens_details"]["cache_write_tokens"])
                        .unwrap_or(0),
                    output: count(&usage["output_tokens"]).unwrap_or(0),
                    cost: usage["cost"].as_f64(),
                };
                reply.finish = Some(match text(&response["incomplete_details"]["reason"]) {
                    "" if event["type"] == "response.completed" => Finish::Complete,
                    "" | "max_output_tokens" => Finish::Length,
                    reason => Finish::Withheld(reason.replace('_', " ")),
                });
                reply.closed = true;
            }
            _ => {}
        }
        Ok(())
    }
}

fn call_in(item: &Value) -> ToolCall {
    ToolCall {
        id: as_written(&item["call_id"]),
        name: text(&item["name"]).into(),
        arguments: as_written(&item["arguments"]),
    }
}

fn open_item(index: Option<u64>, item: &Value, reply: &mut Assembler) {
    let kind = match text(&item["type"]) {
        "message" => BlockKind::Text(String::new()),
        "reasoning" => BlockKind::Reasoning(String::new()),
        "function_call" => BlockKind::Call(call_in(item)),
        _ => return,
    };
    reply.open(index, kind);
}

/// The finished item has the last word. llama.cpp numbers no items and closes them all at the end,
/// so an item is also found by its kind and id.
fn close_item(index: Option<u64>, item: &Value, reply: &mut Assembler) {
    let is_it = |number: Option<u64>, block: &Block| {
        let same = match &block.kind {
            BlockKind::Text(_) => item["type"] == "message",
            BlockKind::Reasoning(_) => item["type"] == "reasoning",
            BlockKind::Call(call) => {
                item["type"] == "function_call" && call.id == as_written(&item["call_id"])
            }
        };
        same && (index.is_none() || number.is_none() || number == index)
    };
    if reply.find(is_it).is_none() {
        open_item(index, item, reply);
    }
    let Some(block) = reply.find(is_it) else { return };
    match &mut block.kind {
        BlockKind::Call(call) if item.get("arguments").is_some() => *call = call_in(item),
        // A reasoning item that carries nothing could only be looked up on the server.
        BlockKind::Reasoning(_)
            if !text(&item["encrypted_content"]).is_empty()
                || !items(&item["content"]).is_empty() =>
        {
            block.opaque = item.clone();
        }
        BlockKind::Text(streamed) => {
            block.opaque = item["phase"].clone();
            if streamed.is_empty() {
                items(&item["content"])
                    .iter()
                    .for_each(|part| reply.write(Stream::Answer, text(&part["text"])));
            }
        }
        _ => {}
    }
}
