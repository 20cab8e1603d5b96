//! The sessions that the user has open: the one on screen, and those that go on behind it.

use std::{collections::HashMap, mem, rc::Rc};

use super::{agent::Agent, drafts, grants::Grants, session::Session};
use crate::protocol::Standing;

pub(super) struct Roots {
    shown: Rc<Agent>,
    behind: Vec<Rc<Agent>>,
    /// By session. A session that is opened again must not come back in another's mode.
    closed: HashMap<String, Rc<Grants>>,
}

impl Roots {
    pub fn new(shown: Rc<Agent>) -> Self {
        Self { shown, behind: Vec::new(), closed: HashMap::new() }
    }

    pub fn shown(&self) -> Rc<Agent> {
        self.shown.clone()
    }

    pub fn all(&self) -> Vec<Rc<Agent>> {
        [&self.shown].into_iter().chain(&self.behind).cloned().collect()
    }

    /// An agent for a session that is not open, to be brought to the front.
    pub fn agent_for(&mut self, session: Session) -> Rc<Agent> {
        let earlier = self.closed.remove(&session.info().id);
        let grants = earlier.unwrap_or_else(|| Rc::new(self.shown.grants.handed_on()));
        grants.restore(session.state.mode);
        Agent::with_grants(&self.shown.env, session, None, grants)
    }

    /// The session that it displaces stays open only while it has work.
    pub fn bring_to_front(&mut self, agent: Rc<Agent>) {
        self.behind.retain(|it| !Rc::ptr_eq(it, &agent));
        let previous = mem::replace(&mut self.shown, agent);
        if !Rc::ptr_eq(&previous, &self.shown) {
            self.behind.push(previous.clone());
            if previous.standing() == Standing::Open {
                self.close(&previous);
            }
        }
    }

    /// Lets go of a session that is not the one on screen.
    pub fn close(&mut self, agent: &Rc<Agent>) {
        self.behind.retain(|it| !Rc::ptr_eq(it, agent));
        agent.save();
        drafts::leave(agent);
        agent.env.plugins.tell(Some(agent), || alta_plugin_api::Event::SessionClosed);
        agent.env.board.remove(&agent.id());
        self.closed.insert(agent.id(), agent.grants.clone());
    }
}
