//! A lock that costs its usual holder no atomic instruction.
//!
//! The lock is biased to one thread, which only marks its own seat and checks that the bias still stands. Any other
//! thread takes the ordinary lock, withdraws the bias, and has the kernel run a memory barrier on every core, which
//! stands in for the fence that the biased thread left out. A thread that then keeps the lock to itself earns the bias.

use std::cell::UnsafeCell;
use std::ops::{Deref, DerefMut};
use std::sync::LazyLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize, compiler_fence};

use rustix::thread::{MembarrierCommand, membarrier, membarrier_query};

/// Threads that can ever hold the bias. A seat is for life: a former holder may still mark it before it sees the change.
const SEATS: usize = 64;
/// Consecutive uses that earn the bias. They cost about as much as withdrawing it does.
const STREAK: u32 = 256;

#[repr(align(128))]
struct Apart<T>(T);

pub struct BiasedLock<T> {
    /// The biased thread times [`SEATS`] plus its seat, or 0.
    bias: Apart<AtomicUsize>,
    last_thread: AtomicUsize,
    seats: [AtomicBool; SEATS],
    held: AtomicBool,
    history: UnsafeCell<History>,
    value: UnsafeCell<T>,
}

/// Guarded by `held`.
struct History {
    streak: u32,
    seated: Vec<usize>,
}

// SAFETY: one thread at a time reaches the cells.
unsafe impl<T: Send> Sync for BiasedLock<T> {}

pub struct Guard<'a, T> {
    value: &'a UnsafeCell<T>,
    mark: &'a AtomicBool,
}

#[inline(always)]
fn this_thread() -> usize {
    let address: usize;
    // SAFETY: the x86-64 TLS ABI keeps the address of the thread's control block in its first word.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::asm!("mov {}, fs:0", out(reg) address, options(nostack, pure, readonly, preserves_flags));
    }
    #[cfg(not(target_arch = "x86_64"))]
    {
        // SAFETY: it has no preconditions.
        address = unsafe { libc::pthread_self() } as usize;
    }
    address * SEATS
}

impl<T> BiasedLock<T> {
    pub fn new(value: T) -> Self {
        Self {
            bias: Apart(AtomicUsize::new(0)),
            last_thread: AtomicUsize::new(0),
            seats: [const { AtomicBool::new(false) }; SEATS],
            held: AtomicBool::new(false),
            history: UnsafeCell::new(History { streak: 0, seated: Vec::new() }),
            value: UnsafeCell::new(value),
        }
    }

    /// Not reentrant.
    #[inline(always)]
    pub fn lock(&self) -> Guard<'_, T> {
        let (me, bias) = (this_thread(), self.bias.0.load(Relaxed));
        if bias ^ me < SEATS {
            let seat = &self.seats[bias % SEATS];
            debug_assert!(!seat.load(Relaxed), "the worker's lock is not reentrant");
            seat.store(true, Relaxed);
            compiler_fence(SeqCst);
            if self.bias.0.load(Acquire) == bias {
                return Guard { value: &self.value, mark: seat };
            }
            seat.store(false, Release);
        }
        self.lock_unbiased(me);
        Guard { value: &self.value, mark: &self.held }
    }

    /// Whether locking would disturb no other thread.
    pub fn is_mine(&self) -> bool {
        let user = match self.bias.0.load(Relaxed) {
            0 => self.last_thread.load(Relaxed),
            bias => bias - bias % SEATS,
        };
        user == this_thread() || user == 0
    }

    #[cold]
    fn lock_unbiased(&self, me: usize) {
        wait_for(|| !self.held.load(Relaxed) && !self.held.swap(true, Acquire));
        let bias = self.bias.0.load(Relaxed);
        if bias != 0 {
            self.bias.0.store(0, SeqCst);
            barrier_on_every_core();
            wait_for(|| !self.seats[bias % SEATS].load(Acquire));
        }
        // SAFETY: we hold `held`.
        let history = unsafe { &mut *self.history.get() };
        history.streak = match self.last_thread.load(Relaxed) {
            0 => STREAK,
            last if last == me => history.streak.saturating_add(1),
            _ => 0,
        };
        self.last_thread.store(me, Relaxed);
        if history.streak == STREAK && *CAN_BIAS {
            let seat = history.seated.iter().position(|&thread| thread == me).unwrap_or(history.seated.len());
            if seat < SEATS {
                history.seated.resize(history.seated.len().max(seat + 1), me);
                self.bias.0.store(me + seat, Relaxed);
            }
        }
    }
}

static CAN_BIAS: LazyLock<bool> =
    LazyLock::new(|| membarrier_query().contains_command(MembarrierCommand::PrivateExpedited));

fn barrier_on_every_core() {
    // Registering waits for a kernel grace period once there are threads, so only programs that need it pay.
    membarrier(MembarrierCommand::PrivateExpedited)
        .or_else(|_| {
            membarrier(MembarrierCommand::RegisterPrivateExpedited)?;
            membarrier(MembarrierCommand::PrivateExpedited)
        })
        .expect("the kernel offered membarrier and then refused it");
}

pub fn wait_for(mut condition: impl FnMut() -> bool) {
    let mut tries = 0u32;
    while !condition() {
        tries += 1;
        if tries < 32 { std::hint::spin_loop() } else { std::thread::yield_now() }
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the guard is the only way to the value.
        unsafe { &*self.value.get() }
    }
}

impl<T> DerefMut for Guard<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the guard is the only way to the value.
        unsafe { &mut *self.value.get() }
    }
}

impl<T> Drop for Guard<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        self.mark.store(false, Release);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_update_is_lost_while_the_bias_moves() {
        let lock = BiasedLock::new(0u64);
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    for _ in 0..100 {
                        (0..1000).for_each(|_| *lock.lock() += 1);
                        std::thread::yield_now();
                    }
                });
            }
        });
        assert_eq!(*lock.lock(), 400_000);
    }
}
