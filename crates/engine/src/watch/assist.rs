//! Progress while the program computes.
//!
//! A program with nothing open leaves this thread parked. While the program keeps polling, the thread looks in once a
//! tick. Once it has stayed away for a whole tick, the thread takes over, and sleeps on the doorbell as a waiter would.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use muster_base::param::transport::PROGRESS_THREAD;

use super::sleepers;
use crate::progress::patience::ARMING;
use crate::runtime;

const TICK: Duration = Duration::from_millis(2);
/// Each tick takes the core from some rank, so where there are many to a core they are rarer.
const CROWDED_TICK: Duration = Duration::from_millis(8);
/// How long ticking goes on with nothing open. Waking a parked thread would cost each round of a solver a system call.
const LINGER: Duration = Duration::from_millis(100);
/// How long the thread polls for the next fragment before it gives the core back.
const SPIN: Duration = Duration::from_micros(30);

static HAS_OPEN_WORK: AtomicBool = AtomicBool::new(false);

/// Call after starting an operation that may outlast its call.
#[inline(always)]
pub fn note_open_work() {
    #[cold]
    fn rouse() {
        HAS_OPEN_WORK.store(true, SeqCst);
        super::THREAD.get().inspect(|thread| thread.unpark());
    }
    if !HAS_OPEN_WORK.load(Relaxed) {
        rouse();
    }
}

#[derive(Default)]
pub struct Assistant {
    polls: u32,
    last_work: Option<Instant>,
}

impl Assistant {
    /// Takes about `limit` at most.
    pub fn step(&mut self, limit: Duration) {
        let runtime = runtime::get();
        let tick = if runtime.job().crowded { CROWDED_TICK } else { TICK };
        if !HAS_OPEN_WORK.load(SeqCst) || !PROGRESS_THREAD.get() || !runtime::is_running() {
            let lingers = self.last_work.is_some_and(|then| then.elapsed() < LINGER);
            return if lingers { thread::sleep(tick) } else { thread::park_timeout(limit) };
        }
        let was_idle = self.last_work.replace(Instant::now()).is_none_or(|then| then.elapsed() >= LINGER + limit);
        if self.program_is_back() || was_idle {
            return thread::sleep(tick);
        }
        if !self.poll_until_quiet(limit) {
            return;
        }
        let ticket = runtime.doorbell().arm(true);
        runtime.streams().watch();
        let armed = Instant::now();
        while armed.elapsed() < ARMING {}
        if poll() == Some(false) {
            runtime.doorbell().sleep(ticket, limit);
            self.last_work = Some(Instant::now());
        }
    }

    fn program_is_back(&mut self) -> bool {
        std::mem::replace(&mut self.polls, runtime::get().lanes_in_use().polls()) != self.polls
            || sleepers::any_asleep()
    }

    /// True if something is still open, and waits for a peer.
    fn poll_until_quiet(&mut self, limit: Duration) -> bool {
        let start = Instant::now();
        let mut quiet_at = start;
        loop {
            let Some(moved) = poll() else { return false };
            let now = Instant::now();
            if moved {
                quiet_at = now + SPIN;
            } else if now >= quiet_at {
                return true;
            }
            if runtime::get().lanes_in_use().polls() != self.polls || now - start > limit {
                return false;
            }
        }
    }
}

/// Whether anything moved; `None` if nothing is open.
fn poll() -> Option<bool> {
    // Cleared first: an operation that starts after a lane has been seen sets it again.
    HAS_OPEN_WORK.store(false, SeqCst);
    let lanes = runtime::get().lanes_in_use().iter();
    let moved = lanes.filter_map(|lane| lane.assist()).reduce(|a, b| a | b)?;
    HAS_OPEN_WORK.store(true, Relaxed);
    if moved {
        runtime::get().wake();
    }
    Some(moved)
}
