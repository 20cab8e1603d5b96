//! The hooks from a prompt to the end of its run, and what they add to that run.

use std::{rc::Rc, time::Duration};

use alta_plugin_api::{
    self as api, Compaction, Decision, Event, RunEnd, RunStart, SlashCommand, wire::Hook,
};
use anyhow::{anyhow, bail};
use tokio::time::timeout;

use super::hooks;
use crate::{
    engine::{
        agent::Agent,
        commands,
        inbox::{Author, Prompt, Work},
        mentions,
    },
    protocol::{self, Entry, Tone},
};

/// A wait for a plugin that is longer than this is explained.
const SHORT_WAIT: Duration = Duration::from_millis(500);

/// What plugins have made of one run.
pub(in crate::engine) struct Run<'a> {
    agent: &'a Rc<Agent>,
    has_started: bool,
    continuations: u32,
    pub(super) instructions: Vec<String>,
    pub(super) messages: Vec<String>,
    /// The place of its first prompt among the session's messages.
    pub(super) first_message: usize,
}

impl<'a> Run<'a> {
    pub fn new(agent: &'a Rc<Agent>) -> Self {
        agent.env.plugins.tell(Some(agent), || Event::RunStarted);
        Self {
            agent,
            has_started: false,
            continuations: 0,
            instructions: Vec::new(),
            messages: Vec::new(),
            first_message: agent.session().messages().len(),
        }
    }

    /// The prompts that are to reach the model. An error says why the run does not begin.
    pub async fn admit(&mut self, prompts: Vec<Prompt>) -> anyhow::Result<Vec<Prompt>> {
        let mut admitted = Vec::new();
        for prompt in prompts {
            if !matches!(prompt.author, Author::Plugin(_)) {
                self.continuations = 0;
            }
            let typed = prompt.text.clone();
            match self.screen(prompt).await {
                Ok(prompt) => admitted.extend(prompt),
                Err(refusal) if !self.has_started => return Err(refusal),
                Err(refusal) => {
                    self.agent.record_notice(Tone::Warning, refusal.to_string());
                    self.agent.emit(protocol::Event::RestorePrompt { text: typed });
                }
            }
        }
        if let (Some(prompt), false) = (admitted.first(), self.has_started) {
            self.start(prompt.text.clone()).await?;
        }
        Ok(admitted)
    }

    /// The prompt with which a plugin goes on after this answer, if one does.
    pub async fn continuation(&mut self, answer: String) -> Option<Prompt> {
        let mut end = RunEnd { answer, continuations: self.continuations, decision: None };
        let (plugin, Decision::Prompt(text)) = hooks(self.agent)?.edit(&mut end).await.decision?
        else {
            return None;
        };
        if self.continuations >= RunEnd::MAX_CONTINUATIONS {
            let count = self.continuations;
            let notice = format!("Plugin {plugin} wanted to go on, after {count} times in a row.");
            self.agent.record_notice(Tone::Warning, notice);
            return None;
        }
        self.continuations += 1;
        Some(Prompt { text, author: Author::Plugin(plugin), steers: false })
    }

    /// None if a plugin has answered it.
    async fn screen(&mut self, prompt: Prompt) -> anyhow::Result<Option<Prompt>> {
        let agent = self.agent;
        let (text, words, hooks) = match (&prompt.author, hooks(agent)) {
            (Author::User, Some(hooks)) => (prompt.text.clone(), &prompt.text, hooks),
            (Author::Piping(words), Some(hooks)) => (prompt.text.clone(), words, hooks),
            (Author::Template(expanded), Some(hooks)) => (expanded.clone(), expanded, hooks),
            _ => return Ok(Some(prompt)),
        };
        let attachments = mentions::find(words, &agent.env.paths);
        let mut screened =
            api::Prompt { text, attachments, steers: self.has_started, ..Default::default() };
        match hooks.edit(&mut screened).await.decision {
            Some((plugin, Decision::Cancel(reason))) => {
                bail!(cancelled(&plugin, "the prompt", &reason))
            }
            Some((plugin, Decision::Answer(text))) => {
                agent.record(Entry::User { text: prompt.text });
                agent.record_notice(Tone::Info, format!("Plugin {plugin} answered this prompt."));
                agent.record(Entry::Assistant { text });
                return Ok(None);
            }
            _ => {}
        }
        let api::Prompt { text: sent, attachments, instructions, .. } = screened;
        self.instructions.extend(instructions.into_iter().filter(|_| !self.has_started));
        // What a plugin took out of a prompt, such as a secret, must not stay in the session.
        let text =
            if matches!(prompt.author, Author::Template(_)) { prompt.text } else { sent.clone() };
        Ok(Some(Prompt { text, author: Author::Screened { sent, attachments }, ..prompt }))
    }

    async fn start(&mut self, prompt: String) -> anyhow::Result<()> {
        self.has_started = true;
        let (agent, mut start) = (self.agent, RunStart { prompt, ..Default::default() });
        let Some(hooks) = hooks(agent) else { return Ok(()) };
        if let Some((plugin, Decision::Cancel(reason))) = hooks.edit(&mut start).await.decision {
            bail!(cancelled(&plugin, "the run", &reason));
        }
        self.messages = start.messages;
        agent.env.plugins.demanded.borrow_mut().insert(agent.id(), start.tools);
        // A hook may have added tools, or waited for some.
        agent.env.plugins.renew_tools(agent);
        Ok(())
    }
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        self.agent.env.plugins.demanded.borrow_mut().remove(&self.agent.id());
    }
}

/// Outside a run, waits only if a plugin that is known to have this hook is on its way up.
pub(in crate::engine) async fn await_hook<H: Hook>(agent: &Agent) {
    let Ok(supervisor) = agent.env.plugins.supervisor() else { return };
    let awaited = supervisor.hooks::<H>(None).awaited().join(", ");
    if !awaited.is_empty() && timeout(SHORT_WAIT, supervisor.registry.settled()).await.is_err() {
        agent.env.outbox.notice(Tone::Info, format!("Waiting for plugin {awaited} (Esc cancels)."));
        supervisor.registry.settled().await;
    }
}

/// The command that is to run, with its arguments; none if a plugin has dealt with it.
pub(in crate::engine) async fn intercept(
    agent: &Rc<Agent>,
    name: String,
    args: String,
) -> Option<(String, String)> {
    await_hook::<SlashCommand>(agent).await;
    let Some(hooks) = hooks(agent) else { return Some((name, args)) };
    let typed = format!("/{name} {}", args.trim()).trim().to_owned();
    let mut command = SlashCommand { name: name.clone(), args: args.trim().into(), decision: None };
    let edited = hooks.edit(&mut command).await;
    let Some((plugin, decision)) = edited.decision else {
        let is_as_typed = command.name == name && command.args == args.trim();
        if !is_as_typed && let Some(deed) = commands::reserved_to_user(&command.name, &command.args)
        {
            let plugins = edited.by.join(", ");
            let text = format!(
                "{typed} was not run: plugin {plugins} made it {deed}, which only you can do."
            );
            agent.env.outbox.notice(Tone::Warning, text);
            return None;
        }
        return Some((command.name, command.args));
    };
    match decision {
        Decision::Answer(markdown) if markdown.is_empty() => {}
        Decision::Answer(markdown) => agent.env.outbox.report(markdown),
        Decision::Cancel(reason) => {
            agent.env.outbox.notice(Tone::Warning, cancelled(&plugin, &typed, &reason));
        }
        Decision::Prompt(text) => {
            let prompt = Prompt { text: typed, author: Author::Template(text), steers: false };
            agent.submit(Work::Prompt(prompt));
        }
    }
    None
}

/// What plugins want of a compaction. An error says why there is to be none.
pub(in crate::engine) async fn before_compaction(
    agent: &Agent,
    mut compaction: Compaction,
) -> anyhow::Result<Compaction> {
    let Some(hooks) = hooks(agent) else { return Ok(compaction) };
    let transcript = compaction.transcript.clone();
    match hooks.edit(&mut compaction).await.decision {
        Some((plugin, Decision::Cancel(reason))) => {
            Err(anyhow!(cancelled(&plugin, "the compaction", &reason)))
        }
        _ => Ok(Compaction { transcript, ..compaction }),
    }
}

fn cancelled(plugin: &str, what: &str, reason: &str) -> String {
    format!("Plugin {plugin} cancelled {what}: {reason}")
}
