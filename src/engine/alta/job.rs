//! `alta job`.

use std::{rc::Rc, time::Duration};

use serde_json::{Value, json};

use super::{Outcome, Records, Verb};
use crate::{
    engine::{agent::Agent, jobs},
    tools::{Arguments, Context},
};

#[derive(clap::Subcommand)]
pub(super) enum Job {
    /// Run a bash command in the background; you are told when it ends
    Start {
        /// One argument
        command: String,
        #[arg(long)]
        workdir: Option<String>,
        /// As for shell_command. A server needs it, to be reachable
        #[arg(long, value_name = "REASON")]
        outside_sandbox: Option<String>,
    },
    /// What it has printed since you last looked
    Output {
        id: u32,
        /// First wait up to this long for its end
        #[arg(long, value_name = "SECONDS", default_value_t = 0)]
        wait: u32,
    },
    /// End it
    Cancel { id: u32 },
    /// Every job, and its state
    List,
}

impl Verb for Job {
    fn run(self: Box<Self>, agent: Rc<Agent>, context: Context) -> Records {
        Box::pin(async move {
            let mut record;
            match *self {
                Self::Start { command, workdir, outside_sandbox } => {
                    let given = [
                        ("command", Some(command)),
                        ("workdir", workdir),
                        ("outside_sandbox", outside_sandbox),
                    ];
                    let arguments: Arguments = given
                        .into_iter()
                        .filter_map(|(name, it)| Some((name.into(), it?.into())))
                        .collect();
                    record = describe(&*agent.jobs.start(&agent, arguments, context.cancel).await?);
                    if !agent.is_attended() {
                        record["note"] = "It ends with your turn. Wait for it with `job output ID --wait SECONDS`.".into();
                    }
                }
                Self::Output { id, wait } => {
                    let job = agent.jobs.find(id)?;
                    let waiting =
                        tokio::time::timeout(Duration::from_secs(wait.into()), job.ended());
                    context.cancel.run_until_cancelled(waiting).await;
                    record = describe(&job);
                    record["output"] = job.read(&agent).into();
                }
                Self::Cancel { id } => {
                    let job = agent.jobs.find(id)?;
                    job.cancel();
                    job.ended().await;
                    record = describe(&job);
                }
                Self::List => {
                    return Ok(agent.jobs.all().iter().map(|job| describe(job)).collect());
                }
            }
            Ok(Outcome::from_iter([record]))
        })
    }
}

fn describe(job: &jobs::Job) -> Value {
    json!({ "type": "job", "id": job.number, "command": job.command, "state": job.state() })
}
