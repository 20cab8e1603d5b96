//! Commands that go on in the background. Each is admitted as a `shell_command` like any other.

use std::{cell::RefCell, rc::Rc, time::Instant};

use anyhow::{Context, ensure};
use tokio::task::spawn_local;
use tokio_util::sync::CancellationToken;

use super::{agent::Agent, calls::Calls};
use crate::{
    protocol::{Entry, ToolCard},
    tools::{Arguments, Excerpt},
};

const MAX_RUNNING: usize = 16;
/// Of the jobs that have ended, only so many are remembered.
const MAX_KEPT: u32 = 64;
const OUTPUT_LIMIT: usize = 16_000;

#[derive(Default)]
pub(super) struct Jobs(RefCell<Vec<Rc<Job>>>);

pub(super) struct Job {
    pub number: u32,
    pub command: String,
    pub started: Instant,
    /// What it has printed since that was last read.
    unread: RefCell<Excerpt>,
    /// How it ended, and all that it printed.
    result: RefCell<Option<(String, String)>>,
    cancel: CancellationToken,
    ended: CancellationToken,
}

impl Jobs {
    /// `asking` ends a wait for approval, but not the job.
    pub async fn start(
        &self,
        agent: &Rc<Agent>,
        mut arguments: Arguments,
        asking: CancellationToken,
    ) -> anyhow::Result<Rc<Job>> {
        ensure!(self.running().len() < MAX_RUNNING, "{MAX_RUNNING} jobs are running; cancel one");
        arguments.insert("timeout_ms".into(), u32::MAX.into());
        let admitted =
            Calls::new(agent, asking).admit_own("shell_command", arguments.into()).await?;
        let job = Rc::new(Job {
            number: self.0.borrow().last().map_or(1, |last| last.number + 1),
            command: admitted.subject().into(),
            started: Instant::now(),
            unread: RefCell::new(Excerpt::new(OUTPUT_LIMIT)),
            result: RefCell::default(),
            cancel: CancellationToken::new(),
            ended: CancellationToken::new(),
        });
        self.0.borrow_mut().retain(|old| old.is_running() || old.number + MAX_KEPT > job.number);
        self.0.borrow_mut().push(job.clone());
        agent.publish_status();
        let (agent, running, writer) = (agent.clone(), job.clone(), job.clone());
        spawn_local(async move {
            let progress =
                Rc::new(move |text: String| writer.unread.borrow_mut().push(text.as_bytes()));
            let calls = Calls::new(&agent, running.cancel.clone());
            let (card, printed) = calls.run_unseen(admitted, progress).await;
            running.end(&agent, card, printed);
        });
        Ok(job)
    }

    pub fn all(&self) -> Vec<Rc<Job>> {
        self.0.borrow().clone()
    }

    pub fn running(&self) -> Vec<Rc<Job>> {
        self.all().into_iter().filter(|job| job.is_running()).collect()
    }

    pub fn find(&self, number: u32) -> anyhow::Result<Rc<Job>> {
        let job = self.all().into_iter().find(|job| job.number == number);
        job.with_context(|| format!("there is no job {number}"))
    }

    pub fn cancel_all(&self) {
        self.running().iter().for_each(|job| job.cancel());
    }

    pub async fn stop_all(&self) {
        self.cancel_all();
        for job in self.running() {
            job.ended().await;
        }
    }
}

impl Job {
    pub fn is_running(&self) -> bool {
        !self.ended.is_cancelled()
    }

    /// "running", "done", or such as "exit 1".
    pub fn state(&self) -> String {
        self.result.borrow().as_ref().map_or("running".into(), |(state, _)| state.clone())
    }

    pub fn cancel(&self) {
        self.cancel.cancel();
    }

    pub async fn ended(&self) {
        self.ended.cancelled().await;
    }

    /// What is new while it runs. After that it is the whole, which the agent is then not told again.
    pub fn read(&self, agent: &Agent) -> String {
        let Some((_, printed)) = &*self.result.borrow() else {
            return self.unread.replace(Excerpt::new(OUTPUT_LIMIT)).text();
        };
        agent.queue.withdraw(&self.report(printed));
        printed.clone()
    }

    fn report(&self, printed: &str) -> String {
        format!("Job {} has ended ({}): {}\n{printed}", self.number, self.state(), self.command)
    }

    fn end(&self, agent: &Rc<Agent>, mut card: ToolCard, printed: String) {
        let state = if card.summary.is_empty() { "done".into() } else { card.summary.clone() };
        self.result.replace(Some((state, printed.clone())));
        card.heading.verb = format!("Job {}", self.number);
        agent.record(Entry::Tool(card));
        agent.save();
        if !self.cancel.is_cancelled() {
            agent.tell(self.report(&printed));
        }
        self.ended.cancel();
        agent.publish_status();
    }
}
