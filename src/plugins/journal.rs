//! What is noted of one plugin in this launch: its log, its last problems, and what its hooks cost.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
    time::Duration,
};

use super::{env::Env, runtime::Log};
use crate::protocol::Tone;

const MAX_PROBLEMS: usize = 5;

pub(super) struct Journal {
    env: Rc<Env>,
    pub log: Rc<Log>,
    problems: RefCell<Vec<String>>,
    hooks: Cell<(u64, Duration)>,
}

impl Journal {
    pub fn new(env: Rc<Env>, id: &str) -> Self {
        let (problems, hooks) = Default::default();
        Self { log: Rc::new(Log::new(env.clone(), id)), env, problems, hooks }
    }

    /// Keeps a problem for the report and the log. Returns it as kept.
    pub fn note(&self, problem: &str) -> String {
        self.log.note(problem);
        let problem = self.log.redact(problem);
        self.list(problem.clone());
        problem
    }

    /// Notes a problem, and tells the user too.
    pub fn warn(&self, problem: &str) {
        self.env.host.notice(Tone::Warning, self.note(problem));
    }

    /// Keeps a problem for the report alone.
    pub fn list(&self, problem: String) {
        let mut problems = self.problems.borrow_mut();
        problems.retain(|earlier| *earlier != problem);
        problems.push(problem);
        let excess = problems.len().saturating_sub(MAX_PROBLEMS);
        problems.drain(..excess);
        self.env.changed();
    }

    pub fn problems(&self) -> Vec<String> {
        self.problems.borrow().clone()
    }

    pub fn forget_problems(&self) {
        self.problems.take();
        self.env.changed();
    }

    pub fn count_hook(&self, time: Duration) {
        self.hooks.update(|(calls, total)| (calls + 1, total + time));
    }

    /// How often its hooks were called, and how long they took in all.
    pub fn hooks(&self) -> (u64, Duration) {
        self.hooks.get()
    }
}
