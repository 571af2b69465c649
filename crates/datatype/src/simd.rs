//! Chooses the instruction set at run time.

/// Runs `work` compiled for the widest vectors that this CPU has. The closure must be `#[inline(always)]`, or it is
/// compiled once, for the baseline.
#[inline(always)]
pub(crate) fn vectorised(work: impl FnOnce()) {
    #[cfg(target_arch = "x86_64")]
    if std::arch::is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2(work: impl FnOnce()) {
            work();
        }
        // SAFETY: the CPU has AVX2.
        return unsafe { with_avx2(work) };
    }
    work();
}
