//! The words in shared memory by which a window's near members lock and signal each other. Each has a seat.

use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};

use muster_transport::Doorbell;

use super::atomic::Guard;
use super::courier::Letter;
use super::memory::Block;

/// A lock word counts its readers below these bits.
const WRITER: u32 = 1 << 29;
/// A near member waits for the lock. The marks of waiting stay until the lock is next taken from nobody.
const MEMBER_WAITS: u32 = 1 << 30;
/// The owner's courier waits for it, on behalf of a far member.
const COURIER_WAITS: u32 = 1 << 31;
const WAITS: u32 = MEMBER_WAITS | COURIER_WAITS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lock {
    Shared,
    Exclusive,
}

#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Waiter {
    Member = MEMBER_WAITS,
    Courier = COURIER_WAITS,
}

/// Two cache lines, since processors fetch them in pairs.
#[repr(align(128))]
pub struct Apart<T>(pub T);

/// Followed by the seat's signals: a count of completed access epochs, and a bit per rank that each post flips.
#[repr(C)]
pub struct Seat {
    lock: Apart<AtomicU32>,
    pub guard: Apart<Guard>,
    /// One more than the seat on whose memory this member is using a CPU atomic, or 0.
    pub errand: Apart<AtomicU32>,
}

pub struct Board {
    /// Starts with the seats, and then any letters.
    base: usize,
    _block: Arc<Block>,
    stride: usize,
    has_letters: bool,
    own: u32,
    doorbells: Box<[&'static Doorbell]>,
}

impl Board {
    /// The bytes of a board in a window of that many ranks. It can have letters only if all are near.
    pub fn len(ranks: u32, seats: usize, has_letters: bool) -> usize {
        seats * Self::stride(ranks) + if has_letters { 2 * seats * seats * size_of::<Letter>() } else { 0 }
    }

    fn stride(ranks: u32) -> usize {
        (size_of::<Seat>() + (1 + ranks.div_ceil(64) as usize) * size_of::<u64>()).next_multiple_of(align_of::<Seat>())
    }

    /// # Safety
    /// The block starts with a reserved board, with a seat for each doorbell, that was zeroes before any member used it.
    pub unsafe fn new(
        block: Arc<Block>,
        ranks: u32,
        has_letters: bool,
        own: u32,
        doorbells: Box<[&'static Doorbell]>,
    ) -> Self {
        Self {
            base: block.base().expose_provenance(),
            _block: block,
            stride: Self::stride(ranks),
            has_letters,
            own,
            doorbells,
        }
    }

    #[inline(always)]
    pub fn own(&self) -> u32 {
        self.own
    }

    #[inline(always)]
    pub fn seats(&self) -> u32 {
        self.doorbells.len() as u32
    }

    #[inline(always)]
    fn address(&self, seat: u32) -> *mut u8 {
        assert!(seat < self.seats());
        std::ptr::with_exposed_provenance_mut(self.base + seat as usize * self.stride)
    }

    #[inline(always)]
    pub fn seat(&self, seat: u32) -> &Seat {
        // SAFETY: aligned atomics, as promised to the constructor.
        unsafe { &*self.address(seat).cast() }
    }

    #[inline]
    fn signals(&self, seat: u32) -> &[AtomicU64] {
        let words = (self.stride - size_of::<Seat>()) / size_of::<u64>();
        // SAFETY: as above.
        unsafe { std::slice::from_raw_parts(self.address(seat).add(size_of::<Seat>()).cast(), words) }
    }

    #[inline(always)]
    pub fn letter(&self, from: u32, to: u32, fence: u32) -> Option<&Letter> {
        let seats = self.seats();
        // SAFETY: as above.
        (self.has_letters && from < seats && to < seats).then(|| unsafe {
            let letters = self.address(0).add(seats as usize * self.stride).cast::<Letter>();
            &*letters.add(((from * seats + to) * 2 + fence % 2) as usize)
        })
    }

    /// Wakes a member after a change that it may wait for.
    #[inline(always)]
    pub fn ring(&self, seat: u32) {
        self.doorbells[seat as usize].ring();
    }

    /// On failure, `waiter` is told when the lock is next free.
    #[inline]
    pub fn try_lock(&self, seat: u32, lock: Lock, waiter: Waiter) -> bool {
        let taken = |word: u32| match (lock, word & !WAITS) {
            (Lock::Exclusive, 0) => Some(WRITER),
            (Lock::Shared, 0) => Some(1),
            (Lock::Shared, ..WRITER) => Some(word + 1),
            _ => None,
        };
        let next = |word| Some(taken(word).unwrap_or(word | waiter as u32)).filter(|&next| next != word);
        self.seat(seat).lock.0.try_update(Acquire, Relaxed, next).is_ok_and(|word| taken(word).is_some())
    }

    #[inline]
    pub fn is_awaited(&self, seat: u32) -> bool {
        self.seat(seat).lock.0.load(Relaxed) & WAITS != 0
    }

    /// True if the owner's courier must be told.
    #[inline]
    pub fn unlock(&self, seat: u32, lock: Lock) -> bool {
        let held = if lock == Lock::Exclusive { WRITER } else { 1 };
        let word = self.seat(seat).lock.0.fetch_sub(held, AcqRel) - held;
        let is_free = word & !WAITS == 0;
        if is_free && word & MEMBER_WAITS != 0 {
            self.doorbells.iter().for_each(|doorbell| doorbell.ring());
        }
        is_free && word & COURIER_WAITS != 0
    }

    /// Tells a seat that rank `from` has opened an exposure epoch to it.
    #[inline]
    pub fn post(&self, seat: u32, from: u32) {
        self.signals(seat)[1 + from as usize / 64].fetch_xor(1 << (from % 64), Release);
        self.ring(seat);
    }

    /// Whether rank `from` has posted to this member an odd number of times.
    #[inline]
    pub fn post_parity(&self, from: u32) -> bool {
        self.signals(self.own)[1 + from as usize / 64].load(Acquire) >> (from % 64) & 1 == 1
    }

    /// Tells a seat that one access epoch on it is over.
    #[inline]
    pub fn complete(&self, seat: u32) {
        self.signals(seat)[0].fetch_add(1, Release);
        self.ring(seat);
    }

    #[inline]
    pub fn completions(&self) -> u64 {
        self.signals(self.own)[0].load(Acquire)
    }
}
