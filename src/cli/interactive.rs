//! The TUI's two processes: the front end, and the engine that it starts.

use std::{
    env, fs, io,
    os::{
        fd::{AsFd, OwnedFd},
        unix::{
            net::{UnixListener, UnixStream},
            process::CommandExt,
        },
    },
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, ensure};

use super::{Exit, Launch};
use crate::{
    config::Paths,
    engine::{self, Resume},
    store::{Claim, Store},
    tui::{self, Connection},
};

pub(super) fn start(launch: &Launch, prompt: Option<String>) -> anyhow::Result<Exit> {
    // Found now, since after an upgrade the kernel names the file as deleted.
    let program = env::current_exe().context("cannot find altatui's own file")?;
    match tui::run(|| connect(&program, launch), prompt)? {
        tui::Exit::Quit | tui::Exit::Detach => Ok(Exit::Done),
        tui::Exit::Restart { session } => {
            let arguments = launch.clone().resuming(session.map(Some)).arguments();
            Err(Command::new(&program).args(arguments).exec()).context("cannot start altatui again")
        }
    }
}

pub(super) fn attach(launch: Launch, paths: &Paths, id: Option<String>) -> anyhow::Result<Exit> {
    if id.is_some() {
        return start(&launch.resuming(Some(id)), None);
    }
    ensure!(
        !Store::open(paths)?.live(paths)?.is_empty(),
        "no session of this project is live; `altatui --continue` resumes the latest"
    );
    start(&launch.continuing(), None)
}

/// To the engine that has the wanted session open, else to a new one.
fn connect(program: &Path, launch: &Launch) -> anyhow::Result<Connection> {
    // An engine that failed at this would have nowhere to say so.
    let paths = Paths::discover()?;
    let fresh = |launch: &Launch| {
        let picks = launch.options(None).resume == Resume::Pick;
        Ok(Connection {
            socket: spawn_engine(program, launch)?,
            session: None,
            picks,
            notice: None,
        })
    };
    let (session, socket) = match launch.options(None).resume {
        _ if Claim::all(&paths).next().is_none() => return fresh(launch),
        Resume::No | Resume::Pick => return fresh(launch),
        Resume::Id(prefix) => {
            let id = Store::open(&paths)?.find(&prefix)?.id;
            let socket = Claim::holder(&paths, &id).and_then(|holder| holder.local_socket());
            (Some(id), socket)
        }
        Resume::Latest => {
            let mut live = Store::open(&paths)?.live(&paths)?;
            let only = if let [(only, _)] = &live[..] { Some(only.id.clone()) } else { None };
            live.dedup_by_key(|(_, holder)| holder.local_process());
            if live.len() > 1 {
                return fresh(&launch.clone().resuming(Some(None)));
            }
            (only, live.pop().and_then(|(_, holder)| holder.local_socket()))
        }
    };
    let Some(socket) = socket.and_then(|path| UnixStream::connect(path).ok()) else {
        return fresh(launch);
    };
    let unused = launch.settings().join(" ");
    let notice = (!unused.is_empty())
        .then(|| format!("The session was live already, so this has no effect: {unused}"));
    Ok(Connection { socket, session, picks: false, notice })
}

/// The socket is bound and connected here and then handed over, so nothing waits for the engine.
fn spawn_engine(program: &Path, launch: &Launch) -> anyhow::Result<UnixStream> {
    let socket = Paths::sockets()?.join(format!("{:016x}.sock", fastrand::u64(..)));
    let listener = UnixListener::bind(&socket)
        .with_context(|| format!("cannot listen on {}", socket.display()))?;
    let connection = UnixStream::connect(&socket)?;
    let mut engine = Command::new(program);
    engine.arg("--engine").arg(&socket).args(launch.arguments());
    engine.stdin(OwnedFd::from(listener)).stdout(Stdio::null()).stderr(Stdio::null());
    engine.spawn().context("cannot start the engine")?;
    Ok(connection)
}

pub(super) fn be_engine(launch: &Launch, socket: PathBuf) -> anyhow::Result<Exit> {
    // Out of the terminal's session, a hangup does not reach it.
    rustix::process::setsid()?;
    let listener = UnixListener::from(io::stdin().as_fd().try_clone_to_owned()?);
    // No child may inherit the listener.
    rustix::stdio::dup2_stdin(fs::File::open("/dev/null")?)?;
    let paths = Paths::discover()?;
    super::start_log(&paths);
    let served =
        engine::block_on(engine::serve(listener, paths, launch.options(Some(socket.clone()))))?;
    let _ = fs::remove_file(socket);
    served.inspect_err(|error| tracing::error!("{error:#}")).map(|()| Exit::Done)
}
