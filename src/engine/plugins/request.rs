//! A request to the model as plugins leave it. None of their changes is stored.

use std::rc::Rc;

use alta_plugin_api::{self as api, Instructions, ModelParams, Role, ToolDefinition};

use super::{Run, hooks};
use crate::{
    engine::{agent::Agent, instructions::aside, session::Session, toolbox},
    protocol::Tone,
    providers::{Block, BlockKind, Content, Message, Model, Query, Reply, ToolResult, ToolSpec},
};

/// What the session notes about who rewrites its instructions.
const REWRITERS: &str = "plugins that rewrite";

pub(in crate::engine) struct ModelRequest {
    pub model: Rc<Model>,
    instructions: String,
    tools: Vec<ToolSpec>,
    /// None stands for the session's own.
    messages: Option<Vec<Message>>,
}

impl ModelRequest {
    pub async fn prepare(agent: &Agent, model: &Rc<Model>, run: &Run<'_>) -> Self {
        Self {
            instructions: instructions(agent, run).await,
            tools: tools(agent, model).await,
            messages: messages(agent, run).await,
            model: tuned(agent, model).await.map_or_else(|| model.clone(), Rc::new),
        }
    }

    /// Whether the server's count of tokens can be held against the session's messages.
    pub fn has_all_messages(&self) -> bool {
        self.messages.is_none()
    }

    pub fn messages<'a>(&'a self, session: &'a Session) -> &'a [Message] {
        self.messages.as_deref().unwrap_or(session.messages())
    }

    pub fn encode(&self, agent: &Agent, model: &Model) -> Vec<u8> {
        let session = agent.session();
        model.encode(Query {
            conversation: &session.info().id,
            instructions: &self.instructions,
            tools: &self.tools,
            messages: self.messages(&session),
        })
    }
}

/// The model with the parameters that plugins want, if they want any.
pub(in crate::engine) async fn tuned(agent: &Agent, model: &Model) -> Option<Model> {
    let (hooks, mut params) = (hooks::<ModelParams>(agent)?, model.params());
    hooks.edit(&mut params).await;
    Some(model.with_params(params))
}

async fn instructions(agent: &Agent, run: &Run<'_>) -> String {
    let (roster, own) =
        (agent.env.plugins.roster_of(agent), agent.session().instructions().map(String::from));
    let added = [&roster.system_texts, &roster.developer_texts, &run.instructions];
    let parts: Vec<_> = own.iter().chain(added.into_iter().flatten()).map(String::as_str).collect();
    let mut all = Instructions(parts.join("\n\n"));
    let Some(hooks) = hooks(agent) else { return all.0 };
    let rewriters = hooks.edit(&mut all).await.by.join(", ");
    if !rewriters.is_empty() && agent.session().told(REWRITERS) != Some(&rewriters) {
        agent.record_notice(
            Tone::Info,
            format!("The instructions were rewritten by plugin {rewriters}."),
        );
        agent.session_mut().set_told(REWRITERS.into(), rewriters);
    }
    all.0
}

async fn tools(agent: &Agent, model: &Model) -> Vec<ToolSpec> {
    let specs = toolbox::specs(agent, model);
    let Some(hooks) = hooks(agent) else { return specs };
    let mut definitions: Vec<ToolDefinition> = specs.iter().cloned().map(Into::into).collect();
    hooks.edit(&mut definitions).await;
    let rewritten = |(spec, definition): (ToolSpec, ToolDefinition)| ToolSpec {
        name: spec.name,
        ..definition.into()
    };
    specs.into_iter().zip(definitions).map(rewritten).collect()
}

async fn messages(agent: &Agent, run: &Run<'_>) -> Option<Vec<Message>> {
    if hooks::<Vec<api::Message>>(agent).is_none() && run.messages.is_empty() {
        return None;
    }
    let mut all = agent.session().messages().to_vec();
    // After a compaction the prompt is elsewhere, and no message may part a call from its result.
    let is_prompt = |at: &usize| matches!(all.get(*at), Some(Message::User(_)));
    let at = Some(run.first_message).filter(is_prompt).unwrap_or(0);
    all.splice(at..at, run.messages.iter().map(|text| Message::User(aside(text).into())));
    Some(screened(agent, all).await)
}

/// The messages as plugins let a provider see them.
pub(in crate::engine) async fn screened(agent: &Agent, all: Vec<Message>) -> Vec<Message> {
    let Some(hooks) = hooks::<Vec<api::Message>>(agent) else { return all };
    let mut shown: Vec<_> = all.iter().enumerate().map(|(at, it)| show(it, at)).collect();
    hooks.edit(&mut shown).await;
    shown.into_iter().map(|message| restore(message, &all)).collect()
}

fn show(message: &Message, position: usize) -> api::Message {
    let (role, Content { text, images }, calls) = match message {
        Message::User(content) => (Role::User, content.clone(), Vec::new()),
        Message::Assistant(reply) => {
            (Role::Assistant, reply.text().into(), reply.calls().cloned().map(Into::into).collect())
        }
        Message::ToolResult(ToolResult { call_id, content, is_error }) => {
            (Role::Tool { call: call_id.clone(), failed: *is_error }, content.clone(), Vec::new())
        }
    };
    let images = images.into_iter().map(Into::into).collect();
    api::Message { role, text, images, calls, position: Some(position) }
}

/// What the server wants back of a reply, such as signed reasoning, survives an edit.
fn restore(message: api::Message, originals: &[Message]) -> Message {
    let original = message.position.and_then(|at| Some((at, originals.get(at)?)));
    let earlier = match original {
        Some((at, original)) if show(original, at) == message => return original.clone(),
        Some((_, Message::Assistant(reply))) => reply.clone(),
        _ => Reply::default(),
    };
    let api::Message { role, text, images, calls, .. } = message;
    let content = Content { text, images: images.into_iter().map(Into::into).collect() };
    match role {
        Role::User => Message::User(content),
        Role::Tool { call, failed } => {
            Message::ToolResult(ToolResult { call_id: call, content, is_error: failed })
        }
        Role::Assistant => {
            let block = |kind| {
                let same = earlier.blocks.iter().find(|block| block.kind == kind).cloned();
                same.unwrap_or(Block { kind, opaque: ().into() })
            };
            let thoughts =
                earlier.blocks.iter().filter(|it| matches!(it.kind, BlockKind::Reasoning(_)));
            let calls = calls.into_iter().map(|call| BlockKind::Call(call.into()));
            let said = [BlockKind::Text(content.text)].into_iter().chain(calls).map(block);
            Message::Assistant(Reply {
                blocks: thoughts.cloned().chain(said).collect(),
                origin: earlier.origin,
            })
        }
    }
}
