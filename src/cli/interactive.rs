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

use anyhow::{Context, bail};

use super::{Exit, Launch, session};
use crate::{config::Paths, engine, store::Store, tui};

pub(super) fn start(launch: &Launch, prompt: Option<String>) -> anyhow::Result<Exit> {
    // Found now, since after an upgrade the kernel names the file as deleted.
    let program = env::current_exe().context("cannot find altatui's own file")?;
    match tui::run(|| spawn_engine(&program, launch), prompt)? {
        tui::Exit::Quit => Ok(Exit::Done),
        tui::Exit::Restart { session } => {
            let arguments = launch.clone().resuming(session.map(Some)).arguments();
            Err(Command::new(&program).args(arguments).exec()).context("cannot start altatui again")
        }
    }
}

/// A new engine finds that the session is live, and sends the front end on to it.
pub(super) fn attach(launch: Launch, paths: &Paths, id: Option<String>) -> anyhow::Result<Exit> {
    let session = match (id, &session::live(paths, &Store::open(paths)?)?[..]) {
        (Some(id), _) => Some(id),
        (None, []) => {
            bail!("no session of this project is running; `altatui --continue` resumes the latest")
        }
        (None, [only]) => Some(only.id.clone()),
        (None, _) => None,
    };
    start(&launch.resuming(Some(session)), None)
}

/// The socket is bound and connected here and then handed over, so nothing waits for the engine.
fn spawn_engine(program: &Path, launch: &Launch) -> anyhow::Result<UnixStream> {
    // An engine that failed at this would have nowhere to say so.
    Paths::discover()?;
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
