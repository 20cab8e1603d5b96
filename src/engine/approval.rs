//! Whether a call may run: the policy's ruling, and the user's answer where that is needed.

use std::{
    cell::{Cell, RefCell},
    collections::HashSet,
    path::PathBuf,
    rc::Rc,
};

use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use super::{agent::Agent, calls::Call, plugins};
use crate::{
    policy::{Access, Confinement, Decision, Request, Ruling},
    protocol::{Answer, Approval, Form, Subject, ToolHeading},
    tools::Workspace,
};

/// The most rules that one answer can give, since the user must see all that they allow.
const MAX_OFFERED_RULES: usize = 5;

#[derive(Default)]
pub(super) struct Permit {
    pub confinement: Confinement,
    pub read_only: bool,
    /// Where the user has approved what it does, which thus keeps the project trusted.
    vouched_for: Vec<PathBuf>,
}

/// What a call would do, whoever is to run it.
pub(super) struct Proposal<'a> {
    pub call: &'a Call,
    pub heading: &'a ToolHeading,
    pub access: Access,
    /// What the user is asked to approve. An error means that it could not run anyway.
    pub preview: &'a dyn Fn(&Workspace) -> anyhow::Result<Subject>,
}

pub(super) enum Refusal {
    /// The call itself is at fault.
    Invalid(anyhow::Error),
    /// With the words that the model is to read.
    Forbidden(String),
    Stopped,
}

impl Refusal {
    pub fn by_policy(reason: &str) -> Self {
        Self::Forbidden(format!("Refused: {reason}."))
    }
}

/// The approvals of one run.
pub(super) struct Approvals {
    agent: Rc<Agent>,
    cancel: CancellationToken,
    /// The plugins that the user has let the agent edit and build in this run.
    plugins: RefCell<HashSet<PathBuf>>,
    /// Whether the sandbox knows the project as it is now, and if so, well enough for writing.
    surveyed: Cell<Option<bool>>,
}

impl Approvals {
    pub fn new(agent: Rc<Agent>, cancel: CancellationToken) -> Self {
        Self { agent, cancel, plugins: RefCell::default(), surveyed: Cell::new(None) }
    }

    pub async fn permit(&self, proposal: &Proposal<'_>) -> Result<Permit, Refusal> {
        let (env, Proposal { call, heading, access, .. }) = (&self.agent.env, proposal);
        let has_sandbox = matches!(access, Access::Command(_))
            && !call.caller.runs_it
            && env.shell.sandbox(&self.agent).is_some();
        let Ruling { decision, confinement, read_only } = self.judge(proposal, has_sandbox).await?;
        let sandboxed = confinement != Confinement::None;
        let request = match decision {
            Decision::Deny(reason) => return Err(Refusal::by_policy(&reason)),
            Decision::Allow => None,
            Decision::Ask(request) => Some(request),
            Decision::AllowIfUndoable(request) => {
                let covering = self.agent.undo.cover(&self.agent, access);
                let covered =
                    self.cancel.run_until_cancelled(covering).await.ok_or(Refusal::Stopped)?;
                covered.err().map(|reason| Request { reason, ..request })
            }
        };
        let mut request = request.filter(|_| !call.caller.as_user);
        if let Some(question) = &request {
            let leaves_sandbox = has_sandbox && !sandboxed;
            let hooks = plugins::permits(&self.agent, call, access, question, leaves_sandbox);
            let answer = self.cancel.run_until_cancelled(hooks).await.ok_or(Refusal::Stopped)?;
            if answer.map_err(|blocked| Refusal::Forbidden(blocked.to_string()))? {
                request = None;
            }
        }
        if let Some(request) = &request {
            let covered = request
                .plugin
                .as_ref()
                .is_some_and(|folder| self.plugins.borrow().contains(folder));
            if !covered {
                self.ask(heading, self.subject(proposal)?, request).await?;
            }
            self.plugins.borrow_mut().extend(request.plugin.clone());
        }
        if !read_only && !call.caller.runs_it {
            self.cancel
                .run_until_cancelled(self.agent.undo.cover_or_warn(&self.agent, access))
                .await;
        }
        self.survey_for(sandboxed, !read_only, access).await?;
        if !read_only {
            // Even after a power cut, a session has every call that may have changed something.
            env.flushes.done().await;
        }
        let vouched_for = if request.is_some() { self.vouched_for(access) } else { Vec::new() };
        Ok(Permit { confinement, read_only, vouched_for })
    }

    /// On another thread if that may take long, which for most calls it cannot.
    async fn judge(&self, proposal: &Proposal<'_>, has_sandbox: bool) -> Result<Ruling, Refusal> {
        let (policy, mode) = (self.agent.policy(), self.agent.mode());
        let Proposal { heading, access, .. } = proposal;
        if !policy.may_walk_for(access) {
            return Ok(policy.judge(&heading.tool, &heading.subject, access, mode, has_sandbox));
        }
        let (ToolHeading { tool, subject, .. }, access) = ((*heading).clone(), access.clone());
        self.off_thread(move || policy.judge(&tool, &subject, &access, mode, has_sandbox)).await
    }

    /// For a check that may walk the disk. The user can stop the wait for it.
    pub async fn off_thread<T: Send + 'static>(
        &self,
        check: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Refusal> {
        let checked = self.cancel.run_until_cancelled(spawn_blocking(check)).await;
        checked.ok_or(Refusal::Stopped)?.map_err(|error| Refusal::Invalid(error.into()))
    }

    /// Once in a run, and again after a command outside the sandbox, which may have fetched anything.
    async fn survey_for(
        &self,
        sandboxed: bool,
        writes: bool,
        access: &Access,
    ) -> Result<(), Refusal> {
        if sandboxed && self.surveyed.get() < Some(writes) {
            let survey =
                self.cancel.run_until_cancelled(self.agent.env.shell.survey(&self.agent, writes));
            survey.await.ok_or(Refusal::Stopped)?.map_err(Refusal::Invalid)?;
            self.surveyed.set(Some(writes));
        } else if !sandboxed && writes && matches!(access, Access::Command(_)) {
            self.surveyed.take();
        }
        Ok(())
    }

    /// The user has seen only the edit, so not where something else has changed before it.
    fn vouched_for(&self, access: &Access) -> Vec<PathBuf> {
        match access {
            Access::Write(places) => {
                let files = places.iter().map(|place| place.real().to_owned());
                files.filter(|file| self.agent.env.settings.vouches_for(file)).collect()
            }
            Access::BuildPlugin { folder } => vec![folder.clone()],
            _ => Vec::new(),
        }
    }

    /// After the call: a change to the project's own files that the user approved keeps it trusted.
    pub fn settle(&self, permit: &Permit) {
        let env = &self.agent.env;
        let renewed = permit.vouched_for.iter().try_for_each(|it| env.settings.approve_change(it));
        renewed.unwrap_or_else(|error| env.outbox.error(&error));
    }

    fn subject(&self, proposal: &Proposal) -> Result<Subject, Refusal> {
        let (policy, places) = (self.agent.policy(), proposal.access.places());
        match (proposal.preview)(&self.agent.workspace) {
            // The error may quote the file, which the model has no leave to read yet.
            Err(_) if places.iter().any(|place| policy.is_guarded_credential(place)) => {
                Ok(Subject::Text(proposal.heading.subject.clone()))
            }
            other => other.map_err(Refusal::Invalid),
        }
    }

    async fn ask(
        &self,
        heading: &ToolHeading,
        subject: Subject,
        request: &Request,
    ) -> Result<(), Refusal> {
        let env = &self.agent.env;
        let offered = if request.rules.len() > MAX_OFFERED_RULES { &[] } else { &*request.rules };
        let rules: Vec<_> = offered.iter().map(ToString::to_string).collect();
        let mut reason = request.reason.clone();
        if let (Subject::Command(_), "", Some(cause)) =
            (&subject, reason.as_str(), env.shell.missing_sandbox())
        {
            reason = format!(
                "There is no sandbox: {}.",
                cause.split([';', ':']).next().unwrap_or(cause)
            );
        }
        if !env.questions.is_interactive() {
            let flags: String = rules
                .iter()
                .filter_map(|rule| Some(format!(" --allow {}", shlex::try_quote(rule).ok()?)))
                .collect();
            let remedy = if flags.is_empty() {
                String::new()
            } else {
                format!(" The user can allow it with{flags}")
            };
            return Err(Refusal::Forbidden(format!("Refused: it needs approval, and nobody can give it in this run. {reason}{remedy}").replace(".  ", ". ")));
        }
        let title = match &subject {
            Subject::Command(_) => "Run this command?".into(),
            Subject::Diffs(_) => format!("{} {}?", heading.verb, heading.subject),
            Subject::Text(_) => format!("Allow {}?", heading.tool),
        };
        let title =
            if self.agent.depth() > 0 { format!("A sub-agent asks: {title}") } else { title };
        self.agent.set_activity("Waiting for you");
        let question = self.agent.ask(&title, None, Form::Approval { reason, subject, rules });
        let answer = self.cancel.run_until_cancelled(question).await;
        self.agent.set_activity("Running");
        match answer {
            Some(Answer::Approval(Approval::Once)) => {}
            Some(Answer::Approval(Approval::Session)) => self.agent.grants.allow(offered),
            Some(Answer::Approval(Approval::Always)) => {
                if let Err(error) = env.settings.allow_always(offered) {
                    env.outbox.error(&error);
                    self.agent.grants.allow(offered);
                }
            }
            Some(Answer::Approval(Approval::Deny { feedback })) => {
                let words = if feedback.trim().is_empty() {
                    ".".into()
                } else {
                    format!(", and said: {feedback}")
                };
                return Err(Refusal::Forbidden(format!("The user denied it{words}")));
            }
            _ => {
                self.cancel.cancel();
                return Err(Refusal::Stopped);
            }
        }
        Ok(())
    }
}
