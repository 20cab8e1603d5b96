//! `altatui session`.

use std::io::{self, Write};

use anyhow::Context;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::{Exit, say};
use crate::{
    config::Paths,
    engine::StartError,
    protocol::{Entry, ToolBody},
    store::{Claim, Holder, SessionInfo, Store},
};

#[derive(clap::Subcommand)]
pub(super) enum Verb {
    /// List this project's sessions, the latest first
    List {
        /// Those of every project
        #[arg(long)]
        all: bool,
        /// A JSON record to a line
        #[arg(long)]
        json: bool,
    },
    /// Print a session as Markdown
    Show { id: String },
    /// Print a session's entries, a JSON record to a line
    Export { id: String },
    /// End the engine that has a session open
    Stop { id: String },
    /// Delete a session for good
    Delete { id: String },
}

impl Verb {
    pub fn run(self, paths: &Paths) -> anyhow::Result<Exit> {
        let store = Store::open(paths)?;
        let entries = |id: &str| anyhow::Ok(store.timeline_tail(&store.find(id)?.id, u32::MAX)?.0);
        match self {
            Self::List { all, json } => {
                for session in
                    store.sessions(Some(paths.project.as_path()).filter(|_| !all), u32::MAX)?
                {
                    let live = Claim::holder(paths, &session.id).is_some();
                    let SessionInfo { id, project, title, updated_at, .. } = &session;
                    let (state, place) = (
                        if live { "live".into() } else { session.age() },
                        if all { format!("{project}  ") } else { String::new() },
                    );
                    let record = json!({ "id": id, "project": project, "title": title, "updated_at": updated_at, "live": live });
                    say(&if json {
                        record.to_string()
                    } else {
                        format!("{id}  {state:<12}  {place}{title}")
                    })?;
                }
            }
            Self::Show { id } => entries(&id)?
                .iter()
                .filter_map(|json| markdown(serde_json::from_str(json).ok()?))
                .try_for_each(|text| say(&text))?,
            Self::Export { id } => {
                entries(&id)?.iter().try_for_each(|json| writeln!(io::stdout(), "{json}"))?
            }
            Self::Stop { id } => {
                let id = store.find(&id)?.id;
                let process = Claim::holder(paths, &id)
                    .and_then(|holder| Pid::from_raw(holder.local_process()?.try_into().ok()?));
                kill_process(
                    process
                        .with_context(|| format!("session {id} is not running on this machine"))?,
                    Signal::TERM,
                )?;
                Claim::wait_for_release(paths, &id);
            }
            Self::Delete { id } => delete(paths, &store, &store.find(&id)?.id)?,
        }
        Ok(Exit::Done)
    }
}

/// This project's sessions that a front end can attach to.
pub(super) fn live(paths: &Paths, store: &Store) -> anyhow::Result<Vec<SessionInfo>> {
    let mut sessions = store.sessions(Some(&paths.project), u32::MAX)?;
    sessions.retain(|session| {
        Claim::holder(paths, &session.id).is_some_and(|holder| holder.local_socket().is_some())
    });
    Ok(sessions)
}

/// With the sessions of its sub-agents.
fn delete(paths: &Paths, store: &Store, id: &str) -> anyhow::Result<()> {
    let _claim = Claim::take(paths, id, &Holder::this_process(None))?
        .map_err(|holder| StartError::InUse { session: id.into(), holder })?;
    store.children(id)?.iter().try_for_each(|child| delete(paths, store, &child.id))?;
    store.delete(id)
}

fn markdown(entry: Entry) -> Option<String> {
    let indented =
        |text: &str| text.lines().map(|line| format!("\n    {line}")).collect::<String>();
    Some(match entry {
        Entry::User { text } => format!("## You\n\n{text}\n\n## altatui\n"),
        Entry::Assistant { text } | Entry::Report { text } => format!("{}\n", text.trim()),
        Entry::Notice { text, .. } => format!("> {}\n", text.replace('\n', "\n> ")),
        Entry::Reasoning { .. } => return None,
        Entry::Tool(card) => {
            let body = match &card.body {
                ToolBody::None => String::new(),
                ToolBody::Output(text) | ToolBody::WholeOutput(text) => indented(text),
                ToolBody::Diffs(diffs) => diffs.iter().map(|diff| indented(&diff.hunks)).collect(),
            };
            format!(
                "**{}** {}\n{}{body}\n",
                card.heading.verb,
                card.summary,
                indented(&card.heading.subject)
            )
        }
    })
}
