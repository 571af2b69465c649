//! Whether to write a peer's fragments through the cache or past it.
//!
//! Between cores that share a cache, ordinary stores are twice as quick. Between cores that do not, each has to take
//! its line from the reader first, and stores that go straight to memory are twice as quick. A virtual machine hides
//! which is the case, and it changes as the host moves its cores, so the sender times a few fragments now and then.

use std::ops::Range;
use std::time::Instant;

use muster_base::bytes;

/// Of every `PERIOD` fragments, these are timed, with the two kinds of store in turn.
const PERIOD: u32 = 256;
const TRIALS: Range<u32> = 32..40;
/// Ordinary stores that take fewer nanoseconds a KiB than this cannot be beaten.
const QUICK: u32 = 100;

#[derive(Default)]
pub struct Stores {
    fragments: u32,
    /// The best nanoseconds a KiB in this period, ordinary and streaming.
    best: [u32; 2],
    streaming: bool,
}

impl Stores {
    #[inline]
    pub fn copy(&mut self, from: &[u8], to: &mut [u8]) {
        self.fragments = (self.fragments + 1) % PERIOD;
        if TRIALS.contains(&self.fragments) { self.time(from, to) } else { copy(self.streaming, from, to) }
    }

    #[cold]
    fn time(&mut self, from: &[u8], to: &mut [u8]) {
        if self.fragments == TRIALS.start {
            self.best = [u32::MAX; 2];
        }
        let streaming = self.fragments % 2 == 1 && self.best[0] > QUICK;
        let start = Instant::now();
        copy(streaming, from, to);
        let pace = (start.elapsed().as_nanos() * 1024 / to.len() as u128) as u32;
        self.best[usize::from(streaming)] = self.best[usize::from(streaming)].min(pace);
        // The margin is for the reader, which then finds the data in memory.
        self.streaming = self.best[0] / 3 * 2 > self.best[1];
    }
}

#[inline]
fn copy(streaming: bool, from: &[u8], to: &mut [u8]) {
    assert!(to.len() <= from.len());
    // SAFETY: both are valid for that length.
    unsafe {
        match streaming {
            true => bytes::copy_past_cache(from.as_ptr(), to.as_mut_ptr(), to.len()),
            false => bytes::copy(from.as_ptr(), to.as_mut_ptr(), to.len()),
        }
    }
}
