//! `altatui session`.

use std::{
    collections::HashMap,
    io::{self, BufRead, BufReader, BufWriter, Write},
    os::unix::net::UnixStream,
    time::Duration,
};

use anyhow::{Context, bail, ensure};
use rustix::process::{Signal, kill_process};
use serde_json::json;

use super::{Exit, say};
use crate::{
    config::Paths,
    engine::StartError,
    protocol::{self, Event, Request},
    store::{Claim, Format, Holder, SessionInfo, Store},
};

/// How long an engine gets to close one of its sessions.
const TIME_TO_CLOSE: Duration = Duration::from_secs(10);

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
    /// Print a session's entries
    Export {
        id: String,
        #[arg(long, value_enum, default_value = "jsonl")]
        format: Format,
    },
    /// Give a session a name
    Rename { id: String, name: String },
    /// End a live session's run and jobs; it can be resumed
    Stop { id: String },
    /// Delete a session for good
    Delete { id: String },
}

impl Verb {
    pub fn run(self, paths: &Paths) -> anyhow::Result<Exit> {
        let store = Store::open(paths)?;
        let export =
            |id: &str, format| store.export(&store.find(id)?, format, BufWriter::new(io::stdout()));
        match self {
            Self::List { all, json } => list(paths, &store, all, json)?,
            Self::Show { id } => export(&id, Format::Markdown)?,
            Self::Export { id, format } => export(&id, format)?,
            Self::Rename { id, name } => {
                ensure!(!name.trim().is_empty(), "the name is empty");
                store.rename(&store.find(&id)?.id, &SessionInfo::title_from(&name))?;
            }
            Self::Stop { id } => stop(paths, &store.find(&id)?.id)?,
            Self::Delete { id } => delete(paths, &store, &store.find(&id)?.id)?,
        }
        Ok(Exit::Done)
    }
}

fn list(paths: &Paths, store: &Store, all: bool, json: bool) -> anyhow::Result<()> {
    let holders: HashMap<_, _> = Claim::all(paths).collect();
    for session in store.sessions(Some(paths.project.as_path()).filter(|_| !all), u32::MAX)? {
        let SessionInfo { id, project, title, updated_at, .. } = &session;
        let standing = holders.get(id).map(|holder| holder.standing);
        say(&if json {
            json!({
                "id": id, "project": project, "title": title, "updated_at": updated_at,
                "live": standing.is_some(), "standing": standing,
            })
            .to_string()
        } else {
            let state = standing.map_or_else(|| session.age(), |it| format!("live, {it}"));
            let place = if all { format!("{project}  ") } else { String::new() };
            format!("{id}  {state:<14}  {place}{title}")
        })?;
    }
    Ok(())
}

/// An engine with other sessions closes just this one. Any other, whatever its version, is ended.
fn stop(paths: &Paths, id: &str) -> anyhow::Result<()> {
    let holder = Claim::holder(paths, id).with_context(|| format!("session {id} is not live"))?;
    let process =
        holder.local_process().with_context(|| format!("it runs in {holder}; stop it there"))?;
    match ask_to_close(&holder, id) {
        Some(Ok(true)) => {}
        Some(Err(complaint)) => bail!(complaint),
        _ => {
            [Signal::TERM, Signal::CONT].into_iter().try_for_each(|it| kill_process(process, it))?
        }
    }
    Claim::wait_for_release(paths, id);
    Ok(())
}

/// None if the engine does not answer.
fn ask_to_close(holder: &Holder, id: &str) -> Option<Result<bool, String>> {
    let mut socket = UnixStream::connect(holder.local_socket()?).ok()?;
    socket.set_read_timeout(Some(TIME_TO_CLOSE)).ok()?;
    socket.write_all(&protocol::encode(&Request::Close { session: id.into() }).ok()?).ok()?;
    let mut lines = BufReader::new(socket).split(b'\n').map_while(Result::ok);
    lines.find_map(|line| match protocol::decode(&line) {
        Ok(Event::Closed(answer)) => Some(answer),
        _ => None,
    })
}

/// With the sessions of its sub-agents.
fn delete(paths: &Paths, store: &Store, id: &str) -> anyhow::Result<()> {
    let _claim = Claim::take(paths, id, &Holder::this_process(None))?
        .map_err(|holder| StartError::InUse { session: id.into(), holder })?;
    store.children(id)?.iter().try_for_each(|child| delete(paths, store, &child.id))?;
    store.delete(id)
}
