//! The agent loop: ask the model, run the tools that it calls, and ask again.

use std::rc::Rc;

use anyhow::anyhow;
use tokio_util::sync::CancellationToken;

use super::{
    acp,
    agent::Agent,
    calls::{Batches, Calls},
    compaction::{self, Cause, CutDetector},
    inbox::{Author, Prompt},
    instructions, mentions,
    plugins::{ModelRequest, Run},
    request,
    session::Mark,
};
use crate::{
    protocol::{Entry, Event, RunOutcome, Tone},
    providers::{Content, Fault, Finish, Message, Model, ProviderError, Response},
};

/// Why a run ends before its answer.
pub(super) enum Halt {
    Stopped,
    NoProvider,
    Failed(anyhow::Error),
}

impl<E: Into<anyhow::Error>> From<E> for Halt {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

impl Halt {
    /// Tells the user how a piece of work ended.
    pub fn report(result: Result<(), Self>, agent: &Agent) -> RunOutcome {
        let (outcome, tone, text) = match result {
            Ok(()) => return RunOutcome::Done,
            Err(Self::Stopped) => (RunOutcome::Stopped, Tone::Warning, "Stopped.".into()),
            Err(Self::Failed(error)) => (RunOutcome::Failed, Tone::Error, format!("{error:#}")),
            Err(Self::NoProvider) => {
                let remedy = if agent.env.questions.is_interactive() {
                    "Choose one with /model."
                } else {
                    "Set a key such as ANTHROPIC_API_KEY, or start altatui to choose one."
                };
                (RunOutcome::NoProvider, Tone::Error, format!("No model is set up. {remedy}"))
            }
        };
        tracing::info!("the run ended: {text}");
        agent.record_notice(tone, text);
        outcome
    }
}

/// Waits for `future`, unless the user stops the run first.
pub(super) async fn unless_stopped<T>(
    cancel: &CancellationToken,
    future: impl Future<Output = T>,
) -> Result<T, Halt> {
    cancel.run_until_cancelled(future).await.ok_or(Halt::Stopped)
}

pub(super) struct Turn<'a> {
    agent: &'a Rc<Agent>,
    cancel: CancellationToken,
    calls: Rc<Calls>,
    cuts: CutDetector,
    hooks: Run<'a>,
    /// The context without the prompt, until the model has answered it.
    unanswered: Option<Mark>,
    answered: bool,
}

impl<'a> Turn<'a> {
    pub async fn run(
        agent: &'a Rc<Agent>,
        prompt: Prompt,
        cancel: CancellationToken,
    ) -> RunOutcome {
        let calls = Calls::new(agent, cancel.clone());
        let mut turn = Self {
            agent,
            cancel,
            calls,
            cuts: CutDetector::default(),
            hooks: Run::new(agent),
            unanswered: None,
            answered: false,
        };
        let typed = prompt.is_typed().then(|| prompt.text.clone());
        let result = turn.converse(prompt).await;
        // A prompt that never reached the model goes back to the user, to be sent again.
        let was_sent =
            turn.answered || (matches!(result, Err(Halt::Stopped)) && turn.unanswered.is_some());
        if let (Some(text), false) = (typed, was_sent) {
            turn.unanswered.into_iter().for_each(|mark| agent.session_mut().rewind(mark));
            agent.emit(Event::RestorePrompt { text });
        }
        Halt::report(result, agent)
    }

    async fn converse(&mut self, prompt: Prompt) -> Result<(), Halt> {
        let (agent, env) = (self.agent, &self.agent.env);
        unless_stopped(&self.cancel, env.ready.cancelled()).await?;
        agent.model().ok_or(Halt::NoProvider)?.stop_guessing();
        let (mut next, mut has_results) = (Some(prompt), false);
        let batches = Batches::new(&self.calls);
        loop {
            let _step = env.plugins.begin_step(agent, &self.cancel).await?;
            agent.set_activity("Thinking");
            let prompts = next.take().map_or_else(|| agent.take_steering(), |it| vec![it]);
            let prompts = unless_stopped(&self.cancel, self.hooks.admit(prompts)).await??;
            if prompts.is_empty() && !has_results {
                // A plugin has answered, so the model has nothing to.
                self.answered = true;
                if self.more_is_coming().await? { continue } else { return Ok(()) }
            }
            self.take_in(prompts).await;
            let Response { reply, finish, .. } = self.ask().await?;
            let calls: Vec<_> = reply.calls().cloned().collect();
            let answer = reply.text();
            has_results = !calls.is_empty();
            agent.session_mut().push(Message::Assistant(reply));
            agent.save();
            match finish {
                Finish::Withheld(reason) => {
                    Err(anyhow!("The provider withheld the answer: {reason}."))?
                }
                _ if !calls.is_empty() => batches.run(calls, finish == Finish::Length).await?,
                Finish::Length => {
                    Err(anyhow!("The answer was cut off at the model's output limit."))?
                }
                Finish::Complete if self.more_is_coming().await? => {}
                Finish::Complete => {
                    if answer.trim().is_empty() {
                        agent.record_notice(
                            Tone::Warning,
                            "The model ended its turn without a word.",
                        );
                    }
                    next = unless_stopped(&self.cancel, self.hooks.continuation(answer)).await?;
                    if next.is_none() {
                        return Ok(());
                    }
                }
            }
        }
    }

    /// A run lasts for as long as its sub-agents work, since it may have to act on their answers.
    async fn more_is_coming(&self) -> Result<bool, Halt> {
        let agent = self.agent;
        let is_settled = || agent.queue.has_steering() || agent.children.busy() == 0;
        if !is_settled() {
            agent.set_activity("Waiting for sub-agents");
            unless_stopped(&self.cancel, agent.env.board.until(is_settled)).await?;
        }
        Ok(agent.queue.has_steering())
    }

    /// Appends the prompts, and whatever the model has yet to be told, as one message.
    async fn take_in(&mut self, prompts: Vec<Prompt>) {
        let (agent, mut message) = (self.agent, Content::default());
        let mut texts = Vec::new();
        for Prompt { text, author, .. } in prompts {
            if let Author::Plugin(plugin) = &author {
                agent.record_notice(Tone::Info, format!("Plugin {plugin} sends this prompt."));
            }
            if !matches!(author, Author::Engine) {
                agent.record(Entry::User { text: text.clone() });
            }
            let mentioning = |text: String| (Some(mentions::find(&text, &agent.env.paths)), text);
            let (attachments, sent) = match author {
                Author::User => mentioning(text),
                Author::Piping(words) => (mentioning(words).0, text),
                Author::Template(expanded) => mentioning(expanded),
                Author::Screened { sent, attachments } => (Some(attachments), sent),
                Author::Plugin(_) => (None, text),
                Author::Parent(briefed) => (None, briefed),
                Author::Engine => (None, instructions::aside(&text)),
            };
            let typed = attachments.is_some();
            let attached = mentions::attach(&self.calls, attachments.unwrap_or_default()).await;
            if typed || agent.session().state.request.is_empty() {
                agent.session_mut().state.request.clone_from(&sent);
            }
            texts.extend([sent, attached.text]);
            message.images.extend(attached.images);
        }
        instructions::start_if_new(agent);
        if !self.answered {
            self.unanswered = Some(agent.session().mark());
        }
        texts.extend(instructions::news(agent, agent.visited.take(), !self.answered));
        texts.retain(|text| !text.is_empty());
        if !texts.is_empty() {
            message.text = texts.join("\n\n");
            agent.session_mut().push(Message::User(message));
        }
        agent.save();
    }

    /// One response. If the context does not fit, it is compacted, once.
    async fn ask(&mut self) -> Result<Response, Halt> {
        let agent = self.agent;
        let model = agent.model().ok_or(Halt::NoProvider)?;
        unless_stopped(&self.cancel, model.describe()).await??;
        if let Some(command) = model.provider().agent() {
            let response = acp::ask(&self.calls, &model, command, &self.cancel).await?;
            self.answered = true;
            return Ok(response);
        }
        let mut cause = compaction::is_due(agent, &model).then_some(Cause::NearLimit);
        loop {
            if let Some(cause) = cause {
                compaction::compact(agent, &model, cause, &self.cancel).await?;
                self.unanswered = None;
                self.cuts = CutDetector::default();
                agent.set_activity("Thinking");
            }
            let preparing = ModelRequest::prepare(agent, &model, &self.hooks);
            let request = unless_stopped(&self.cancel, preparing).await?;
            let was_forced = cause.is_some_and(Cause::is_forced);
            match self.send(&model, &request).await {
                Err(Halt::Failed(error)) if !was_forced && Cause::of(&error).is_some() => {
                    cause = Cause::of(&error)
                }
                Err(halt) => return Err(halt),
                Ok(response)
                    if !was_forced
                        && request.has_all_messages()
                        && self.cuts.was_cut(agent, &model, &response) =>
                {
                    cause = Some(Cause::Overflow)
                }
                Ok(response) => {
                    self.answered = true;
                    let mut session = agent.session_mut();
                    let (tokens, covered) = (
                        response.usage.input.saturating_add(response.usage.output),
                        session.messages().len() + 1,
                    );
                    session.state.measured =
                        (response.usage.input > 0).then_some((tokens, covered));
                    session.state.model = Some(model.choice().to_string());
                    return Ok(response);
                }
            }
        }
    }

    /// A request that is refused is sent once more without its images, which would else spoil all
    /// that follow. If that helps, the model goes without them from now on.
    async fn send(&self, model: &Model, request: &ModelRequest) -> Result<Response, Halt> {
        let agent = self.agent;
        let send_to = async |model: &Model| {
            request::stream(agent, model, || request.encode(agent, model), &self.cancel).await
        };
        let error = match send_to(&request.model).await {
            Err(Halt::Failed(error))
                if matches!(fault(&error), Some(Fault::Rejected | Fault::TooLarge)) =>
            {
                error
            }
            other => return other,
        };
        let without_images = Model::clone(&request.model);
        if !without_images.leave_out_images(request.messages(&agent.session())) {
            return Err(error.into());
        }
        let response = send_to(&without_images).await?;
        model.leave_out_images(request.messages(&agent.session()));
        agent.record_notice(Tone::Warning, format!("{error}. The images so far are left out."));
        Ok(response)
    }
}

/// Why the provider failed, if that is what failed.
pub(super) fn fault(error: &anyhow::Error) -> Option<Fault> {
    error.downcast_ref::<ProviderError>().map(|error| error.fault)
}
