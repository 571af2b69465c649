//! Ways to divide a buffer among ranks.

use std::ops::Range;

use muster_datatype::Buffer;

/// A buffer for each rank.
pub trait Blocks<'a>: Fn(u32) -> Buffer<'a> + Copy {}
impl<'a, F: Fn(u32) -> Buffer<'a> + Copy> Blocks<'a> for F {}

/// The element at which each rank's part of a buffer starts; for one past the last rank, the buffer's end.
pub trait Cuts: Fn(u32) -> usize + Copy {
    /// The parts of a run of ranks.
    #[inline]
    fn parts<'a>(self, whole: Buffer<'a>, ranks: Range<u32>) -> Buffer<'a> {
        let start = self(ranks.start);
        whole.slice(start, self(ranks.end) - start)
    }

    #[inline]
    fn blocks<'a>(self, whole: Buffer<'a>) -> impl Blocks<'a> {
        move |rank| self.parts(whole, rank..rank + 1)
    }
}
impl<F: Fn(u32) -> usize + Copy> Cuts for F {}

/// Cuts `count` elements into `parts` that differ by at most one element.
#[inline]
pub(crate) fn balanced(count: usize, parts: u32) -> impl Cuts {
    let (each, longer) = (count / parts as usize, count % parts as usize);
    move |part: u32| each * part as usize + longer.min(part as usize)
}

/// Cuts a buffer into pieces of at most `bytes`, but at least one element.
pub(crate) fn segments(whole: Buffer<'_>, bytes: usize) -> impl Iterator<Item = Buffer<'_>> {
    let each = bytes.checked_div(whole.datatype().size()).unwrap_or(usize::MAX).max(1);
    (0..whole.count()).step_by(each).map(move |first| whole.slice(first, each.min(whole.count() - first)))
}

/// A buffer that holds `each` elements for every rank, in rank order.
#[derive(Clone, Copy)]
pub struct Even<'a> {
    pub whole: Buffer<'a>,
    pub each: usize,
}

impl<'a> Even<'a> {
    #[inline]
    pub fn block(self, rank: u32) -> Buffer<'a> {
        self.whole.slice(rank as usize * self.each, self.each)
    }

    /// The blocks of a run of ranks.
    #[inline]
    pub fn run(self, ranks: Range<u32>) -> Buffer<'a> {
        self.cuts().parts(self.whole, ranks)
    }

    #[inline]
    pub fn blocks(self) -> impl Blocks<'a> {
        move |rank| self.block(rank)
    }

    #[inline]
    pub fn cuts(self) -> impl Cuts + use<> {
        let each = self.each;
        move |rank: u32| rank as usize * each
    }

    #[inline]
    pub fn block_bytes(self) -> usize {
        self.each * self.whole.datatype().size()
    }
}
