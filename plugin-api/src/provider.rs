//! Model providers that a plugin adds or changes, and signing in to them.

use std::rc::Rc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{
    Context, Message, ModelCall, ModelParams, Plugin, Result, ToolDefinition, Usage,
    member::{Member, Origin},
    wire::{Chunk, Contribution, Payload},
};

impl<S: 'static> Plugin<S> {
    /// Adds a provider on a protocol that altatui speaks. The user's own `[providers.NAME]`
    /// overrides it key by key.
    pub fn provider(self, provider: Provider) -> Self {
        self.declare(Contribution::Provider(provider))
    }

    /// Adds a provider whose requests go to `handler`, which streams its reply. An error fails the
    /// request for good. When the user interrupts, the handler's future is dropped.
    pub fn streaming_provider(
        self,
        provider: Provider,
        handler: impl AsyncFn(Context<S>, ModelRequest, ModelReply) -> Result + 'static,
    ) -> Self {
        let provider = Contribution::Provider(provider.set("type", "plugin"));
        let answer = async move |cx: Context<S>, request| {
            let reply = ModelReply { member: cx.member.clone(), origin: cx.origin.clone() };
            handler(cx, request, reply).await
        };
        self.handle(provider, read_request, answer, |()| Ok(Value::Null))
    }

    /// Changes the list of any provider's models, or fills it where the server gives none.
    pub fn on_models(
        self,
        handler: impl AsyncFn(Context<S>, &mut ModelList) -> Result + 'static,
    ) -> Self {
        self.edit(handler)
    }

    /// Adds a way to sign in to any provider, for `/login` and `altatui auth login`. The handler
    /// asks with [`crate::Ui`], and altatui keeps what it returns.
    ///
    /// Standard OAuth needs no handler: `Provider::set("oauth", …)` has altatui do it.
    pub fn sign_in(
        self,
        provider: &str,
        label: &str,
        handler: impl AsyncFn(Context<S>) -> Result<Credential> + 'static,
    ) -> Self {
        let method = Contribution::SignIn { provider: provider.into(), label: label.into() };
        self.handle(method, |_| Ok(()), async move |cx, ()| handler(cx).await, write_credential)
    }

    /// Renews a [`Token`] of this provider that is about to expire, or that the server has refused.
    pub fn on_refresh(
        self,
        provider: &str,
        handler: impl AsyncFn(Context<S>, Token) -> Result<Token> + 'static,
    ) -> Self {
        self.handle(Contribution::Refresh(provider.into()), read_token, handler, write_token)
    }
}

/// A provider: `Provider::new("acme").server("openai-chat", "https://acme.test/v1").model("big")`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Provider {
    /// What stands before the colon in `provider:model`.
    pub name: String,
    /// Its keys, as they would stand under `[providers.NAME]`.
    pub config: Map<String, Value>,
}

impl Provider {
    /// The provider `name`.
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), config: Map::new() }
    }

    /// Says where it is, and which `type` of protocol it speaks.
    pub fn server(self, protocol: &str, url: &str) -> Self {
        self.set("type", protocol).set("api_url", url)
    }

    /// Names the model that is used where none is named.
    pub fn model(self, id: &str) -> Self {
        self.set("model", id)
    }

    /// Sets any key of `[providers.NAME]`, such as `context_window`, `headers` or `oauth`.
    pub fn set(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.config.insert(key.into(), value.into());
        self
    }
}

/// The models of a provider.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelList {
    /// The provider. A change to this has no effect.
    pub provider: String,
    /// Its models. The first is used where none is named.
    pub models: Vec<ModelInfo>,
}

/// One model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelInfo {
    /// What the server calls it.
    pub id: String,
    /// How many tokens it holds.
    pub context_window: Option<u64>,
    /// How many it can write.
    pub max_output_tokens: Option<u64>,
}

impl ModelInfo {
    /// The model `id`, which holds this many tokens.
    pub fn new(id: &str, context_window: u64) -> Self {
        Self { id: id.into(), context_window: Some(context_window), max_output_tokens: None }
    }
}

/// What a [`Plugin::streaming_provider`] is asked.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelRequest {
    /// The model and its sampling, as the hooks left them.
    pub params: ModelParams,
    /// The reasoning effort that the user chose, such as `high`.
    pub effort: Option<String>,
    /// The provider's key or access token, if there is one.
    pub key: Option<String>,
    /// The system prompt.
    pub instructions: String,
    /// The tools that it may call.
    pub tools: Vec<ToolDefinition>,
    /// The conversation. Each call in it is followed by its result.
    pub messages: Vec<Message>,
}

/// Takes the reply of a [`Plugin::streaming_provider`], piece by piece.
pub struct ModelReply {
    member: Rc<Member>,
    origin: Origin,
}

impl ModelReply {
    /// More of the answer.
    pub fn text(&self, text: &str) {
        self.send(&Chunk::Text(text.into()));
    }

    /// More of the reasoning.
    pub fn reasoning(&self, text: &str) {
        self.send(&Chunk::Reasoning(text.into()));
    }

    /// A whole tool call.
    pub fn call(&self, call: ModelCall) {
        self.send(&Chunk::Call(call));
    }

    /// What the request has cost.
    pub fn usage(&self, usage: Usage) {
        self.send(&Chunk::Usage(usage));
    }

    /// Says that the output limit has cut the reply short.
    pub fn cut_short(&self) {
        self.send(&Chunk::CutShort);
    }

    /// Fails the request as this HTTP status would: 429 and 5xx are tried again, 401 renews a
    /// token, and 413 compacts.
    pub fn fail(&self, status: u16, message: &str) {
        self.send(&Chunk::Failed(status, message.into()));
    }

    fn send(&self, chunk: &Chunk) {
        self.member.progress(&self.origin, json!(chunk));
    }
}

/// What a sign-in yields. altatui keeps it in a file that only the user can read.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Credential {
    /// An API key.
    Key(String),
    /// A bearer token.
    Token(Token),
}

/// An access token, and what [`Plugin::on_refresh`] needs to renew it.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Token {
    /// What requests carry.
    pub access: String,
    /// Anything that the plugin wants back.
    pub refresh: String,
    /// Seconds since the Unix epoch.
    pub expires_at: Option<i64>,
}

fn read_request(input: Payload) -> Result<ModelRequest> {
    input.read()
}

fn write_credential(credential: Credential) -> Result<Value> {
    Ok(json!(credential))
}

fn read_token(input: Payload) -> Result<Token> {
    input.read()
}

fn write_token(token: Token) -> Result<Value> {
    Ok(json!(token))
}
