//! The calls of the model's replies: which run side by side, and a result for each.

use std::{cell::RefCell, rc::Rc};

use anyhow::anyhow;
use tokio::task::JoinSet;

use super::{
    Calls,
    repeats::Repeats,
    stages::{Finished, bare_heading},
};
use crate::{
    engine::{approval::Refusal, turn::Halt},
    protocol::ToolOutcome,
    providers::{Message, ToolCall, ToolResult},
};

pub(in crate::engine) const MAX_PARALLEL: usize = 16;

/// Those of one run.
pub(in crate::engine) struct Batches {
    calls: Rc<Calls>,
    repeats: RefCell<Repeats>,
}

impl Batches {
    pub fn new(calls: &Rc<Calls>) -> Rc<Self> {
        Rc::new(Self { calls: calls.clone(), repeats: RefCell::default() })
    }

    /// Runs one reply's calls in order, read-only neighbours together.
    /// `cut_short` says that the output limit ended the reply, and so its last call.
    pub async fn run(self: &Rc<Self>, batch: Vec<ToolCall>, cut_short: bool) -> Result<(), Halt> {
        self.calls.agent().set_activity("Running");
        let (mut in_flight, count) = (JoinSet::new(), batch.len());
        for (index, call) in batch.into_iter().enumerate() {
            let admitted = if cut_short && index + 1 == count {
                let advice =
                    "the output limit cut this call short, so it was not run; send less at a time";
                Err(Finished::unrun(bare_heading(&call), Refusal::Invalid(anyhow!(advice))))
            } else {
                self.calls.admit(&call).await
            };
            let alongside = admitted.as_ref().is_ok_and(|it| it.permit.read_only);
            while in_flight.len() >= if alongside { MAX_PARALLEL } else { 1 } {
                in_flight.join_next().await;
            }
            let this = self.clone();
            let finishing = async move { this.answer(&call, this.calls.complete(admitted).await) };
            if alongside { _ = in_flight.spawn_local(finishing) } else { finishing.await }
        }
        while in_flight.join_next().await.is_some() {}
        if self.calls.cancel.is_cancelled() {
            return Err(Halt::Stopped);
        }
        Ok(self.repeats.borrow().check()?)
    }

    fn answer(&self, call: &ToolCall, finished: Finished) {
        let (is_error, changed_something) =
            (finished.outcome != ToolOutcome::Done, finished.changed_something);
        let (agent, mut content) = (self.calls.agent(), self.calls.show(finished));
        let failure = is_error.then_some(&mut content.text);
        self.repeats.borrow_mut().observe(call, failure, changed_something);
        let result = ToolResult { call_id: call.id.clone(), content, is_error };
        agent.session_mut().push(Message::ToolResult(result));
        agent.save();
    }
}
