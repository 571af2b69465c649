//! Visits any range of a layout's packed bytes, in order. Seeking costs a division or a binary search a level.

use std::ops::Range;

use super::{Layout, Shape, Table, find};
use crate::Datatype;

/// Receives the pieces of a walk. The bulk methods exist to be replaced by kernels.
pub(super) trait Visitor: Sized {
    fn run(&mut self, at: isize, len: usize);

    /// `count` whole copies of `item`.
    fn items(&mut self, at: isize, count: usize, stride: isize, item: &Layout) {
        each_item(self, at, count, stride, item);
    }

    /// Whole runs of a table.
    fn rows(&mut self, at: isize, table: &Table, rows: Range<usize>) {
        for row in rows {
            self.run(at.wrapping_add(table.offsets[row]), table.start(row + 1) - table.start(row));
        }
    }
}

impl<F: FnMut(isize, usize)> Visitor for F {
    #[inline]
    fn run(&mut self, at: isize, len: usize) {
        self(at, len);
    }
}

#[inline]
pub(super) fn step(at: isize, count: usize, stride: isize) -> isize {
    at.wrapping_add((count as isize).wrapping_mul(stride))
}

pub(super) fn each_item(visitor: &mut impl Visitor, at: isize, count: usize, stride: isize, item: &Layout) {
    for index in 0..count {
        whole(visitor, step(at, index, stride), item);
    }
}

#[inline]
fn whole(visitor: &mut impl Visitor, at: isize, layout: &Layout) {
    let at = at.wrapping_add(layout.offset);
    match &layout.shape {
        Shape::Run => visitor.run(at, layout.size),
        Shape::Repeat { stride, item } => visitor.items(at, layout.size / item.size, *stride, item),
        Shape::Table(table) => visitor.rows(at, table, 0..table.offsets.len()),
        Shape::List(list) => list.parts.iter().for_each(|part| whole(visitor, at, part)),
    }
}

/// Visits the packed bytes `from..to`, which are not empty, of one layout.
fn part(visitor: &mut impl Visitor, origin: isize, layout: &Layout, from: usize, to: usize) {
    if to - from == layout.size {
        return whole(visitor, origin, layout);
    }
    let at = origin.wrapping_add(layout.offset);
    match &layout.shape {
        Shape::Run => visitor.run(at.wrapping_add_unsigned(from), to - from),
        Shape::Repeat { stride, item } => repeated(visitor, at, *stride, item, from, to),
        Shape::Table(table) => {
            let (mut first, last) = (table.find(from), table.find(to));
            let inside = |row: usize, skip: usize| at.wrapping_add(table.offsets[row]).wrapping_add_unsigned(skip);
            if from > table.start(first) || first == last {
                visitor.run(inside(first, from - table.start(first)), to.min(table.start(first + 1)) - from);
                first += 1;
            }
            if first <= last {
                visitor.rows(at, table, first..last);
                if to > table.start(last) {
                    visitor.run(inside(last, 0), to - table.start(last));
                }
            }
        }
        Shape::List(list) => {
            let first = find(&list.starts, from);
            for (inner, &start) in list.parts[first..].iter().zip(&list.starts[first..]).take_while(|p| *p.1 < to) {
                part(visitor, at, inner, from.saturating_sub(start), inner.size.min(to - start));
            }
        }
    }
}

/// Visits the packed bytes `from..to`, which are not empty, of copies of `item` without end.
pub(super) fn repeated(visitor: &mut impl Visitor, at: isize, stride: isize, item: &Layout, from: usize, to: usize) {
    if to <= item.size {
        return part(visitor, at, item, from, to);
    }
    let (mut first, head) = (from / item.size, from % item.size);
    if head + (to - from) <= item.size {
        return part(visitor, step(at, first, stride), item, head, head + (to - from));
    }
    let (last, tail) = (to / item.size, to % item.size);
    if head > 0 {
        part(visitor, step(at, first, stride), item, head, item.size);
        first += 1;
    }
    visitor.items(step(at, first, stride), last - first, stride, item);
    if tail > 0 {
        part(visitor, step(at, last, stride), item, 0, tail);
    }
}

impl Layout {
    pub(super) fn for_each_run(&self, mut visit: impl FnMut(isize, usize)) {
        if self.size > 0 {
            whole(&mut visit, 0, self);
        }
    }
}

impl Datatype {
    /// Calls `visit(offset, len)` for each contiguous run that holds the given packed bytes of an endless array of this
    /// type, in type-map order. Runs that touch are joined.
    pub fn for_each_run(&self, packed: Range<usize>, mut visit: impl FnMut(isize, usize)) {
        if packed.is_empty() {
            return;
        }
        if self.contiguous_count == usize::MAX {
            return visit(self.true_lower_bound.wrapping_add_unsigned(packed.start), packed.len());
        }
        let (mut start, mut held) = (0_isize, 0);
        let mut join = |at, len| {
            if start.wrapping_add_unsigned(held) != at {
                if held > 0 {
                    visit(start, held);
                }
                (start, held) = (at, 0);
            }
            held += len;
        };
        repeated(&mut join, 0, self.extent, self.layout(), packed.start, packed.end);
        visit(start, held);
    }
}
