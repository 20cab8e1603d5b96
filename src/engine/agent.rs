//! A session at work: it takes one piece of work at a time, and reports what it is doing.

use std::{
    cell::{Cell, Ref, RefCell, RefMut},
    path::PathBuf,
    rc::{Rc, Weak},
    sync::Arc,
    time::Instant,
};

use tokio::{sync::Notify, task::spawn_local};
use tokio_util::sync::CancellationToken;

use super::{
    acp::Remote,
    calls::Calls,
    children::Children,
    compaction,
    env::Env,
    grants::Grants,
    inbox::{Author, Inbox, Prompt, Work},
    instructions,
    jobs::Jobs,
    outbox::Feed,
    plugins,
    session::Session,
    turn::Turn,
    undo::Undo,
};
use crate::{
    policy::Policy,
    protocol::{
        Activity, Answer, Entry, Event, Form, OpenSession, PermissionMode, RunOutcome, SessionView,
        Standing, Status, Tone,
    },
    providers::{AGENT_PRESETS, Catalog, Model, ModelChoice},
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
    /// The agent that started this one. Only an agent without one is shown.
    parent: Option<Weak<Agent>>,
    session: RefCell<Session>,
    model: RefCell<Option<Rc<Model>>>,
    inbox: RefCell<Inbox>,
    running: RefCell<Option<Running>>,
    became_idle: Notify,
    save_failed: Cell<bool>,
    feed: Feed,
    /// Whether a run has ended while no front end showed it.
    ended_unseen: Cell<bool>,
}

struct Running {
    cancel: CancellationToken,
    started: Instant,
    label: String,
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
            model: RefCell::new(parent.and_then(|parent| parent.model())),
            inbox: RefCell::default(),
            running: RefCell::new(None),
            became_idle: Notify::new(),
            save_failed: Cell::new(false),
            feed: Feed::default(),
            ended_unseen: Cell::new(false),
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

    pub fn policy(&self) -> Rc<Policy> {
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
        self.model.borrow().clone()
    }

    /// Uses the model that the session last used if it is still there, else `fallback`, else the default.
    pub fn adopt_model(self: &Rc<Self>, fallback: Option<ModelChoice>) -> anyhow::Result<()> {
        let last = self
            .session()
            .state
            .model
            .as_ref()
            .and_then(|choice| choice.parse::<ModelChoice>().ok());
        let available = Catalog::new(&self.env.settings.config(), &self.env.paths).names();
        let agents = AGENT_PRESETS.iter().map(|preset| preset.name);
        match last.filter(|last| {
            available.iter().map(String::as_str).chain(agents).any(|name| last.is_of(name))
        }) {
            Some(last) if self.choose_model(&last).is_ok() => Ok(()),
            _ => self.choose_model(&fallback.unwrap_or_default()),
        }
    }

    pub fn choose_model(self: &Rc<Self>, choice: &ModelChoice) -> anyhow::Result<()> {
        let model =
            plugins::catalog(&self.env, &self.env.settings.config()).model(choice)?.map(Rc::new);
        plugins::observe_model(self, self.model.replace(model.clone()));
        self.publish_status();
        let agent = Rc::downgrade(self);
        spawn_local(async move {
            // A failure shows when the model is first asked.
            let _ = model?.describe().await;
            agent.upgrade().map(|agent| agent.publish_status())
        });
        Ok(())
    }

    pub fn forget_model(&self) {
        self.model.take();
        self.publish_status();
    }

    pub fn submit(self: &Rc<Self>, work: Work) {
        if self.is_busy() {
            self.inbox.borrow_mut().push(work);
            self.post_standing();
            return self.publish_waiting();
        }
        let (agent, mut next) = (self.clone(), Some((work, self.begin())));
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

    /// Takes back what [`Self::tell`] has yet to deliver.
    pub fn withdraw(&self, text: &str) {
        self.inbox.borrow_mut().take(|prompt| !prompt.is_typed() && prompt.text == text);
    }

    fn begin(&self) -> CancellationToken {
        let cancel = CancellationToken::new();
        self.running.replace(Some(Running {
            cancel: cancel.clone(),
            started: Instant::now(),
            label: "Thinking".into(),
        }));
        cancel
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
    fn finish(&self, outcome: RunOutcome) -> Option<(Work, CancellationToken)> {
        if outcome != RunOutcome::Done {
            // What was meant to follow may make no sense now.
            self.return_waiting_prompts();
            // News, as of a job, starts no run, but is there for the next.
            for news in self.inbox.take().take(|prompt| matches!(prompt.author, Author::Engine)) {
                instructions::add_aside(self, &news.text);
            }
        }
        self.save();
        self.running.take();
        self.ended_unseen.set(!self.env.outbox.is_watching(&self.feed));
        self.emit(Event::RunEnded(outcome));
        let next = self.inbox.borrow_mut().pop().map(|work| (work, self.begin()));
        self.publish_waiting();
        self.publish_status();
        self.became_idle.notify_waiters();
        next
    }

    pub fn interrupt(&self) {
        if let Some(running) = &*self.running.borrow() {
            running.cancel.cancel();
        }
    }

    pub fn is_busy(&self) -> bool {
        self.running.borrow().is_some()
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

    pub async fn idle(&self) {
        while self.is_busy() {
            self.became_idle.notified().await;
        }
    }

    pub fn has_steering(&self) -> bool {
        self.inbox.borrow().has_steering()
    }

    pub fn take_steering(&self) -> Vec<Prompt> {
        let prompts = self.inbox.borrow_mut().take_steering();
        self.publish_waiting();
        prompts
    }

    pub fn return_waiting_prompts(&self) {
        let texts = self.inbox.borrow_mut().take_typed();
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
        self.env.outbox.send_from(&self.feed, event);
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
        self.ended_unseen.set(false);
        self.publish_status();
        self.env.outbox.show(&self.feed, view);
        self.env.questions.show(self.id());
    }

    pub fn standing(&self) -> Standing {
        match () {
            () if self.env.questions.has_pending(Some(&self.id())) => Standing::Waiting,
            () if self.is_busy() => Standing::Running,
            () if self.ended_unseen.get() => Standing::Finished,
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
        if let Some(running) = &mut *self.running.borrow_mut() {
            label.clone_into(&mut running.label);
        }
        self.publish_status();
    }

    pub fn publish_status(&self) {
        self.post_standing();
        self.env.outbox.send(Event::Preferences(self.env.settings.config().preferences()));
        let (model, running) = (self.model(), self.running.borrow());
        self.emit(Event::Status(Status {
            model: model.as_ref().map(|model| model.label()),
            mode: self.mode(),
            context_used: self.session().state.measured.map_or(0, |(tokens, _)| tokens),
            context_window: model.map_or(0, |model| model.context_window()),
            folder: self.env.paths.cwd.clone(),
            jobs: self.jobs.running().len(),
            activity: running.as_ref().map(|it| Activity {
                label: it.label.clone(),
                elapsed_ms: it.started.elapsed().as_millis() as u64,
            }),
        }));
    }

    fn publish_waiting(&self) {
        self.emit(Event::Waiting(self.inbox.borrow().waiting()));
    }
}
