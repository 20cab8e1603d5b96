//! What a wire protocol must say, and the table of those that altatui speaks.

use std::collections::BTreeMap;

use alta_plugin_api::ModelParams;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Image, Message, ModelInfo, ProviderError, anthropic::Anthropic, assembler::Assembler,
    google::Google, history::Turn, openai_chat::OpenAiChat, openai_responses::OpenAiResponses,
};
use crate::config::Effort;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON Schema for an object.
    pub parameters: Value,
}

/// What a model is asked.
#[derive(Clone, Copy)]
pub struct Query<'a> {
    /// Lets a server route the requests of one conversation to one cache.
    pub conversation: &'a str,
    pub instructions: &'a str,
    pub tools: &'a [ToolSpec],
    pub messages: &'a [Message],
}

/// A query with all that its body depends on.
pub(super) struct Draft<'a> {
    pub query: Query<'a>,
    pub turns: Vec<Turn<'a>>,
    pub model: &'a ModelInfo,
    pub effort: Effort,
    /// The user's limit, if any.
    pub max_output_tokens: Option<u64>,
}

pub(super) trait Wire {
    /// What follows the provider's URL in a streamed request.
    fn path(&self, model: &str) -> String;

    /// What follows it in a request for the list of models.
    fn models_path(&self) -> &'static str {
        "models"
    }

    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)> {
        key.iter().map(|key| ("authorization", format!("Bearer {key}"))).collect()
    }

    /// All of a request but the conversation, in a form that the user's options can be laid over.
    fn fields(&self, draft: &Draft) -> Value;

    /// The whole request: [`with_conversation`] of those fields and the draft's turns.
    fn encode(&self, fields: &Value, draft: &Draft) -> Vec<u8>;

    /// Adds one event of the stream to the reply. What it does not know, it ignores.
    fn decode(&self, event: &Value, reply: &mut Assembler) -> Result<(), ProviderError>;
}

/// The `type` of a provider that is a server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    OpenAiChat,
    OpenAiResponses,
    AzureOpenAi,
    Anthropic,
    GoogleGenAi,
}

impl Protocol {
    pub const ALL: [Self; 5] = [
        Self::OpenAiChat,
        Self::OpenAiResponses,
        Self::AzureOpenAi,
        Self::Anthropic,
        Self::GoogleGenAi,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::OpenAiChat => "openai-chat",
            Self::OpenAiResponses => "openai-responses",
            Self::AzureOpenAi => "azure-openai",
            Self::Anthropic => "anthropic",
            Self::GoogleGenAi => "google-genai",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|protocol| protocol.name() == name)
    }

    /// What goes after a URL that names only a host.
    pub(super) fn default_path(self) -> &'static str {
        match self {
            Self::AzureOpenAi => "openai/v1",
            Self::GoogleGenAi => "v1beta",
            _ => "v1",
        }
    }

    /// Puts the sampling that plugins have asked for where the protocol has it.
    pub(super) fn add_sampling(self, body: &mut Value, params: &ModelParams) {
        let (table, names) = match self {
            Self::GoogleGenAi => (Some("generationConfig"), ["temperature", "topP", "topK"]),
            _ => (None, ["temperature", "top_p", "top_k"]),
        };
        let values = [json!(params.temperature), json!(params.top_p), json!(params.top_k)];
        for (name, value) in names.into_iter().zip(values).filter(|(_, value)| !value.is_null()) {
            match table {
                Some(table) => body[table][name] = value,
                None => body[name] = value,
            }
        }
    }

    pub(super) fn wire(self) -> &'static dyn Wire {
        match self {
            Self::OpenAiChat => &OpenAiChat,
            Self::OpenAiResponses => &OpenAiResponses { azure: false },
            Self::AzureOpenAi => &OpenAiResponses { azure: true },
            Self::Anthropic => &Anthropic,
            Self::GoogleGenAi => &Google,
        }
    }
}

/// `fields` as JSON, with one more that holds the conversation. That is sent whole at each step of a
/// run, so it is written from types that borrow the session's text.
pub(super) fn with_conversation(fields: &Value, name: &str, messages: &impl Serialize) -> Vec<u8> {
    #[derive(Serialize)]
    struct Body<'a, T> {
        #[serde(flatten)]
        fields: &'a Value,
        #[serde(flatten)]
        conversation: Option<BTreeMap<&'a str, T>>,
    }
    // An option of that name replaces it, as it would any field.
    let conversation = fields.get(name).is_none().then(|| [(name, messages)].into());
    // Every key is a string, so this cannot fail.
    serde_json::to_vec(&Body { fields, conversation }).unwrap_or_default()
}

/// The content of a message: most servers want a plain string unless it has pictures.
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum TextOr<'a, Part> {
    Text(&'a str),
    Parts(Vec<Part>),
}

impl<'a, Part> TextOr<'a, Part> {
    pub fn of(text: &'a str, images: &[Image], parts: impl FnOnce() -> Vec<Part>) -> Self {
        if images.is_empty() { Self::Text(text) } else { Self::Parts(parts()) }
    }
}

/// None for null, so that a field is left out.
pub(super) fn present(value: &Value) -> Option<&Value> {
    (!value.is_null()).then_some(value)
}

/// A string, or nothing for any other value.
pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A count, however the server typed it.
pub(super) fn count(value: &Value) -> Option<u64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok()).map(|number| number as u64)
}

/// The items of an array. A lone object stands for an array of itself.
pub(super) fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Object(_) => std::slice::from_ref(value),
        _ => &[],
    }
}

/// A value that should be a string, but may be the JSON that the string would hold.
pub(super) fn as_written(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// Appends to a string field of an object, which is created if need be.
pub(super) fn append(object: &mut Value, field: &str, more: &str) {
    match &mut object[field] {
        Value::String(text) => text.push_str(more),
        other => *other = more.into(),
    }
}
