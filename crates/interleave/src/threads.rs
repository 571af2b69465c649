//! The model of the engine's module of this name.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

pub use loom::sync::atomic::{AtomicBool, AtomicUsize};

/// Short, so that a check sees the bias change hands.
pub const STREAK: u32 = 1;

pub fn this_thread() -> usize {
    static THREADS: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(1);
    loom::thread_local!(static NUMBER: usize = THREADS.fetch_add(1, Relaxed));
    NUMBER.with(|number| *number)
}

pub fn light_fence() {
    loom::sync::atomic::fence(SeqCst);
}

pub use light_fence as heavy_fence;

pub fn has_heavy_fence() -> bool {
    true
}

pub fn wait_for(mut condition: impl FnMut() -> bool) {
    while !condition() {
        loom::thread::yield_now();
    }
}
