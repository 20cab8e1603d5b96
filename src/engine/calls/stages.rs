//! What a tool call is at each stage of its path.

use crate::{
    engine::{
        approval::{Permit, Refusal},
        plugins::Caller,
    },
    protocol::{ToolHeading, ToolOutcome},
    providers::ToolCall,
    tools::{Action, Arguments, Output},
};

/// A call as hooks see it.
pub(in crate::engine) struct Call {
    pub id: String,
    pub tool: String,
    pub arguments: Arguments,
    pub caller: Caller,
}

/// A call that may run.
pub(in crate::engine) struct Admitted {
    pub(super) call: Call,
    pub(super) heading: ToolHeading,
    pub(super) action: Box<dyn Action>,
    pub(super) permit: Permit,
}

impl Admitted {
    pub fn subject(&self) -> &str {
        &self.heading.subject
    }
}

/// A call that is over, whether it ran or not.
pub(super) struct Finished {
    pub(super) heading: ToolHeading,
    pub(super) outcome: ToolOutcome,
    pub(super) output: Output,
    pub(super) changed_something: bool,
}

impl Finished {
    pub fn unrun(heading: ToolHeading, refusal: Refusal) -> Box<Self> {
        let (outcome, output) = match refusal {
            Refusal::Invalid(error) => {
                (ToolOutcome::Failed, Output::shown(format!("{error:#}"), true))
            }
            Refusal::Forbidden(reason) => (ToolOutcome::Refused, Output::shown(reason, true)),
            Refusal::Stopped => (
                ToolOutcome::Stopped,
                Output::new("Not run: the user stopped the turn.".into(), String::new()),
            ),
        };
        Box::new(Self { heading, outcome, output, changed_something: false })
    }
}

pub(super) fn heading(call: &Call, action: &dyn Action) -> ToolHeading {
    let (verb, subject) = action.heading();
    ToolHeading { id: call.id.clone(), tool: call.tool.clone(), verb, subject }
}

/// For a call that could not be understood.
pub(super) fn bare_heading(call: &ToolCall) -> ToolHeading {
    ToolHeading {
        id: call.id.clone(),
        tool: call.name.clone(),
        verb: call.name.clone(),
        subject: String::new(),
    }
}

pub(super) fn own_call(tool: &str, arguments: &serde_json::Value) -> ToolCall {
    ToolCall { id: new_id(), name: tool.into(), arguments: arguments.to_string() }
}

fn new_id() -> String {
    format!("own{:06x}", fastrand::u32(..1 << 24))
}
