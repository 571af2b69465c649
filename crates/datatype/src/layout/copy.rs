//! Packing and unpacking: picks a loop for each piece of a walk.

use std::ops::Range;

use super::moves::{Grid, Loop, Mover, any_run, one_move, strided, with_width};
use super::program::{GROUP, Move};
use super::walk::{self, Visitor, step};
use super::{Layout, Lengths, Shape, Table};
use crate::Datatype;
use crate::simd::vectorised;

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

/// The source and the destination.
#[inline(always)]
fn direct<const PACK: bool, T>(memory: T, packed: T) -> (T, T) {
    if PACK { (memory, packed) } else { (packed, memory) }
}

impl<const PACK: bool> Copier<PACK> {
    #[inline(always)]
    fn grid(memory: Grid, packed: Grid, len: usize, count: usize, rows: usize) {
        let (from, to) = direct::<PACK, _>(memory, packed);
        // SAFETY: see the type.
        unsafe { strided(from, to, len, count, rows) }
    }

    #[inline(always)]
    fn one_run(memory: isize, packed: isize, len: usize) {
        let (from, to) = direct::<PACK, _>(memory, packed);
        // SAFETY: see the type.
        unsafe { any_run(from, to, len) }
    }

    #[inline(always)]
    fn moves<const WIDTH: usize>(memory: isize, packed: isize, moves: &[Move]) {
        for next in moves {
            let (from, to) =
                direct::<PACK, _>(memory.wrapping_add(next.memory as isize), packed + next.packed as isize);
            // SAFETY: see the type.
            unsafe { one_move::<WIDTH>(from, to, 0) }
        }
    }

    /// Copies field by field, a tile of items at a time, so that each loop has one move width.
    fn by_fields(&self, at: isize, count: usize, stride: isize, item: &Layout) {
        let (mut fields, mut used) = ([(0, 0); MAX_FIELDS], 0);
        item.for_each_run(|offset, len| {
            fields[used] = (offset, len);
            used += 1;
        });
        let tile = (TILE_BYTES / stride.unsigned_abs().max(item.size)).max(16).next_multiple_of(4);
        for first in (0..count).step_by(tile) {
            let mut packed = Grid::row(step(self.packed, first, item.size as isize), item.size as isize);
            for &(offset, len) in &fields[..used] {
                let memory = Grid::row(step(at, first, stride).wrapping_add(offset), stride);
                Self::grid(memory, packed, len, tile.min(count - first), 1);
                packed.at += len as isize;
            }
        }
    }

    /// `packed` is where the table's first byte would go.
    #[inline(always)]
    fn varied_rows(at: isize, packed: isize, table: &Table, rows: Range<usize>) {
        let Lengths::Varied { starts, programs } = &table.lengths else { return };
        let places = |row: usize| (at.wrapping_add(table.offsets[row]), packed.wrapping_add_unsigned(starts[row]));
        for (group, program) in programs[..rows.end.div_ceil(GROUP)].iter().enumerate().skip(rows.start / GROUP) {
            let (first, end) = (group * GROUP, table.offsets.len().min((group + 1) * GROUP));
            if rows.start <= first && end <= rows.end {
                let (memory, packed) = places(first);
                Self::moves::<1>(memory, packed, &program.by_width[0]);
                Self::moves::<2>(memory, packed, &program.by_width[1]);
                Self::moves::<4>(memory, packed, &program.by_width[2]);
                Self::moves::<8>(memory, packed, &program.by_width[3]);
                Self::moves::<16>(memory, packed, &program.by_width[4]);
                Self::moves::<32>(memory, packed, &program.by_width[5]);
                for row in program.others.iter().map(|&row| first + row as usize) {
                    Self::one_run(places(row).0, places(row).1, starts[row + 1] - starts[row]);
                }
            } else {
                for row in first.max(rows.start)..end.min(rows.end) {
                    Self::one_run(places(row).0, places(row).1, starts[row + 1] - starts[row]);
                }
            }
        }
    }
}

impl<const PACK: bool> Visitor for Copier<PACK> {
    #[inline]
    fn run(&mut self, at: isize, len: usize) {
        Self::one_run(at, self.packed, len);
        self.packed += len as isize;
    }

    fn items(&mut self, at: isize, count: usize, stride: isize, item: &Layout) {
        let (first, size) = (at.wrapping_add(item.offset), item.size as isize);
        match &item.shape {
            Shape::Run => Self::grid(Grid::row(first, stride), Grid::row(self.packed, size), item.size, count, 1),
            Shape::Repeat { stride: inner, item: run } if run.is_run() && item.runs >= 4.min(count) => {
                let memory = Grid { at: first.wrapping_add(run.offset), stride: *inner, row_stride: stride };
                let packed = Grid { at: self.packed, stride: run.size as isize, row_stride: size };
                Self::grid(memory, packed, run.size, item.runs, count);
            }
            _ if item.runs <= MAX_FIELDS && count >= 4 => self.by_fields(at, count, stride, item),
            _ => return walk::each_item(self, at, count, stride, item),
        }
        self.packed += count as isize * size;
    }

    fn rows(&mut self, at: isize, table: &Table, rows: Range<usize>) {
        let (packed, skipped) = (self.packed, table.start(rows.start));
        self.packed += (table.start(rows.end) - skipped) as isize;
        vectorised(
            #[inline(always)]
            move || match table.lengths {
                // SAFETY: see the type.
                Lengths::Equal(len) => unsafe {
                    with_width(len, Listed::<PACK> { at, offsets: &table.offsets[rows], packed });
                },
                Lengths::Varied { .. } => Self::varied_rows(at, packed.wrapping_sub_unsigned(skipped), table, rows),
            },
        );
    }
}

/// Runs of one length at listed offsets.
struct Listed<'a, const PACK: bool> {
    at: isize,
    offsets: &'a [isize],
    packed: isize,
}

impl<const PACK: bool> Loop for Listed<'_, PACK> {
    #[inline(always)]
    fn each<M: Mover>(self, len: usize) {
        // SAFETY: `many` asks only for indices below the count. For the addresses, see `Copier`.
        unsafe {
            M::many(len, self.offsets.len(), |index| {
                let memory = self.at.wrapping_add(*self.offsets.get_unchecked(index));
                direct::<PACK, _>(memory, step(self.packed, index, len as isize))
            });
        }
    }
}
