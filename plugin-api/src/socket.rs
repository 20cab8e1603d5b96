//! The two halves of a Unix socket, for a process that should wake only when it has work.
//!
//! tokio's own stream also waits for room to write, and the kernel reports that each time the peer
//! has read a message. That doubles the wake-ups of a round trip.

use std::{
    io::{self, ErrorKind, Write},
    net::Shutdown,
    os::unix::net::UnixStream,
};

use tokio::net::unix::pipe;

/// The reading half.
pub type Reader = pipe::Receiver;

/// The writing half. Dropping it tells the peer that no more will come.
pub struct Writer(UnixStream);

/// Must be called within a runtime.
pub fn split(socket: UnixStream) -> io::Result<(Reader, Writer)> {
    socket.set_nonblocking(true)?;
    Ok((Reader::from_owned_fd_unchecked(socket.try_clone()?.into())?, Writer(socket)))
}

impl Writer {
    /// Waits for room only while the socket is full.
    pub async fn write_all(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            match self.0.write(bytes) {
                Ok(count) => bytes = &bytes[count..],
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    let copy = self.0.try_clone()?.into();
                    pipe::Sender::from_owned_fd_unchecked(copy)?.writable().await?;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        let _ = self.0.shutdown(Shutdown::Write);
    }
}
