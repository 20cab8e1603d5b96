//! A shell command as a process group that cannot reach the terminal or outlive its welcome.

use std::{
    ffi::OsString,
    io,
    os::fd::OwnedFd,
    path::Path,
    process::{ExitStatus, Stdio},
    time::Duration,
};

use tokio::{io::AsyncReadExt, net::unix::pipe::Receiver, process::Command};

use crate::system::Group;

/// Makes whatever would wait for a person fail or go on instead.
const UNATTENDED: &[(&str, &str)] = &[
    ("TERM", "dumb"),
    ("NO_COLOR", "1"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    ("GIT_EDITOR", "false"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("DEBIAN_FRONTEND", "noninteractive"),
];
/// How long a command has between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_millis(500);

/// How commands are started.
#[derive(Clone, Debug, Default)]
pub struct Launcher {
    /// A command line that the shell's is appended to, as for the sandbox.
    pub wrapper: Vec<OsString>,
    pub set_variables: Vec<(String, String)>,
    pub hidden_variables: Vec<String>,
    /// Keys that are blanked out of the output, should a command find them elsewhere.
    pub secrets: Vec<String>,
}

impl Launcher {
    pub(super) fn redact(&self, text: String) -> String {
        let present: Vec<_> = self
            .secrets
            .iter()
            .filter(|secret| secret.len() >= 12 && text.contains(*secret))
            .collect();
        present.into_iter().fold(text, |text, secret| text.replace(secret, "[key]"))
    }

    pub(super) fn spawn(&self, script: &str, workdir: &Path) -> io::Result<Process> {
        // Bash, since that is the grammar in which the policy has read the command. Started by sshd,
        // it would read `.bashrc`, whose functions the policy does not know.
        let shell = ["/bin/bash", "/usr/bin/bash"]
            .into_iter()
            .find(|shell| Path::new(shell).exists())
            .unwrap_or("bash");
        let mut line =
            self.wrapper.iter().cloned().chain([shell, "--norc", "-c", script].map(OsString::from));
        let mut command = Command::new(line.next().unwrap_or_default());
        let (reader, writer) = io::pipe()?;
        command
            .args(line)
            .current_dir(workdir)
            .stdin(Stdio::null())
            .stdout(writer.try_clone()?)
            .stderr(writer);
        for name in
            self.hidden_variables.iter().map(String::as_str).chain(["GPG_TTY", "SSH_TTY", "CDPATH"])
        {
            command.env_remove(name);
        }
        command.envs(UNATTENDED.iter().copied()).envs(self.set_variables.iter().cloned());
        Ok(Process {
            group: Group::spawn(command)?,
            output: Receiver::from_owned_fd(OwnedFd::from(reader))?,
            is_open: true,
        })
    }
}

pub(super) struct Process {
    group: Group,
    /// Its stdout and stderr, in the order in which they were written.
    output: Receiver,
    is_open: bool,
}

pub(super) enum Step {
    Wrote(usize),
    Ended(ExitStatus),
}

impl Process {
    /// Waits for output, or for the end of the shell.
    pub async fn next(&mut self, buffer: &mut [u8]) -> io::Result<Step> {
        loop {
            tokio::select! {
                read = self.output.read(buffer), if self.is_open => match read? {
                    0 => self.is_open = false,
                    length => return Ok(Step::Wrote(length)),
                },
                status = self.group.child.wait() => return status.map(Step::Ended),
            }
        }
    }

    /// Ends the whole group, politely at first.
    pub async fn stop(&mut self) {
        self.group.ask_to_end();
        let _ = tokio::time::timeout(GRACE, self.group.child.wait()).await;
        self.group.kill();
        let _ = tokio::time::timeout(GRACE, self.group.child.wait()).await;
    }

    /// Takes what is in the pipe now. A child that the shell left behind may hold it open for ever; it
    /// keeps running, unheard, until it closes the pipe or the engine ends.
    pub fn finish(self, buffer: &mut [u8], mut take: impl FnMut(&[u8])) {
        for _ in 0..32 {
            match rustix::io::read(&self.output, &mut *buffer) {
                Ok(0) => return self.group.release(),
                Ok(length) => take(&buffer[..length]),
                Err(_) => break,
            }
        }
        let Self { group, mut output, .. } = self;
        tokio::task::spawn_local(async move {
            let _ = tokio::io::copy(&mut output, &mut tokio::io::sink()).await;
            group.release();
        });
    }
}
