//! The `alta` tool: a command line behind one tool, so that rare features cost no tokens until used.
//!
//! Its output is JSON records, one to a line, and the last gives the exit code.

mod contributed;
mod job;
mod plugin;
mod session;
mod settings;
mod skill;
mod space;

use std::rc::Rc;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use serde_json::{Value, json};

use self::contributed::Contributed;
use super::agent::Agent;
use crate::{
    policy::Access,
    tools::{Action, Arguments, Context, Kind, Output, Parameter, Running, Signature},
};

pub(super) const SIGNATURE: Signature = Signature {
    name: "alta",
    description: "altatui's own command line: job (start COMMAND in the background), session (create TASK for a sub-agent), skill, settings, plugin (extend yourself) and more. Add --help at any level.",
    parameters: &[Parameter::required("args", Kind::Words, "")],
};

#[derive(Parser)]
#[command(name = "alta", no_binary_name = true, disable_help_subcommand = true)]
enum Line {
    /// Commands in the background, such as servers and long builds
    #[command(subcommand)]
    Job(job::Job),
    /// Sub-agents, which work beside you with a context of their own
    #[command(subcommand)]
    Session(session::Session),
    /// The user's projects
    #[command(subcommand)]
    Project(session::Project),
    /// The user's named groups of projects
    #[command(subcommand)]
    Space(space::Space),
    /// Instructions for particular kinds of task
    #[command(subcommand)]
    Skill(skill::Skill),
    /// The settings of plugins
    #[command(subcommand)]
    Settings(settings::Settings),
    /// Write, build and inspect plugins; load the skill write-plugin first
    #[command(subcommand)]
    Plugin(crate::plugins::Verb),
}

impl Line {
    fn into_verb(self) -> Box<dyn Verb> {
        match self {
            Self::Job(verb) => Box::new(verb),
            Self::Session(verb) => Box::new(verb),
            Self::Project(verb) => Box::new(verb),
            Self::Space(verb) => Box::new(verb),
            Self::Skill(verb) => Box::new(verb),
            Self::Settings(verb) => Box::new(verb),
            Self::Plugin(verb) => Box::new(verb),
        }
    }
}

/// The subcommands of one noun.
trait Verb {
    fn access(&self, _agent: &Agent) -> Access {
        Access::Free
    }

    /// An error is a record too, and exit code 1.
    fn run(self: Box<Self>, agent: Rc<Agent>, context: Context) -> Records;
}

type Records = futures_util::future::LocalBoxFuture<'static, anyhow::Result<Outcome>>;

#[derive(Default)]
struct Outcome {
    records: Vec<Value>,
    exit_code: u8,
}

impl FromIterator<Value> for Outcome {
    fn from_iter<T: IntoIterator<Item = Value>>(records: T) -> Self {
        Self { records: records.into_iter().collect(), exit_code: 0 }
    }
}

struct Invocation {
    agent: Rc<Agent>,
    words: Vec<String>,
    /// Clap's error is also how it gives help.
    verb: Result<Box<dyn Verb>, clap::Error>,
}

pub(super) fn parse(agent: &Rc<Agent>, arguments: Arguments) -> anyhow::Result<Box<dyn Action>> {
    let mut words: Vec<String> =
        serde_json::from_value(SIGNATURE.check(arguments)?["args"].take())?;
    if words.first().is_some_and(|first| first == "alta") {
        words.remove(0);
    }
    Ok(Box::new(Invocation { agent: agent.clone(), verb: verb(agent, &words), words }))
}

pub(super) fn is_built_in(name: &str) -> bool {
    Line::has_subcommand(name)
}

fn verb(agent: &Agent, words: &[String]) -> Result<Box<dyn Verb>, clap::Error> {
    if let Some(command) = Contributed::find(agent, words) {
        return Ok(Box::new(command));
    }
    let line = Line::command().after_help(Contributed::help(agent).unwrap_or_default());
    Line::from_arg_matches(&line.try_get_matches_from(words)?).map(Line::into_verb)
}

impl Action for Invocation {
    fn heading(&self) -> (String, String) {
        ("alta".into(), self.words.join(" "))
    }

    fn access(&self) -> Access {
        self.verb.as_ref().map_or(Access::Free, |verb| verb.access(&self.agent))
    }

    fn run(self: Box<Self>, context: Context) -> Running {
        Box::pin(async move {
            let failure = |message: String, exit_code| Outcome {
                records: vec![json!({ "type": "error", "message": message })],
                exit_code,
            };
            let Outcome { records, exit_code } = match self.verb {
                Ok(verb) => verb
                    .run(self.agent, context)
                    .await
                    .unwrap_or_else(|error| failure(format!("{error:#}"), 1)),
                Err(usage) if usage.use_stderr() => failure(usage.to_string(), 2),
                Err(help) => {
                    [json!({ "type": "help", "text": help.to_string() })].into_iter().collect()
                }
            };
            let first_error = records
                .iter()
                .find(|record| record["type"] == "error")
                .and_then(|it| it["message"].as_str()?.lines().next());
            let summary = first_error.unwrap_or_default().to_owned();
            let text = records
                .into_iter()
                .chain([json!({ "type": "exit", "code": exit_code })])
                .map(|record| format!("{record}\n"))
                .collect();
            Ok(Output { failed: exit_code != 0, ..Output::new(text, summary) })
        })
    }
}
