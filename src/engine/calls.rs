//! The one path of a tool call:
//! plugins' before-hooks → deny rules → mode and allow rules → plugins' permission hooks → the user →
//! sandbox → run → after-hooks.

mod batch;
mod repeats;
mod stages;

use std::rc::Rc;

use anyhow::{Context, anyhow};
pub(super) use batch::{Batches, MAX_PARALLEL};
use serde_json::json;
pub(super) use stages::Call;
use stages::{Admitted, Finished, bare_heading, heading, own_call};
use tokio_util::sync::CancellationToken;

use super::{
    acp::ForeignCall,
    agent::Agent,
    approval::{Approvals, Permit, Proposal, Refusal},
    instructions,
    plugins::{self, Caller},
    toolbox,
};
use crate::{
    plugins::Blocked,
    policy::Access,
    protocol::{Entry, Event, RunOutcome, ToolBody, ToolCard, ToolOutcome},
    providers::{Content, ToolCall},
    tools::{self, Output},
};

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
}

/// Takes a running call's output.
type Progress = Rc<dyn Fn(String)>;

impl Calls {
    pub fn new(agent: &Rc<Agent>, cancel: CancellationToken) -> Rc<Self> {
        Self::made_by(agent, cancel, Caller::default())
    }

    pub fn made_by(agent: &Rc<Agent>, cancel: CancellationToken, caller: Caller) -> Rc<Self> {
        let approvals = Approvals::new(agent.clone(), cancel.clone());
        Rc::new(Self { agent: agent.clone(), cancel, caller, approvals })
    }

    pub fn agent(&self) -> &Rc<Agent> {
        &self.agent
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
        let permit = async {
            verdict(hooks)?;
            // However little else is understood of it, it must not touch what is denied.
            let (policy, places, folders) =
                (self.agent.policy(), foreign.places(), foreign.searched());
            let denial = self.approvals.off_thread(move || {
                policy.forbids_reading(&places).or_else(|| policy.forbids_searching(&folders))
            });
            if let Some(reason) = denial.await? {
                return Err(Refusal::by_policy(&reason));
            }
            let preview = &|_: &_| Ok(foreign.preview());
            self.approvals
                .permit(&Proposal { call: &call, heading: &heading, access, preview })
                .await
        };
        let permit = permit.await;
        permit.map_err(|refusal| self.show(*Finished::unrun(heading, refusal))).is_ok()
    }

    /// The user's own `!command`. Typing it was its approval, so it passes the hooks, but no rule and
    /// no sandbox. The model learns what it printed.
    pub async fn run_for_user(&self, command: String) -> RunOutcome {
        self.agent.set_activity("Running");
        let arguments = json!({ "command": command, "timeout_ms": u32::MAX });
        let guards = plugins::await_hook::<alta_plugin_api::ToolCall>(&self.agent);
        self.cancel.run_until_cancelled(guards).await;
        let mut finished =
            self.complete(self.screen(&own_call("shell_command", &arguments)).await).await;
        if let ToolBody::Output(text) = finished.output.body {
            finished.output.body = ToolBody::WholeOutput(text);
        }
        let printed = self.show(finished).text;
        instructions::add_aside(&self.agent, &format!("The user ran:\n$ {command}\n{printed}"));
        if self.cancel.is_cancelled() { RunOutcome::Stopped } else { RunOutcome::Done }
    }

    async fn admit(&self, written: &ToolCall) -> Result<Admitted, Box<Finished>> {
        let screened = self.screen(written).await?;
        let Admitted { call, heading, action, .. } = &screened;
        let preview = &|workspace: &_| action.preview(workspace);
        let proposal = Proposal { call, heading, access: action.access(), preview };
        match self.approvals.permit(&proposal).await {
            Ok(permit) => Ok(Admitted { permit, ..screened }),
            Err(refusal) => Err(Finished::unrun(screened.heading, refusal)),
        }
    }

    /// The path as far as the rules: the call as the before-hooks leave it.
    async fn screen(&self, written: &ToolCall) -> Result<Admitted, Box<Finished>> {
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
        match verdict(hooks) {
            Ok(()) => Ok(Admitted { call, heading, action, permit: Permit::default() }),
            Err(refusal) => Err(Finished::unrun(heading, refusal)),
        }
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
            self.approvals.settle(&permit);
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
                env.shell.launcher(agent, permit.confinement, command.workdir.real())?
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
}

/// `hooks` is what the before-hooks said, unless the user stopped them.
fn verdict(hooks: Option<Result<(), Blocked>>) -> Result<(), Refusal> {
    hooks.ok_or(Refusal::Stopped)?.map_err(|blocked| Refusal::Forbidden(blocked.to_string()))
}
