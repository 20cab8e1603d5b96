//! The engine: sessions, the agent loop, and the one path of a tool call.
//!
//! It runs on one thread, so its parts share state through `Rc` and `RefCell`. No borrow is held
//! across an `await`.

mod agent;
mod alta;
mod approval;
mod calls;
mod commands;
mod compaction;
mod env;
mod inbox;
mod instructions;
mod mentions;
mod outbox;
mod plugins;
mod questions;
mod request;
mod server;
mod session;
mod settings;
mod shell;
mod skills;
mod toolbox;
mod turn;

use std::{cell::RefCell, rc::Rc, time::Duration};

pub use env::{Options, ProjectFiles, Resume};
pub use outbox::Link;
pub use server::serve;
use tokio::task::spawn_local;

use self::{
    agent::Agent,
    env::Env,
    inbox::{Author, Prompt, Work},
    session::Session,
};
use crate::{
    config::Paths,
    protocol::{Event, Request, Tone},
    providers::ModelChoice,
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

/// One project's engine, with the session that the front end shows.
pub struct Engine {
    env: Rc<Env>,
    agent: RefCell<Rc<Agent>>,
}

/// Runs `future` on the kind of runtime that an engine needs.
pub fn block_on<T>(future: impl Future<Output = T>) -> std::io::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = tokio::task::LocalSet::new().block_on(&runtime, future);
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
            Resume::Latest => env.store.sessions(Some(&env.paths.project), 1)?.pop(),
            Resume::Id(prefix) => Some(env.store.find(prefix)?),
        };
        let none_to_continue = stored.is_none() && env.options.resume == Resume::Latest;
        let session = match stored {
            Some(info) => Session::open(&env, info)?,
            None => Session::create(&env, None)?,
        };
        let engine = Rc::new(Self { agent: RefCell::new(Agent::new(&env, session, None)), env });
        engine.attach(link);
        if none_to_continue {
            engine.env.outbox.notice(
                Tone::Warning,
                "This project has no session to continue, so this is a new one.",
            );
        }
        commands::start_up(&engine)?;
        Ok(engine)
    }

    /// Shows the session to a new front end, in place of any other.
    pub fn attach(&self, link: Rc<Link>) {
        let agent = self.agent();
        agent.publish_status();
        self.env.outbox.attach(link, agent.view());
        self.env.outbox.send(Event::PromptHistory(session::recent_prompts(&self.env)));
    }

    /// Acts on a request without waiting for anything. `Attach`, `Errand` and `Exit` are the caller's.
    pub fn handle(self: &Rc<Self>, request: Request) {
        let (env, agent) = (&self.env, self.agent());
        match request {
            Request::Attach { size, login_env, .. } => {
                env.shell.set_login(login_env);
                env.plugins.resize(size);
            }
            Request::Resize(size) => env.plugins.resize(size),
            Request::Prompt { text } => {
                agent.submit(Work::Prompt(Prompt { text, author: Author::User, steers: true }))
            }
            Request::Queue { text } => {
                agent.submit(Work::Prompt(Prompt { text, author: Author::User, steers: false }))
            }
            Request::Unqueue => agent.return_waiting_prompts(),
            Request::Shell { command } => agent.submit(Work::Shell(command)),
            Request::Command { name, args } => {
                _ = spawn_local(commands::run(self.clone(), name, args))
            }
            Request::Interrupt if env.plugins.skip_wait() => {}
            Request::Interrupt => agent.interrupt(),
            Request::Answer { id, answer } => env.questions.answer(id, answer),
            Request::SetMode(mode) => {
                env.settings.set_mode(mode);
                agent.publish_status();
            }
            Request::Plugin(request) => plugins::handle(self, request),
            Request::Exit | Request::Errand(_) => {}
        }
    }

    /// Waits until there is no work left.
    pub async fn idle(&self) {
        self.agent().idle().await;
    }

    pub fn is_idle(&self) -> bool {
        !self.agent().is_busy()
    }

    /// Stops all work, and saves what it has done.
    pub async fn shut_down(&self) {
        let agent = self.agent();
        agent.interrupt();
        let _ = tokio::time::timeout(STOP_TIMEOUT, agent.idle()).await;
        agent.save();
        self.env.plugins.shut_down().await;
    }

    fn agent(&self) -> Rc<Agent> {
        self.agent.borrow().clone()
    }

    /// Makes `session` the one that the front end shows. The current one must be idle.
    fn switch_to(&self, session: Session) -> anyhow::Result<()> {
        let (previous, agent) = (self.agent(), Agent::new(&self.env, session, None));
        previous.save();
        self.env.settings.forget_session_rules();
        self.agent.replace(agent.clone());
        self.env.outbox.send(Event::Session(agent.view()));
        agent.adopt_model(
            previous.model().and_then(|model| model.choice().parse::<ModelChoice>().ok()),
        )
    }
}
