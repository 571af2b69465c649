//! A layout as a short list of evenly spaced runs, for those who must hand it to another process or to the kernel.

use std::ops::Range;

use super::Layout;
use super::moves::{Grid, strided};
use super::walk::{self, Visitor};
use crate::Datatype;

/// `count` runs of `len` bytes, `stride` apart. Neither number is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stripe {
    pub at: isize,
    pub len: usize,
    pub stride: isize,
    pub count: usize,
}

impl Stripe {
    pub fn run(at: isize, len: usize) -> Self {
        Self { at, len, stride: 0, count: 1 }
    }

    pub fn size(&self) -> usize {
        self.len * self.count
    }

    /// The offset of each run.
    pub fn starts(self) -> impl Iterator<Item = isize> + Clone {
        (0..self.count).map(move |index| walk::step(self.at, index, self.stride))
    }

    /// The offsets from the lowest byte of any of them through the highest.
    pub fn hull<'a>(stripes: impl IntoIterator<Item = &'a Self>) -> Range<isize> {
        let spans = stripes.into_iter().map(|stripe| {
            let last = walk::step(stripe.at, stripe.count - 1, stripe.stride);
            stripe.at.min(last)..stripe.at.max(last) + stripe.len as isize
        });
        spans.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(0..0)
    }

    /// Copies the stripes out of `memory`, one after another. Panics unless they fit both sides.
    pub fn gather(stripes: impl IntoIterator<Item = Self>, memory: &[u8], mut packed: &mut [u8]) {
        for stripe in stripes {
            let (own, rest) = packed.split_at_mut(stripe.size());
            let (from, to) = stripe.grids(memory, &raw mut *own);
            // SAFETY: `grids` checked both sides, and the borrows keep them apart.
            unsafe { strided(from, to, stripe.len, stripe.count, 1) };
            packed = rest;
        }
    }

    /// The inverse of [`Stripe::gather`].
    pub fn scatter(stripes: impl IntoIterator<Item = Self>, memory: &mut [u8], mut packed: &[u8]) {
        for stripe in stripes {
            let (own, rest) = packed.split_at(stripe.size());
            let (to, from) = stripe.grids(&raw mut *memory, own);
            // SAFETY: `grids` checked both sides, and the borrows keep them apart.
            unsafe { strided(from, to, stripe.len, stripe.count, 1) };
            packed = rest;
        }
    }

    fn grids(&self, memory: *const [u8], packed: *const [u8]) -> (Grid, Grid) {
        let last = self.at as i128 + (self.count as i128 - 1) * self.stride as i128;
        let starts = 0..=memory.len() as i128 - self.len as i128;
        let fits = starts.contains(&(self.at as i128)) && starts.contains(&last);
        assert!(fits && self.len.checked_mul(self.count) == Some(packed.len()), "{self:?} does not fit its buffers");
        let memory = Grid::row(memory.expose_provenance() as isize + self.at, self.stride);
        (memory, Grid::row(packed.expose_provenance() as isize, self.len as isize))
    }
}

struct Stripes(Vec<Stripe>);

impl Visitor for Stripes {
    fn run(&mut self, at: isize, len: usize) {
        match self.0.last_mut() {
            Some(last) if last.count == 1 && last.at.wrapping_add_unsigned(last.len) == at => last.len += len,
            Some(last) if last.count == 1 && last.len == len => {
                (last.stride, last.count) = (at.wrapping_sub(last.at), 2)
            }
            Some(last) if last.len == len && walk::step(last.at, last.count, last.stride) == at => last.count += 1,
            _ => self.0.push(Stripe::run(at, len)),
        }
    }

    fn items(&mut self, at: isize, count: usize, stride: isize, item: &Layout) {
        let (first, len) = (at.wrapping_add(item.offset), item.size);
        match count {
            2.. if item.is_run() && stride == len as isize => self.run(first, len * count),
            2.. if item.is_run() => self.0.push(Stripe { at: first, len, stride, count }),
            _ => walk::each_item(self, at, count, stride, item),
        }
    }
}

impl Datatype {
    /// The stripes that hold the given packed bytes of an endless array of this type at `origin`, in type-map order.
    pub fn stripes(&self, origin: isize, packed: Range<usize>) -> Vec<Stripe> {
        let mut stripes = Stripes(Vec::new());
        if !packed.is_empty() {
            walk::repeated(&mut stripes, origin, self.extent, self.layout(), packed.start, packed.end);
        }
        stripes.0
    }

    /// At least the number of contiguous runs in one item.
    pub fn runs(&self) -> usize {
        self.layout().runs
    }
}
