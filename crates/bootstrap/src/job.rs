//! A process's membership of a job.

use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::sync::Mutex;

use muster_base::{Result, error, hardware};
use rustix::fs::MemfdFlags;
use rustix::rand::GetRandomFlags;

use crate::stdio;
use crate::wire::{FromRank, Line, Place, Ticket, ToRank};

#[derive(Debug)]
pub struct Job {
    /// Random, and the same on every rank.
    pub id: u64,
    pub rank: u32,
    pub size: u32,
    /// Which of the programs on the command line this rank runs.
    pub app_number: u32,
    pub universe_size: u32,
    /// The job has more ranks on this host than it may use cores. The same on every rank of the host.
    pub crowded: bool,
    /// A memfd, empty at first, that is the same file for every rank of the host.
    pub segment: OwnedFd,
    launcher: Option<Mutex<Line>>,
}

/// Joins the job that this process was started in; call it once. With no launcher, or in a child of the process that
/// is the rank, the job is this process alone.
pub fn join() -> Result<Job> {
    if let Some(text) = std::env::var_os(Ticket::VARIABLE) {
        let ticket = text.to_str().and_then(Ticket::parse);
        let ticket = ticket.ok_or_else(|| error!(Other, "{} is {text:?}; only mpiexec sets it", Ticket::VARIABLE))?;
        let answer = ask_launcher(ticket).map_err(|cause| {
            let variable = Ticket::VARIABLE;
            error!(Other, "cannot join the job of mpiexec: {cause}. To run as a job of one process, unset {variable}")
        })?;
        if let Some(job) = answer {
            stdio::buffer_by_line();
            return Ok(job);
        }
    }
    let universe_size = hardware::usable_cores();
    let place = Place { job: random(), rank: 0, size: 1, app_number: 0, universe_size, crowded: false };
    let segment = new_segment().map_err(|cause| error!(Other, "cannot create shared memory: {cause}"))?;
    Ok(Job::new(place, segment, None))
}

fn ask_launcher(ticket: Ticket) -> io::Result<Option<Job>> {
    let mut line = Line::connect(ticket.launcher)?;
    line.send(&FromRank::Join { slot: ticket.slot }, None)?;
    match line.receive()? {
        ToRank::Welcome(place) => Ok(Some(Job::new(place, line.take_descriptor()?, Some(line)))),
        ToRank::Taken => Ok(None),
        ToRank::Refused(reason) => Err(io::Error::other(reason)),
    }
}

impl Job {
    fn new(place: Place, segment: OwnedFd, launcher: Option<Line>) -> Self {
        let Place { job: id, rank, size, app_number, universe_size, crowded } = place;
        Self { id, rank, size, app_number, universe_size, crowded, segment, launcher: launcher.map(Mutex::new) }
    }

    /// From now on this process may exit without ending the job.
    pub fn finalized(&self) {
        self.tell(&FromRank::Active(false));
    }

    /// Takes back [`Job::finalized`], for a session that starts after the last one ended.
    pub fn resumed(&self) {
        self.tell(&FromRank::Active(true));
    }

    /// Ends the whole job with `code`. The user reads `reason` after this rank's name, once: "called MPI_Abort with
    /// code 3".
    pub fn abort(&self, code: i32, reason: &str) -> ! {
        stdio::flush();
        if !self.tell(&FromRank::Abort { code, reason: reason.to_owned() }) {
            let _ = writeln!(io::stderr(), "muster: rank {}: {reason}", self.rank);
        }
        // SAFETY: ends the process. Exit handlers are skipped because they may call MPI.
        unsafe { libc::_exit(abort_status(code).into()) }
    }

    /// Whether a launcher heard it.
    fn tell(&self, message: &FromRank) -> bool {
        self.launcher.as_ref().is_some_and(|line| line.lock().is_ok_and(|line| line.send(message, None).is_ok()))
    }
}

/// An exit status has 8 bits; a failure whose low bits are zero must not read as success.
pub fn abort_status(code: i32) -> u8 {
    (code as u8).max(u8::from(code != 0))
}

pub fn new_segment() -> io::Result<OwnedFd> {
    Ok(rustix::fs::memfd_create("muster", MemfdFlags::CLOEXEC)?)
}

/// Unguessable bits from the kernel.
pub fn random() -> u64 {
    let mut bytes = [0; 8];
    rustix::io::retry_on_intr(|| rustix::rand::getrandom(&mut bytes, GetRandomFlags::empty()))
        .expect("the kernel supplies random bytes");
    u64::from_ne_bytes(bytes)
}
