//! The terminal front end. It knows the engine only through [`crate::protocol`].

use std::os::unix::net::UnixStream;

/// Why the front end ended.
#[derive(Debug)]
pub enum Exit {
    Quit,
    /// `/restart`: the caller starts altatui anew on this session.
    Restart {
        session: Option<String>,
    },
}

/// Draws the prompt, then calls `connect` and serves that engine until the user leaves.
/// `first_prompt` is submitted as if typed.
pub fn run(
    connect: impl FnOnce() -> anyhow::Result<UnixStream>,
    first_prompt: Option<String>,
) -> anyhow::Result<Exit> {
    drop((connect()?, first_prompt));
    Ok(Exit::Quit)
}
