//! What a server says about its models.

use serde_json::Value;

use super::wire::{count, items, text};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ModelInfo {
    pub id: String,
    pub context_window: Option<u64>,
    pub max_output_tokens: Option<u64>,
    pub(super) thinking: Thinking,
}

impl ModelInfo {
    /// A model of which nothing else is known.
    pub fn named(id: String) -> Self {
        Self { id, ..Self::default() }
    }
}

/// How one of Anthropic's models is told to think.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Thinking {
    #[default]
    Unknown,
    Adaptive,
    Budgeted,
    Unsupported,
}

/// Where each kind of server puts the size of the context.
const CONTEXT_FIELDS: &[&str] = &[
    "/max_input_tokens",
    "/inputTokenLimit",
    "/context_length",
    "/context_window",
    "/max_context_length",
    "/max_model_len",
    "/meta/n_ctx",
];
const OUTPUT_FIELDS: &[&str] = &["/max_tokens", "/outputTokenLimit"];
/// Parts of the names of models that cannot hold a conversation.
const NOT_FOR_CHAT: &[&str] = &[
    "embed",
    "whisper",
    "tts",
    "dall-e",
    "moderation",
    "transcribe",
    "gpt-image",
    "imagen",
    "veo-",
];

pub(super) fn parse(listing: &Value) -> Vec<ModelInfo> {
    let entries = listing.get("data").or(listing.get("models")).unwrap_or(listing);
    let usable = |model: &ModelInfo| {
        !model.id.is_empty() && !NOT_FOR_CHAT.iter().any(|part| model.id.contains(part))
    };
    items(entries).iter().map(describe).filter(usable).collect()
}

fn describe(entry: &Value) -> ModelInfo {
    let first = |fields: &[&str]| {
        fields.iter().find_map(|field| count(entry.pointer(field)?).filter(|n| *n > 0))
    };
    let supports =
        |kind: &str| entry["capabilities"]["thinking"]["types"][kind]["supported"].as_bool();
    ModelInfo {
        id: text(entry.get("id").unwrap_or(&entry["name"])).trim_start_matches("models/").into(),
        context_window: first(CONTEXT_FIELDS),
        max_output_tokens: first(OUTPUT_FIELDS),
        thinking: match (supports("adaptive"), supports("enabled")) {
            (Some(true), _) => Thinking::Adaptive,
            (_, Some(true)) => Thinking::Budgeted,
            (None, None) => Thinking::Unknown,
            _ => Thinking::Unsupported,
        },
    }
}
