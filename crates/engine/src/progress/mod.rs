//! Driving the workers: one step at a time, or until something holds.

pub(crate) mod patience;
pub(crate) mod task;

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use muster_transport::LANES;

use crate::runtime;
use crate::worker::lock::{BiasedLock, Guard};
use crate::worker::{Core, Worker};
use patience::Patience;
pub(crate) use patience::direct_tries;

/// Empty polls of one lane between looks at lanes that other threads have left.
const POLLS_PER_SWEEP: u32 = 2048;

pub(crate) struct Lane {
    pub index: usize,
    worker: BiasedLock<Worker>,
    /// These counters are hints, so a lost update does no harm.
    polls: AtomicU32,
    polls_at_last_sweep: AtomicU32,
}

impl Lane {
    pub fn new(index: usize, worker: Worker) -> Self {
        Self {
            index,
            worker: BiasedLock::new(worker),
            polls: AtomicU32::new(0),
            polls_at_last_sweep: AtomicU32::new(0),
        }
    }

    #[inline(always)]
    pub fn lock(&self) -> Guard<'_, Worker> {
        self.worker.lock()
    }

    /// Polls the worker, and runs the tasks that were woken. Returns the lock, and whether anything moved.
    #[inline(always)]
    fn step<'a>(&'a self, mut worker: Guard<'a, Worker>) -> (Guard<'a, Worker>, bool) {
        self.polls.store(self.polls.load(Relaxed).wrapping_add(1), Relaxed);
        let moved = worker.poll();
        if worker.core.slots.woken.is_empty() { (worker, moved) } else { (task::run_woken(self, worker, true), true) }
    }

    #[inline]
    pub fn poll(&self) -> bool {
        self.step(self.lock()).1
    }

    /// Polls on behalf of a program that is not in MPI. Whether anything moved; `None` if nothing is open.
    pub fn assist(&self) -> Option<bool> {
        let mut worker = self.lock();
        let completed = worker.core.slots.completed;
        let moved = (worker.core.slots.has_open() || !worker.core.outbound.is_idle()).then(|| worker.poll())?;
        Some(task::run_woken(self, worker, false).core.slots.completed > completed || moved)
    }

    /// Makes progress until `ready`, which runs under the lock, gives a value.
    #[inline(always)]
    pub fn wait<T>(&self, ready: impl FnMut(&mut Core) -> Option<T>) -> T {
        self.wait_from(self.lock(), ready).1
    }

    /// [`Lane::wait`] for a caller that holds the lock, and gets it back.
    #[inline(always)]
    pub fn wait_from<'a, T>(
        &'a self,
        mut worker: Guard<'a, Worker>,
        mut ready: impl FnMut(&mut Core) -> Option<T>,
    ) -> (Guard<'a, Worker>, T) {
        let (mut patience, mut moved) = (Patience::default(), true);
        loop {
            if let Some(value) = ready(&mut worker.core) {
                return (worker, value);
            }
            if moved {
                patience.renew();
            } else {
                drop(worker);
                patience.idle(Lanes::of(self));
                worker = self.lock();
            }
            (worker, moved) = self.step(worker);
        }
    }

    #[inline(never)]
    pub fn wait_for_slot<'a>(&'a self, worker: Guard<'a, Worker>, id: u32) -> Guard<'a, Worker> {
        self.wait_from(worker, |core| core.slots.get(id).done.then_some(())).0
    }
}

/// A set of lanes: those of the requests or communicators that a caller waits for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lanes(pub(crate) u8);

const _: () = assert!(LANES <= u8::BITS as usize);

impl std::ops::BitOr for Lanes {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Lanes {
    #[inline(always)]
    pub(crate) fn of(lane: &Lane) -> Self {
        Self(1 << lane.index)
    }

    #[inline]
    pub(crate) fn iter(self) -> impl Iterator<Item = &'static Lane> {
        let rest = std::iter::successors(Some(self.0), |bits| Some(bits & bits.wrapping_sub(1)));
        rest.take_while(|&bits| bits != 0).map(|bits| runtime::get().lane(bits.trailing_zeros() as usize))
    }

    #[inline]
    fn poll(self) -> bool {
        self.iter().fold(false, |moved, lane| lane.poll() | moved)
    }

    pub(crate) fn count(self) -> usize {
        self.0.count_ones().max(1) as usize
    }

    /// Changes whenever the program polls.
    pub(crate) fn polls(self) -> u32 {
        self.iter().fold(0, |sum, lane| sum.wrapping_add(lane.polls.load(Relaxed)))
    }

    /// Polls until nothing moves.
    pub fn drain(self) {
        while self.poll() {}
    }

    /// Polls the lanes in use outside this set, since a peer may need one of them to move before it can answer on
    /// ours. Another thread's lane is left to it, unless we `insist` and it has not been polled since we last did.
    #[inline(always)]
    fn poll_others(self, insist: bool) -> bool {
        let others = Self(runtime::get().lanes_in_use().0 & !self.0);
        others.0 != 0 && others.sweep(insist || self.is_due_for_sweep())
    }

    fn is_due_for_sweep(self) -> bool {
        self.iter().next().is_some_and(|lane| lane.polls.load(Relaxed).is_multiple_of(POLLS_PER_SWEEP))
    }

    #[inline(never)]
    fn sweep(self, insist: bool) -> bool {
        let mut moved = false;
        for lane in self.iter() {
            let is_left = || lane.polls.load(Relaxed) == lane.polls_at_last_sweep.load(Relaxed);
            if lane.worker.is_mine() || insist && is_left() {
                moved |= lane.poll();
            }
            if insist {
                lane.polls_at_last_sweep.store(lane.polls.load(Relaxed), Relaxed);
            }
        }
        moved
    }

    /// One step of progress, for a call that must not block, and then `ready`'s answer. A caller that gets none is
    /// likely to ask again at once, so where ranks share cores it gives way to them.
    #[inline]
    pub fn test<T>(self, ready: impl FnOnce() -> Option<T>) -> Option<T> {
        let moved = self.poll() || self.poll_others(false);
        let value = ready();
        if value.is_none() && !moved {
            patience::give_way();
        }
        value
    }

    fn completed(self) -> u64 {
        self.iter().map(|lane| lane.lock().core.slots.completed).sum()
    }

    /// [`Lanes::test`] for a `ready` that has just said no, and is costly to ask while no request has completed.
    pub fn test_requests<T>(self, ready: impl FnOnce() -> Option<T>) -> Option<T> {
        let before = self.completed();
        self.test(|| (self.completed() != before).then(ready).flatten())
    }

    /// [`Lanes::wait`] for a `ready` that is costly to ask, and changes only when a request completes.
    pub fn wait_for_requests<T>(self, mut ready: impl FnMut() -> Option<T>) -> T {
        let mut seen = None;
        self.wait(|| {
            let completed = Some(self.completed());
            (std::mem::replace(&mut seen, completed) != completed).then(&mut ready).flatten()
        })
    }

    /// Makes progress until `ready` gives a value. It runs outside every lock. What it waits for must come about
    /// through a message or a request, or be followed by [`crate::runtime::Runtime::wake`].
    #[inline]
    pub fn wait<T>(self, mut ready: impl FnMut() -> Option<T>) -> T {
        let mut patience = Patience::default();
        loop {
            if let Some(value) = ready() {
                return value;
            }
            if self.poll() { patience.renew() } else { patience.idle(self) }
        }
    }
}
