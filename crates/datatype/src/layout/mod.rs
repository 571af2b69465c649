//! Where a type's bytes lie: nested strided loops and lists, no larger than the type's description.
//!
//! Offsets wrap. The constructors have checked that every byte's final offset fits.

mod copy;
mod moves;
mod program;
mod stripe;
mod walk;

use std::sync::Arc;

pub(crate) use copy::transfer;
use program::{GROUP, Program};
pub use stripe::Stripe;

/// A part of a list with at most this many runs is dissolved into the list's own runs.
const INLINE_RUNS: usize = 4;

#[derive(Clone, Debug)]
pub(crate) struct Layout {
    offset: isize,
    size: usize,
    /// At least the number of contiguous runs, and at most `size`.
    runs: usize,
    shape: Shape,
}

#[derive(Clone, Debug)]
enum Shape {
    Run,
    /// As many copies as make up the size.
    Repeat {
        stride: isize,
        item: Arc<Layout>,
    },
    Table(Arc<Table>),
    List(Arc<List>),
}

/// Runs at irregular offsets.
#[derive(Debug)]
struct Table {
    offsets: Vec<isize>,
    lengths: Lengths,
}

#[derive(Debug)]
enum Lengths {
    Equal(usize),
    Varied {
        /// The packed offset of each run, and then the total.
        starts: Vec<usize>,
        programs: Vec<Program>,
    },
}

#[derive(Debug)]
struct List {
    parts: Vec<Layout>,
    /// The packed offset of each part, and then the total.
    starts: Vec<usize>,
}

impl Layout {
    fn run(offset: isize, size: usize) -> Self {
        Self { offset, size, runs: size.min(1), shape: Shape::Run }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn is_run(&self) -> bool {
        matches!(self.shape, Shape::Run)
    }

    pub fn shifted(self, by: isize) -> Self {
        Self { offset: self.offset.wrapping_add(by), ..self }
    }

    /// `count` copies, `stride` bytes apart. The caller has checked that the size fits.
    pub fn repeated(self, count: usize, stride: isize) -> Self {
        let (size, runs) = (self.size * count, self.runs * count);
        let continues = |step: isize, each: usize| ((self.size / each) as isize).checked_mul(step) == Some(stride);
        match &self.shape {
            _ if size == 0 => Self::run(0, 0),
            _ if count == 1 => self,
            Shape::Run if stride == self.size as isize => Self::run(self.offset, size),
            Shape::Repeat { stride: step, item } if continues(*step, item.size) => Self { size, runs, ..self },
            _ => Self { offset: 0, size, runs, shape: Shape::Repeat { stride, item: Arc::new(self) } },
        }
    }

    fn of_runs(runs: &[(isize, usize)]) -> Self {
        let &[(first, length), (second, _), ..] = runs else {
            return runs.first().map_or(Self::run(0, 0), |&(offset, size)| Self::run(offset, size));
        };
        let lengths = if runs.iter().all(|run| run.1 == length) {
            let stride = second.wrapping_sub(first);
            if runs.windows(2).all(|pair| pair[1].0.wrapping_sub(pair[0].0) == stride) {
                return Self::run(first, length).repeated(runs.len(), stride);
            }
            Lengths::Equal(length)
        } else {
            let programs = runs.chunks(GROUP).map(Program::new).collect();
            Lengths::Varied { starts: prefix_sums(runs.iter().map(|run| run.1)), programs }
        };
        let table = Table { offsets: runs.iter().map(|run| run.0).collect(), lengths };
        Self { offset: 0, size: table.start(runs.len()), runs: runs.len(), shape: Shape::Table(Arc::new(table)) }
    }

    fn of_parts(mut parts: Vec<Self>) -> Self {
        if parts.len() <= 1 {
            return parts.pop().unwrap_or(Self::run(0, 0));
        }
        let starts = prefix_sums(parts.iter().map(|part| part.size));
        let (size, runs) = (starts[parts.len()], parts.iter().map(|part| part.runs).sum());
        Self { offset: 0, size, runs, shape: Shape::List(Arc::new(List { parts, starts })) }
    }
}

/// A layout under construction: one part after another. Neighbouring runs are joined.
#[derive(Default)]
pub(crate) struct Sequence {
    parts: Vec<Layout>,
    /// What follows the parts.
    runs: Vec<(isize, usize)>,
}

impl Sequence {
    #[inline(always)]
    pub fn push_run(&mut self, offset: isize, size: usize) {
        match self.runs.last_mut() {
            _ if size == 0 => {}
            Some(last) if last.0.wrapping_add_unsigned(last.1) == offset => last.1 += size,
            _ => self.runs.push((offset, size)),
        }
    }

    /// Adds `count` copies of `item`, the first at `at`. The caller has checked that the size fits.
    #[inline(always)]
    pub fn push(&mut self, item: &Layout, at: isize, count: usize, stride: isize) {
        if item.is_run() && (count == 1 || stride == item.size as isize) {
            self.push_run(at.wrapping_add(item.offset), count * item.size);
        } else {
            self.push_part(item.clone().repeated(count, stride).shifted(at));
        }
    }

    fn push_part(&mut self, part: Layout) {
        if part.runs <= INLINE_RUNS {
            return part.for_each_run(|offset, size| self.push_run(offset, size));
        }
        self.end_runs();
        self.parts.push(part);
    }

    fn end_runs(&mut self) {
        if !self.runs.is_empty() {
            self.parts.push(Layout::of_runs(&self.runs));
            self.runs.clear();
        }
    }

    pub fn finish(mut self) -> Layout {
        self.end_runs();
        Layout::of_parts(self.parts)
    }
}

impl Table {
    /// The packed offset of a run.
    #[inline]
    fn start(&self, index: usize) -> usize {
        match &self.lengths {
            Lengths::Equal(length) => index * length,
            Lengths::Varied { starts, .. } => starts[index],
        }
    }

    /// The run that holds a packed offset.
    #[inline]
    fn find(&self, offset: usize) -> usize {
        match &self.lengths {
            Lengths::Equal(length) => offset / length,
            Lengths::Varied { starts, .. } => find(starts, offset),
        }
    }
}

#[inline]
fn find(starts: &[usize], offset: usize) -> usize {
    starts.partition_point(|&start| start <= offset) - 1
}

fn prefix_sums(sizes: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut total = 0;
    let ends = sizes.map(|size| {
        total += size;
        total
    });
    std::iter::once(0).chain(ends).collect()
}
