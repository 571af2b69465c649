//! What the biased lock needs of the processor and the kernel. The model checker supplies its own version.

use std::sync::LazyLock;
pub use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::atomic::{Ordering::SeqCst, compiler_fence};

use rustix::thread::{MembarrierCommand, membarrier};

/// Consecutive uses of a lock that earn its bias. They cost about as much as one [`heavy_fence`].
pub const STREAK: u32 = 256;

/// An address that no other live thread has.
#[inline(always)]
pub fn this_thread() -> usize {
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
    address
}

/// Acts as a full fence towards a [`heavy_fence`], as membarrier(2) guarantees.
#[inline(always)]
pub fn light_fence() {
    compiler_fence(SeqCst);
}

/// Registers with the kernel at the first call. That takes a grace period if the process has other threads by then.
pub fn has_heavy_fence() -> bool {
    static REGISTERED: LazyLock<bool> =
        LazyLock::new(|| membarrier(MembarrierCommand::RegisterPrivateExpedited).is_ok());
    *REGISTERED
}

pub fn heavy_fence() {
    membarrier(MembarrierCommand::PrivateExpedited).expect("the kernel registered membarrier and then refused it");
}

pub fn wait_for(mut condition: impl FnMut() -> bool) {
    let mut tries = 0u32;
    while !condition() {
        tries += 1;
        if tries < 32 { std::hint::spin_loop() } else { std::thread::yield_now() }
    }
}

#[cfg(test)]
mod tests {
    use crate::worker::lock::BiasedLock;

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
