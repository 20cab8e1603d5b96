//! A session at work: it takes one piece of work at a time, and reports what it is doing.

mod model_slot;
mod presence;
mod queue;

use std::{
    cell::{Cell, Ref, RefCell, RefMut},
    path::PathBuf,
    rc::{Rc, Weak},
    sync::Arc,
};

use tokio::task::spawn_local;
use tokio_util::sync::CancellationToken;

use self::{
    model_slot::ModelSlot,
    presence::Presence,
    queue::{Begun, WorkQueue},
};
use super::{
    acp::Remote,
    calls::Calls,
    children::Children,
    compaction,
    env::Env,
    grants::Grants,
    inbox::{Author, Prompt, Work},
    instructions,
    jobs::Jobs,
    plugins,
    session::Session,
    turn::Turn,
    undo::Undo,
};
use crate::{
    policy::Policy,
    protocol::{
        Answer, Entry, Event, Form, OpenSession, PermissionMode, RunOutcome, SessionView, Standing,
        Status, Tone,
    },
    providers::{Catalog, Model, ModelChoice},
    tools::Workspace,
};

pub(super) struct Agent {
    pub env: Rc<Env>,
    pub workspace: Arc<Workspace>,
    pub grants: Rc<Grants>,
    pub undo: Rc<Undo>,
    pub jobs: Jobs,
    /// Where calls have worked since the last step, which may have instructions of its own.
    pub visited: RefCell<Vec<PathBuf>>,
    pub remote: Remote,
    pub children: Children,
    pub model_slot: ModelSlot,
    pub queue: WorkQueue,
    presence: Presence,
    /// The agent that started this one. Only an agent without one is shown.
    parent: Option<Weak<Agent>>,
    session: RefCell<Session>,
    save_failed: Cell<bool>,
}

impl Agent {
    pub fn new(env: &Rc<Env>, session: Session, parent: Option<&Rc<Agent>>) -> Rc<Self> {
        let grants = parent.map(|parent| parent.grants.clone()).unwrap_or_default();
        Self::with_grants(env, session, parent, grants)
    }

    pub fn with_grants(
        env: &Rc<Env>,
        session: Session,
        parent: Option<&Rc<Agent>>,
        grants: Rc<Grants>,
    ) -> Rc<Self> {
        env.plugins.adopt(Rc::new(Self {
            env: env.clone(),
            grants,
            undo: parent.map(|parent| parent.undo.clone()).unwrap_or_default(),
            jobs: Jobs::default(),
            visited: RefCell::default(),
            remote: Remote::default(),
            children: Children::default(),
            workspace: Arc::new(Workspace::new(env.paths.clone())),
            parent: parent.map(Rc::downgrade),
            session: RefCell::new(session),
            model_slot: parent.map(|parent| parent.model_slot.clone()).unwrap_or_default(),
            queue: WorkQueue::default(),
            presence: Presence::new(&env.outbox),
            save_failed: Cell::new(false),
        }))
    }

    pub fn id(&self) -> String {
        self.session().info().id.clone()
    }

    pub fn session(&self) -> Ref<'_, Session> {
        self.session.borrow()
    }

    pub fn session_mut(&self) -> RefMut<'_, Session> {
        self.session.borrow_mut()
    }

    pub fn mode(&self) -> PermissionMode {
        self.grants.mode(&self.env.settings)
    }

    pub fn policy(&self) -> Arc<Policy> {
        self.grants.policy(&self.env.settings)
    }

    /// Asks the user once they look at this session, or at the one that started it.
    pub async fn ask(&self, title: &str, plugin: Option<&str>, form: Form) -> Answer {
        let asked = self.env.questions.put(Some(self.with_root(Self::id)), title, plugin, form);
        self.post_standing();
        let answer = asked.answer().await;
        self.post_standing();
        answer
    }

    pub fn model(&self) -> Option<Rc<Model>> {
        self.model_slot.get()
    }

    /// Uses the model that the session last used, else `fallback`, else the default.
    pub fn adopt_model(self: &Rc<Self>, fallback: Option<ModelChoice>) -> anyhow::Result<()> {
        let last = self.session().state.model.as_ref().and_then(|choice| choice.parse().ok());
        self.change_model(|catalog| {
            self.model_slot.adopt(catalog, last, &fallback.unwrap_or_default())
        })
    }

    pub fn choose_model(self: &Rc<Self>, choice: &ModelChoice) -> anyhow::Result<()> {
        self.change_model(|catalog| self.model_slot.choose(catalog, choice))
    }

    /// What its model is to be. Until that is settled, the launch's choice may yet get a new meaning.
    pub fn wanted_model(&self) -> Option<ModelChoice> {
        self.model_slot.settled().or(self.env.options.model.clone())
    }

    pub fn forget_model(&self) {
        self.model_slot.clear();
        self.publish_status();
    }

    fn change_model(
        self: &Rc<Self>,
        change: impl FnOnce(&Catalog) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let previous = self.model();
        change(&plugins::catalog(&self.env, &self.env.settings.config()))?;
        plugins::observe_model(self, previous);
        self.publish_status();
        let (agent, model) = (Rc::downgrade(self), self.model());
        spawn_local(async move {
            // A failure shows when the model is first asked.
            let _ = model?.describe().await;
            agent.upgrade().map(|agent| agent.publish_status())
        });
        Ok(())
    }

    pub fn submit(self: &Rc<Self>, work: Work) {
        let (agent, mut next) = (self.clone(), self.queue.begin(work));
        if next.is_none() {
            self.post_standing();
            return self.publish_waiting();
        }
        spawn_local(async move {
            while let Some((work, cancel)) = next {
                let outcome = agent.perform(work, cancel).await;
                next = agent.finish(outcome);
            }
        });
    }

    /// Has the model learn this at its next step, which is at once if it is idle.
    pub fn tell(self: &Rc<Self>, text: String) {
        self.submit(Work::Prompt(Prompt { text, author: Author::Engine, steers: true }));
    }

    async fn perform(self: &Rc<Self>, work: Work, cancel: CancellationToken) -> RunOutcome {
        let outcome = match work {
            Work::Prompt(prompt) => Turn::run(self, prompt, cancel).await,
            Work::Shell(command) => Calls::new(self, cancel).run_for_user(command).await,
            Work::Compact(focus) => compaction::on_request(self, &focus, &cancel).await,
        };
        self.children.dismiss().await;
        if !self.is_attended() {
            self.jobs.stop_all().await;
            self.remote.close();
        }
        if self.parent.is_none() {
            self.undo.close(self).await;
        }
        outcome
    }

    /// Ends one piece of work, and begins the next if there is one.
    fn finish(&self, outcome: RunOutcome) -> Option<Begun> {
        if outcome != RunOutcome::Done {
            // What was meant to follow may make no sense now.
            self.return_waiting_prompts();
            // News, as of a job, starts no run, but is there for the next.
            for news in self.queue.clear() {
                instructions::add_aside(self, &news.text);
            }
        }
        self.save();
        self.queue.end();
        self.emit(Event::RunEnded(outcome));
        let next = self.queue.begin_next();
        self.publish_waiting();
        self.publish_status();
        next
    }

    pub fn is_busy(&self) -> bool {
        self.queue.is_busy()
    }

    pub fn interrupt(&self) {
        self.queue.interrupt();
    }

    /// Whether anything of this session goes on. Call [`Self::post_standing`] when that changes.
    pub fn has_work(&self) -> bool {
        self.is_busy() || !self.jobs.running().is_empty()
    }

    /// Ends all that [`Self::has_work`] counts. That may take a moment.
    pub fn stop_all(&self) {
        self.jobs.cancel_all();
        self.remote.close();
        self.interrupt();
    }

    pub fn take_steering(&self) -> Vec<Prompt> {
        let prompts = self.queue.take_steering();
        self.publish_waiting();
        prompts
    }

    pub fn return_waiting_prompts(&self) {
        let texts = self.queue.take_typed();
        if !texts.is_empty() {
            self.emit(Event::RestorePrompt { text: texts.join("\n") });
            self.publish_waiting();
        }
    }

    /// Sends an event to the front end, or a sub-agent's to its parent.
    pub fn emit(&self, event: Event) {
        plugins::observe(self, &event);
        if let Some(parent) = self.parent() {
            return parent.children.observe(&parent, &self.id(), event);
        }
        if let Event::RestorePrompt { text } = &event {
            super::drafts::put_back(self, text);
        }
        self.presence.send(event);
    }

    /// Adds an entry to the timeline, on the screen and in the session.
    pub fn record(&self, entry: Entry) {
        self.session_mut().note(&entry);
        self.emit(Event::Entry(entry));
        self.post_standing();
    }

    pub fn record_notice(&self, tone: Tone, text: impl Into<String>) {
        self.record(Entry::Notice { tone, text: text.into() });
    }

    /// Commits what has been added to the session. A failure is reported once, and tried again each time.
    pub fn save(&self) {
        let saved = self.session_mut().save(&self.env);
        match (self.save_failed.replace(saved.is_err()), saved) {
            (false, Err(error)) => {
                self.env.outbox.error(&error.context("the session is not being saved"))
            }
            (true, Ok(())) => self
                .env
                .outbox
                .notice(Tone::Success, "The session is saved again, with nothing lost."),
            _ => {}
        }
    }

    /// Makes this the session that the front end shows.
    pub fn show(&self) {
        let view = self.session().view(&self.env.store).unwrap_or_else(|error| SessionView {
            id: self.id(),
            tail: vec![Entry::Notice { tone: Tone::Error, text: format!("{error:#}") }],
            omitted: 0,
            draft: String::new(),
        });
        self.presence.show(view, || self.publish_status());
        self.env.questions.show(self.id());
    }

    pub fn standing(&self) -> Standing {
        match () {
            () if self.env.questions.has_pending(Some(&self.id())) => Standing::Waiting,
            () if self.is_busy() => Standing::Running,
            () if self.presence.has_ended_unseen() => Standing::Finished,
            () if self.has_work() => Standing::Jobs,
            () => Standing::Open,
        }
    }

    /// Says how the user's session stands: this one, or the one that started it.
    pub fn post_standing(&self) {
        self.with_root(|root| {
            let (title, standing) = (root.session().info().title.clone(), root.standing());
            root.session().claim.post(standing);
            root.env.board.post(OpenSession {
                id: root.id(),
                title,
                standing,
                has_work: root.has_work(),
            });
        });
    }

    /// How many agents stand between this one and the user.
    pub fn depth(&self) -> usize {
        self.parent().map_or(0, |parent| parent.depth() + 1)
    }

    /// Whether a user can come back to it after its run.
    pub fn is_attended(&self) -> bool {
        self.parent.is_none() && self.env.questions.is_interactive()
    }

    fn parent(&self) -> Option<Rc<Self>> {
        self.parent.as_ref()?.upgrade()
    }

    pub fn with_root<T>(&self, act: fn(&Self) -> T) -> T {
        match self.parent() {
            Some(parent) => parent.with_root(act),
            None => act(self),
        }
    }

    /// Says what the run is doing now.
    pub fn set_activity(&self, label: &str) {
        self.queue.set_activity(label);
        self.publish_status();
    }

    pub fn publish_status(&self) {
        self.post_standing();
        let model = self.model();
        self.emit(Event::Status(Status {
            model: model.as_ref().map(|model| model.label()),
            mode: self.mode(),
            context_used: self.session().state.measured.map_or(0, |(tokens, _)| tokens),
            context_window: model.map_or(0, |model| model.context_window()),
            folder: self.env.paths.cwd.clone(),
            jobs: self.jobs.running().len(),
            activity: self.queue.activity(),
        }));
    }

    fn publish_waiting(&self) {
        self.emit(Event::Waiting(self.queue.waiting()));
    }
}
