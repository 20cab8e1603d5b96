//! Has the kernel kill a process group when altatui dies, even by SIGKILL.
//!
//! A parent-death signal reaches only the shell, and not what that has started. But when one end of
//! a pipe closes, Linux signals whoever owns the other end, and the owner can be a group. So both
//! ends are held here: whichever a dying process closes first sets off the other.

use std::{
    io,
    os::fd::{AsRawFd, OwnedFd},
};

use rustix::{
    fs::{OFlags, fcntl_setfl},
    process::Pid,
};

/// From Linux's `asm-generic/fcntl.h`. The `libc` crate has it for few targets.
const F_SETSIG: libc::c_int = 10;

/// Dropping it lets the group go.
pub(super) struct Tether([OwnedFd; 2]);

impl Tether {
    #[expect(unsafe_code, reason = "no safe wrapper sets the owner and the signal of a descriptor")]
    pub fn new(group: Pid) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        let tether = Self([reader.into(), writer.into()]);
        for end in &tether.0 {
            for (command, value) in
                [(libc::F_SETOWN, -group.as_raw_pid()), (F_SETSIG, libc::SIGKILL)]
            {
                // SAFETY: the descriptor is open, and both commands take an integer.
                if unsafe { libc::fcntl(end.as_raw_fd(), command, value) } == -1 {
                    return Err(io::Error::last_os_error());
                }
            }
            fcntl_setfl(end, OFlags::ASYNC)?;
        }
        Ok(tether)
    }
}

impl Drop for Tether {
    fn drop(&mut self) {
        self.0.iter().for_each(|end| _ = fcntl_setfl(end, OFlags::empty()));
    }
}
