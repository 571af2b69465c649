//! What can go wrong with a job: the words for the user, and the exit status.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;
use std::{fmt, io};

use muster_base::hardware;
use rustix::process::{Pid, Signal};

#[derive(Clone, Debug)]
pub struct Who {
    /// 0 for the ranks on the command line; spawned groups count from 1.
    pub world: u32,
    pub rank: u32,
    pub pid: Pid,
}

#[derive(Debug)]
pub enum Event {
    /// Killed by a signal, or exited with a failure.
    Ended(Who, ExitStatus),
    /// Left while it was using MPI. Behind a wrapper that lives on, the status is unknown.
    Unfinalized(Who, Option<ExitStatus>),
    /// Left without joining the ranks that now wait for it.
    Absent(Who, ExitStatus),
    Aborted(Who, i32, String),
    /// With the account of it.
    Deadlock(String),
    TimedOut(Duration),
    /// The launcher was asked to stop.
    Interrupted(Signal),
    CannotRun(OsString, io::Error),
    /// The launcher failed at the task named.
    Broken(String, io::Error),
}

impl Event {
    pub fn broken(task: impl ToString) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Broken(task.to_string(), cause)
    }

    /// As a shell would give it. Only `MPI_Abort` with code 0 gives 0.
    pub fn exit_status(&self) -> u8 {
        match self {
            Self::Ended(_, status) | Self::Unfinalized(_, Some(status)) | Self::Absent(_, status) => {
                status.code().or(status.signal().map(|signal| 128 + signal)).map_or(1, |code| code.max(1) as u8)
            }
            Self::Aborted(_, code, _) => muster_bootstrap::abort_status(*code),
            Self::Deadlock(_) => muster_bootstrap::stall::EXIT_STATUS,
            Self::TimedOut(_) => 124,
            Self::Interrupted(signal) => 128 + signal.as_raw() as u8,
            Self::CannotRun(_, cause) if cause.kind() == io::ErrorKind::NotFound => 127,
            Self::CannotRun(..) => 126,
            Self::Unfinalized(_, None) | Self::Broken(..) => 1,
        }
    }
}

impl fmt::Display for Who {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rank {} ", self.rank)?;
        if self.world > 0 {
            write!(f, "of spawned group {} ", self.world)?;
        }
        write!(f, "(pid {} on {})", self.pid.as_raw_nonzero(), hardware::host_name())
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ended = |status: &ExitStatus| match status.code() {
            Some(code) => format!("exited with status {code}"),
            None => format!("was killed by {}", status.to_string().replace("signal:", "signal")),
        };
        match self {
            Self::Ended(who, status) => write!(f, "{who} {}", ended(status)),
            Self::Unfinalized(who, status) => {
                write!(f, "{who} {} without calling MPI_Finalize", status.as_ref().map_or("ended".into(), ended))
            }
            Self::Absent(who, status) => {
                write!(f, "{who} {} without calling MPI_Init, while other ranks wait for it", ended(status))
            }
            Self::Aborted(who, _, reason) => write!(f, "{who}: {reason}"),
            Self::Deadlock(account) => f.write_str(account),
            Self::TimedOut(limit) => {
                write!(f, "the job timed out after {limit:?}; --timeout or MPIEXEC_TIMEOUT sets the limit")
            }
            Self::Interrupted(signal) => write!(f, "mpiexec received signal {} and ended the job", signal.as_raw()),
            Self::CannotRun(command, cause) => {
                write!(f, "cannot run {command:?} on {}: {cause}", hardware::host_name())
            }
            Self::Broken(task, cause) => write!(f, "cannot {task}: {cause}"),
        }
    }
}
