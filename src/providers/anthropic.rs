//! Anthropic's Messages API, with thinking and prompt caching.

mod conversation;

use serde_json::{Value, json};

use super::{
    Block, BlockKind, Finish, ProviderError, ToolCall,
    assembler::Assembler,
    listing::Thinking,
    wire::{Draft, Wire, append, as_written, count, text, with_conversation},
};
use crate::{config::Effort, protocol::Stream};

pub(super) struct Anthropic;

impl Wire for Anthropic {
    fn path(&self, _model: &str) -> String {
        "messages".into()
    }

    fn models_path(&self) -> &'static str {
        "models?limit=1000"
    }

    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)> {
        let key = key.map(|key| ("x-api-key", key.to_owned()));
        key.into_iter().chain([("anthropic-version", "2023-06-01".into())]).collect()
    }

    fn fields(&self, draft: &Draft) -> Value {
        let by_model = draft.model.max_output_tokens.map_or(16_000, |most| most.min(32_000));
        let max_tokens = draft.max_output_tokens.unwrap_or(by_model);
        let system = json!({ "type": "text", "text": draft.query.instructions, "cache_control": conversation::CACHED });
        let mut body = json!({ "model": draft.model.id, "stream": true, "max_tokens": max_tokens, "system": [system] });
        add_thinking(&mut body, draft, max_tokens);
        if !draft.query.tools.is_empty() {
            let tools = draft.query.tools.iter();
            body["tools"] = tools.map(|it| json!({ "name": it.name, "description": it.description, "input_schema": it.parameters })).collect();
        }
        body
    }

    fn encode(&self, fields: &Value, draft: &Draft) -> Vec<u8> {
        with_conversation(fields, "messages", &conversation::messages(&draft.turns))
    }

    fn decode(&self, event: &Value, reply: &mut Assembler) -> Result<(), ProviderError> {
        let (index, delta) = (count(&event["index"]), &event["delta"]);
        match text(&event["type"]) {
            "message_start" => decode_usage(&event["message"]["usage"], reply),
            "content_block_start" => open_block(index, &event["content_block"], reply),
            "content_block_delta" => continue_block(index, delta, reply),
            "content_block_stop" => {
                // A call without arguments has no deltas; its input is the one that it opened with.
                if let Some(Block { kind: BlockKind::Call(call), opaque }) = reply.numbered(index) {
                    let opened_with = opaque.take();
                    if call.arguments.is_empty() {
                        call.arguments = as_written(&opened_with);
                    }
                }
            }
            "message_delta" => {
                decode_usage(&event["usage"], reply);
                reply.finish = match text(&delta["stop_reason"]) {
                    "" => reply.finish.take(),
                    "max_tokens" | "model_context_window_exceeded" => Some(Finish::Length),
                    "refusal" => Some(Finish::Withheld("refusal".into())),
                    _ => Some(Finish::Complete),
                };
            }
            "message_stop" => {
                reply.finish.get_or_insert(Finish::Complete);
                reply.closed = true;
            }
            _ => {}
        }
        Ok(())
    }
}

/// Current models choose how long to think. Earlier ones think only within a budget, if given one.
fn add_thinking(body: &mut Value, draft: &Draft, max_tokens: u64) {
    match (draft.model.thinking, draft.effort) {
        (_, Effort::None)
        | (Thinking::Unsupported, _)
        | (Thinking::Budgeted | Thinking::Unknown, Effort::Default) => {}
        (Thinking::Adaptive | Thinking::Unknown, effort) => {
            body["thinking"] = json!({ "type": "adaptive", "display": "summarized" });
            let effort = if effort == Effort::Minimal { Effort::Low } else { effort };
            if let Some(level) = effort.level() {
                body["output_config"] = json!({ "effort": level });
            }
        }
        (Thinking::Budgeted, effort) => {
            let share = match effort {
                Effort::Minimal | Effort::Low => 8,
                Effort::Medium => 4,
                _ => 2,
            };
            body["thinking"] =
                json!({ "type": "enabled", "budget_tokens": (max_tokens / share).max(1024) });
        }
    }
}

fn open_block(index: Option<u64>, block: &Value, reply: &mut Assembler) {
    match text(&block["type"]) {
        "text" => {
            reply.open(index, BlockKind::Text(String::new()));
            reply.write(Stream::Answer, text(&block["text"]));
        }
        "thinking" | "redacted_thinking" => {
            reply.open(index, BlockKind::Reasoning(String::new())).opaque = block.clone();
            reply.write(Stream::Reasoning, text(&block["thinking"]));
        }
        "tool_use" => {
            let call = ToolCall {
                id: as_written(&block["id"]),
                name: text(&block["name"]).into(),
                arguments: String::new(),
            };
            reply.open(index, BlockKind::Call(call)).opaque = block["input"].clone();
        }
        _ => {}
    }
}

fn continue_block(index: Option<u64>, delta: &Value, reply: &mut Assembler) {
    reply.write(Stream::Answer, text(&delta["text"]));
    reply.write(Stream::Reasoning, text(&delta["thinking"]));
    match reply.numbered(index) {
        Some(Block { kind: BlockKind::Call(call), .. }) => {
            call.arguments.push_str(text(&delta["partial_json"]))
        }
        Some(Block { kind: BlockKind::Reasoning(_), opaque }) if opaque["type"] == "thinking" => {
            append(opaque, "thinking", text(&delta["thinking"]));
            append(opaque, "signature", text(&delta["signature"]));
        }
        _ => {}
    }
}

/// Counts are totals so far, and `input_tokens` leaves out what the cache served or took.
fn decode_usage(reported: &Value, reply: &mut Assembler) {
    let usage = &mut reply.usage;
    let cached = |usage: &super::Usage| usage.cache_read.saturating_add(usage.cache_write);
    let uncached =
        count(&reported["input_tokens"]).unwrap_or(usage.input.saturating_sub(cached(usage)));
    usage.cache_read = count(&reported["cache_read_input_tokens"]).unwrap_or(usage.cache_read);
    usage.cache_write =
        count(&reported["cache_creation_input_tokens"]).unwrap_or(usage.cache_write);
    usage.output = count(&reported["output_tokens"]).unwrap_or(usage.output);
    usage.input = uncached.saturating_add(cached(usage));
}
