//! How a sleeping process is woken.
//!
//! A sender checks the doorbell after it has published a frame, with no fence between, because a fence would double
//! the cost of a message. So a sleeper arms the bell, goes on polling for far longer than a store takes to become
//! visible, and only then sleeps, with a timeout that bounds the harm if even that was not enough.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

use super::words::{AtomicU32, sleep_on, wake_all};

const WANTS_FRAMES: u32 = 1;
const WANTS_ROOM: u32 = 2;
const WANTS: u32 = WANTS_FRAMES | WANTS_ROOM;

/// What the sleepers want in the low bits, and the number of rings above them.
#[derive(Default)]
#[repr(transparent)]
pub struct Doorbell(AtomicU32);

impl Doorbell {
    /// Asks to be rung for a new frame and, with `wants_room`, when a peer drains a ring. Returns a ticket.
    pub fn arm(&self, wants_room: bool) -> u32 {
        let wants = if wants_room { WANTS } else { WANTS_FRAMES };
        self.0.fetch_or(wants, SeqCst) | wants
    }

    /// Whether the bell has rung since it gave out `ticket`.
    pub fn has_rung(&self, ticket: u32) -> bool {
        self.0.load(SeqCst) & !WANTS != ticket & !WANTS
    }

    /// Sleeps until the bell rings, at most for `limit`. May return early.
    pub fn sleep(&self, ticket: u32, limit: Duration) {
        let now = self.0.load(SeqCst);
        if now & !WANTS == ticket & !WANTS {
            sleep_on(&self.0, now, limit);
        }
    }

    #[inline(always)]
    pub fn ring(&self) {
        if self.0.load(Relaxed) & WANTS_FRAMES != 0 {
            self.wake();
        }
    }

    #[inline(always)]
    pub(super) fn ring_for_room(&self) {
        if self.0.load(Relaxed) & WANTS_ROOM != 0 {
            self.wake();
        }
    }

    #[cold]
    fn wake(&self) {
        if self
            .0
            .fetch_update(SeqCst, Relaxed, |word| (word & WANTS != 0).then(|| (word | WANTS).wrapping_add(1)))
            .is_ok()
        {
            wake_all(&self.0);
        }
    }
}
