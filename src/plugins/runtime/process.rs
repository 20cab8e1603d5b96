//! A plugin as a child process, with a socket as its standard input.

use std::{
    io,
    os::{
        fd::OwnedFd,
        unix::{net::UnixStream, process::ExitStatusExt},
    },
    path::Path,
    rc::Rc,
    time::Duration,
};

use alta_plugin_api::{
    socket::{self, Reader, Writer},
    wire::{FromPlugin, HOSTED, MAX_MESSAGE, ToPlugin},
};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    net::unix::pipe,
    process::Command,
    sync::mpsc,
    time::timeout,
};

use super::{Link, Log, QUEUE};
use crate::{
    plugins::env::Env,
    protocol::{decode, encode},
    system::Group,
};

/// How long a process that is ending has to exit, and then to finish its output.
const LAST_WORDS: Duration = Duration::from_millis(300);

pub fn spawn(env: &Env, binary: &Path, log: Rc<Log>) -> io::Result<Link> {
    let (ours, theirs) = UnixStream::pair()?;
    let (output, printed) = io::pipe()?;
    let mut command = Command::new(binary);
    command
        .current_dir(&env.paths.cwd)
        .env(HOSTED, "1")
        .stdin(OwnedFd::from(theirs))
        .stdout(printed.try_clone()?)
        .stderr(printed);
    let mut group = Group::spawn_untethered(env.secrets().hidden_from(command))?;
    let (reader, writer) = socket::split(ours)?;
    let output = pipe::Receiver::from_owned_fd(output.into())?;
    let logging = tokio::task::spawn_local(async move { log.record(output).await });

    let (to_plugin, outgoing) = mpsc::channel(QUEUE);
    let (incoming, from_plugin) = mpsc::channel(16);
    let driver = Box::pin(async move {
        tokio::select! {
            biased;
            read = read(reader, incoming) => if let Err(fault) = read {
                return fault;
            },
            () = write(writer, outgoing) => {}
            _ = group.wait() => {}
        }
        let status = timeout(LAST_WORDS, group.wait()).await.ok().and_then(Result::ok);
        group.kill();
        let panic = timeout(LAST_WORDS, logging).await.ok().and_then(Result::ok).flatten();
        match (status.and_then(|it| it.code()), status.and_then(|it| it.signal()), panic) {
            (Some(101), _, Some(panic)) => panic,
            (Some(code), ..) => format!("exited with status {code}"),
            (_, Some(signal), _) => format!("was ended by signal {signal}"),
            _ => "closed its connection".into(),
        }
    });
    Ok(Link { to_plugin, from_plugin, driver })
}

/// Reads until the plugin hangs up, or fails with what it did wrong.
async fn read(reader: Reader, incoming: mpsc::Sender<FromPlugin>) -> Result<(), String> {
    let mut reader = BufReader::new(reader);
    loop {
        let mut line = Vec::new();
        let _ = (&mut reader).take(MAX_MESSAGE as u64).read_until(b'\n', &mut line).await;
        match line.last() {
            Some(b'\n') => {}
            _ if line.len() < MAX_MESSAGE => return Ok(()),
            _ => return Err(format!("sent a message of over {} MB", MAX_MESSAGE >> 20)),
        }
        let message =
            decode(&line).map_err(|error| format!("sent a malformed message: {error}"))?;
        let _ = incoming.send(message).await;
    }
}

async fn write(mut writer: Writer, mut outgoing: mpsc::Receiver<ToPlugin>) {
    while let Some(message) = outgoing.recv().await {
        // If the plugin is gone, the reader finds that out after its last messages.
        if let Ok(line) = encode(&message) {
            let _ = writer.write_all(&line).await;
        }
    }
}
