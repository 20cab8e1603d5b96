//! A scripted reply as the events of each protocol.

use serde_json::{Value, json};

use super::Reply;

pub struct Stream {
    pub opening: Vec<Value>,
    pub delta: fn(&str) -> Value,
    pub closing: Vec<Value>,
}

/// `number` makes the ids of calls unique.
pub fn stream(path: &str, reply: &Reply, number: usize) -> Stream {
    let calls = reply.calls.iter().enumerate().map(|(index, (name, arguments))| Call {
        index,
        id: format!("call_{number}_{index}"),
        name,
        arguments,
    });
    let script = Script {
        calls: calls.collect(),
        thought: Some(reply.reasoning.as_str()).filter(|it| !it.is_empty()),
        signature: format!("signed:{}", reply.reasoning),
        tokens: reply.input_tokens.max(100),
        hits_limit: reply.hits_limit,
    };
    match path.rsplit('/').next().unwrap() {
        "completions" => script.chat(),
        "messages" => script.anthropic(),
        "responses" => script.responses(),
        _ => script.google(),
    }
}

struct Call<'a> {
    index: usize,
    id: String,
    name: &'a str,
    arguments: &'a str,
}

struct Script<'a> {
    calls: Vec<Call<'a>>,
    thought: Option<&'a str>,
    signature: String,
    tokens: u64,
    hits_limit: bool,
}

impl Script<'_> {
    fn chat(&self) -> Stream {
        let chunk = |delta: Value| json!({ "choices": [{ "index": 0, "delta": delta }] });
        let call = |it: &Call| {
            chunk(
                json!({ "tool_calls": [{ "index": it.index, "id": it.id, "function": { "name": it.name, "arguments": it.arguments } }] }),
            )
        };
        let end = json!({
            "choices": [{ "delta": {}, "finish_reason": if self.hits_limit { "length" } else { "stop" } }],
            "usage": { "prompt_tokens": self.tokens, "completion_tokens": 10, "prompt_tokens_details": { "cached_tokens": 40 } },
        });
        Stream {
            opening: self
                .thought
                .iter()
                .map(|text| chunk(json!({ "reasoning_content": text })))
                .collect(),
            delta: |text| json!({ "choices": [{ "index": 0, "delta": { "content": text } }] }),
            closing: self.calls.iter().map(call).chain([end]).collect(),
        }
    }

    fn anthropic(&self) -> Stream {
        let start = |index: usize, block: Value| json!({ "type": "content_block_start", "index": index, "content_block": block });
        let delta = |index: usize, delta: Value| json!({ "type": "content_block_delta", "index": index, "delta": delta });
        let stop = |index: usize| json!({ "type": "content_block_stop", "index": index });
        let usage = json!({ "input_tokens": self.tokens - 40, "cache_read_input_tokens": 40 });
        let thinking = self.thought.iter().flat_map(|text| {
            [
                start(0, json!({ "type": "thinking", "thinking": "" })),
                delta(0, json!({ "type": "thinking_delta", "thinking": text })),
                delta(0, json!({ "type": "signature_delta", "signature": self.signature })),
                stop(0),
            ]
        });
        let calls = self.calls.iter().flat_map(|it| {
            [
                start(
                    it.index + 2,
                    json!({ "type": "tool_use", "id": it.id, "name": it.name, "input": {} }),
                ),
                delta(
                    it.index + 2,
                    json!({ "type": "input_json_delta", "partial_json": it.arguments }),
                ),
                stop(it.index + 2),
            ]
        });
        let reason = if self.hits_limit { "max_tokens" } else { "end_turn" };
        let end = json!({ "type": "message_delta", "delta": { "stop_reason": reason }, "usage": { "output_tokens": 10 } });
        let first = json!({ "type": "message_start", "message": { "usage": usage } });
        Stream {
            opening: [first]
                .into_iter()
                .chain(thinking)
                .chain([start(1, json!({ "type": "text", "text": "" }))])
                .collect(),
            delta: |text| json!({ "type": "content_block_delta", "index": 1, "delta": { "type": "text_delta", "text": text } }),
            closing: [stop(1)]
                .into_iter()
                .chain(calls)
                .chain([end, json!({ "type": "message_stop" })])
                .collect(),
        }
    }

    /// Without `output_index` or `sequence_number`, as llama.cpp sends them.
    fn responses(&self) -> Stream {
        let item = |stage: &str, item: Value| json!({ "type": format!("response.output_item.{stage}"), "item": item });
        let reasoning = self.thought.iter().flat_map(|text| {
            [
                item("added", json!({ "type": "reasoning", "id": "rs_1" })),
                json!({ "type": "response.reasoning_summary_text.delta", "delta": text }),
                item("done", json!({ "type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": self.signature })),
            ]
        });
        let calls = self.calls.iter().flat_map(|it| {
            let call = |arguments| json!({ "type": "function_call", "call_id": it.id, "name": it.name, "arguments": arguments });
            [item("added", call("")), json!({ "type": "response.function_call_arguments.delta", "delta": it.arguments }), item("done", call(it.arguments))]
        });
        let usage = json!({ "input_tokens": self.tokens, "output_tokens": 10, "input_tokens_details": { "cached_tokens": 40 } });
        let end = json!({ "type": if self.hits_limit { "response.incomplete" } else { "response.completed" }, "response": { "usage": usage } });
        Stream {
            opening: reasoning.collect(),
            delta: |text| json!({ "type": "response.output_text.delta", "delta": text }),
            closing: calls.chain([end]).collect(),
        }
    }

    fn google(&self) -> Stream {
        let part = |part: Value| json!({ "candidates": [{ "content": { "role": "model", "parts": [part] } }] });
        let calls = self.calls.iter().map(|it| {
            let mut call = json!({ "functionCall": { "name": it.name, "args": serde_json::from_str(it.arguments).unwrap_or(json!(it.arguments)) } });
            if it.index == 0 && self.thought.is_some() {
                call["thoughtSignature"] = self.signature.as_str().into();
            }
            part(call)
        });
        let usage = json!({ "promptTokenCount": self.tokens, "candidatesTokenCount": 10, "cachedContentTokenCount": 40 });
        let end = json!({ "candidates": [{ "finishReason": if self.hits_limit { "MAX_TOKENS" } else { "STOP" } }], "usageMetadata": usage });
        Stream {
            opening: self
                .thought
                .iter()
                .map(|text| part(json!({ "text": text, "thought": true })))
                .collect(),
            delta: |text| json!({ "candidates": [{ "content": { "role": "model", "parts": [{ "text": text }] } }] }),
            closing: calls.chain([end]).collect(),
        }
    }
}
