//! Loops that move short runs of bytes. Each picks its width outside the loop, and touches no byte between the runs.
//!
//! Every function requires the bytes that it names to be valid, and source and destination to be disjoint.

use std::mem::MaybeUninit;
use std::ptr;

use super::walk::step;
use crate::simd::vectorised;

/// Longer runs go to `memcpy`.
const LONG_RUN: usize = 16 << 10;

/// Addresses in `rows` rows of evenly spaced runs.
#[derive(Clone, Copy)]
pub(super) struct Grid {
    pub at: isize,
    pub stride: isize,
    pub row_stride: isize,
}

impl Grid {
    pub fn row(at: isize, stride: isize) -> Self {
        Self { at, stride, row_stride: 0 }
    }
}

/// Copies `rows` times `count` runs of `len` bytes.
#[inline(never)]
pub(super) unsafe fn strided(from: Grid, to: Grid, len: usize, count: usize, rows: usize) {
    vectorised(
        #[inline(always)]
        // SAFETY: passed on.
        move || unsafe { with_width(len, Strided { from, to, count, rows }) },
    );
}

/// A loop over runs of one length.
pub(super) trait Loop {
    /// Calls `copy(from, to)` for each run.
    fn each(self, copy: impl Fn(isize, isize));
}

struct Strided {
    from: Grid,
    to: Grid,
    count: usize,
    rows: usize,
}

impl Loop for Strided {
    #[inline(always)]
    fn each(self, copy: impl Fn(isize, isize)) {
        let Self { from, to, count, rows } = self;
        for row in 0..rows {
            let (mut source, mut target) = (step(from.at, row, from.row_stride), step(to.at, row, to.row_stride));
            for _ in 0..count / 4 {
                for index in 0..4 {
                    copy(step(source, index, from.stride), step(target, index, to.stride));
                }
                (source, target) = (step(source, 4, from.stride), step(target, 4, to.stride));
            }
            for index in 0..count % 4 {
                copy(step(source, index, from.stride), step(target, index, to.stride));
            }
        }
    }
}

/// Runs the loop with the moves that suit `len`, which is not 0.
#[inline(always)]
pub(super) unsafe fn with_width(len: usize, runs: impl Loop) {
    macro_rules! each {
        ($copy:expr, $len:expr) => {
            runs.each(
                #[inline(always)]
                // SAFETY: passed on; the match has picked a width that suits `len`.
                |from, to| unsafe { $copy(from, to, $len) },
            )
        };
    }
    match len {
        1 => each!(one_move::<1>, 0),
        2 => each!(one_move::<2>, 0),
        4 => each!(one_move::<4>, 0),
        8 => each!(one_move::<8>, 0),
        16 => each!(one_move::<16>, 0),
        32 => each!(one_move::<32>, 0),
        3 => each!(two_moves::<2>, 3),
        5..8 => each!(two_moves::<4>, len),
        9..16 => each!(two_moves::<8>, len),
        17..32 => each!(two_moves::<16>, len),
        33..=64 => each!(two_moves::<32>, len),
        65..=128 => each!(two_moves::<64>, len),
        _ => each!(long_run, len),
    }
}

#[inline(always)]
pub(super) unsafe fn any_run(from: isize, to: isize, len: usize) {
    // SAFETY: passed on; each width suits its lengths.
    unsafe {
        match len {
            0 => {}
            1 => one_move::<1>(from, to, 0),
            2..4 => two_moves::<2>(from, to, len),
            4..8 => two_moves::<4>(from, to, len),
            8..16 => two_moves::<8>(from, to, len),
            16..32 => two_moves::<16>(from, to, len),
            32..=64 => two_moves::<32>(from, to, len),
            _ => long_run(from, to, len),
        }
    }
}

/// `len` is above 64.
#[inline(always)]
unsafe fn long_run(from: isize, to: isize, len: usize) {
    // SAFETY: passed on; every move ends at or before `len`.
    unsafe {
        if len > LONG_RUN {
            return ptr::copy_nonoverlapping(address::<u8>(from), address(to), len);
        }
        // A store that crosses a cache line costs two, so all but the first and the last are aligned.
        one_move::<32>(from, to, 0);
        let mut done = 32 - (to as usize & 31);
        while done + 64 < len {
            one_move::<64>(from, to, done);
            done += 64;
        }
        one_move::<64>(from, to, len - 64);
    }
}

/// Covers from `WIDTH` to twice `WIDTH` bytes with two moves that may overlap.
#[inline(always)]
unsafe fn two_moves<const WIDTH: usize>(from: isize, to: isize, len: usize) {
    // SAFETY: passed on.
    unsafe {
        one_move::<WIDTH>(from, to, 0);
        one_move::<WIDTH>(from, to, len - WIDTH);
    }
}

#[inline(always)]
pub(super) unsafe fn one_move<const WIDTH: usize>(from: isize, to: isize, skip: usize) {
    let bytes = |at: isize| address::<MaybeUninit<[u8; WIDTH]>>(at.wrapping_add_unsigned(skip));
    // SAFETY: passed on; the type has no alignment.
    unsafe { bytes(to).write(bytes(from).read()) }
}

#[inline(always)]
fn address<T>(at: isize) -> *mut T {
    ptr::with_exposed_provenance_mut(at as usize)
}
