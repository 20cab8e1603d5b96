//! `altatui --relay SOCKET`: joins its standard streams to a socket, for an agent that starts its
//! MCP servers as programs.

use std::{io, net::Shutdown, os::unix::net::UnixStream, path::Path, thread};

use anyhow::Context;

use super::Exit;

pub(super) fn run(socket: &Path) -> anyhow::Result<Exit> {
    let stream = UnixStream::connect(socket)
        .with_context(|| format!("cannot reach {}", socket.display()))?;
    let outgoing = stream.try_clone()?;
    thread::spawn(move || {
        let _ = io::copy(&mut io::stdin(), &mut &outgoing);
        outgoing.shutdown(Shutdown::Write)
    });
    io::copy(&mut &stream, &mut io::stdout())?;
    Ok(Exit::Done)
}
