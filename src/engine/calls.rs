//! The one path of a tool call:
//! plugins' before-hooks → deny rules → mode and allow rules → plugins' permission hooks → the user →
//! sandbox → run → after-hooks.

mod repeats;
mod stages;

use std::{cell::RefCell, rc::Rc};

use anyhow::{Context, anyhow};
use repeats::Repeats;
pub(super) use stages::Call;
use stages::{Admitted, Finished, bare_heading, heading, new_id, own_call};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::{
    acp::ForeignCall,
    agent::Agent,
    approval::{Approvals, Permit, Refusal},
    instructions,
    plugins::{self, Caller},
    toolbox,
    turn::Halt,
};
use crate::{
    plugins::Blocked,
    policy::Access,
    protocol::{Entry, Event, RunOutcome, ToolBody, ToolCard, ToolHeading, ToolOutcome},
    providers::{Content, Message, ToolCall, ToolResult},
    tools::{self, Action, Arguments, Output},
};

pub(super) const MAX_PARALLEL: usize = 16;
/// The bounds of a result's size in bytes. Between them it is about an eighth of the model's window.
const OUTPUT_LIMITS: (u64, u64) = (1500, 48_000);
/// A result for a plugin or a script takes up no room in the window.
const UNSEEN_OUTPUT_LIMIT: usize = 4 << 20;

/// The tool calls of one run.
pub(super) struct Calls {
    agent: Rc<Agent>,
    cancel: CancellationToken,
    caller: Caller,
    approvals: Approvals,
    repeats: RefCell<Repeats>,
}

/// Takes a running call's output.
type Progress = Rc<dyn Fn(String)>;

impl Calls {
    pub fn new(agent: &Rc<Agent>, cancel: CancellationToken) -> Rc<Self> {
        Self::made_by(agent, cancel, Caller::default())
    }

    pub fn made_by(agent: &Rc<Agent>, cancel: CancellationToken, caller: Caller) -> Rc<Self> {
        let approvals = Approvals::new(agent.clone(), cancel.clone());
        Rc::new(Self {
            agent: agent.clone(),
            cancel,
            caller,
            approvals,
            repeats: RefCell::default(),
        })
    }

    pub fn agent(&self) -> &Rc<Agent> {
        &self.agent
    }

    /// Runs the model's calls in order, read-only neighbours together, and gives each a result.
    /// `cut_short` says that the output limit ended the reply, and so its last call.
    pub async fn run_all(
        self: &Rc<Self>,
        calls: Vec<ToolCall>,
        cut_short: bool,
    ) -> Result<(), Halt> {
        self.agent.set_activity("Running");
        let (mut in_flight, count) = (JoinSet::new(), calls.len());
        for (index, call) in calls.into_iter().enumerate() {
            let admitted = if cut_short && index + 1 == count {
                let advice =
                    "the output limit cut this call short, so it was not run; send less at a time";
                Err(Finished::unrun(bare_heading(&call), Refusal::Invalid(anyhow!(advice))))
            } else {
                self.admit(&call).await
            };
            let alongside = admitted.as_ref().is_ok_and(|it| it.permit.read_only);
            while in_flight.len() >= if alongside { MAX_PARALLEL } else { 1 } {
                in_flight.join_next().await;
            }
            let calls = self.clone();
            let finishing = async move {
                let finished = calls.complete(admitted).await;
                calls.answer(&call, finished);
            };
            if alongside { _ = in_flight.spawn_local(finishing) } else { finishing.await }
        }
        while in_flight.join_next().await.is_some() {}
        if self.cancel.is_cancelled() {
            return Err(Halt::Stopped);
        }
        Ok(self.repeats.borrow().check()?)
    }

    /// A call that does not come from the model, as for `@path`. It takes the same path.
    pub async fn run_one(
        &self,
        tool: &str,
        arguments: serde_json::Value,
    ) -> Result<Content, String> {
        let finished = self.complete(self.admit(&own_call(tool, &arguments)).await).await;
        let outcome = finished.outcome;
        let content = self.show(finished);
        if outcome == ToolOutcome::Done { Ok(content) } else { Err(content.text) }
    }

    /// The first half of [`Self::run_one`], for a call that is to run in the background.
    pub async fn admit_own(
        &self,
        tool: &str,
        arguments: serde_json::Value,
    ) -> anyhow::Result<Admitted> {
        self.admit(&own_call(tool, &arguments))
            .await
            .map_err(|unrun| anyhow!(self.show(*unrun).text))
    }

    /// The second half. It gives the card, which it has not shown, and what the model is to read.
    pub async fn run_unseen(&self, admitted: Admitted, progress: Progress) -> (ToolCard, String) {
        let (card, content) = self.split(self.run_with(admitted, progress).await);
        (card, content.text)
    }

    /// A call that another agent asks to run by itself. It takes the path as far as the user.
    pub async fn consents_to(&self, foreign: &ForeignCall) -> bool {
        let heading = foreign.card_heading();
        let caller = Caller { runs_it: true, ..self.caller.clone() };
        let call = Call {
            id: heading.id.clone(),
            tool: heading.tool.clone(),
            arguments: foreign.arguments(),
            caller,
        };
        let access = foreign.access();
        let hooks = self
            .cancel
            .run_until_cancelled(plugins::before_foreign_tool(&self.agent, &call, &access))
            .await;
        let permit = self.permit(hooks, &call, &heading, foreign).await;
        permit.map_err(|refusal| self.show(*Finished::unrun(heading, refusal))).is_ok()
    }

    /// The user's own `!command`. Typing it was its approval; the model learns what it printed.
    pub async fn run_for_user(&self, command: String) -> RunOutcome {
        self.agent.set_activity("Running");
        let arguments = Arguments::from_iter([
            ("command".into(), command.clone().into()),
            ("timeout_ms".into(), u32::MAX.into()),
        ]);
        let call = Call {
            id: new_id(),
            tool: "shell_command".into(),
            arguments,
            caller: self.caller.clone(),
        };
        let action = match toolbox::action(&self.agent, &call.tool, call.arguments.clone()) {
            Ok(action) => action,
            Err(error) => return Halt::report(Err(error.into()), &self.agent),
        };
        let mut finished = self
            .run(Admitted {
                heading: heading(&call, &*action),
                call,
                action,
                permit: Permit::default(),
            })
            .await;
        if let ToolBody::Output(text) = finished.output.body {
            finished.output.body = ToolBody::WholeOutput(text);
        }
        let printed = self.show(finished).text;
        instructions::add_aside(&self.agent, &format!("The user ran:\n$ {command}\n{printed}"));
        if self.cancel.is_cancelled() { RunOutcome::Stopped } else { RunOutcome::Done }
    }

    async fn admit(&self, written: &ToolCall) -> Result<Admitted, Box<Finished>> {
        let agent = &self.agent;
        let unrun = |refusal| Finished::unrun(bare_heading(written), refusal);
        if self.cancel.is_cancelled() {
            return Err(unrun(Refusal::Stopped));
        }
        let arguments =
            toolbox::arguments(agent, written).map_err(|error| unrun(Refusal::Invalid(error)))?;
        let mut call = Call {
            id: written.id.clone(),
            tool: written.name.clone(),
            arguments,
            caller: self.caller.clone(),
        };
        let hooks = self.cancel.run_until_cancelled(plugins::before_tool(agent, &mut call)).await;
        let action = toolbox::action(agent, &call.tool, call.arguments.clone())
            .map_err(|error| unrun(Refusal::Invalid(error)))?;
        let heading = heading(&call, &*action);
        match self.permit(hooks, &call, &heading, &*action).await {
            Ok(permit) => Ok(Admitted { call, heading, action, permit }),
            Err(refusal) => Err(Finished::unrun(heading, refusal)),
        }
    }

    /// `hooks` is what the before-hooks said, unless the user stopped them.
    async fn permit(
        &self,
        hooks: Option<Result<(), Blocked>>,
        call: &Call,
        heading: &ToolHeading,
        action: &dyn Action,
    ) -> Result<Permit, Refusal> {
        hooks
            .ok_or(Refusal::Stopped)?
            .map_err(|blocked| Refusal::Forbidden(blocked.to_string()))?;
        self.approvals.permit(call, heading, action).await
    }

    async fn complete(&self, admitted: Result<Admitted, Box<Finished>>) -> Finished {
        match admitted {
            Ok(admitted) => self.run(admitted).await,
            Err(finished) => *finished,
        }
    }

    async fn run(&self, admitted: Admitted) -> Finished {
        if self.cancel.is_cancelled() {
            return *Finished::unrun(admitted.heading, Refusal::Stopped);
        }
        let (agent, id) = (self.agent.clone(), admitted.call.id.clone());
        agent.emit(Event::ToolStarted(admitted.heading.clone()));
        self.run_with(
            admitted,
            Rc::new(move |text| agent.emit(Event::ToolOutput { id: id.clone(), text })),
        )
        .await
    }

    async fn run_with(&self, admitted: Admitted, progress: Progress) -> Finished {
        let Admitted { call, heading, action, permit } = admitted;
        let (agent, access) = (&self.agent, action.access());
        agent
            .visited
            .borrow_mut()
            .extend(access.places().iter().map(|place| place.real().to_owned()));
        let result = async {
            let mut context = self.context(&call, &access, &permit, progress)?;
            let added = self.cancel.run_until_cancelled(plugins::shell_env(agent, &call, &access));
            context.launcher.set_variables.extend(added.await.context("The user stopped it.")?);
            action.run(context).await
        };
        let amended = async {
            let mut output =
                result.await.unwrap_or_else(|error| Output::shown(format!("{error:#}"), true));
            self.approvals.settle(&access, &permit);
            plugins::after_tool(agent, &call, &access, &mut output).await;
            output
        };
        let output = plugins::rendered(agent, &call, &access, amended).await;
        let outcome = match output.failed {
            true if self.cancel.is_cancelled() => ToolOutcome::Stopped,
            true => ToolOutcome::Failed,
            false => ToolOutcome::Done,
        };
        Finished {
            heading,
            outcome,
            changed_something: outcome == ToolOutcome::Done && !permit.read_only,
            output,
        }
    }

    fn context(
        &self,
        call: &Call,
        access: &Access,
        permit: &Permit,
        progress: Progress,
    ) -> anyhow::Result<tools::Context> {
        let (agent, env) = (&self.agent, &self.agent.env);
        let launcher = match access {
            Access::Command(command) => {
                env.shell.launcher(agent, permit.sandboxed.then(|| command.workdir.real()))?
            }
            _ => tools::Launcher::default(),
        };
        Ok(tools::Context {
            call_id: call.id.clone(),
            workspace: agent.workspace.clone(),
            policy: agent.policy(),
            launcher,
            output_limit: self.output_limit(),
            cancel: self.cancel.clone(),
            progress,
        })
    }

    fn output_limit(&self) -> usize {
        if self.caller.plugin.is_some() || self.caller.parent.is_some() {
            return UNSEEN_OUTPUT_LIMIT;
        }
        let window = self.agent.model().map_or(u64::MAX, |model| model.context_window());
        (window / 2).clamp(OUTPUT_LIMITS.0, OUTPUT_LIMITS.1) as usize
    }

    /// Puts the call's card in the timeline, and gives what the model is to read.
    fn show(&self, finished: Finished) -> Content {
        let (card, content) = self.split(finished);
        self.agent.record(Entry::Tool(card));
        content
    }

    fn split(&self, Finished { heading, outcome, output, .. }: Finished) -> (ToolCard, Content) {
        let Output { mut content, summary, body, details, .. } = output;
        // Built-in tools keep near the limit by themselves, and cut in better places.
        let hard_limit = self.output_limit() + 4096;
        if content.text.len() > hard_limit {
            content.text = tools::excerpt(&content.text, self.output_limit());
        }
        (ToolCard { heading, outcome, summary, body, details }, content)
    }

    fn answer(&self, call: &ToolCall, finished: Finished) {
        let (is_error, changed_something) =
            (finished.outcome != ToolOutcome::Done, finished.changed_something);
        let mut content = self.show(finished);
        self.repeats.borrow_mut().observe(
            call,
            is_error.then_some(&mut content.text),
            changed_something,
        );
        self.agent.session_mut().push(Message::ToolResult(ToolResult {
            call_id: call.id.clone(),
            content,
            is_error,
        }));
        self.agent.save();
    }
}
