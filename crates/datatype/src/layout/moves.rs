//! Loops that move short runs of bytes. Each picks its width outside the loop, and touches no byte between the runs.
//!
//! Every function requires the bytes that it names to be valid, and source and destination to be disjoint.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ptr;

use muster_base::bytes;

use super::walk::step;
use crate::simd::vectorised;

/// Longer runs go to the general copy.
const LONG_RUN: usize = 2048;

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
    fn each<M: Mover>(self, len: usize);
}

/// A way to copy runs of some lengths.
pub(super) trait Mover {
    /// Whether a run is one machine word or less.
    const WORD: bool = false;

    unsafe fn one(from: isize, to: isize, len: usize);

    #[inline(always)]
    unsafe fn four(ends: [(isize, isize); 4], len: usize) {
        for (from, to) in ends {
            // SAFETY: passed on.
            unsafe { Self::one(from, to, len) }
        }
    }

    /// Copies `count` runs. `ends` gives each one's source and destination.
    #[inline(always)]
    unsafe fn many(len: usize, count: usize, ends: impl Fn(usize) -> (isize, isize)) {
        let unrolled = if len <= 32 { count / 4 } else { 0 };
        // SAFETY: passed on.
        unsafe {
            for first in (0..unrolled).map(|four| four * 4) {
                Self::four([ends(first), ends(first + 1), ends(first + 2), ends(first + 3)], len);
            }
            for (from, to) in (unrolled * 4..count).map(ends) {
                Self::one(from, to, len);
            }
        }
    }
}

/// For exactly the size of `T`.
struct One<T>(PhantomData<T>);

impl<T> Mover for One<T> {
    const WORD: bool = size_of::<T>() <= 8;

    #[inline(always)]
    unsafe fn one(from: isize, to: isize, _: usize) {
        // SAFETY: passed on.
        unsafe { address::<u8>(to).copy_from_nonoverlapping(address(from), size_of::<T>()) }
    }

    /// All the loads come first, which keeps more moves in flight.
    #[inline(always)]
    unsafe fn four([a, b, c, d]: [(isize, isize); 4], _: usize) {
        let at = address::<MaybeUninit<T>>;
        // SAFETY: passed on.
        unsafe {
            let (w, x) = (at(a.0).read_unaligned(), at(b.0).read_unaligned());
            let (y, z) = (at(c.0).read_unaligned(), at(d.0).read_unaligned());
            at(a.1).write_unaligned(w);
            at(b.1).write_unaligned(x);
            at(c.1).write_unaligned(y);
            at(d.1).write_unaligned(z);
        }
    }
}

/// For `WIDTH` to twice `WIDTH` bytes: two moves that may overlap.
struct Two<const WIDTH: usize>;

impl<const WIDTH: usize> Mover for Two<WIDTH> {
    #[inline(always)]
    unsafe fn one(from: isize, to: isize, len: usize) {
        // SAFETY: both ends lie in the run.
        unsafe {
            one_move::<WIDTH>(from, to, 0);
            one_move::<WIDTH>(from, to, len - WIDTH);
        }
    }
}

/// For more than 64 bytes.
struct Long;

impl Mover for Long {
    #[inline(always)]
    unsafe fn one(from: isize, to: isize, len: usize) {
        // SAFETY: passed on; every move ends at or before `len`.
        unsafe {
            if len > LONG_RUN {
                return bytes::copy(address(from), address(to), len);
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
}

struct Strided {
    from: Grid,
    to: Grid,
    count: usize,
    rows: usize,
}

impl Loop for Strided {
    #[inline(always)]
    fn each<M: Mover>(self, len: usize) {
        let Self { from, to, count, rows } = self;
        macro_rules! rows {
            ($from_stride:expr, $to_stride:expr) => {
                for row in 0..rows {
                    let (source, target) = (step(from.at, row, from.row_stride), step(to.at, row, to.row_stride));
                    // SAFETY: promised to `strided`.
                    unsafe {
                        M::many(len, count, |index| {
                            (step(source, index, $from_stride), step(target, index, $to_stride))
                        })
                    }
                }
            };
        }
        // With single words, a constant stride on the packed side saves a good part of the instructions.
        match M::WORD {
            true if to.stride == len as isize => rows!(from.stride, len as isize),
            true if from.stride == len as isize => rows!(len as isize, to.stride),
            _ => rows!(from.stride, to.stride),
        }
    }
}

/// Runs the loop with the moves that suit `len`, which is not 0.
#[inline(always)]
pub(super) unsafe fn with_width(len: usize, runs: impl Loop) {
    match len {
        1 => runs.each::<One<u8>>(1),
        2 => runs.each::<One<u16>>(2),
        4 => runs.each::<One<u32>>(4),
        8 => runs.each::<One<u64>>(8),
        16 => runs.each::<One<[u8; 16]>>(16),
        32 => runs.each::<One<[u8; 32]>>(32),
        3 => runs.each::<Two<2>>(3),
        5..8 => runs.each::<Two<4>>(len),
        9..16 => runs.each::<Two<8>>(len),
        17..32 => runs.each::<Two<16>>(len),
        33..=64 => runs.each::<Two<32>>(len),
        65..=128 => runs.each::<Two<64>>(len),
        _ => runs.each::<Long>(len),
    }
}

#[inline(always)]
pub(super) unsafe fn any_run(from: isize, to: isize, len: usize) {
    // SAFETY: passed on; each width suits its lengths.
    unsafe {
        match len {
            0 => {}
            1 => one_move::<1>(from, to, 0),
            2..4 => Two::<2>::one(from, to, len),
            4..8 => Two::<4>::one(from, to, len),
            8..16 => Two::<8>::one(from, to, len),
            16..32 => Two::<16>::one(from, to, len),
            32..=64 => Two::<32>::one(from, to, len),
            _ => Long::one(from, to, len),
        }
    }
}

#[inline(always)]
pub(super) unsafe fn one_move<const WIDTH: usize>(from: isize, to: isize, skip: usize) {
    // SAFETY: passed on.
    unsafe { One::<[u8; WIDTH]>::one(from + skip as isize, to + skip as isize, WIDTH) }
}

#[inline(always)]
fn address<T>(at: isize) -> *mut T {
    ptr::with_exposed_provenance_mut(at as usize)
}
