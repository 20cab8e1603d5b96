//! `alta session` and `alta project`.

use std::rc::Rc;

use anyhow::Context as _;
use serde_json::{Value, json};

use super::{Outcome, Records, Verb};
use crate::{
    engine::{agent::Agent, children::Child},
    store::SessionInfo,
    tools::Context,
};

#[derive(clap::Subcommand)]
pub(super) enum Session {
    /// Start a sub-agent on a task. It sees none of this conversation; you are told its answer
    Create { task: String },
    /// Steer a sub-agent, or give it more work
    Send { id: String, text: String },
    /// Whether it is still at work
    Status { id: String },
    /// Wait for its answer
    Result { id: String },
    /// Your sub-agents
    List,
    /// Stop one
    Abort { id: String },
}

impl Verb for Session {
    fn run(self: Box<Self>, agent: Rc<Agent>, context: Context) -> Records {
        Box::pin(async move {
            let (children, mut answer) = (&agent.children, None);
            let find = |id: &str| children.find(&agent, id);
            let child = match *self {
                Self::Create { task } => children.create(&agent, task)?,
                Self::Send { id, text } => {
                    let child = find(&id)?;
                    child.send(&agent, text)?;
                    child
                }
                Self::Status { id } => find(&id)?,
                Self::Result { id } => {
                    let child = find(&id)?;
                    let result = context.cancel.run_until_cancelled(child.result(&agent)).await;
                    answer = Some(result.context("the user stopped it")??);
                    child
                }
                Self::Abort { id } => {
                    let child = find(&id)?;
                    child.agent.interrupt();
                    child.agent.queue.idle().await;
                    child
                }
                Self::List => {
                    let listed = |SessionInfo { id, title, .. }| {
                        let state = children.of_this_run(&id).map_or("idle", |child| child.state());
                        json!({ "type": "session", "id": id, "title": title, "state": state })
                    };
                    return Ok(agent
                        .env
                        .store
                        .children(&agent.id())?
                        .into_iter()
                        .map(listed)
                        .collect());
                }
            };
            Ok(Outcome::from_iter([describe(&child, answer)]))
        })
    }
}

fn describe(child: &Child, answer: Option<String>) -> Value {
    let mut record = json!({ "type": "session", "id": child.agent.id(), "state": child.state() });
    if let Some(answer) = answer {
        record["answer"] = answer.into();
    }
    record
}

#[derive(clap::Subcommand)]
pub(super) enum Project {
    /// The folders that have sessions, the last used first
    List,
}

impl Verb for Project {
    fn run(self: Box<Self>, agent: Rc<Agent>, _context: Context) -> Records {
        Box::pin(async move {
            let current = agent.env.paths.project.to_string_lossy();
            let record = |path: String| json!({ "type": "project", "current": path == current, "path": path });
            Ok(agent.env.store.projects()?.into_iter().map(record).collect())
        })
    }
}
