//! The checkpoint of the turn that is under way, which a session shares with its sub-agents.

use std::{
    cell::RefCell,
    sync::{Arc, Mutex},
};

use anyhow::{anyhow, ensure};
use tokio::task::spawn_blocking;

use super::agent::Agent;
use crate::{
    checkpoints::Checkpoint,
    policy::{Access, Place},
    protocol::Tone,
};

#[derive(Default)]
pub(super) struct Undo {
    /// It is worked on off the engine's thread, by work that goes on if the run is stopped.
    open: RefCell<Option<Arc<Mutex<Option<Checkpoint>>>>>,
    /// Why this turn has no checkpoint of the whole project. It is not tried again in the turn.
    failure: RefCell<Option<String>>,
    /// The last failure that the user was told of.
    told: RefCell<String>,
}

impl Undo {
    /// Saves what a call with this access could change. The error is a sentence for the user.
    pub async fn cover(&self, agent: &Agent, access: &Access) -> Result<(), String> {
        let files: Option<Vec<_>> = match access {
            Access::Write(places) => {
                Some(places.iter().flat_map(Place::both).map(Into::into).collect())
            }
            Access::Command(_) | Access::PluginTool { .. } | Access::Unknown { .. } => None,
            _ => return Ok(()),
        };
        if let (None, Some(failure)) = (&files, &*self.failure.borrow()) {
            return Err(failure.clone());
        }
        let (paths, policy) = (agent.env.paths.clone(), agent.policy());
        let filter = policy.read_filter(&Place::new(paths.project.clone()));
        let (is_whole, may_walk) = (files.is_none(), policy.project_is_writable());
        let open = self.open.borrow_mut().get_or_insert_default().clone();
        let covered = off_thread(open, move |slot| {
            ensure!(may_walk || !is_whole, "the home folder is no project");
            let checkpoint = match slot {
                Some(checkpoint) => checkpoint,
                None => slot.insert(Checkpoint::begin(&paths, filter)?),
            };
            match files {
                Some(files) => checkpoint.cover_files(&files),
                None => checkpoint.cover_tree(),
            }
        });
        covered.await.map_err(|error| {
            let failure = format!("It cannot be undone: {error:#}.");
            self.failure.replace(is_whole.then(|| failure.clone()));
            failure
        })
    }

    /// For a call that runs either way. The user hears of each kind of failure once.
    pub async fn cover_or_warn(&self, agent: &Agent, access: &Access) {
        if let Err(failure) = self.cover(agent, access).await
            && self.told.replace(failure.clone()) != failure
        {
            agent.record_notice(Tone::Warning, failure);
        }
    }

    /// Keeps what the turn changed.
    pub async fn close(&self, agent: &Agent) {
        self.failure.take();
        let Some(open) = self.open.take() else { return };
        let (history, title) = (agent.session().history(), agent.session().state.request.clone());
        let title: String = title.lines().next().unwrap_or_default().chars().take(60).collect();
        let closed = off_thread(open, move |slot| {
            slot.take().map_or(Ok(()), |checkpoint| checkpoint.close(&history, &title))
        });
        if let Err(error) = closed.await {
            agent.record_notice(Tone::Warning, format!("This turn cannot be undone: {error:#}."));
        }
    }
}

async fn off_thread(
    open: Arc<Mutex<Option<Checkpoint>>>,
    work: impl FnOnce(&mut Option<Checkpoint>) -> anyhow::Result<()> + Send + 'static,
) -> anyhow::Result<()> {
    spawn_blocking(move || work(&mut *open.lock().map_err(|_| anyhow!("its checkpoint broke"))?))
        .await?
}
