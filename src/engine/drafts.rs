//! Keeping what the user has typed, so that no hangup or crash loses it.

use super::{agent::Agent, env::Env};
use crate::store::Claim;

pub(super) fn keep(agent: &Agent, text: &str) {
    let env = &agent.env;
    if let Err(error) = env.store.set_draft(&agent.id(), &env.paths.project, text) {
        tracing::warn!("cannot save the draft: {error:#}");
    }
}

/// Keeps text that goes back to the prompt, since nobody may be there to get it.
pub(super) fn put_back(agent: &Agent, text: &str) {
    if agent.env.questions.is_interactive() {
        let draft = agent.env.store.draft(&agent.id()).unwrap_or_default();
        keep(agent, format!("{text}\n{draft}").trim_end());
    }
}

/// The draft of a session that is left empty goes along in the prompt, and so is not kept here.
pub(super) fn leave(agent: &Agent) {
    if agent.session().is_empty() {
        keep(agent, "");
    }
}

/// Gives a new session the draft of one that ended before its first prompt.
pub(super) fn adopt_orphan(env: &Env, session: &str) -> anyhow::Result<()> {
    let mut mere_drafts = env.store.mere_drafts(&env.paths.project)?.into_iter();
    let orphan = mere_drafts.find(|id| Claim::holder(&env.paths, id).is_none());
    orphan.map_or(Ok(()), |orphan| env.store.move_draft(&orphan, session))
}
