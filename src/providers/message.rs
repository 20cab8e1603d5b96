//! A conversation, in no protocol's terms. It is stored as it is, so a change needs a migration.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    User(Content),
    Assistant(Reply),
    ToolResult(ToolResult),
}

/// What a user or a tool gives the model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Content {
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self { text, images: Vec::new() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Image {
    pub media_type: String,
    pub base64: String,
}

impl Image {
    pub(super) fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.base64)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolResult {
    pub call_id: String,
    pub content: Content,
    pub is_error: bool,
}

/// One answer of a model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    /// `provider:model`. Only that model gets the opaque parts back.
    pub origin: String,
    pub blocks: Vec<Block>,
}

impl Reply {
    pub fn calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.blocks.iter().filter_map(|block| match &block.kind {
            BlockKind::Call(call) => Some(call),
            _ => None,
        })
    }

    /// All that it said, without its reasoning.
    pub fn text(&self) -> String {
        let texts = self.blocks.iter().filter_map(|block| match &block.kind {
            BlockKind::Text(text) => Some(text.as_str()),
            _ => None,
        });
        texts.collect()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Block {
    pub kind: BlockKind,
    /// What the server wants back with this block, such as a signature or encrypted reasoning.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub opaque: Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BlockKind {
    Text(String),
    Reasoning(String),
    Call(ToolCall),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// As the model wrote them, so not always JSON.
    pub arguments: String,
}

impl ToolCall {
    /// The arguments, which some servers encode twice.
    pub fn parsed_arguments(&self) -> serde_json::Result<serde_json::Map<String, Value>> {
        match serde_json::from_str(&self.arguments)? {
            Value::String(inner) => serde_json::from_str(&inner),
            other => serde_json::from_value(other),
        }
    }
}

/// A reply with what the server said about it.
#[derive(Clone, Debug, PartialEq)]
pub struct Response {
    pub reply: Reply,
    pub finish: Finish,
    pub usage: Usage,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Finish {
    Complete,
    /// The output limit cut it short.
    Length,
    /// The server withheld the rest, for this reason.
    Withheld(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// The whole prompt, cached parts included.
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
    /// In US dollars, where it is known.
    pub cost: Option<f64>,
}

impl Usage {
    /// What has been added to a running total since it was `earlier`.
    pub fn since(self, earlier: Self) -> Self {
        Self {
            input: self.input.saturating_sub(earlier.input),
            cache_read: self.cache_read.saturating_sub(earlier.cache_read),
            cache_write: self.cache_write.saturating_sub(earlier.cache_write),
            output: self.output.saturating_sub(earlier.output),
            cost: self.cost.map(|cost| cost - earlier.cost.unwrap_or(0.0)),
        }
    }

    pub(super) fn cost_at(&self, prices: crate::config::Prices) -> f64 {
        let uncached = self.input.saturating_sub(self.cache_read).saturating_sub(self.cache_write);
        let parts = [
            (uncached, prices.input),
            (self.cache_read, prices.cache_read.unwrap_or(prices.input)),
            (self.cache_write, prices.cache_write.unwrap_or(prices.input)),
            (self.output, prices.output),
        ];
        parts.iter().map(|(tokens, price)| *tokens as f64 * price / 1e6).sum()
    }
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.cache_read = self.cache_read.saturating_add(other.cache_read);
        self.cache_write = self.cache_write.saturating_add(other.cache_write);
        self.output = self.output.saturating_add(other.output);
        self.cost = self.cost.into_iter().chain(other.cost).reduce(|a, b| a + b);
    }
}
