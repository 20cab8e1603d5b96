//! The prompt of a headless run: its words, and what is piped in.

use std::io::{self, IsTerminal, Read};

use anyhow::{Context, ensure};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

const LIMIT: u64 = 16 << 20;

pub(super) struct Prompt {
    pub words: String,
    pub input: String,
}

pub(super) fn prompt(mut words: Vec<String>) -> anyhow::Result<Prompt> {
    let waits = words.iter().any(|word| word == "-");
    words.retain(|word| word != "-");
    let mut piped = Vec::new();
    if waits || input_begins()? {
        io::stdin()
            .take(LIMIT + 1)
            .read_to_end(&mut piped)
            .context("cannot read the piped input")?;
        ensure!(
            piped.len() as u64 <= LIMIT,
            "the piped input is over 16 MB; name a file in the prompt instead"
        );
    }
    let (words, input) = (words.join(" "), encoding_rs::UTF_8.decode(&piped).0.into_owned());
    ensure!(
        !(words.trim().is_empty() && input.trim().is_empty()),
        "there is no prompt; give one, as in: altatui run \"explain this project\""
    );
    Ok(Prompt { words, input })
}

/// Under `ssh host altatui run`, stdin is a pipe that never sends anything.
fn input_begins() -> io::Result<bool> {
    let stdin = io::stdin();
    if stdin.is_terminal() {
        return Ok(false);
    }
    let begins =
        poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&Timespec { tv_sec: 1, tv_nsec: 0 }))?
            > 0;
    if !begins {
        super::warn(
            "No input came within a second, so altatui goes on without; add `-` to wait for it.",
        );
    }
    Ok(begins)
}
