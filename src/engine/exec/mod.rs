//! Code Mode: the `exec` tool, in which the model calls the other tools from JavaScript.

mod script;

use std::{rc::Rc, sync::mpsc};

use anyhow::Context as _;
use futures_util::{StreamExt, stream::FuturesUnordered};
use tokio::{sync::mpsc::unbounded_channel, task::spawn_blocking};

use self::script::{InnerCall, Script};
use super::{
    agent::Agent,
    calls::{Calls, MAX_PARALLEL},
    plugins::Caller,
    toolbox,
};
use crate::{
    policy::Access,
    tools::{Action, Arguments, Context, Kind, Output, Parameter, Running, Signature, counted},
};

pub(super) const SIGNATURE: Signature = Signature {
    name: "exec",
    description: "Run JavaScript that calls your other tools, to chain or batch calls and keep their output out of your context. \
        `await tools.NAME(arguments)` gives a call's text, or throws; Promise.all runs calls side by side. \
        You get only what it returns or passes to console.log. It has no modules, files, network or timers.",
    parameters: &[Parameter::required("code", Kind::Text, "The body of an async function")],
};

struct Exec {
    agent: Rc<Agent>,
    code: String,
}

pub(super) fn parse(agent: &Rc<Agent>, arguments: Arguments) -> anyhow::Result<Box<dyn Action>> {
    let code = serde_json::from_value(SIGNATURE.check(arguments)?["code"].take())?;
    Ok(Box::new(Exec { agent: agent.clone(), code }))
}

impl Action for Exec {
    fn heading(&self) -> (String, String) {
        ("Script".into(), self.code.trim().into())
    }

    /// Each call that it makes is judged by itself.
    fn access(&self) -> Access {
        Access::Free
    }

    fn run(self: Box<Self>, context: Context) -> Running {
        Box::pin(async move {
            let Self { agent, code } = *self;
            let model = agent.model().context("no model is set up")?;
            let names = toolbox::specs(&agent, &model).into_iter().map(|tool| tool.name);
            let ((calls, mut asked), (answers, results)) = (unbounded_channel(), mpsc::channel());
            let script = Script {
                tools: names.filter(|name| name != SIGNATURE.name).collect(),
                output_limit: context.output_limit,
                cancel: context.cancel.clone(),
                code,
                calls,
                results,
            };
            let caller = Caller { parent: Some(context.call_id), ..Caller::default() };
            let inner = Calls::made_by(&agent, context.cancel, caller);
            let (mut ending, mut running, mut count) =
                (spawn_blocking(|| script.run()), FuturesUnordered::new(), 0);
            let ended = loop {
                tokio::select! {
                    biased;
                    ended = &mut ending => break ended,
                    Some(answer) = running.next() => drop(answers.send(answer)),
                    Some(InnerCall { number, tool, arguments }) = asked.recv(), if running.len() < MAX_PARALLEL => {
                        count += 1;
                        let inner = &inner;
                        running.push(async move {
                            let arguments = serde_json::from_str(&arguments).unwrap_or_default();
                            (number, inner.run_one(&tool, arguments).await.map(|content| content.text))
                        });
                    }
                }
            };
            // A script that has thrown may leave calls under way. Their cards must close.
            running.count().await;
            let (text, failed) = ended??;
            Ok(Output { summary: counted(count, "call"), ..Output::shown(text, failed) })
        })
    }
}
