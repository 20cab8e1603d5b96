//! Sub-agents. They share their parent's permissions and hooks, and work only while its run lasts.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use anyhow::{Context, anyhow, ensure};

use super::{
    agent::Agent,
    inbox::{Author, Prompt, Work},
    instructions::aside,
    session::Session,
};
use crate::{
    protocol::{Entry, Event, RunOutcome, Tone, ToolBody, ToolCard, ToolHeading, ToolOutcome},
    providers::{Message, Usage},
    tools::excerpt,
};

const MAX_DEPTH: usize = 2;
/// Under one of the user's sessions, at any depth.
const MAX_AT_ONCE: usize = 8;
const MAX_IN_A_RUN: usize = 32;
const ANSWER_LIMIT: usize = 24_000;
const BRIEFING: &str =
    "You are a sub-agent. The agent that asked sees only your last message, so make it complete.";

/// The children that one agent's current run has dealt with.
#[derive(Default)]
pub(super) struct Children(RefCell<Vec<Rc<Child>>>);

pub(super) struct Child {
    pub agent: Rc<Agent>,
    /// Its card in the parent's timeline says what it was asked.
    task: RefCell<String>,
    outcome: Cell<RunOutcome>,
    failure: RefCell<String>,
    /// Its usage when the parent's was last brought up to date.
    counted: Cell<Usage>,
}

impl Children {
    pub fn create(&self, parent: &Rc<Agent>, task: String) -> anyhow::Result<Rc<Child>> {
        ensure!(
            parent.depth() < MAX_DEPTH,
            "sub-agents nest only {MAX_DEPTH} deep; do it yourself"
        );
        let child = self.adopt(parent, Session::create(&parent.env, Some(parent.id()))?)?;
        child.send(parent, task)?;
        Ok(child)
    }

    /// One of the parent's own, be it of an earlier run.
    pub fn find(&self, parent: &Rc<Agent>, id: &str) -> anyhow::Result<Rc<Child>> {
        if let Some(child) = self.of_this_run(id) {
            return Ok(child);
        }
        let stored = parent.env.store.children(&parent.id())?.into_iter().find(|it| it.id == id);
        let info = stored.with_context(|| format!("you have no sub-agent `{id}`"))?;
        self.adopt(parent, Session::open(&parent.env, info)?)
    }

    pub fn of_this_run(&self, id: &str) -> Option<Rc<Child>> {
        self.0.borrow().iter().find(|child| child.agent.id() == id).cloned()
    }

    /// How many are at work, at any depth.
    pub fn busy(&self) -> usize {
        let of =
            |child: &Rc<Child>| usize::from(child.agent.is_busy()) + child.agent.children.busy();
        self.0.borrow().iter().map(of).sum()
    }

    /// At the end of the parent's run.
    pub async fn dismiss(&self) {
        let all = self.0.borrow().clone();
        all.iter().for_each(|child| child.agent.interrupt());
        for child in all {
            child.agent.queue.idle().await;
        }
        self.0.take();
    }

    /// What a child would have shown a front end.
    pub fn observe(&self, parent: &Rc<Agent>, id: &str, event: Event) {
        let Some(child) = self.of_this_run(id) else { return };
        match event {
            Event::ToolStarted(ToolHeading { verb, subject, .. }) => {
                let text = format!("{verb} {}\n", subject.lines().next().unwrap_or_default());
                parent.emit(Event::ToolOutput { id: id.into(), text });
            }
            Event::Entry(Entry::Tool(card)) if card.outcome == ToolOutcome::Refused => {
                parent.record(Entry::Tool(card));
            }
            Event::Entry(Entry::Notice { tone: Tone::Error, text }) => {
                _ = child.failure.replace(text)
            }
            Event::RunEnded(outcome) if !child.agent.queue.has_steering() => {
                child.ended(parent, outcome)
            }
            _ => {}
        }
    }

    fn adopt(&self, parent: &Rc<Agent>, session: Session) -> anyhow::Result<Rc<Child>> {
        ensure!(
            self.0.borrow().len() < MAX_IN_A_RUN,
            "a run has at most {MAX_IN_A_RUN} sub-agents"
        );
        let child = Rc::new(Child {
            counted: Cell::new(session.state.usage),
            agent: Agent::new(&parent.env, session, Some(parent)),
            task: RefCell::default(),
            outcome: Cell::new(RunOutcome::Done),
            failure: RefCell::default(),
        });
        self.0.borrow_mut().push(child.clone());
        Ok(child)
    }
}

impl Child {
    /// Steers it if it is at work, and else sets it to work.
    pub fn send(&self, parent: &Rc<Agent>, text: String) -> anyhow::Result<()> {
        ensure!(parent.is_busy(), "sub-agents work only during a run");
        if !self.agent.is_busy() {
            let busy = parent.with_root(|root| root.children.busy());
            ensure!(busy < MAX_AT_ONCE, "{MAX_AT_ONCE} sub-agents are at work; wait for one");
            self.task.replace(text.lines().next().unwrap_or_default().chars().take(100).collect());
            parent.emit(Event::ToolStarted(self.heading()));
        }
        let is_new = self.agent.session().messages().is_empty() && !self.agent.is_busy();
        let sent = if is_new { format!("{}\n\n{text}", aside(BRIEFING)) } else { text.clone() };
        self.agent.submit(Work::Prompt(Prompt {
            text,
            author: Author::Parent(sent),
            steers: true,
        }));
        Ok(())
    }

    pub fn state(&self) -> &'static str {
        match self.outcome.get() {
            _ if self.agent.is_busy() => "running",
            RunOutcome::Done => "done",
            RunOutcome::Stopped => "aborted",
            RunOutcome::Failed | RunOutcome::NoProvider => "failed",
        }
    }

    /// Waits for its answer, which the parent then does not get a second time.
    pub async fn result(&self, parent: &Agent) -> anyhow::Result<String> {
        self.agent.queue.idle().await;
        parent.queue.withdraw(&self.report());
        self.answer()
    }

    fn answer(&self) -> anyhow::Result<String> {
        match (self.outcome.get(), self.agent.session().messages().last()) {
            (RunOutcome::Done, Some(Message::Assistant(reply))) => {
                Ok(excerpt(reply.text().trim(), ANSWER_LIMIT))
            }
            (RunOutcome::Done | RunOutcome::Stopped, _) => {
                Err(anyhow!("it was stopped before it answered"))
            }
            _ => Err(anyhow!("it failed: {}", self.failure.borrow())),
        }
    }

    fn report(&self) -> String {
        let id = self.agent.id();
        match self.answer() {
            Ok(answer) => format!("Sub-agent {id} has answered:\n{answer}"),
            Err(error) => format!("Sub-agent {id} has ended: {error}"),
        }
    }

    fn ended(&self, parent: &Rc<Agent>, outcome: RunOutcome) {
        self.outcome.set(outcome);
        let usage = self.agent.session().state.usage;
        parent.session_mut().state.usage += usage.since(self.counted.replace(usage));
        let (outcome, text) = match self.answer() {
            Ok(answer) => (ToolOutcome::Done, answer),
            Err(_) if outcome == RunOutcome::Stopped => (ToolOutcome::Stopped, String::new()),
            Err(error) => (ToolOutcome::Failed, error.to_string()),
        };
        let (heading, body) = (self.heading(), ToolBody::Output(text));
        parent.record(Entry::Tool(ToolCard {
            summary: heading.id.clone(),
            heading,
            outcome,
            body,
            details: Default::default(),
        }));
        if outcome != ToolOutcome::Stopped {
            parent.tell(self.report());
        }
    }

    fn heading(&self) -> ToolHeading {
        let (id, subject) = (self.agent.id(), self.task.borrow().clone());
        ToolHeading { id, tool: "alta".into(), verb: "Agent".into(), subject }
    }
}
