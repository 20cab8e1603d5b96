//! Joins its socket to `wire.sock` in the working folder, so that a test can speak as the plugin.

use std::{
    io,
    os::{fd::AsFd, unix::net::UnixStream},
    thread,
};

fn main() -> io::Result<()> {
    let mut host = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut test = UnixStream::connect("wire.sock")?;
    let (mut from_host, mut to_test) = (host.try_clone()?, test.try_clone()?);
    thread::spawn(move || {
        let _ = io::copy(&mut from_host, &mut to_test);
        to_test.shutdown(std::net::Shutdown::Both)
    });
    io::copy(&mut test, &mut host).map(drop)
}
