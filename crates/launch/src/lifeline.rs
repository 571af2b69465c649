//! Kills processes when the launcher goes, however it goes, with no process left behind to watch.
//!
//! When one end of a pipe closes, the kernel signals the owner of the other if that is in `O_ASYNC` mode. The launcher
//! holds both ends, with SIGKILL as the signal and a rank's process group as the owner, so whichever end closes first
//! fires.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use rustix::pipe::{PipeFlags, pipe_with};
use rustix::process::Pid;

/// From `<asm-generic/fcntl.h>`.
const F_SETSIG: i32 = 10;

/// Dropping it kills what it is tied to.
pub struct Lifeline([OwnedFd; 2]);

impl Lifeline {
    pub fn new() -> io::Result<Self> {
        let lifeline = Self(pipe_with(PipeFlags::CLOEXEC)?.into());
        lifeline.control(F_SETSIG, libc::SIGKILL)?;
        lifeline.control(libc::F_SETFL, libc::O_ASYNC)?;
        Ok(lifeline)
    }

    /// Makes only system calls, so a child may call it before `exec`.
    pub fn tie_to_group(&self, leader: Pid) -> io::Result<()> {
        self.control(libc::F_SETOWN, -leader.as_raw_nonzero().get())
    }

    pub fn tie_to_process(&self, process: Pid) -> io::Result<()> {
        self.control(libc::F_SETOWN, process.as_raw_nonzero().get())
    }

    /// Lets the processes live on.
    pub fn release(&self) {
        let _ = self.control(libc::F_SETOWN, 0);
    }

    fn control(&self, command: i32, value: i32) -> io::Result<()> {
        for end in &self.0 {
            // SAFETY: the descriptor is open, and each command used here takes one integer.
            if unsafe { libc::fcntl(end.as_raw_fd(), command, value) } < 0 {
                return Err(io::Error::last_os_error());
            }
        }
        Ok(())
    }
}
