//! A child process that takes all its descendants with it.

use std::{io, process::ExitStatus};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{Child, Command};

use super::Secrets;

/// The leader of a process group. Dropping it kills the group.
pub(super) struct Group {
    pub child: Child,
    id: Option<Pid>,
}

impl Group {
    /// Takes `command` whole, since it holds the child's ends of any pipes.
    pub fn spawn(mut command: Command, secrets: &Secrets) -> io::Result<Self> {
        for variable in &secrets.variables {
            command.env_remove(variable);
        }
        let child = command.process_group(0).spawn()?;
        let id = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        Ok(Self { child, id })
    }

    /// Waits for the leader, then kills what it left behind.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        let status = self.child.wait().await;
        self.kill();
        status
    }

    pub fn kill(&mut self) {
        if let Some(id) = self.id.take() {
            let _ = kill_process_group(id, Signal::KILL);
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}
