//! Has the kernel kill a process group when altatui dies, even by SIGKILL.
//!
//! A parent-death signal reaches only the shell, and not what that has started. But when one end of
//! a pipe closes, Linux signals whoever owns the other end, and the owner can be a group. So both
//! ends are held here: whichever a dying process closes first sets off the other.

use std::{
    io,
    os::fd::{AsRawFd, OwnedFd},
};

use rustix::fs::{OFlags, fcntl_setfl};
use tokio::process::Command;

/// From Linux's `asm-generic/fcntl.h`. The `libc` crate has it for few targets.
const F_SETSIG: libc::c_int = 10;

/// Dropping it lets the group go.
pub(super) struct Tether([OwnedFd; 2]);

impl Tether {
    /// Ties the group that `command` will lead. The child does that itself, so that it has started
    /// nothing before. Where the kernel refuses, the command runs untied.
    #[expect(unsafe_code, reason = "no safe wrapper sets the owner and the signal of a descriptor")]
    pub fn tie(command: &mut Command) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        let tether = Self([reader.into(), writer.into()]);
        let ends = tether.0.each_ref().map(AsRawFd::as_raw_fd);
        // SAFETY: between fork and exec this makes only system calls, and each takes integers.
        unsafe {
            command.pre_exec(move || {
                for end in ends {
                    libc::fcntl(end, libc::F_SETOWN, -libc::getpid());
                    libc::fcntl(end, F_SETSIG, libc::SIGKILL);
                    libc::fcntl(end, libc::F_SETFL, libc::O_ASYNC);
                }
                Ok(())
            });
        }
        Ok(tether)
    }
}

impl Drop for Tether {
    fn drop(&mut self) {
        self.0.iter().for_each(|end| _ = fcntl_setfl(end, OFlags::empty()));
    }
}
