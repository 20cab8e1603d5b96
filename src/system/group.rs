//! A child process that cannot reach the terminal, and takes all its descendants with it.

use std::{fs::File, io, process::ExitStatus, sync::LazyLock};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{Child, Command};

/// The leader of a process group. Dropping it kills the group.
pub struct Group {
    pub child: Child,
    /// None once the group has been killed or let go.
    id: Option<Pid>,
    #[cfg(target_os = "linux")]
    _tether: Option<super::tether::Tether>,
}

impl Group {
    /// On Linux the group also ends if altatui is killed. It takes `command` whole, since that holds
    /// the child's ends of any pipes.
    pub fn spawn(command: Command) -> io::Result<Self> {
        Self::start(command, true)
    }

    /// For a program that notices by itself when altatui is gone, and then stops in order.
    pub fn spawn_untethered(command: Command) -> io::Result<Self> {
        Self::start(command, false)
    }

    fn start(mut command: Command, is_tethered: bool) -> io::Result<Self> {
        leave_terminal(&mut command, is_tethered);
        #[cfg(target_os = "linux")]
        let tether = is_tethered.then(|| super::tether::Tether::tie(&mut command)).transpose()?;
        let child = command.spawn()?;
        let id = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        Ok(Self {
            child,
            id,
            #[cfg(target_os = "linux")]
            _tether: tether,
        })
    }

    /// Waits for the leader, then kills what it left behind.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        let status = self.child.wait().await;
        self.kill();
        status
    }

    pub fn ask_to_end(&self) {
        self.id.inspect(|id| _ = kill_process_group(*id, Signal::TERM));
    }

    pub fn kill(&mut self) {
        self.id.take().inspect(|id| _ = kill_process_group(*id, Signal::KILL));
    }

    /// Lets what is left of the group run on.
    pub fn release(mut self) {
        self.id = None;
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}

/// In a session of its own, a program has no `/dev/tty` to ask for a password on.
#[expect(
    unsafe_code,
    reason = "std has no stable `setsid`, and no crate sets a death signal safely"
)]
fn leave_terminal(command: &mut Command, dies_with_parent: bool) {
    static HAS_TERMINAL: LazyLock<bool> = LazyLock::new(|| File::open("/dev/tty").is_ok());
    if !dies_with_parent && !*HAS_TERMINAL {
        // An engine has none to leave, and so can start its plugins without a `fork` for each.
        command.process_group(0);
        return;
    }
    // SAFETY: between fork and exec this makes two system calls, and neither allocates nor locks.
    unsafe {
        command.pre_exec(move || {
            rustix::process::setsid()?;
            if dies_with_parent {
                #[cfg(target_os = "linux")]
                rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
            }
            Ok(())
        });
    }
}
