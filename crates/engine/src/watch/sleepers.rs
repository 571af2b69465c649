//! The program's threads that are asleep in MPI.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard};
use std::time::Instant;

use muster_bootstrap::stall::Call;

static ASLEEP: AtomicU32 = AtomicU32::new(0);
static BLOCKED: Mutex<Blocked> = Mutex::new(Blocked { epoch: 0, question: 0, threads: Vec::new() });

pub fn while_asleep(sleep: impl FnOnce()) {
    ASLEEP.fetch_add(1, Relaxed);
    sleep();
    ASLEEP.fetch_sub(1, Relaxed);
}

pub fn any_asleep() -> bool {
    ASLEEP.load(Relaxed) > 0
}

/// The threads that have waited for long with nothing moving.
pub(super) struct Blocked {
    /// Changes whenever a thread comes or goes.
    pub epoch: u64,
    /// Raised to have each thread look at what it waits for once more.
    pub question: u64,
    pub threads: Vec<Thread>,
}

pub(super) struct Thread {
    id: u64,
    pub since: Instant,
    pub call: Call,
    heard: u64,
    /// The last question after which it looked, and had to go on waiting.
    pub answered: u64,
}

pub(super) fn blocked() -> MutexGuard<'static, Blocked> {
    BLOCKED.lock().unwrap()
}

/// Lists the current thread as blocked.
pub struct Listing(u64);

impl Listing {
    pub fn new() -> Self {
        let (call, blocked) = (super::describe::current_call(), &mut *blocked());
        blocked.epoch += 1;
        blocked.threads.push(Thread { id: blocked.epoch, since: Instant::now(), call, heard: 0, answered: 0 });
        Self(blocked.epoch)
    }

    /// Call after each look that found nothing.
    pub fn renew(&self) {
        let Blocked { question, threads, .. } = &mut *blocked();
        if let Some(thread) = threads.iter_mut().find(|thread| thread.id == self.0) {
            thread.answered = std::mem::replace(&mut thread.heard, *question);
        }
    }
}

impl Drop for Listing {
    #[cold]
    fn drop(&mut self) {
        let blocked = &mut *blocked();
        blocked.epoch += 1;
        blocked.threads.retain(|thread| thread.id != self.0);
    }
}
