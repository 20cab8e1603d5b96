//! One model of one provider, and a streamed request to it.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
    time::Duration,
};

use alta_plugin_api::ModelParams;
use tokio::sync::OnceCell;

use super::{
    Message, ModelChoice, ModelInfo, Protocol, Provider, ProviderError, Query, Response,
    assembler::Assembler, history, images::RefusedImages, wire::Draft,
};
use crate::{config::Effort, protocol::Stream};

/// For a model whose window neither the config nor the server gives.
const DEFAULT_CONTEXT_WINDOW: u64 = 128_000;
const DEFAULT_STALL: Duration = Duration::from_secs(300);

#[derive(Clone)]
pub struct Model {
    provider: Rc<Provider>,
    /// None stands for the first that the server lists.
    id: Option<String>,
    effort: Effort,
    info: OnceCell<ModelInfo>,
    /// Whether it goes without that for now, since the server was not ready to give it.
    is_guessed: Cell<bool>,
    refused_images: RefCell<RefusedImages>,
    /// The window that the server has shown by its behaviour, or that another agent has reported.
    observed_window: Cell<Option<u64>>,
    /// What plugins have asked for, in place of the config's.
    params: Option<ModelParams>,
}

impl Model {
    /// Stands for the model that another agent picks by itself.
    pub const AGENTS_OWN: &str = "default";

    pub(super) fn new(provider: Rc<Provider>, id: Option<String>, effort: Effort) -> Self {
        Self {
            provider,
            id,
            effort,
            info: OnceCell::new(),
            is_guessed: Cell::new(false),
            refused_images: RefCell::default(),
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

    /// Leaves the images of these messages out of its requests. False if it sends none of them anyway.
    pub fn leave_out_images(&self, messages: &[Message]) -> bool {
        self.refused_images.borrow_mut().add(messages)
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

    /// What names this model again, and no other provider's.
    pub fn choice(&self) -> ModelChoice {
        let effort = Some(self.effort).filter(|effort| *effort != Effort::Default);
        ModelChoice { effort, ..ModelChoice::of(self.provider.name(), self.id()) }
    }

    /// Its name for people.
    pub fn label(&self) -> String {
        let name = if ["", Self::AGENTS_OWN].contains(&self.id()) {
            self.provider.name()
        } else {
            self.id()
        };
        self.effort.level().map_or(name.into(), |level| format!("{name}@{level}"))
    }

    pub fn effort(&self) -> Effort {
        self.effort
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
    pub async fn describe(&self) -> Result<(), ProviderError> {
        if self.is_guessed.get() {
            return Ok(());
        }
        let described = self.info.get_or_try_init(|| self.look_up()).await;
        // A model that is named can be asked all the same.
        self.is_guessed.set(described.is_err() && self.id.is_some());
        if self.is_guessed.get() { Ok(()) } else { described.map(drop) }
    }

    /// Has [`Self::describe`] ask again, if the server was not ready the last time.
    pub fn stop_guessing(&self) {
        self.is_guessed.set(false);
    }

    async fn look_up(&self) -> Result<ModelInfo, ProviderError> {
        let Some(id) = &self.id else {
            let first = self.provider.models().await?.into_iter().next();
            return first.ok_or_else(|| {
                self.provider.explain(ProviderError::fatal("the server lists no model"))
            });
        };
        let all_known = self.provider.settings().context_window.is_some()
            && !self.provider.speaks(Protocol::Anthropic);
        let listed = match if all_known { Ok(Vec::new()) } else { self.provider.models().await } {
            Err(error) if self.provider.may_recover_from(&error) => return Err(error),
            listed => listed.unwrap_or_default(),
        };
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
        let messages = self.refused_images.borrow().leave_out(query.messages);
        let draft = Draft {
            query,
            turns: history::turns(&messages, &self.origin()),
            model: self.info.get().unwrap_or(&unknown),
            effort: self.effort,
            max_output_tokens: params.max_output_tokens,
        };
        self.provider.encode(&draft, &params)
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
        let (params, stall) = (self.params(), self.stall_timeout());
        self.provider.ask(&params, self.id(), body.into(), stall, &mut reply).await?;
        reply
            .into_response(self.origin())
            .ok_or_else(|| ProviderError::transient("the answer broke off before its end"))
    }
}
