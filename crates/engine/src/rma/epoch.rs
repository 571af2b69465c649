//! Synchronisation: fences, post and start, locks and flushes.

use std::sync::Mutex;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64, fence};
use std::time::{Duration, Instant};

use muster_base::{Error, Result, ensure, error};

use super::board::{Lock, Waiter};
use super::courier::Signal;
use super::{Flavor, Member, Window};
use crate::{Group, PROC_NULL, Request};

/// How long a newcomer leaves a lock to those who already wait for it.
const COURTESY: Duration = Duration::from_micros(50);
/// Direct calls never wait, but programs loop on them. One in this many keeps messages moving and shares the core.
const CALLS_PER_POLL: u32 = 128;

// What this process may do to one member.
const CLOSED: u8 = 0;
const STARTED: u8 = 1;
/// In a passive epoch whose lock the program has promised is not contested.
const UNCHECKED: u8 = 2;
const SHARED: u8 = 3;
const EXCLUSIVE: u8 = 4;

// The window's access epoch, unless that consists of single locks.
const NONE: u8 = 0;
/// After a fence, which begins an epoch only if an operation follows.
const FENCED: u8 = 1;
const FENCE: u8 = 2;
const START: u8 = 3;
const LOCK_ALL: u8 = 4;

#[derive(Default)]
pub struct Access {
    state: AtomicU8,
    /// Whether an odd number of the member's posts have been used.
    post_parity: AtomicBool,
}

/// The program orders the calls that change these, so the atomics only let its threads read them.
#[derive(Default)]
pub struct Epochs {
    access: AtomicU8,
    locks: AtomicU32,
    started: Mutex<Vec<u32>>,
    is_exposed: AtomicBool,
    /// The count of completed access epochs that ends the latest exposure.
    completions: AtomicU64,
    calls: AtomicU32,
}

#[cold]
fn misplaced(epoch: &str) -> Error {
    error!(RmaSync, "the window is still in {epoch}")
}

impl Window {
    /// Whether this process may operate on a member. The first operation after a fence begins an epoch.
    #[inline(always)]
    pub(super) fn is_open(&self, member: &Member) -> bool {
        let access = &self.epochs.access;
        member.access.state.load(Relaxed) != CLOSED
            || matches!(access.load(Relaxed), FENCED | FENCE) && {
                access.store(FENCE, Relaxed);
                true
            }
    }

    #[inline(always)]
    pub(super) fn check_access(&self, member: &Member, rank: i32) -> Result<()> {
        if self.is_open(member) { Ok(()) } else { Err(self.no_access(rank)) }
    }

    #[cold]
    fn no_access(&self, rank: i32) -> Error {
        match self.epochs.access.load(Relaxed) {
            START => error!(RmaSync, "rank {rank} is not in the group that was given to MPI_Win_start"),
            _ => error!(RmaSync, "no access epoch is open on rank {rank}; begin one with a fence, start or lock"),
        }
    }

    /// Fails if the window-wide access epoch is later in the list above than `allowed`.
    #[inline]
    fn check_epoch(&self, allowed: u8) -> Result<()> {
        match self.epochs.access.load(Relaxed) {
            epoch if epoch <= allowed => Ok(()),
            FENCE => Err(misplaced("a fence epoch; end it with MPI_Win_fence")),
            START => Err(misplaced("an access epoch; end it with MPI_Win_complete")),
            _ => Err(misplaced("a passive epoch; end it with MPI_Win_unlock_all")),
        }
    }

    #[inline]
    fn check_unlocked(&self, allowed: u8) -> Result<()> {
        match self.epochs.locks.load(Relaxed) {
            0 => self.check_epoch(allowed),
            _ => Err(misplaced("a passive epoch; end it with MPI_Win_unlock")),
        }
    }

    #[inline]
    fn check_unexposed(&self) -> Result<()> {
        let is_exposed = self.epochs.is_exposed.load(Relaxed);
        if is_exposed { Err(misplaced("an exposure epoch; end it with MPI_Win_wait")) } else { Ok(()) }
    }

    /// Fails if an epoch is open, which keeps the window from being closed.
    pub fn check_idle(&self) -> Result<()> {
        self.check_unlocked(FENCED).and(self.check_unexposed())
    }

    #[inline(always)]
    fn keep_moving(&self) {
        let calls = self.epochs.calls.load(Relaxed).wrapping_add(1);
        self.epochs.calls.store(calls, Relaxed);
        if calls.is_multiple_of(CALLS_PER_POLL) {
            self.poll();
        }
    }

    #[inline(never)]
    fn poll(&self) {
        self.comm.lanes().test(|| None::<()>);
    }

    /// With `is_last`, no operation follows before the next synchronisation.
    pub fn fence(&self, is_last: bool) -> Result<()> {
        self.check_unlocked(FENCE).and(self.check_unexposed())?;
        self.epochs.access.store(if is_last { NONE } else { FENCED }, Relaxed);
        if self.marks_fences {
            self.courier().fence();
            return Ok(());
        }
        let flushed = self.settle_all(true);
        self.comm.barrier().and(flushed)
    }

    /// The window's ranks of a group's members.
    fn ranks(&self, group: &Group) -> Result<impl Iterator<Item = u32>> {
        let whole = self.comm.group();
        ensure!(group.is_within(whole), Group, "group has a process that is not in the window");
        Ok(group.peers().filter_map(|peer| whole.rank_of(peer)))
    }

    /// With `unchecked`, here and in the matching starts, the program has seen to it that the post comes first.
    pub fn post(&self, origins: &Group, unchecked: bool) -> Result<()> {
        self.check_unexposed()?;
        let ranks = self.ranks(origins)?;
        self.epochs.is_exposed.store(true, Relaxed);
        self.epochs.completions.store(self.epochs.completions.load(Relaxed) + u64::from(origins.size()), Relaxed);
        for rank in ranks.filter(|_| !unchecked) {
            match self.members[rank as usize].seat {
                Some(seat) => self.board.post(seat, self.comm.rank()),
                None => self.courier().notify(rank, Signal::Post),
            }
        }
        Ok(())
    }

    /// Waits for the targets' posts.
    pub fn start(&self, targets: &Group, unchecked: bool) -> Result<()> {
        self.check_unlocked(FENCED)?;
        let ranks = self.ranks(targets)?;
        self.epochs.access.store(START, Relaxed);
        let mut started = self.epochs.started.lock().unwrap();
        started.extend(ranks);
        for &rank in &*started {
            let access = &self.members[rank as usize].access;
            access.state.store(STARTED, Relaxed);
            if !unchecked {
                let parity = !access.post_parity.load(Relaxed);
                access.post_parity.store(parity, Relaxed);
                self.comm.lanes().wait(|| (self.board.post_parity(rank) == parity).then_some(()));
            }
        }
        Ok(())
    }

    pub fn complete(&self) -> Result<()> {
        ensure!(self.epochs.access.load(Relaxed) == START, RmaSync, "MPI_Win_start has not been called");
        self.epochs.access.store(NONE, Relaxed);
        // Only the targets of a dynamic window can find a fault, and a flush brings it here.
        let flushed = if self.flavor == Flavor::Dynamic { self.settle_all(true) } else { Ok(()) };
        for rank in self.epochs.started.lock().unwrap().drain(..) {
            let member = &self.members[rank as usize];
            member.access.state.store(CLOSED, Relaxed);
            match member.seat {
                Some(seat) if member.direct => self.board.complete(seat),
                _ => self.courier().signal(rank, Signal::Complete),
            }
        }
        self.courier.as_ref().inspect(|courier| courier.hand_over());
        flushed.and(self.settle_all(false))
    }

    fn check_exposed(&self) -> Result<()> {
        ensure!(self.epochs.is_exposed.load(Relaxed), RmaSync, "MPI_Win_post has not been called");
        Ok(())
    }

    #[inline]
    fn try_end_exposure(&self) -> Option<()> {
        let is_over = self.board.completions() >= self.epochs.completions.load(Relaxed);
        is_over.then(|| self.epochs.is_exposed.store(false, Relaxed))
    }

    pub fn wait(&self) -> Result<()> {
        self.check_exposed().map(|()| self.comm.lanes().wait(|| self.try_end_exposure()))
    }

    pub fn test(&self) -> Result<bool> {
        self.check_exposed().map(|()| self.comm.lanes().test(|| self.try_end_exposure()).is_some())
    }

    #[inline]
    fn try_lock(&self, seat: u32, lock: Lock) -> bool {
        !self.board.is_awaited(seat) && self.board.try_lock(seat, lock, Waiter::Member)
    }

    #[cold]
    fn wait_for_lock(&self, seat: u32, lock: Lock) {
        let arrival = Instant::now();
        while self.board.is_awaited(seat) && arrival.elapsed() < COURTESY {
            self.poll();
        }
        self.comm.lanes().wait(|| self.board.try_lock(seat, lock, Waiter::Member).then_some(()));
    }

    /// Returns with the lock held. With `unchecked`, the program promises that no conflicting lock is.
    #[inline]
    pub fn lock(&self, rank: i32, lock: Lock, unchecked: bool) -> Result<()> {
        self.check_epoch(FENCED)?;
        if rank != PROC_NULL {
            let member = &self.members[rank as usize];
            ensure!(
                member.access.state.load(Relaxed) == CLOSED,
                RmaSync,
                "this process has already locked rank {rank}"
            );
            let (state, signal) = match lock {
                Lock::Shared => (SHARED, Signal::LockShared),
                Lock::Exclusive => (EXCLUSIVE, Signal::LockExclusive),
            };
            match member.seat {
                _ if unchecked => {}
                Some(seat) if self.try_lock(seat, lock) => {}
                Some(seat) => self.wait_for_lock(seat, lock),
                None => self.courier().settle(rank as u32, Some(signal))?,
            }
            member.access.state.store(if unchecked { UNCHECKED } else { state }, Relaxed);
        }
        self.epochs.access.store(NONE, Relaxed);
        self.epochs.locks.fetch_add(1, Relaxed);
        Ok(())
    }

    /// Ends the passive epoch on a member whose operations, if it is near, are complete.
    #[inline]
    fn release(&self, rank: u32) {
        let member = &self.members[rank as usize];
        let state = member.access.state.load(Relaxed);
        member.access.state.store(CLOSED, Relaxed);
        let (lock, signal) = match state {
            SHARED => (Lock::Shared, Signal::UnlockShared),
            EXCLUSIVE => (Lock::Exclusive, Signal::UnlockExclusive),
            _ => return,
        };
        match member.seat {
            Some(seat) if self.board.unlock(seat, lock) => self.courier().notify(rank, Signal::Retry),
            Some(_) => {}
            None => self.courier().signal(rank, signal),
        }
    }

    #[inline]
    pub fn unlock(&self, rank: i32) -> Result<()> {
        let locks = &self.epochs.locks;
        ensure!(self.epochs.access.load(Relaxed) != LOCK_ALL, RmaSync, "end this epoch with MPI_Win_unlock_all");
        if rank == PROC_NULL {
            _ = locks.try_update(Relaxed, Relaxed, |count| count.checked_sub(1));
            return Ok(());
        }
        let member = self.locked(rank)?;
        // A far member's lock is released behind the operations, in the same message.
        let is_far = member.seat.is_none();
        if is_far {
            self.release(rank as u32);
        }
        let flushed = self.settle(member, rank, true);
        if !is_far {
            self.release(rank as u32);
        }
        locks.fetch_sub(1, Relaxed);
        self.keep_moving();
        flushed
    }

    pub fn lock_all(&self, unchecked: bool) -> Result<()> {
        self.check_unlocked(FENCED)?;
        self.epochs.access.store(LOCK_ALL, Relaxed);
        if unchecked {
            self.members.iter().for_each(|member| member.access.state.store(UNCHECKED, Relaxed));
            return Ok(());
        }
        // Nothing is held while waiting, since the holder of one lock may want another.
        let near = || (0..).zip(&self.members).filter_map(|(rank, member)| Some((rank, member, member.seat?)));
        let take = |member: &Member, seat| {
            let state = &member.access.state;
            state.load(Relaxed) == SHARED || self.try_lock(seat, Lock::Shared) && state.swap(SHARED, Relaxed) == CLOSED
        };
        while let Some((_, member, seat)) = near().find(|&(_, member, seat)| !take(member, seat)) {
            near().for_each(|(rank, ..)| self.release(rank));
            self.wait_for_lock(seat, Lock::Shared);
            member.access.state.store(SHARED, Relaxed);
        }
        for (rank, member) in (0..).zip(&self.members).filter(|(_, member)| member.seat.is_none()) {
            member.access.state.store(SHARED, Relaxed);
            self.courier().signal(rank, Signal::LockShared);
        }
        self.settle_all(true)
    }

    pub fn unlock_all(&self) -> Result<()> {
        ensure!(self.epochs.access.load(Relaxed) == LOCK_ALL, RmaSync, "MPI_Win_lock_all has not been called");
        let release = |far| {
            let ranks = (0..self.size()).filter(|&rank| self.members[rank as usize].seat.is_none() == far);
            ranks.for_each(|rank| self.release(rank));
        };
        release(true);
        let flushed = self.settle_all(true);
        release(false);
        self.epochs.access.store(NONE, Relaxed);
        self.keep_moving();
        flushed
    }

    #[inline(always)]
    fn locked(&self, rank: i32) -> Result<&Member> {
        #[cold]
        fn not_locked(rank: i32) -> Error {
            error!(RmaSync, "this process has not locked rank {rank}")
        }
        let member = &self.members[rank as usize];
        if member.access.state.load(Relaxed) >= UNCHECKED { Ok(member) } else { Err(not_locked(rank)) }
    }

    #[inline(always)]
    fn settle(&self, member: &Member, rank: i32, at_target: bool) -> Result<()> {
        if !member.direct {
            return self.courier().settle(rank as u32, at_target.then_some(Signal::Flush));
        }
        if at_target {
            fence(SeqCst);
        }
        Ok(())
    }

    #[inline]
    fn settle_all(&self, at_target: bool) -> Result<()> {
        if at_target {
            fence(SeqCst);
        }
        self.courier.as_ref().map_or(Ok(()), |courier| courier.settle_all(at_target))
    }

    /// Completes the operations on one member: at this process, and with `at_target` there too.
    #[inline(always)]
    pub fn flush(&self, rank: i32, at_target: bool) -> Result<()> {
        if rank == PROC_NULL {
            return Ok(());
        }
        self.settle(self.locked(rank)?, rank, at_target).map(|()| self.keep_moving())
    }

    pub fn flush_all(&self, at_target: bool) -> Result<()> {
        let is_passive = self.epochs.access.load(Relaxed) == LOCK_ALL || self.epochs.locks.load(Relaxed) > 0;
        ensure!(is_passive, RmaSync, "this process has locked no rank");
        self.settle_all(at_target).map(|()| self.keep_moving())
    }

    /// Orders this process's loads and stores on the window.
    #[inline]
    pub fn sync(&self) {
        if self.courier.is_some() {
            self.comm.lanes().drain();
        }
        self.keep_moving();
        fence(SeqCst);
    }

    /// A request that is complete once the operations so far on one member are, at this process.
    #[inline(always)]
    pub fn request(&self, rank: i32) -> Request {
        self.keep_moving();
        match self.members.get(rank as usize) {
            Some(member) if !member.direct => self.courier().request(rank as u32),
            _ => Request::DONE,
        }
    }
}
