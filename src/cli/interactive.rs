//! The TUI's two processes: the front end, and the engine that it starts.

use std::{
    env, fs,
    io::{
        self,
        ErrorKind::{ConnectionRefused, ConnectionReset},
    },
    os::{
        fd::{AsFd, OwnedFd},
        unix::{
            net::{UnixListener, UnixStream},
            process::CommandExt,
        },
    },
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

use anyhow::{Context, ensure};
use rustix::{
    io::Errno,
    net::{RecvFlags, recv},
};

use super::{Exit, Launch};
use crate::{
    config::Paths,
    engine::{self, Resume},
    store::{Claim, Store},
    tui::{self, Connection},
};

const TIME_TO_WELCOME: Duration = Duration::from_secs(1);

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
    let live: Vec<_> = match launch.options(None).resume {
        Resume::No | Resume::Pick => Vec::new(),
        _ if Claim::all(&paths).next().is_none() => Vec::new(),
        Resume::Id(prefix) => {
            let session = Store::open(&paths)?.find(&prefix)?;
            Claim::holder(&paths, &session.id).map(|holder| (session, holder)).into_iter().collect()
        }
        Resume::Latest => Store::open(&paths)?.live(&paths)?,
    };
    let Some(((session, holder), others)) = live.split_first() else { return fresh(launch) };
    if others.iter().any(|(_, other)| other.local_process() != holder.local_process()) {
        return fresh(&launch.clone().resuming(Some(None)));
    }
    let socket = match holder.local_socket().map(|path| be_welcomed(&path)) {
        Some(Ok(socket)) => socket,
        Some(Err(error)) if matches!(error.kind(), ConnectionRefused | ConnectionReset) => {
            // That engine is ending.
            Claim::wait_for_release(&paths, &session.id);
            return fresh(launch);
        }
        _ => return fresh(launch),
    };
    let session = others.is_empty().then(|| session.id.clone());
    let unused = launch.settings().join(" ");
    let notice = (!unused.is_empty())
        .then(|| format!("The session was live already, so this has no effect: {unused}"));
    Ok(Connection { socket, session, picks: false, notice })
}

fn be_welcomed(path: &Path) -> io::Result<UnixStream> {
    let socket = UnixStream::connect(path)?;
    socket.set_read_timeout(Some(TIME_TO_WELCOME))?;
    match recv(&socket, &mut [0; 1], RecvFlags::PEEK) {
        Ok((0, _)) | Err(Errno::CONNRESET) => Err(ConnectionReset.into()),
        // One that is slow is waited for with the keys working.
        _ => Ok(socket),
    }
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
