//! What a plugin can change in a request to the model, and in the config behind it.
//!
//! These hooks run before every request, and change nothing that is stored. A server can reuse its
//! cache only if they make the same change each time.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Context, Plugin, Result, wire::Contribution};

impl<S: 'static> Plugin<S> {
    /// Adds text to the system prompt. Keep it short, since every request has it.
    pub fn system_text(self, text: &str) -> Self {
        self.declare(Contribution::SystemText(text.into()))
    }

    /// Adds guidance that follows the system text of every plugin.
    pub fn developer_text(self, text: &str) -> Self {
        self.declare(Contribution::DeveloperText(text.into()))
    }

    /// Ships the skills in `folder`, which is within the plugin's own: `folder/NAME/SKILL.md`.
    pub fn skills(self, folder: &str) -> Self {
        self.declare(Contribution::Skills(folder.into()))
    }

    /// Rewrites the final instructions. The timeline records which plugins did.
    pub fn on_instructions(
        self,
        handler: impl AsyncFn(Context<S>, &mut String) -> Result + 'static,
    ) -> Self {
        self.edit(async move |cx, all: &mut Instructions| handler(cx, &mut all.0).await)
    }

    /// Changes the sampling, limit, options and headers of a request, also of one for a summary.
    pub fn on_model_params(
        self,
        handler: impl AsyncFn(Context<S>, &mut ModelParams) -> Result + 'static,
    ) -> Self {
        self.edit(handler)
    }

    /// Edits, drops or adds to the messages of a request, also those that are to be summarised.
    pub fn on_messages(
        self,
        handler: impl AsyncFn(Context<S>, &mut Vec<Message>) -> Result + 'static,
    ) -> Self {
        self.edit(handler)
    }

    /// Adjusts the config in memory: once the plugin runs, and whenever the files change.
    pub fn on_config(
        self,
        handler: impl AsyncFn(Context<S>, &mut Config) -> Result + 'static,
    ) -> Self {
        self.edit(handler)
    }
}

/// The final instructions, as [`Plugin::on_instructions`] is sent them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Instructions(pub String);

/// How the model is asked. What is `None` is left to the server.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelParams {
    /// The provider that is asked. A change to this has no effect.
    pub provider: String,
    /// Its model. A change to this has no effect.
    pub model: String,
    /// The sampling temperature.
    pub temperature: Option<f64>,
    /// Nucleus sampling.
    pub top_p: Option<f64>,
    /// Sampling among this many tokens, which not every server knows.
    pub top_k: Option<u64>,
    /// The most tokens that it may write.
    pub max_output_tokens: Option<u64>,
    /// Merged into the request's body.
    pub options: Map<String, Value>,
    /// Further HTTP headers.
    pub headers: BTreeMap<String, String>,
}

/// One message of a conversation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Message {
    /// Whose it is.
    pub role: Role,
    /// What it says, without any reasoning.
    pub text: String,
    /// What the user or a tool shows.
    pub images: Vec<Image>,
    /// The tools that the model calls in it.
    pub calls: Vec<ModelCall>,
    /// Its place in the session, by which it keeps its reasoning. None for a new one.
    pub position: Option<usize>,
}

impl Message {
    /// A new message from the user.
    pub fn user(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

/// Whose a [`Message`] is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Role {
    /// The user's, or altatui's.
    #[default]
    User,
    /// The model's.
    Assistant,
    /// The result of a tool call.
    Tool {
        /// The id of that call.
        call: String,
        /// Whether it failed.
        failed: bool,
    },
}

/// A tool call as the model wrote it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelCall {
    /// Ties it to its result. altatui makes one up for a call that has none.
    pub id: String,
    /// The tool.
    pub name: String,
    /// JSON, if the model wrote it well.
    pub arguments: String,
}

/// A picture for the model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Image {
    /// Such as `image/png`.
    pub media_type: String,
    /// Its bytes.
    pub base64: String,
}

/// What a plugin can adjust of `config.toml`. Permissions, sandbox and trust are not among it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Config {
    /// `default_provider` under `[chat]`.
    pub default_provider: Option<String>,
    /// Each `[providers.NAME]` as a JSON object with the same keys, but without its `api_key`.
    pub providers: BTreeMap<String, Value>,
    /// `[tools]`, as a JSON object.
    pub tools: Value,
    /// `[sessions]`, as a JSON object.
    pub sessions: Value,
}
