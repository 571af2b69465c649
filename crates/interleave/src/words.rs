//! The model of the transport's module of this name.

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::Duration;

pub use loom::sync::atomic::AtomicU32;

thread_local! {
    /// By address. Loom runs all the threads of a check on one real thread.
    static WORDS: RefCell<HashMap<usize, Box<AtomicU32>>> = RefCell::default();
}

/// Gives the first two words of each line of `memory` an atomic that loom watches, until the next call.
pub fn model(memory: &[u8]) {
    let addresses = memory.chunks(64).flat_map(|line| [0, 4].map(|offset| line.as_ptr().addr() + offset));
    WORDS.set(addresses.map(|address| (address, Box::default())).collect());
}

pub unsafe fn word_at<'a>(address: *mut u8) -> &'a AtomicU32 {
    // SAFETY: the box lasts until the next execution starts.
    WORDS.with_borrow(|words| unsafe { &*std::ptr::from_ref(&*words[&address.addr()]) })
}

/// A sleep may always end early.
pub fn sleep_on(_: &AtomicU32, _: u32, _: Duration) {}

pub fn wake_all(_: &AtomicU32) {}
