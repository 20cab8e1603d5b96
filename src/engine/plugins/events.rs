//! What happens in the engine, in the terms of the plugins that observe it.

use std::rc::Rc;

use alta_plugin_api::{self as api, Delta};

use crate::{
    engine::agent::Agent,
    protocol::{Entry, Event, RunOutcome, Stream, ToolOutcome},
    providers::{Model, ProviderError, Response},
};

/// Passes on what a session shows its front end.
pub(in crate::engine) fn observe(agent: &Agent, event: &Event) {
    let plugins = &agent.env.plugins;
    match event {
        Event::Entry(added) => observe_entry(agent, added),
        Event::ToolStarted(heading) => plugins.tell(Some(agent), || api::Event::ToolStarted {
            id: heading.id.clone(),
            tool: heading.tool.clone(),
        }),
        Event::RunEnded(outcome) => plugins.tell(Some(agent), || {
            api::Event::RunEnded(match outcome {
                RunOutcome::Done => api::RunOutcome::Done,
                RunOutcome::Stopped => api::RunOutcome::Stopped,
                RunOutcome::Failed | RunOutcome::NoProvider => api::RunOutcome::Failed,
            })
        }),
        Event::Delta { stream, text } => {
            let delta = || Delta { reasoning: *stream == Stream::Reasoning, text: text.clone() };
            plugins.supervisor.get().inspect(|it| it.tell_delta(agent.id(), delta));
        }
        _ => {}
    }
}

pub(in crate::engine) fn observe_entry(agent: &Agent, added: &Entry) {
    agent.env.plugins.tell(Some(agent), || api::Event::Entry(entry(added.clone())));
}

/// Tells of the session's model, unless it is the one that it had.
pub(in crate::engine) fn observe_model(agent: &Agent, previous: Option<Rc<Model>>) {
    let [previous, now] = [previous, agent.model()].map(|model| Some(model?.choice().to_string()));
    if let Some(choice) = now.filter(|now| Some(now) != previous.as_ref()) {
        agent.env.plugins.tell(Some(agent), || api::Event::ModelChanged(choice));
    }
}

pub(in crate::engine) fn observe_response(
    agent: &Agent,
    model: &Model,
    result: &Result<Response, ProviderError>,
) {
    agent.env.plugins.tell(Some(agent), || match result {
        Err(error) => api::Event::ProviderFailed(error.to_string()),
        Ok(Response { usage, .. }) => api::Event::Response {
            model: model.origin(),
            usage: api::Usage {
                input: usage.input,
                cached: usage.cache_read,
                output: usage.output,
                cost: usage.cost,
            },
        },
    });
}

pub(super) fn entry(entry: Entry) -> api::Entry {
    match entry {
        Entry::User { text } => api::Entry::User(text),
        Entry::Assistant { text } => api::Entry::Assistant(text),
        Entry::Reasoning { text } => api::Entry::Reasoning(text),
        Entry::Notice { text, .. } | Entry::Report { text } => api::Entry::Notice(text),
        Entry::Card(card) => api::Entry::Notice(card.card.markdown),
        Entry::Tool(card) => api::Entry::Tool {
            id: card.heading.id,
            tool: card.heading.tool,
            subject: card.heading.subject,
            succeeded: card.outcome == ToolOutcome::Done,
            details: card.details,
        },
    }
}
