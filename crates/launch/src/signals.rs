//! Signals, read from a descriptor so that no handler runs.

use std::os::fd::{AsFd, BorrowedFd, FromRawFd, OwnedFd};
use std::{io, mem, ptr};

use rustix::process::Signal;

/// These are passed on to the ranks, and end the job.
pub const ENDING: [Signal; 4] = [Signal::INT, Signal::TERM, Signal::HUP, Signal::QUIT];
const OTHERS: [Signal; 6] = [Signal::CHILD, Signal::USR1, Signal::USR2, Signal::ALARM, Signal::TSTP, Signal::CONT];

pub struct Signals(OwnedFd);

impl Signals {
    pub fn catch() -> io::Result<Self> {
        let under_nohup = is_ignored(Signal::HUP);
        let caught = set(ENDING.into_iter().chain(OTHERS).filter(|&signal| !(signal == Signal::HUP && under_nohup)));
        // SAFETY: the set is initialised, no handler is installed, and the new descriptor has no other owner.
        unsafe {
            // If our parent left it ignored, the kernel would discard the ranks' exit statuses.
            libc::signal(libc::SIGCHLD, libc::SIG_DFL);
            libc::sigprocmask(libc::SIG_BLOCK, &caught, ptr::null_mut());
            match libc::signalfd(-1, &caught, libc::SFD_CLOEXEC | libc::SFD_NONBLOCK) {
                -1 => Err(io::Error::last_os_error()),
                descriptor => Ok(Self(OwnedFd::from_raw_fd(descriptor))),
            }
        }
    }

    pub fn take(&self) -> Option<Signal> {
        let mut record = [0; size_of::<libc::signalfd_siginfo>()];
        rustix::io::read(&self.0, &mut record).ok()?;
        Signal::from_named_raw(i32::from_ne_bytes(*record.first_chunk()?))
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Lets every signal act again.
pub fn unblock() {
    // SAFETY: the set is initialised.
    unsafe { libc::sigprocmask(libc::SIG_SETMASK, &set([]), ptr::null_mut()) };
}

/// Gives a child the signals that a program expects. Rust's start-up code ignores SIGPIPE.
pub fn restore() {
    // SAFETY: installs no handler.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
    unblock();
}

fn is_ignored(signal: Signal) -> bool {
    // SAFETY: zeroes are a valid `sigaction`, and the call only fills it.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal.as_raw(), ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

fn set(signals: impl IntoIterator<Item = Signal>) -> libc::sigset_t {
    // SAFETY: on Linux zeroes are the empty set.
    let mut set = unsafe { mem::zeroed() };
    for signal in signals {
        // SAFETY: the set is initialised.
        unsafe { libc::sigaddset(&mut set, signal.as_raw()) };
    }
    set
}
