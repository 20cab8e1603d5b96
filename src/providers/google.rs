//! Google's Gemini API, with thought signatures.

mod conversation;

use serde_json::{Value, json};

use super::{
    BlockKind, Finish, ProviderError, ToolCall, Usage,
    assembler::Assembler,
    wire::{Draft, Wire, as_written, count, items, text, with_conversation},
};
use crate::{config::Effort, protocol::Stream};

pub(super) struct Google;

impl Wire for Google {
    fn path(&self, model: &str) -> String {
        format!("models/{model}:streamGenerateContent?alt=sse")
    }

    fn models_path(&self) -> &'static str {
        "models?pageSize=1000"
    }

    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)> {
        key.map(|key| ("x-goog-api-key", key.to_owned())).into_iter().collect()
    }

    fn fields(&self, draft: &Draft) -> Value {
        let mut body =
            json!({ "systemInstruction": { "parts": [{ "text": draft.query.instructions }] } });
        if let Some(thinking) = thinking(draft) {
            body["generationConfig"]["thinkingConfig"] = thinking;
        }
        if let Some(limit) = draft.max_output_tokens {
            body["generationConfig"]["maxOutputTokens"] = limit.into();
        }
        if !draft.query.tools.is_empty() {
            let tools = draft.query.tools.iter();
            let declared: Value = tools.map(|it| json!({ "name": it.name, "description": it.description, "parametersJsonSchema": it.parameters })).collect();
            body["tools"] = json!([{ "functionDeclarations": declared }]);
        }
        body
    }

    fn encode(&self, fields: &Value, draft: &Draft) -> Vec<u8> {
        with_conversation(fields, "contents", &conversation::contents(&draft.turns))
    }

    fn decode(&self, event: &Value, reply: &mut Assembler) -> Result<(), ProviderError> {
        let usage = &event["usageMetadata"];
        if let Some(input) = count(&usage["promptTokenCount"]) {
            let of = |field: &str| count(&usage[field]).unwrap_or(0);
            let output = of("candidatesTokenCount").saturating_add(of("thoughtsTokenCount"));
            reply.usage = Usage {
                input,
                output,
                cache_read: of("cachedContentTokenCount"),
                ..Usage::default()
            };
        }
        let candidate = &event["candidates"][0];
        for part in items(&candidate["content"]["parts"]) {
            decode_part(part, reply);
        }
        let reason =
            candidate.get("finishReason").unwrap_or(&event["promptFeedback"]["blockReason"]);
        match text(reason) {
            "" | "FINISH_REASON_UNSPECIFIED" => {}
            "STOP" | "FUNCTION_CALL" => reply.finish = Some(Finish::Complete),
            "MAX_TOKENS" => reply.finish = Some(Finish::Length),
            "MALFORMED_FUNCTION_CALL" => {
                return Err(ProviderError::transient("the model wrote a malformed tool call"));
            }
            other => reply.finish = Some(Finish::Withheld(other.to_lowercase().replace('_', " "))),
        }
        Ok(())
    }
}

/// Gemini 2.5 takes a budget, and later models a level.
fn thinking(draft: &Draft) -> Option<Value> {
    let version = draft
        .model
        .id
        .strip_prefix("gemini-")
        .filter(|it| !it.starts_with("1.") && !it.starts_with("2.0"))?;
    let mut config = json!({ "includeThoughts": true });
    let (budget, level) = match draft.effort {
        Effort::Default => return Some(config),
        Effort::None => (0, "MINIMAL"),
        Effort::Minimal => (512, "MINIMAL"),
        Effort::Low => (2048, "LOW"),
        Effort::Medium => (8192, "MEDIUM"),
        Effort::High | Effort::XHigh | Effort::Max => (24_576, "HIGH"),
    };
    if version.starts_with("2.5") {
        config["thinkingBudget"] = budget.into();
    } else {
        config["thinkingLevel"] = level.into();
    }
    Some(config)
}

fn decode_part(part: &Value, reply: &mut Assembler) {
    let (said, signature) = (text(&part["text"]), &part["thoughtSignature"]);
    if let Some(function) = part.get("functionCall") {
        // The call comes whole, and `args` is left out when there are none.
        let arguments = function.get("args").map_or("{}".into(), as_written);
        let call = ToolCall {
            id: as_written(&function["id"]),
            name: text(&function["name"]).into(),
            arguments,
        };
        reply.open(None, BlockKind::Call(call)).opaque = signature.clone();
    } else if part["thought"] == true || said.is_empty() {
        reply.write(Stream::Reasoning, said);
        if !signature.is_null() {
            reply.open(None, BlockKind::Reasoning(String::new())).opaque = part.clone();
        }
    } else {
        reply.write(Stream::Answer, said);
        if let Some(block) = reply.numbered(None).filter(|_| !signature.is_null()) {
            block.opaque = signature.clone();
        }
    }
}
