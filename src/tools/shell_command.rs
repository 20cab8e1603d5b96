//! `shell_command`.

use std::{os::unix::process::ExitStatusExt, pin::pin, process::ExitStatus, time::Duration};

use anyhow::{Context as _, ensure};
use serde::Deserialize;
use tokio::time::{Instant, sleep, sleep_until};

use super::{
    Action, Builtin, Context, Excerpt, Kind, Output, Parameter, Running, Signature, Workspace,
    process::Step,
};
use crate::{
    policy::{Access, CommandAccess, Place},
    protocol::Subject,
};

const DEFAULT_TIMEOUT_MS: u64 = 120_000;
/// Live output is passed on this often, and no more of it than this each time.
const LIVE_EVERY: Duration = Duration::from_millis(50);
const LIVE_BYTES: usize = 16_000;
/// What programs say when the sandbox stops them, in lower case.
const SANDBOX_SIGNS: &[&str] = &[
    "read-only file system",
    "permission denied",
    "operation not permitted",
    "network is unreachable",
    "resolve host",
    "name resolution",
    "name or service not known",
    "connection refused",
    "failed to connect",
    "cannot connect",
    "couldn't connect",
    "eai_again",
    "enotfound",
    "erofs",
    "device or resource busy",
    "bwrap:",
];

pub(super) const TOOL: Builtin = Builtin {
    signature: Signature {
        name: "shell_command",
        description: "Run a bash command, with no terminal or input. Each call is a new shell. Gives stdout and stderr, cut in the middle if long.",
        parameters: &[
            Parameter::required("command", Kind::Text, ""),
            Parameter::optional("workdir", Kind::Text, ""),
            Parameter::optional("timeout_ms", Kind::Count, "Default 120000"),
            Parameter::optional(
                "outside_sandbox",
                Kind::Text,
                "Only if it needs the network, .git or other folders: the reason, for the user to approve",
            ),
        ],
    },
    parse: |arguments, paths| {
        let Arguments { command, workdir, timeout_ms, outside_sandbox } =
            serde_json::from_value(arguments)?;
        ensure!(!command.trim().is_empty(), "`command` is empty");
        ensure!(
            command.len() < 120_000,
            "the command is over 120 KB; write a script to a file and run that"
        );
        let workdir = Place::new(paths.absolute(workdir.unwrap_or_default()));
        let elsewhere = (workdir.real() != paths.cwd).then(|| paths.display(workdir.real()));
        let timeout =
            Duration::from_millis(timeout_ms.filter(|it| *it > 0).unwrap_or(DEFAULT_TIMEOUT_MS));
        Ok(Box::new(ShellCommand {
            access: CommandAccess::new(command, workdir, outside_sandbox),
            elsewhere,
            timeout,
        }))
    },
};

#[derive(Deserialize)]
struct Arguments {
    command: String,
    workdir: Option<String>,
    timeout_ms: Option<u64>,
    outside_sandbox: Option<String>,
}

struct ShellCommand {
    access: CommandAccess,
    /// Its folder, if that is not the working folder.
    elsewhere: Option<String>,
    timeout: Duration,
}

enum End {
    Exited(ExitStatus),
    TimedOut,
    Stopped,
}

impl Action for ShellCommand {
    fn heading(&self) -> (String, String) {
        let command = self.access.command.trim();
        (
            "Run".into(),
            self.elsewhere
                .as_ref()
                .map_or(command.into(), |folder| format!("cd {folder} && {command}")),
        )
    }

    fn access(&self) -> Access {
        Access::Command(self.access.clone())
    }

    fn preview(&self, _workspace: &Workspace) -> anyhow::Result<Subject> {
        Ok(Subject::Command(self.heading().1))
    }

    fn run(self: Box<Self>, context: Context) -> Running {
        Box::pin(async move {
            let (printed, end) = self.execute(&context).await?;
            Ok(self.report(
                context.launcher.redact(printed),
                end,
                !context.launcher.wrapper.is_empty(),
            ))
        })
    }
}

impl ShellCommand {
    async fn execute(&self, context: &Context) -> anyhow::Result<(String, End)> {
        let workdir = self.access.workdir.real();
        ensure!(workdir.is_dir(), "the folder {} does not exist", workdir.display());
        let mut process =
            context.launcher.spawn(&self.access.command, workdir).context("cannot start bash")?;
        let (mut printed, mut unsent, mut buffer) =
            (Excerpt::new(context.output_limit), None::<Excerpt>, vec![0; 32 << 10]);
        let (mut timeout, mut send_at) = (pin!(sleep(self.timeout)), Instant::now() + LIVE_EVERY);
        let end = loop {
            tokio::select! {
                step = process.next(&mut buffer) => match step? {
                    Step::Ended(status) => break End::Exited(status),
                    Step::Wrote(length) => {
                        printed.push(&buffer[..length]);
                        unsent.get_or_insert_with(|| Excerpt::new(LIVE_BYTES)).push(&buffer[..length]);
                    }
                },
                () = sleep_until(send_at), if unsent.is_some() => {
                    unsent.take().inspect(|it| (context.progress)(context.launcher.redact(it.text())));
                    send_at = Instant::now() + LIVE_EVERY;
                }
                () = &mut timeout => break End::TimedOut,
                () = context.cancel.cancelled() => break End::Stopped,
            }
        };
        if !matches!(end, End::Exited(_)) {
            process.stop().await;
        }
        process.finish(&mut buffer, |bytes| printed.push(bytes));
        Ok((printed.text(), end))
    }

    fn report(&self, printed: String, end: End, sandboxed: bool) -> Output {
        let summary = match end {
            End::Exited(status) if status.success() => String::new(),
            End::Exited(status) => status.code().map_or_else(
                || format!("killed by signal {}", status.signal().unwrap_or(0)),
                |code| format!("exit {code}"),
            ),
            End::TimedOut => format!("timed out after {:?}", self.timeout),
            End::Stopped => "stopped".into(),
        };
        let lower = if sandboxed { printed.to_lowercase() } else { String::new() };
        let mut output = Output { summary, ..Output::shown(printed, false) };
        output.failed = !output.summary.is_empty();
        let text = &mut output.content.text;
        if output.failed {
            *text = format!("{}\n[{}]", text.trim_end(), output.summary).trim_start().into();
        }
        if sandboxed && self.access.script().has_background {
            text.push_str("\n[What it left in the background ended with it. To keep a command going, use alta job start.]");
        }
        // A pipe or a `;` can hide the failure, so the strongest sign counts whatever the status.
        if SANDBOX_SIGNS
            .iter()
            .take(if output.failed { usize::MAX } else { 1 })
            .any(|sign| lower.contains(sign))
        {
            text.push_str("\n[It ran in the sandbox: no network, and no writes outside the project or to .git; in plan mode, none at all. If that stopped it outside plan mode, call again with outside_sandbox.]");
        }
        output
    }
}
