//! The ranks that started together, and which process speaks for each.
//!
//! A rank is the process that we started. Its *holder* is the process that joined as that rank: the same one, or one
//! behind a shell. A script may run MPI programs in turn; each rank's first holder belongs to the first *round*, and so
//! on, and each round is a job with its own id and shared memory.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use muster_bootstrap::wire::{FromRank, Line, Place, ToRank};
use rustix::io::Errno;
use rustix::process::{Pid, Signal};

use crate::event::{Event, Who};
use crate::lifeline::Lifeline;
use crate::process::Process;

/// How long a wrapper gets to exit with the status of the MPI program that died under it.
const WRAPPER_GRACE: Duration = Duration::from_millis(250);

pub struct World {
    /// The ticket slot of rank 0; the other ranks follow.
    pub first_slot: u32,
    universe_size: u32,
    crowded: bool,
    pub members: Vec<Member>,
    rounds: Vec<Round>,
    /// Present until every rank of a spawned world has joined.
    pub parent: Option<Parent>,
}

/// The rank that asked for a world, and waits for the answer.
pub struct Parent {
    pub slot: u32,
    pub port: String,
}

struct Round {
    job: u64,
    /// Kept only until every rank has it.
    segment: Option<OwnedFd>,
    joined: usize,
}

pub struct Member {
    pub who: Who,
    app_number: u32,
    /// `None` for a singleton that started us.
    process: Option<Process>,
    exit: Option<ExitStatus>,
    holder: Option<Holder>,
    rounds_joined: usize,
    /// Between initialising MPI and finalizing it.
    active: bool,
    /// When an active holder that was not our child went away.
    vanished: Option<Instant>,
    /// What the holder has sent for the other ranks, while it waits for theirs.
    offer: Option<Vec<u8>>,
}

struct Holder {
    line: Line,
    /// For a holder that left the rank's process group.
    lifeline: Option<Lifeline>,
}

impl World {
    pub fn new(first_slot: u32, universe_size: u32, crowded: bool, members: Vec<Member>) -> Self {
        Self { first_slot, universe_size, crowded, members, rounds: Vec::new(), parent: None }
    }

    pub fn member(&mut self, slot: u32) -> Option<&mut Member> {
        self.members.get_mut(slot.checked_sub(self.first_slot)? as usize)
    }

    pub fn has_slot(&self, slot: u32) -> bool {
        slot.checked_sub(self.first_slot).is_some_and(|rank| (rank as usize) < self.members.len())
    }

    /// Answers a process that asks to be the rank in `slot`, which is one of ours.
    pub fn admit(&mut self, slot: u32, line: Line) -> io::Result<()> {
        let size = self.members.len();
        let member = &mut self.members[(slot - self.first_slot) as usize];
        member.forget_dead_holder();
        if member.holder.is_some() || member.exit.is_some() && member.rounds_joined > 0 {
            let _ = line.send(&ToRank::Taken, None);
            return Ok(());
        }
        if member.active {
            // Its last program did not finalize, so the job is about to end; this one shall not start.
            member.vanished = Some(Instant::now() - WRAPPER_GRACE);
            let _ = line.send(&ToRank::Refused("this rank's last program did not call MPI_Finalize".into()), None);
            return Ok(());
        }
        if member.rounds_joined == self.rounds.len() {
            let segment = Some(muster_bootstrap::new_segment()?);
            self.rounds.push(Round { job: muster_bootstrap::random(), segment, joined: 0 });
        }
        let round = &mut self.rounds[member.rounds_joined];
        let place = Place {
            job: round.job,
            rank: member.who.rank,
            size: size as u32,
            app_number: member.app_number,
            universe_size: self.universe_size,
            crowded: self.crowded,
            parent_port: self.parent.as_ref().filter(|_| member.rounds_joined == 0).map(|parent| parent.port.clone()),
        };
        let holder = Holder::new(line, member.leader())?;
        // If this fails the process has died, which its line will tell.
        let _ = holder.line.send(&ToRank::Welcome(place), round.segment.as_ref().map(AsFd::as_fd));
        round.joined += 1;
        round.segment.take_if(|_| round.joined == size);
        member.who.pid = holder.line.peer();
        member.holder = Some(holder);
        member.rounds_joined += 1;
        member.active = true;
        Ok(())
    }

    /// Takes one rank's bytes, and hands out all ranks' when it has them.
    pub fn exchange(&mut self, slot: u32, offer: Vec<u8>) {
        self.members[(slot - self.first_slot) as usize].offer = Some(offer);
        if self.members.iter().all(|member| member.offer.is_some()) {
            let all = ToRank::Exchanged(self.members.iter_mut().filter_map(|member| member.offer.take()).collect());
            self.members.iter().for_each(|member| member.tell(&all));
        }
    }

    pub fn all_have_joined(&self) -> bool {
        self.members.iter().all(|member| member.rounds_joined > 0)
    }

    /// What keeps the other ranks from finishing, if anything does.
    pub fn trouble(&self, now: Instant) -> Option<Event> {
        let active = self.members.iter().filter(|member| member.active);
        let awaited_rounds = active.map(|member| member.rounds_joined).max().unwrap_or(self.parent.is_some().into());
        self.members.iter().find_map(|member| member.trouble(awaited_rounds, now))
    }

    pub fn has_ended(&self) -> bool {
        self.members.iter().all(Member::has_ended)
    }
}

impl Member {
    pub fn new(who: Who, app_number: u32, process: Option<Process>) -> Self {
        let (exit, holder, vanished, offer) = (None, None, None, None);
        Self { who, app_number, process, exit, holder, rounds_joined: 0, active: false, vanished, offer }
    }

    pub fn adopted(line: Line) -> Self {
        let who = Who { world: 0, rank: 0, pid: line.peer() };
        Self {
            holder: Some(Holder { line, lifeline: None }),
            rounds_joined: 1,
            active: true,
            ..Self::new(who, 0, None)
        }
    }

    /// The process that we started.
    fn leader(&self) -> Option<Pid> {
        self.process.as_ref().map(|process| process.pid)
    }

    /// If this fails the holder has died, which its line will tell.
    pub fn tell(&self, message: &ToRank) {
        let _ = self.line().map(|line| line.send(message, None));
    }

    /// The holder is exiting by itself, with a status that no signal of ours should spoil.
    pub fn aborted(&mut self) {
        self.active = false;
        self.forget_holder();
    }

    pub fn is_process(&self, pid: Pid) -> bool {
        self.exit.is_none() && self.leader() == Some(pid)
    }

    pub fn line(&self) -> Option<&Line> {
        self.holder.as_ref().map(|holder| &holder.line)
    }

    pub fn has_ended(&self) -> bool {
        (self.exit.is_some() || self.process.is_none()) && self.holder.is_none()
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.vanished.map(|since| since + WRAPPER_GRACE)
    }

    /// The holder's next message that is not about the rank's own state.
    pub fn next_request(&mut self) -> Option<FromRank> {
        loop {
            match self.holder.as_mut()?.line.try_receive() {
                Ok(FromRank::Active(active)) => self.active = active,
                Ok(request) => return Some(request),
                Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => return None,
                Err(_) => self.forget_holder(),
            }
        }
    }

    /// Call it once the holder's last messages have been read. Returns a failure that came after finalizing.
    pub fn exited(&mut self, status: ExitStatus) -> Option<Event> {
        self.exit = Some(status);
        self.forget_dead_holder();
        (!status.success() && self.rounds_joined > 0 && !self.active).then(|| Event::Ended(self.who.clone(), status))
    }

    /// A forked child can keep the line of a dead holder open.
    fn forget_dead_holder(&mut self) {
        if self.line().is_some_and(|line| rustix::process::test_kill_process(line.peer()) == Err(Errno::SRCH)) {
            self.forget_holder();
        }
    }

    fn forget_holder(&mut self) {
        let Some(holder) = self.holder.take() else { return };
        if !self.active {
            holder.lifeline.iter().for_each(Lifeline::release);
        } else if Some(holder.line.peer()) != self.leader() {
            self.vanished = Some(Instant::now());
        }
    }

    fn trouble(&self, awaited_rounds: usize, now: Instant) -> Option<Event> {
        let who = self.who.clone();
        let Some(status) = self.exit else {
            let is_final = |deadline| deadline <= now || self.process.is_none();
            return self.deadline().is_some_and(is_final).then_some(Event::Unfinalized(who, None));
        };
        if status.code().is_none() || !status.success() && (self.rounds_joined == 0 || self.holder.is_some()) {
            Some(Event::Ended(who, status))
        } else if self.holder.is_some() {
            None
        } else if self.active {
            Some(Event::Unfinalized(who, Some(status)))
        } else {
            (self.rounds_joined < awaited_rounds).then_some(Event::Absent(who, status))
        }
    }

    pub fn signal(&self, signal: Signal) {
        // Once the group is empty its id may be another's.
        if let Some(process) = self.process.as_ref().filter(|_| !self.has_ended()) {
            process.signal(signal);
        }
        if let Some(holder) = self.holder.as_ref().filter(|holder| holder.lifeline.is_some() || self.process.is_none())
        {
            let _ = rustix::process::kill_process(holder.line.peer(), signal);
        }
    }

    /// Spares what the rank left running in the background.
    pub fn release(&self) {
        self.process.iter().for_each(|process| process.lifeline.release());
    }
}

impl Holder {
    fn new(line: Line, leader: Option<Pid>) -> io::Result<Self> {
        let strayed = rustix::process::getpgid(Some(line.peer())).is_ok_and(|group| Some(group) != leader);
        let lifeline = strayed.then(Lifeline::new).transpose()?;
        lifeline.iter().try_for_each(|lifeline| lifeline.tie_to_process(line.peer()))?;
        Ok(Self { line, lifeline })
    }
}
