//! Atomic words in shared memory. The model checker supplies its own version.

pub use std::sync::atomic::AtomicU32;
use std::time::Duration;

use rustix::thread::futex::{self, Flags, Timespec};

/// # Safety
/// The address is aligned, and valid for `'a`.
#[inline(always)]
pub unsafe fn word_at<'a>(address: *mut u8) -> &'a AtomicU32 {
    // SAFETY: the caller's promise.
    unsafe { AtomicU32::from_ptr(address.cast()) }
}

/// Sleeps while the word has this value, at most for `limit`. May return early.
pub fn sleep_on(word: &AtomicU32, value: u32, limit: Duration) {
    // Every failure (another value, a signal, the timeout) means the same: look again.
    let _ = futex::wait(word, Flags::empty(), value, Timespec::try_from(limit).ok().as_ref());
}

pub fn wake_all(word: &AtomicU32) {
    // Waking fails only for a bad address.
    let _ = futex::wake(word, Flags::empty(), i32::MAX as u32);
}
