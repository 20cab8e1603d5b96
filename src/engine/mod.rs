//! The engine: sessions, the agent loop, and the one path of a tool call.
//!
//! It runs on one thread, so its parts share state through `Rc` and `RefCell`. No borrow is held
//! across an `await`.

mod acp;
mod agent;
mod alta;
mod approval;
mod backlog;
mod board;
mod calls;
mod children;
mod commands;
mod compaction;
mod drafts;
mod env;
mod exec;
mod flushes;
mod grants;
mod inbox;
mod instructions;
mod jobs;
mod link;
mod lookups;
mod mentions;
mod outbox;
mod plugins;
mod questions;
mod request;
mod roots;
mod server;
mod session;
mod settings;
mod shell;
mod skills;
mod toolbox;
mod turn;
mod undo;

use std::{cell::RefCell, rc::Rc, time::Duration};

use anyhow::Context;
pub use env::{Options, ProjectFiles, Resume};
pub use link::Link;
pub use plugins::{Adjustments, PluginProviders};
pub use server::serve;
use tokio::{
    runtime::{Builder, LocalOptions},
    task::spawn_local,
    time::timeout,
};

use self::{
    agent::Agent,
    backlog::Backlog,
    env::Env,
    inbox::{Author, Prompt, Work},
    roots::Roots,
    session::Session,
};
use crate::{
    config::Paths,
    protocol::{Event, Request, Tone},
    store::Holder,
};

/// How long a run gets to wind down when the engine ends.
const STOP_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("session {session} is in use by {holder}")]
    InUse { session: String, holder: Holder },
    #[error(transparent)]
    Other(#[from] anyhow::Error),
}

/// One project's engine, with the sessions that the user has open.
pub struct Engine {
    env: Rc<Env>,
    roots: RefCell<Roots>,
    backlog: Backlog,
}

/// Runs `future` on the kind of runtime that an engine needs.
pub fn block_on<T>(future: impl Future<Output = T>) -> std::io::Result<T> {
    let runtime = Builder::new_current_thread().enable_all().build_local(LocalOptions::default())?;
    let result = runtime.block_on(future);
    // A search or a name lookup that was abandoned must not hold up the exit.
    runtime.shutdown_background();
    Ok(result)
}

impl Engine {
    /// Opens the session. Its events go to `link`.
    pub fn start(paths: Paths, options: Options, link: Rc<Link>) -> Result<Rc<Self>, StartError> {
        let env = Rc::new(Env::new(paths, options)?);
        let stored = match &env.options.resume {
            Resume::No | Resume::Pick => None,
            // A script's run in this project must not take the place of the user's own work.
            Resume::Latest
                if env.questions.is_interactive()
                    && let Some(own) = env.store.latest_attended(&env.paths.project)? =>
            {
                Some(own)
            }
            Resume::Latest => env.store.sessions(Some(&env.paths.project), 1)?.pop(),
            Resume::Id(prefix) => Some(env.store.find(prefix)?),
        };
        let none_to_continue = stored.is_none() && env.options.resume == Resume::Latest;
        let session = match stored {
            Some(info) => Session::open(&env, info)?,
            None => Session::create(&env, None)?,
        };
        if env.questions.is_interactive() && session.is_empty() {
            drafts::adopt_orphan(&env, &session.info().id)?;
        }
        let agent = Agent::new(&env, session, None);
        // In the TUI the flag may be that of the launch before a /restart, and the status line shows the mode.
        if env.questions.is_interactive() || env.options.mode.is_none() {
            agent.grants.restore(agent.session().state.mode);
        }
        let roots = RefCell::new(Roots::new(agent));
        let engine = Rc::new(Self { roots, env, backlog: Backlog::default() });
        engine.publish_preferences();
        engine.attach(link, None);
        if none_to_continue {
            engine.env.outbox.notice(
                Tone::Warning,
                "This project has no session to continue, so this is a new one.",
            );
        }
        commands::start_up(&engine)?;
        Ok(engine)
    }

    /// Now, and whenever the config changes.
    fn publish_preferences(&self) {
        let (outbox, mut readings) = (self.env.outbox.clone(), self.env.settings.readings());
        outbox.send(Event::Preferences(readings.borrow().preferences()));
        spawn_local(async move {
            while readings.changed().await.is_ok() {
                outbox.send(Event::Preferences(readings.borrow().preferences()));
            }
        });
    }

    /// Shows a new front end this session, else the last one shown. It displaces any other.
    pub fn attach(&self, link: Rc<Link>, session: Option<&str>) {
        self.env.outbox.attach(link);
        let agent = session.and_then(|id| self.open_session(id)).unwrap_or_else(|| self.agent());
        if agent.id() != self.agent().id() {
            // A command that waits was meant for the other session, and so is its hook's dialog.
            self.backlog.cancel();
        }
        self.show(agent);
        self.env.outbox.send(Event::PromptHistory(session::recent_prompts(&self.env)));
    }

    /// Acts on a request without waiting for anything. `Errand`, `Close` and `Exit` are the caller's.
    pub fn handle(self: &Rc<Self>, request: Request) {
        let Some(request) = self.backlog.admit(request) else { return };
        let (env, agent) = (&self.env, self.agent());
        match request {
            Request::Attach(login) => {
                env.shell.set_login(login.variables);
                env.plugins.resize(login.size);
            }
            Request::Resize(size) => env.plugins.resize(size),
            Request::Prompt { text } => {
                agent.submit(Work::Prompt(Prompt { text, author: Author::User, steers: true }))
            }
            Request::Queue { text } => {
                agent.submit(Work::Prompt(Prompt { text, author: Author::User, steers: false }))
            }
            Request::Draft { text } => drafts::keep(&agent, &text),
            Request::Lookup(lookup) => lookups::answer(self, lookup),
            Request::Unqueue => agent.return_waiting_prompts(),
            Request::Shell { command } => agent.submit(Work::Shell(command)),
            Request::Command { name, args } => commands::begin(self.clone(), name, args),
            Request::Interrupt => {
                self.backlog.cancel();
                if !env.plugins.skip_wait() {
                    agent.interrupt();
                }
            }
            Request::Answer { id, answer } => env.questions.answer(id, answer),
            Request::SetMode(mode) => commands::set_mode(self, mode),
            Request::Plugin(request) => plugins::handle(self, request),
            Request::Exit | Request::Errand(_) | Request::Close { .. } => {}
        }
    }

    /// A prompt of the user's words, followed by text that someone else may have written.
    pub fn prompt_with_input(&self, words: String, input: &str) {
        let text = format!("{words}\n\n{input}").trim().into();
        self.agent().submit(Work::Prompt(Prompt {
            text,
            author: Author::Piping(words),
            steers: true,
        }));
    }

    /// Waits until there is no work left.
    pub async fn idle(&self) {
        self.env.board.until(|| !self.has_work()).await;
    }

    pub fn has_work(&self) -> bool {
        self.backlog.is_closed() || self.agents().iter().any(|agent| agent.has_work())
    }

    /// Waits until a front end that came back would find nothing that the stored sessions lack.
    async fn unneeded(&self) {
        let has_dialog =
            || self.env.questions.has_pending(None) && !self.agent().session().is_empty();
        loop {
            self.env.board.until(|| !self.has_work() && !has_dialog()).await;
            if !self.env.plugins.lasting_tasks_end(self.time_alone()).await {
                return;
            }
        }
    }

    /// How long work may go on unseen.
    fn time_alone(&self) -> Duration {
        self.env.settings.config().sessions.pause_after.0
    }

    /// Stops the work that has gone on unseen for too long.
    fn pause(&self) {
        self.backlog.cancel();
        let time = jiff::SignedDuration::try_from(self.time_alone()).unwrap_or_default();
        for agent in self.agents().iter().filter(|agent| agent.has_work()) {
            let text =
                format!("Paused after {time:#} with nobody attached. Say “go on” to carry on.");
            agent.record_notice(Tone::Warning, text);
            agent.stop_all();
        }
    }

    /// Stops a session and lets go of it. False if it is the only one, which an engine cannot close.
    async fn close(&self, id: &str) -> anyhow::Result<bool> {
        let agent =
            self.open_session(id).context("it is a sub-agent's; stop the one that started it")?;
        let Some(other) = self.agents().into_iter().find(|other| other.id() != id) else {
            return Ok(false);
        };
        agent.stop_all();
        let _ = timeout(STOP_TIMEOUT, self.env.board.until(|| !agent.has_work())).await;
        if self.agent().id() == id {
            self.show(other);
        }
        self.roots.borrow_mut().close(&agent);
        Ok(true)
    }

    /// Stops all work, and saves what it has done.
    pub async fn shut_down(&self) {
        self.backlog.cancel();
        self.agents().iter().for_each(|agent| agent.stop_all());
        let _ = timeout(STOP_TIMEOUT, self.idle()).await;
        for agent in self.agents() {
            agent.remote.close();
            agent.save();
        }
        self.env.plugins.shut_down().await;
        self.env.flushes.done().await;
    }

    /// The agent of the session that the front end shows.
    fn agent(&self) -> Rc<Agent> {
        self.roots.borrow().shown()
    }

    /// Those of all the user's open sessions, without their sub-agents.
    fn agents(&self) -> Vec<Rc<Agent>> {
        self.roots.borrow().all()
    }

    fn open_session(&self, id: &str) -> Option<Rc<Agent>> {
        self.agents().into_iter().find(|agent| agent.id() == id)
    }

    /// Puts a session on screen. The one that was there goes on behind it, if it has work.
    fn show(&self, agent: Rc<Agent>) {
        self.roots.borrow_mut().bring_to_front(agent.clone());
        agent.show();
        self.env.plugins.tell_shown(&agent);
    }

    /// Shows a session that was not open.
    fn switch_to(&self, session: Session) -> anyhow::Result<()> {
        let wanted = self.agent().wanted_model();
        let agent = self.roots.borrow_mut().agent_for(session);
        let adopted = agent.adopt_model(wanted);
        self.show(agent);
        adopted
    }
}
