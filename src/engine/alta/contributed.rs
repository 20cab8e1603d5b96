//! The commands that plugins add under `alta`.

use std::rc::Rc;

use anyhow::{Context as _, anyhow};
use serde_json::{Value, json};

use super::{Outcome, Records, Verb};
use crate::{
    engine::agent::Agent,
    plugins::{AltaCommand, Offer},
    policy::Access,
    tools::Context,
};

pub(super) struct Contributed {
    command: Offer<AltaCommand>,
    args: Vec<String>,
}

impl Contributed {
    pub fn find(agent: &Agent, words: &[String]) -> Option<Self> {
        let ((name, args), roster) = (words.split_first()?, agent.env.plugins.roster_of(agent));
        let command = roster.alta_commands.iter().find(|it| it.about.name == *name)?.clone();
        Some(Self { command, args: args.into() })
    }

    /// What they add to `alta --help`.
    pub fn help(agent: &Agent) -> Option<String> {
        let line = |Offer { about, .. }: &Offer<AltaCommand>| {
            format!("\n  {:8}  {}", about.name, about.help.lines().next().unwrap_or_default())
        };
        let lines: String =
            agent.env.plugins.roster_of(agent).alta_commands.iter().map(line).collect();
        (!lines.is_empty()).then(|| format!("Commands of plugins:{lines}"))
    }

    fn wants_help(&self) -> bool {
        self.args.iter().any(|word| word == "--help")
    }
}

impl Verb for Contributed {
    fn access(&self, _agent: &Agent) -> Access {
        if self.wants_help() { Access::Free } else { Access::PluginTool { read_only: false } }
    }

    fn run(self: Box<Self>, agent: Rc<Agent>, context: Context) -> Records {
        Box::pin(async move {
            let command = &self.command;
            if self.wants_help() {
                return Ok(Outcome::from_iter([
                    json!({ "type": "help", "text": command.about.help }),
                ]));
            }
            let running = context.cancel.run_until_cancelled(command.run(agent.id(), &self.args));
            let output = running.await.context("the user stopped it")?;
            let values =
                match output.map_err(|error| anyhow!("plugin {}: {error}", command.plugin))? {
                    Value::Null => Vec::new(),
                    Value::Array(values) => values,
                    value => vec![value],
                };
            agent.env.plugins.renew_tools(&agent);
            Ok(values.into_iter().map(|value| record(&command.about.name, value)).collect())
        })
    }
}

/// Every record is an object with a `type`.
fn record(command: &str, value: Value) -> Value {
    let mut record = serde_json::Map::from_iter([("type".into(), command.into())]);
    match value {
        Value::Object(fields) => record.extend(fields),
        Value::String(_) => drop(record.insert("text".into(), value)),
        _ => drop(record.insert("value".into(), value)),
    }
    record.into()
}
