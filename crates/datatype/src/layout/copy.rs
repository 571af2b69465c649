//! The pack and unpack kernels. Each picks its move width outside its loop, and touches no byte of a gap.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr;

use super::walk::{self, Visitor, step};
use super::{GROUP, Layout, Lengths, Table};
use crate::Datatype;
use crate::simd::vectorised;

/// Longer runs go to `memcpy`.
const LONG_RUN: usize = 2048;
/// An array of items with at most this many runs is copied a field at a time.
const MAX_FIELDS: usize = 16;
/// The memory that is swept once for each field, which must stay in the first-level cache.
const TILE_BYTES: usize = 4096;

/// Copies between `packed` and the packed bytes `offset..offset + len` of an array at `base`.
///
/// # Safety
/// Both are valid, for reading or writing as `PACK` says, and do not overlap.
pub(crate) unsafe fn transfer<const PACK: bool>(
    datatype: &Datatype,
    base: *mut u8,
    offset: usize,
    packed: *mut u8,
    len: usize,
) {
    if len > 0 {
        let mut copier = Copier::<PACK> { packed: packed.expose_provenance() as isize };
        let base = base.expose_provenance() as isize;
        walk::repeated(&mut copier, base, datatype.extent, datatype.layout(), offset, offset + len);
    }
}

/// Exists only inside [`transfer`], whose contract makes every address that it is given valid.
struct Copier<const PACK: bool> {
    packed: isize,
}

impl<const PACK: bool> Copier<PACK> {
    /// The source and the destination.
    #[inline(always)]
    fn direct<T>(memory: T, packed: T) -> (T, T) {
        if PACK { (memory, packed) } else { (packed, memory) }
    }

    #[inline(always)]
    fn column(memory: Steps, packed: Steps, len: usize, count: usize) {
        let (from, to) = Self::direct(memory, packed);
        // SAFETY: see the type.
        unsafe { strided(from, to, len, count) }
    }

    /// Copies field by field, a tile of items at a time, so that each loop has one move width.
    fn by_fields(&self, at: isize, count: usize, stride: isize, item: &Layout) {
        let (mut fields, mut used) = ([(0, 0); MAX_FIELDS], 0);
        item.for_each_run(|offset, len| {
            fields[used] = (offset, len);
            used += 1;
        });
        let tile = (TILE_BYTES / stride.unsigned_abs().max(item.size)).max(16);
        for first in (0..count).step_by(tile) {
            let mut packed = Steps { at: step(self.packed, first, item.size as isize), stride: item.size as isize };
            for &(offset, len) in &fields[..used] {
                let memory = Steps { at: step(at, first, stride).wrapping_add(offset), stride };
                Self::column(memory, packed, len, tile.min(count - first));
                packed.at += len as isize;
            }
        }
    }
}

impl<const PACK: bool> Visitor for Copier<PACK> {
    #[inline]
    fn run(&mut self, at: isize, len: usize) {
        let (from, to) = Self::direct(at, self.packed);
        // SAFETY: see the type.
        unsafe { any_run(from, to, len) };
        self.packed += len as isize;
    }

    fn items(&mut self, at: isize, count: usize, stride: isize, item: &Layout) {
        if item.is_run() {
            let memory = Steps { at: at.wrapping_add(item.offset), stride };
            Self::column(memory, Steps { at: self.packed, stride: item.size as isize }, item.size, count);
        } else if item.runs <= MAX_FIELDS && count >= 8 && item.size <= item.runs * 64 {
            self.by_fields(at, count, stride, item);
        } else {
            return walk::each_item(self, at, count, stride, item);
        }
        self.packed += (count * item.size) as isize;
    }

    fn rows(&mut self, at: isize, table: &Table, rows: Range<usize>) {
        let packed = self.packed;
        self.packed += (table.start(rows.end) - table.start(rows.start)) as isize;
        match &table.lengths {
            &Lengths::Equal(len) => vectorised(
                #[inline(always)]
                move || {
                    let offsets = &table.offsets[rows];
                    let ends = |row| Self::direct(at.wrapping_add(offsets[row]), step(packed, row, len as isize));
                    // SAFETY: see the type.
                    unsafe { equal_runs(len, offsets.len(), ends) }
                },
            ),
            Lengths::Varied { starts, order } => vectorised(
                #[inline(always)]
                move || {
                    let packed = packed.wrapping_sub_unsigned(starts[rows.start]);
                    let mut next = rows.start;
                    while next < rows.end {
                        let (group, end) = (next / GROUP * GROUP, rows.end.min((next / GROUP + 1) * GROUP));
                        let order =
                            if end - next == GROUP { &order[next..end] } else { &IN_ORDER[next - group..end - group] };
                        for row in order.iter().map(|&row| group + row as usize) {
                            // SAFETY: `row` is in `rows`, and there is one more start than rows. See also the type.
                            unsafe {
                                let (start, end) = (*starts.get_unchecked(row), *starts.get_unchecked(row + 1));
                                let memory = at.wrapping_add(*table.offsets.get_unchecked(row));
                                let (from, to) = Self::direct(memory, packed.wrapping_add_unsigned(start));
                                any_run(from, to, end - start);
                            }
                        }
                        next = end;
                    }
                },
            ),
        }
    }
}

static IN_ORDER: [u8; GROUP] = {
    let (mut order, mut row) = ([0; GROUP], 0);
    while row < GROUP {
        order[row] = row as u8;
        row += 1;
    }
    order
};

#[derive(Clone, Copy)]
struct Steps {
    at: isize,
    stride: isize,
}

/// Runs of one class take the same branches in [`any_run`].
pub(super) fn size_class(len: usize) -> usize {
    if len <= 64 { len.min(63).ilog2() as usize } else { 5 + (len.min(LONG_RUN + 1) - 1) / 64 }
}

// Each function below requires the bytes that it names to be valid, and source and destination to be disjoint.

#[inline(never)]
unsafe fn strided(from: Steps, to: Steps, len: usize, count: usize) {
    let ends = move |index| (step(from.at, index, from.stride), step(to.at, index, to.stride));
    vectorised(
        #[inline(always)]
        // SAFETY: passed on.
        move || unsafe { equal_runs(len, count, ends) },
    );
}

/// Copies `count` runs of `len` bytes. `ends` gives each one's source and destination.
#[inline(always)]
unsafe fn equal_runs(len: usize, count: usize, ends: impl Fn(usize) -> (isize, isize)) {
    macro_rules! each {
        ($copy:expr, $len:expr) => {
            for index in 0..count {
                let (from, to) = ends(index);
                // SAFETY: passed on; the match has picked a width that suits `len`.
                unsafe { $copy(from, to, $len) }
            }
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
unsafe fn any_run(from: isize, to: isize, len: usize) {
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

/// `len` is at least 64.
#[inline(always)]
unsafe fn long_run(from: isize, to: isize, len: usize) {
    // SAFETY: passed on; every move ends at or before `len`.
    unsafe {
        if len > LONG_RUN {
            return ptr::copy_nonoverlapping(address::<u8>(from), address(to), len);
        }
        let mut done = 0;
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
unsafe fn one_move<const WIDTH: usize>(from: isize, to: isize, skip: usize) {
    let [from, to] = [from, to].map(|at| address::<MaybeUninit<[u8; WIDTH]>>(at.wrapping_add_unsigned(skip)));
    // SAFETY: passed on; the type has no alignment.
    unsafe { to.write(from.read()) }
}

#[inline(always)]
fn address<T>(at: isize) -> *mut T {
    ptr::with_exposed_provenance_mut(at as usize)
}
