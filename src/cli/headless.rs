//! `altatui run`: the same engine, in this process, with nobody to ask.

use std::{pin::pin, rc::Rc, time::Duration};

use anyhow::ensure;
use tokio::signal::unix::{SignalKind, signal};

use super::{
    Exit, Launch, piped,
    progress::{Format, Progress},
};
use crate::{
    config::{Paths, Period},
    engine::{self, Engine, Link, Options, Resume},
    protocol::RunOutcome,
};

#[derive(clap::Args)]
#[command(
    after_help = "Exit codes: 0 done, 1 failed, 2 cannot start, 3 stopped, 4 timed out, 5 session in use, 6 no provider."
)]
pub(super) struct Run {
    /// The prompt. Piped input is appended if it begins within a second; `-` waits for it
    prompt: Vec<String>,
    /// What goes to stdout
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Stop after this long: seconds, or as in 90s, 10m or 1h
    #[arg(long, value_name = "TIME")]
    timeout: Option<Period>,
    #[command(flatten)]
    launch: Launch,
}

impl Run {
    pub fn run(self, outer: Launch, paths: Paths) -> anyhow::Result<Exit> {
        let options = self.launch.or(outer).options(None);
        ensure!(
            options.resume != Resume::Pick,
            "--resume needs a session's id here; `altatui session list` shows them"
        );
        let prompt = piped::prompt(self.prompt)?;
        super::start_log(&paths);
        engine::block_on(drive(
            paths,
            options,
            prompt,
            self.timeout.map_or(Duration::MAX, |it| it.0),
            Progress::new(self.format),
        ))?
    }
}

async fn drive(
    paths: Paths,
    options: Options,
    prompt: piped::Prompt,
    timeout: Duration,
    mut progress: Progress,
) -> anyhow::Result<Exit> {
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    // Under `nohup` the run is meant to outlast its terminal.
    let mut hangup = (!ignores_hangups()).then(|| signal(SignalKind::hangup())).transpose()?;
    let link = Rc::new(Link::default());
    let engine = Engine::start(paths, options, link.clone())?;
    engine.prompt_with_input(prompt.words, &prompt.input);
    let mut deadline = pin!(tokio::time::sleep(timeout));
    let cut_short = loop {
        tokio::select! {
            Some(events) = link.next() => {
                if progress.show(events).is_err() {
                    break Some(Exit::Stopped);
                }
            }
            () = engine.idle() => break None,
            () = &mut deadline => break Some(Exit::TimedOut),
            _ = interrupt.recv() => break Some(Exit::Stopped),
            _ = terminate.recv() => break Some(Exit::Stopped),
            Some(()) = async { hangup.as_mut()?.recv().await } => break Some(Exit::Stopped),
        }
    };
    engine.shut_down().await;
    link.close();
    let shown = progress.show(link.next().await.unwrap_or_default());
    let exit = cut_short.unwrap_or(match progress.outcome() {
        Some(RunOutcome::Done) => Exit::Done,
        Some(RunOutcome::Stopped) => Exit::Stopped,
        Some(RunOutcome::NoProvider) => Exit::NoProvider,
        Some(RunOutcome::Failed) | None => Exit::Failed,
    });
    match shown.and_then(|()| progress.finish(exit)) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            super::warn(&format!("altatui: cannot write the answer: {error}"));
            Ok(Exit::Failed)
        }
        _ => Ok(exit),
    }
}

#[expect(unsafe_code, reason = "neither std nor rustix can read how a signal is handled")]
fn ignores_hangups() -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and with no new action the call only fills that in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &raw mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
