//! One model of one provider, and a streamed request to it.

use std::{cell::Cell, rc::Rc, time::Duration};

use alta_plugin_api::ModelParams;
use serde_json::Value;
use tokio::sync::OnceCell;

use super::{
    ModelInfo, Protocol, Provider, ProviderError, Query, Response,
    assembler::Assembler,
    history, http,
    provider::read_body,
    stream::{self, Patience},
    wire::Draft,
};
use crate::protocol::Stream;

/// For a model whose window neither the config nor the server gives.
const DEFAULT_CONTEXT_WINDOW: u64 = 128_000;
const DEFAULT_STALL: Duration = Duration::from_secs(300);

#[derive(Clone)]
pub struct Model {
    provider: Rc<Provider>,
    /// None stands for the first that the server lists.
    id: Option<String>,
    effort: Option<String>,
    info: OnceCell<ModelInfo>,
    /// The window that the server has shown by its behaviour, or that another agent has reported.
    observed_window: Cell<Option<u64>>,
    /// What plugins have asked for, in place of the config's.
    params: Option<ModelParams>,
}

impl Model {
    /// Stands for the model that another agent picks by itself.
    pub const AGENTS_OWN: &str = "default";

    pub(super) fn new(provider: Rc<Provider>, id: Option<String>, effort: Option<String>) -> Self {
        Self {
            provider,
            id,
            effort,
            info: OnceCell::new(),
            observed_window: Cell::new(None),
            params: None,
        }
    }

    pub fn params(&self) -> ModelParams {
        let settings = self.provider.settings();
        self.params.clone().unwrap_or_else(|| ModelParams {
            provider: self.provider.name().into(),
            model: self.id().into(),
            max_output_tokens: settings.max_output_tokens,
            options: settings.extra_body.clone(),
            ..ModelParams::default()
        })
    }

    /// The same model, asked in another way.
    pub fn with_params(&self, params: ModelParams) -> Self {
        Self { params: Some(params), ..self.clone() }
    }

    pub fn provider(&self) -> &Provider {
        &self.provider
    }

    /// Empty until the server has been asked, if no model was named.
    pub fn id(&self) -> &str {
        self.info.get().map(|info| info.id.as_str()).or(self.id.as_deref()).unwrap_or_default()
    }

    /// `provider:model`.
    pub fn origin(&self) -> String {
        format!("{}:{}", self.provider.name(), self.id())
    }

    /// `provider:model@effort`, which names this model again.
    pub fn choice(&self) -> String {
        self.origin() + &self.effort_suffix()
    }

    /// Its name for people.
    pub fn label(&self) -> String {
        let name = if ["", Self::AGENTS_OWN].contains(&self.id()) {
            self.provider.name()
        } else {
            self.id()
        };
        name.to_owned() + &self.effort_suffix()
    }

    pub fn effort(&self) -> Option<&str> {
        self.effort.as_deref()
    }

    fn effort_suffix(&self) -> String {
        self.effort.as_ref().map(|effort| format!("@{effort}")).unwrap_or_default()
    }

    pub fn context_window(&self) -> u64 {
        let reported = || self.info.get()?.context_window;
        let window = self
            .observed_window
            .get()
            .or(self.provider.settings().context_window)
            .or_else(reported);
        window.unwrap_or(DEFAULT_CONTEXT_WINDOW).max(1024)
    }

    /// Takes note that the server holds no more than this many tokens.
    pub fn shrink_window(&self, tokens: u64) {
        self.set_window(tokens.min(self.context_window()));
    }

    pub fn set_window(&self, tokens: u64) {
        self.observed_window.set(Some(tokens));
    }

    /// How long an answer that has begun may go without content.
    pub fn stall_timeout(&self) -> Duration {
        self.provider.settings().stall_timeout_ms.map_or(DEFAULT_STALL, Duration::from_millis)
    }

    /// Asks the server, once, for what the config leaves open.
    pub async fn describe(&self) -> Result<&ModelInfo, ProviderError> {
        self.info.get_or_try_init(|| self.look_up()).await
    }

    async fn look_up(&self) -> Result<ModelInfo, ProviderError> {
        let Some(id) = &self.id else {
            let first = self.provider.models().await?.into_iter().next();
            return first.ok_or_else(|| {
                self.provider.explain(ProviderError::fatal("the server lists no model"))
            });
        };
        let all_known = self.provider.settings().context_window.is_some()
            && self.provider.protocol() != Protocol::Anthropic;
        let listed =
            if all_known { Vec::new() } else { self.provider.models().await.unwrap_or_default() };
        // An alias such as `claude-haiku-4-5` is listed with its date.
        let is_dated = |model: &&ModelInfo| {
            model.id.strip_prefix(id.as_str()).is_some_and(|rest| rest.starts_with("-20"))
        };
        let found =
            listed.iter().find(|model| model.id == *id).or_else(|| listed.iter().find(is_dated));
        Ok(ModelInfo { id: id.clone(), ..found.cloned().unwrap_or_default() })
    }

    /// The bytes of a request. They are made apart from sending them, so that nothing stays borrowed
    /// while the model answers.
    pub fn encode(&self, query: Query) -> Vec<u8> {
        let (params, unknown) = (self.params(), ModelInfo::named(self.id().into()));
        let mut body = self.provider.wire().body(&Draft {
            query,
            turns: history::turns(query.messages, &self.origin()),
            model: self.info.get().unwrap_or(&unknown),
            effort: self.effort.as_deref(),
            max_output_tokens: params.max_output_tokens,
        });
        self.provider.protocol().add_sampling(&mut body, &params);
        merge(&mut body, &params.options);
        body.to_string().into_bytes()
    }

    /// Sends what [`Self::encode`] made, passing on text as it arrives.
    pub async fn ask(
        &self,
        body: Vec<u8>,
        on_delta: &mut dyn FnMut(Stream, &str),
    ) -> Result<Response, ProviderError> {
        let mut response = self
            .exchange(body, Assembler::new(on_delta))
            .await
            .map_err(|error| self.provider.explain(error))?;
        let usage = &mut response.usage;
        usage.cost =
            usage.cost.or(self.provider.settings().prices.map(|prices| usage.cost_at(prices)));
        Ok(response)
    }

    async fn exchange(
        &self,
        body: Vec<u8>,
        mut reply: Assembler<'_>,
    ) -> Result<Response, ProviderError> {
        let wire = self.provider.wire();
        let patience = Patience::new(self.stall_timeout());
        if self.provider.protocol() == Protocol::Plugin {
            self.provider.ask_plugin(&body, patience, &mut reply).await?;
            return self.finish(reply);
        }
        let (path, headers) = (wire.path(self.id()), self.params().headers);
        let response = patience.wait(self.provider.send(&path, Some(body), &headers)).await??;
        let media_type = http::content_type(&response);
        if media_type.starts_with("text/html") {
            return Err(ProviderError::fatal(
                "the server answered with a web page; check its api_url",
            ));
        } else if media_type.starts_with("application/json") {
            let whole = patience.wait(read_body(response)).await??;
            stream::decode_whole(wire, whole, &mut reply).await?;
        } else {
            stream::decode(wire, response.bytes_stream(), patience, &mut reply).await?;
        }
        self.finish(reply)
    }

    fn finish(&self, reply: Assembler) -> Result<Response, ProviderError> {
        reply
            .into_response(self.origin())
            .ok_or_else(|| ProviderError::transient("the answer broke off before its end"))
    }
}

/// Lays `extra` over `body`, table by table.
fn merge(body: &mut Value, extra: &serde_json::Map<String, Value>) {
    for (key, value) in extra {
        match (&mut body[key], value) {
            (existing @ Value::Object(_), Value::Object(more)) => merge(existing, more),
            (slot, _) => *slot = value.clone(),
        }
    }
}
