//! A lock that costs its usual holder no atomic instruction.
//!
//! The lock is biased to one thread, which only marks its own seat and checks that the bias still stands. Any other
//! thread takes the ordinary lock, withdraws the bias, and has the kernel run a memory barrier on every core, which
//! stands in for the fence that the biased thread left out. A thread that then keeps the lock to itself earns the bias.

use std::cell::UnsafeCell;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use super::threads::{
    AtomicBool, AtomicUsize, STREAK, has_heavy_fence, heavy_fence, light_fence, this_thread, wait_for,
};

/// Threads that can ever hold the bias. A seat is for life: a former holder may still mark it before it sees the change.
const SEATS: usize = 64;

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

impl<T> BiasedLock<T> {
    pub fn new(value: T) -> Self {
        Self {
            bias: Apart(AtomicUsize::new(0)),
            last_thread: AtomicUsize::new(0),
            seats: std::array::from_fn(|_| AtomicBool::new(false)),
            held: AtomicBool::new(false),
            history: UnsafeCell::new(History { streak: 0, seated: Vec::new() }),
            value: UnsafeCell::new(value),
        }
    }

    /// Not reentrant.
    #[inline(always)]
    pub fn lock(&self) -> Guard<'_, T> {
        let (me, bias) = (this_thread() * SEATS, self.bias.0.load(Relaxed));
        if bias ^ me < SEATS {
            let seat = &self.seats[bias % SEATS];
            debug_assert!(!seat.load(Relaxed), "the worker's lock is not reentrant");
            seat.store(true, Relaxed);
            light_fence();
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
        user == this_thread() * SEATS || user == 0
    }

    #[cold]
    fn lock_unbiased(&self, me: usize) {
        wait_for(|| !self.held.load(Relaxed) && self.held.compare_exchange(false, true, Acquire, Relaxed).is_ok());
        let bias = self.bias.0.load(Relaxed);
        if bias != 0 {
            self.bias.0.store(0, SeqCst);
            heavy_fence();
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
        if history.streak == STREAK && has_heavy_fence() {
            let seat = history.seated.iter().position(|&thread| thread == me).unwrap_or(history.seated.len());
            if seat < SEATS {
                history.seated.resize(history.seated.len().max(seat + 1), me);
                self.bias.0.store(me + seat, Relaxed);
            }
        }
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
