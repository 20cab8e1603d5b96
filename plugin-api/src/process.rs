//! A plugin as a process: the socket to altatui, and not outliving it.

use std::{
    env,
    fs::File,
    io::{self, Write},
    os::{
        fd::{AsFd, AsRawFd},
        unix::net::UnixStream,
    },
    process, thread,
    time::Duration,
};

use tokio::{
    io::{AsyncBufReadExt, BufReader},
    runtime::{Builder, LocalOptions},
    sync::mpsc,
    task::spawn_local,
};

use crate::{NamedPlugin, Result, serve, wire};

/// How long the plugin has to stop by itself once altatui is gone.
const GRACE: Duration = Duration::from_secs(1);

pub(crate) fn run(plugins: Vec<NamedPlugin>) {
    if let Err(error) = run_on_socket(plugins) {
        let _ = writeln!(io::stderr(), "{error}");
        process::exit(1);
    }
    end_process_group();
}

fn run_on_socket(plugins: Vec<NamedPlugin>) -> Result {
    env::var_os(wire::HOSTED).ok_or("This is a plugin for altatui, which starts it by itself.")?;
    let socket = take_stdin()?;
    let watched = socket.try_clone()?;
    // On a thread of its own, so that it works even while a handler is stuck in a loop.
    thread::Builder::new().stack_size(64 << 10).spawn(move || {
        wait_for_hangup(&watched);
        thread::sleep(GRACE);
        end_process_group();
    })?;
    let runtime = Builder::new_current_thread().enable_all().build_local(LocalOptions::default())?;
    // As a task, since the runtime looks for I/O each time before it polls what it blocks on.
    let outcome = runtime.block_on(runtime.spawn_local(converse(plugins, socket)));
    runtime.shutdown_background();
    outcome?
}

async fn converse(plugins: Vec<NamedPlugin>, socket: UnixStream) -> Result {
    let (reader, mut writer) = crate::socket::split(socket)?;
    let (to_server, incoming) = mpsc::channel(64);
    let (outgoing, mut from_server) = mpsc::unbounded_channel();
    spawn_local(async move {
        let mut lines = BufReader::new(reader).lines();
        while let Some(line) = lines.next_line().await? {
            to_server.send(serde_json::from_str(&line)?).await?;
        }
        Result::<()>::Ok(())
    });
    let mut server = spawn_local(serve(plugins, incoming, outgoing));
    loop {
        let message = tokio::select! {
            biased;
            Some(message) = from_server.recv() => message,
            ended = &mut server => return Ok(ended?),
        };
        let mut line = serde_json::to_vec(&message)?;
        line.push(b'\n');
        // If altatui is gone, the reader finds that out, and the plugins stop in order.
        let _ = writer.write_all(&line).await;
    }
}

/// Moves the socket off standard input, where the plugin's own children would inherit it.
#[allow(unsafe_code, reason = "std cannot replace a descriptor")]
fn take_stdin() -> io::Result<UnixStream> {
    let socket = io::stdin().as_fd().try_clone_to_owned()?;
    let null = File::open("/dev/null")?;
    // SAFETY: both descriptors are open, and standard input stays open.
    match unsafe { libc::dup2(null.as_raw_fd(), libc::STDIN_FILENO) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(socket.into()),
    }
}

#[allow(unsafe_code, reason = "std cannot wait on a socket without reading from it")]
fn wait_for_hangup(socket: &UnixStream) {
    let mut watch = libc::pollfd { fd: socket.as_raw_fd(), events: libc::POLLHUP, revents: 0 };
    // SAFETY: the pointer is to one `pollfd` that outlives the call. It fails only if interrupted.
    while unsafe { libc::poll(&mut watch, 1, -1) } < 1 {}
}

/// Ends this process and all that it started. altatui made it the leader of a group.
#[allow(unsafe_code, reason = "std cannot signal a process group")]
fn end_process_group() {
    let _ = io::stdout().flush();
    // SAFETY: neither call touches memory.
    unsafe { libc::killpg(libc::getpid(), libc::SIGKILL) };
}
