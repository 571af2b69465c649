//! Copying a message's bytes.
//!
//! From 2 KiB on, glibc's `memcpy` uses `rep movsb`. On AMD Zen 3 that is five times slower when the destination is a
//! little past the source within a page, which is just how a buffer from `malloc` lies to shared memory.

/// `memmove`.
///
/// # Safety
/// Both pointers are valid for `len` bytes.
#[inline(always)]
pub unsafe fn copy(from: *const u8, to: *mut u8, len: usize) {
    // SAFETY: the caller's promise, and each arm's width is at most `len`.
    unsafe {
        match len {
            8..=16 => both_ends::<u64>(from, to, len),
            0 => {}
            4..8 => both_ends::<u32>(from, to, len),
            17..=32 => both_ends::<u128>(from, to, len),
            #[cfg(target_arch = "x86_64")]
            1024.. if to.addr().abs_diff(from.addr()) >= len && std::arch::is_x86_feature_detected!("avx2") => {
                in_vectors(from, to, len);
            }
            _ => from.copy_to(to, len),
        }
    }
}

/// `memcpy` with stores that bypass the cache, and are done when it returns.
///
/// # Safety
/// Both pointers are valid for `len` bytes, and the ranges are apart.
pub unsafe fn copy_past_cache(from: *const u8, to: *mut u8, len: usize) {
    #[cfg(target_arch = "x86_64")]
    if to.addr().is_multiple_of(64) {
        use std::arch::x86_64::{_mm_loadu_si128, _mm_sfence, _mm_stream_si128};
        let lines = len - len % 64;
        // SAFETY: the caller's promise, and the destination is aligned.
        unsafe {
            for at in (0..lines).step_by(16) {
                _mm_stream_si128(to.add(at).cast(), _mm_loadu_si128(from.add(at).cast()));
            }
            _mm_sfence();
            return copy(from.add(lines), to.add(lines), len - lines);
        }
    }
    // SAFETY: the caller's promise.
    unsafe { copy(from, to, len) }
}

/// Copies between one and two `T`s' worth of bytes.
#[inline(always)]
unsafe fn both_ends<T>(from: *const u8, to: *mut u8, len: usize) {
    let last = len - size_of::<T>();
    // SAFETY: the caller's promise.
    unsafe {
        let (head, tail) = (from.cast::<T>().read_unaligned(), from.add(last).cast::<T>().read_unaligned());
        to.cast::<T>().write_unaligned(head);
        to.add(last).cast::<T>().write_unaligned(tail);
    }
}

/// The ranges are apart, and at least 128 bytes long.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
unsafe fn in_vectors(from: *const u8, to: *mut u8, len: usize) {
    use std::arch::x86_64::{_mm256_loadu_si256, _mm256_storeu_si256};
    const VECTOR: usize = 32;
    const STEP: usize = 4 * VECTOR;
    // SAFETY: every step below lies within `len`.
    let step = |at: usize| unsafe {
        let vectors = [0, 1, 2, 3].map(|index| _mm256_loadu_si256(from.add(at + index * VECTOR).cast()));
        for (index, vector) in vectors.into_iter().enumerate() {
            _mm256_storeu_si256(to.add(at + index * VECTOR).cast(), vector);
        }
    };
    step(0);
    // The stores in between cover whole cache lines.
    let mut at = STEP - to.addr() % 64;
    while at + STEP < len {
        step(at);
        at += STEP;
    }
    step(len - STEP);
}

#[cfg(test)]
mod tests {
    #[test]
    fn copies_as_memmove_does() {
        let before: Vec<u8> = (0..6000u32).map(|at| (at * 7 + at / 251) as u8).collect();
        for len in (0..70).chain(1020..1300).chain([2047, 2048]) {
            for (from, to) in [(0, 3000), (3001, 17), (16, 3072), (100, 105), (105, 100)] {
                let (mut actual, mut expected) = (before.clone(), before.clone());
                expected.copy_within(from..from + len, to);
                let base = actual.as_mut_ptr();
                // SAFETY: both ranges are inside the vector.
                unsafe { super::copy(base.add(from), base.add(to), len) };
                assert!(actual == expected, "{len} bytes from {from} to {to}");
            }
            for misalignment in [0, 8] {
                let mut actual = vec![0; len + 200];
                let at = actual.as_ptr().align_offset(64) + misalignment;
                // SAFETY: both ranges are inside their vectors.
                unsafe { super::copy_past_cache(before.as_ptr().add(3), actual.as_mut_ptr().add(at), len) };
                assert!(actual[at..at + len] == before[3..3 + len] && actual[at + len] == 0, "{len} bytes");
            }
        }
    }
}
