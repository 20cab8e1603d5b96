//! Another agent as the provider. It keeps its own loop, tools and login, so a whole turn of its is one
//! response to ours.

mod bridge;
mod foreign;
mod link;
mod process;
mod turn;

use std::{cell::RefCell, rc::Rc};

use agent_client_protocol::v1::schema::{ContentBlock, ImageContent, StopReason};
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

pub(super) use self::foreign::ForeignCall;
use self::link::Link;
use super::{
    agent::Agent,
    calls::Calls,
    compaction::transcript,
    instructions::aside,
    turn::{Halt, unless_stopped},
};
use crate::{
    policy::Access,
    providers::{AgentCommand, Block, BlockKind, Finish, Message, Model, Reply, Response, Usage},
    tools::excerpt,
};

/// Of a conversation that the other agent was not part of, in bytes.
const HANDOVER_LIMIT: usize = 100_000;

/// The other agent's process, between its turns.
#[derive(Default)]
pub(super) struct Remote(RefCell<Option<Link>>);

/// Where a session stands with the other agent. It is stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Bookmark {
    provider: String,
    session: String,
    /// How many of our messages it knows.
    seen: usize,
}

impl Remote {
    pub fn close(&self) {
        self.0.take();
    }
}

/// Sends it what it has not seen, and shows its turn.
pub(super) async fn ask(
    calls: &Rc<Calls>,
    model: &Model,
    command: &AgentCommand,
    cancel: &CancellationToken,
) -> Result<Response, Halt> {
    let agent = calls.agent();
    let link = connect(agent, model, command, cancel).await?;
    // It need not ask before it changes a file.
    let anything = Access::Unknown { reason: String::new() };
    unless_stopped(cancel, agent.undo.cover_or_warn(agent, &anything)).await?;
    agent.session_mut().state.model = Some(model.choice().to_string());
    let prompt = unseen(agent, link.takes_images);
    let (text, reason) = turn::run(calls, model, link, prompt, cancel).await?;

    let mut session = agent.session_mut();
    let seen = session.messages().len() + 1;
    session.state.remote.iter_mut().for_each(|bookmark| bookmark.seen = seen);
    let block = Block { kind: BlockKind::Text(text), opaque: ().into() };
    let reply = Reply { origin: model.origin(), blocks: vec![block] };
    let finish = match reason {
        StopReason::MaxTokens | StopReason::MaxTurnRequests => Finish::Length,
        StopReason::Refusal => Finish::Withheld("the agent refused".into()),
        StopReason::Cancelled => {
            session.push(Message::Assistant(reply));
            return Err(Halt::Stopped);
        }
        _ => Finish::Complete,
    };
    Ok(Response { reply, finish, usage: Usage::default() })
}

/// Passes `/compact` on.
pub(super) async fn compact(
    agent: &Rc<Agent>,
    model: &Model,
    command: &AgentCommand,
    focus: &str,
    cancel: &CancellationToken,
) -> Result<(), Halt> {
    let link = connect(agent, model, command, cancel).await?;
    agent.set_activity("Compacting");
    let (calls, line) = (Calls::new(agent, cancel.clone()), format!("/compact {focus}"));
    match turn::run(&calls, model, link, vec![line.trim().into()], cancel).await? {
        (_, StopReason::Cancelled) => Err(Halt::Stopped),
        _ => Ok(()),
    }
}

async fn connect(
    agent: &Agent,
    model: &Model,
    command: &AgentCommand,
    cancel: &CancellationToken,
) -> Result<Link, Halt> {
    let link = match agent.remote.0.take().filter(|link| link.serves(model)) {
        Some(link) => link,
        None => {
            agent.set_activity(&format!("Starting {}", model.provider().name()));
            unless_stopped(cancel, Link::open(agent, model, command)).await??
        }
    };
    agent.set_activity("Thinking");
    Ok(unless_stopped(cancel, link.in_mode(agent)).await??)
}

/// The latest prompts word for word, after an account of any turns that another model took.
fn unseen(agent: &Agent, takes_images: bool) -> Vec<ContentBlock> {
    let session = agent.session();
    let seen = session.state.remote.as_ref().map_or(0, |bookmark| bookmark.seen);
    let unseen = session.messages().get(seen..).unwrap_or(session.messages());
    let latest =
        unseen.iter().rposition(|it| !matches!(it, Message::User(_))).map_or(0, |at| at + 1);
    let (earlier, latest) = unseen.split_at(latest);
    let mut blocks = Vec::new();
    if !earlier.is_empty() {
        let account = excerpt(&transcript(earlier), HANDOVER_LIMIT);
        blocks.push(
            aside(&format!("The conversation so far, with another agent:\n\n{account}")).into(),
        );
    }
    for message in latest {
        let Message::User(content) = message else { continue };
        blocks.push(content.text.as_str().into());
        let images = content.images.iter().filter(|_| takes_images);
        blocks.extend(
            images.map(|it| ContentBlock::Image(ImageContent::new(&it.base64, &it.media_type))),
        );
    }
    blocks
}
