//! A process's membership of a job.

use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::sync::Mutex;

use muster_base::{Result, error, hardware, system};
use rustix::fs::MemfdFlags;

use crate::wire::{FromRank, Line, Place, Program, Ticket, ToRank};
use crate::{adoption, stdio};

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
    /// In a job that was spawned, the port at which its parents wait.
    pub parent_port: Option<String>,
    /// The same for all jobs under one launcher.
    pub(crate) family: u64,
    launcher: Mutex<Option<Line>>,
    ticket: Option<Ticket>,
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
            return Ok(Job { ticket: Some(ticket), ..job });
        }
    }
    let universe_size = hardware::usable_cores();
    let place =
        Place { job: random(), rank: 0, size: 1, app_number: 0, universe_size, crowded: false, parent_port: None };
    let segment = new_segment().map_err(|cause| error!(Other, "cannot create shared memory: {cause}"))?;
    Ok(Job::new(place, segment, random(), None))
}

fn ask_launcher(ticket: Ticket) -> io::Result<Option<Job>> {
    let mut line = Line::connect(ticket.launcher)?;
    line.send(&FromRank::Join { slot: ticket.slot }, None)?;
    match line.receive()? {
        ToRank::Welcome(place) => Ok(Some(Job::new(place, line.take_descriptor()?, ticket.launcher, Some(line)))),
        ToRank::Taken => Ok(None),
        other => Err(refusal(other)),
    }
}

fn refusal(answer: ToRank) -> io::Error {
    match answer {
        ToRank::Refused(reason) => io::Error::other(reason),
        other => io::Error::other(format!("the launcher's answer {other:?} makes no sense")),
    }
}

impl Job {
    fn new(place: Place, segment: OwnedFd, family: u64, launcher: Option<Line>) -> Self {
        let Place { job: id, rank, size, app_number, universe_size, crowded, parent_port } = place;
        let launcher = Mutex::new(launcher);
        Self {
            id,
            rank,
            size,
            app_number,
            universe_size,
            crowded,
            segment,
            parent_port,
            family,
            launcher,
            ticket: None,
        }
    }

    /// Gives every rank's bytes to every rank, in rank order. All ranks of a job of several call it, once.
    pub fn exchange(&self, own: &[u8]) -> io::Result<Vec<Vec<u8>>> {
        match self.ask(&FromRank::Exchange(own.to_vec()))? {
            ToRank::Exchanged(all) => Ok(all),
            other => Err(refusal(other)),
        }
    }

    /// Starts another job, and waits until all its ranks have joined it.
    pub fn spawn(&self, programs: Vec<Program>, parent_port: &str) -> io::Result<()> {
        match self.ask(&FromRank::Spawn { programs, parent_port: parent_port.to_owned() })? {
            ToRank::Spawned => Ok(()),
            other => Err(refusal(other)),
        }
    }

    /// A second line to the launcher that started this rank, for a thread that reports on it.
    pub fn watch_line(&self) -> Option<Line> {
        let Ticket { launcher, slot } = self.ticket?;
        Line::connect(launcher).ok().filter(|line| line.send(&FromRank::Watch { slot }, None).is_ok())
    }

    fn ask(&self, request: &FromRank) -> io::Result<ToRank> {
        let mut launcher = self.launcher.lock().unwrap();
        let line = match &mut *launcher {
            Some(line) => line,
            none => none.insert(adoption::start_launcher()?),
        };
        line.send(request, None)?;
        line.receive()
    }

    /// From now on this process may exit without ending the job.
    pub fn finalized(&self) {
        self.tell(&FromRank::Active(false));
    }

    /// Takes back [`Job::finalized`], for a session that starts after the last one ended.
    pub fn resumed(&self) {
        self.tell(&FromRank::Active(true));
    }

    /// Shows the user a line, once for the whole job.
    pub fn warn(&self, text: &str) {
        if !self.tell(&FromRank::Warning(text.to_owned())) {
            let _ = writeln!(io::stderr(), "muster: {text}");
        }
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
        self.launcher.lock().is_ok_and(|line| line.as_ref().is_some_and(|line| line.send(message, None).is_ok()))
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
    u64::from_ne_bytes(system::random())
}
