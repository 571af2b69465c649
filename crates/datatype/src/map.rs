//! The type map that each constructor stands for: its layout and its bounds.

use crate::bounds::Bounds;
use crate::layout::{Layout, Sequence};
use crate::{Constructor, Datatype, Dimension, Distribution, Order};

impl Constructor {
    /// The type map, or `None` if it overflows.
    pub(crate) fn map(&self) -> Option<Map> {
        let unit = match self {
            Self::Vector { old, .. } | Self::Indexed { old, .. } | Self::IndexedBlock { old, .. } => old.extent,
            _ => 1,
        };
        let blocks = |length: &dyn Fn(usize) -> usize, displacements: &[isize], old: &Datatype| {
            let (mut all, item) = (Parts::new(), Map::of(old));
            for (index, displacement) in displacements.iter().enumerate() {
                all.append(&item, displacement.checked_mul(unit)?, length(index), old.extent)?;
            }
            Some(all.finish())
        };
        match self {
            Self::Dup { old } => Some(Map::of(old)),
            Self::Contiguous { count, old } => Map::of(old).repeated(0, *count, old.extent),
            Self::Vector { count, length, stride, old } | Self::Hvector { count, length, stride, old } => {
                let stride = if *count > 1 { stride.checked_mul(unit)? } else { 0 };
                Map::of(old).repeated(0, *length, old.extent)?.repeated(0, *count, stride)
            }
            Self::Indexed { lengths, displacements, old } | Self::Hindexed { lengths, displacements, old } => {
                blocks(&|index| lengths[index], displacements, old)
            }
            Self::IndexedBlock { length, displacements, old } | Self::HindexedBlock { length, displacements, old } => {
                blocks(&|_| *length, displacements, old)
            }
            Self::Struct { displacements, .. } => {
                let mut all = Parts::new();
                for ((length, old), &at) in self.members().zip(displacements) {
                    all.append(&Map::of(old), at, length, old.extent)?;
                }
                Some(all.finish())
            }
            Self::Subarray { slices, order, old } => array(slices.clone(), *order, old, |slice, row, stride| {
                Some((row.repeated(scale(slice.start, stride)?, slice.subsize, stride)?, slice.size))
            }),
            Self::Darray { size, rank, dimensions, order, old } => {
                // The process grid is in row-major order, whatever the array's order.
                let mut later = *size;
                let coordinates = dimensions.iter().map(|dimension| {
                    later /= dimension.processes;
                    (*dimension, rank / later % dimension.processes)
                });
                array(coordinates.collect(), *order, old, |(dimension, coordinate), row, stride| {
                    Some((dimension.share(coordinate, row, stride)?, dimension.size))
                })
            }
            Self::Resized { lower_bound, extent, old } => Map::of(old).resized(*lower_bound, *extent),
            Self::F90Real { .. } | Self::F90Complex { .. } | Self::F90Integer { .. } => {
                self.fortran_kind().map(Map::of)
            }
        }
    }
}

impl Dimension {
    pub(crate) fn block_size(&self) -> usize {
        match self.distribution {
            Distribution::None => self.size,
            Distribution::Block => self.block.unwrap_or(self.size.div_ceil(self.processes)),
            Distribution::Cyclic => self.block.unwrap_or(1),
        }
    }

    /// The rows that the process at `coordinate` owns: whole blocks, and perhaps a short one at the end.
    fn share(&self, coordinate: usize, row: Map, stride: isize) -> Option<Map> {
        let block = self.block_size().min(self.size);
        let (whole, rest) = (self.size / block, self.size % block);
        let mine = whole.saturating_sub(coordinate).div_ceil(self.processes);
        let rest = if whole % self.processes == coordinate { rest } else { 0 };
        let cycle = if mine > 1 { scale(block * self.processes, stride)? } else { 0 };
        let first = if mine > 0 { scale(block * coordinate, stride)? } else { 0 };
        let mut all = Parts::new();
        all.append(&row.repeated(0, block, stride)?, first, mine, cycle)?;
        all.append(&row, scale(whole * block, stride)?, rest, stride)?;
        Some(all.finish())
    }
}

/// Builds an array from its fastest dimension outwards. `select` picks rows, and also returns how many there are.
fn array<D>(
    mut dimensions: Vec<D>,
    order: Order,
    old: &Datatype,
    select: impl Fn(D, Map, isize) -> Option<(Map, usize)>,
) -> Option<Map> {
    if order == Order::C {
        dimensions.reverse();
    }
    let (mut map, mut stride) = (Map::of(old), old.extent);
    for dimension in dimensions {
        let (selected, rows) = select(dimension, map, stride)?;
        (map, stride) = (selected, scale(rows, stride)?);
    }
    map.resized(0, stride)
}

fn scale(count: usize, stride: isize) -> Option<isize> {
    isize::try_from(count).ok()?.checked_mul(stride)
}

/// `None` from a method means overflow.
pub(crate) struct Map {
    pub layout: Layout,
    pub bounds: Bounds,
}

impl Map {
    fn of(datatype: &Datatype) -> Self {
        Self { layout: datatype.layout().clone(), bounds: datatype.bounds() }
    }

    /// `count` copies, the first at `at`.
    fn repeated(&self, at: isize, count: usize, stride: isize) -> Option<Self> {
        let mut bounds = Bounds::EMPTY;
        bounds.append(&self.bounds, at, count, stride).and(scale(count, self.layout.size() as isize))?;
        Some(Self { bounds, layout: self.layout.clone().repeated(count, stride).shifted(at) })
    }

    fn resized(mut self, lower: isize, extent: isize) -> Option<Self> {
        (self.bounds.lower_marker, self.bounds.upper_marker) = (Some(lower), Some(lower.checked_add(extent)?));
        Some(self)
    }
}

/// A type map of several parts, under construction.
struct Parts {
    layouts: Sequence,
    bounds: Bounds,
    size: isize,
}

impl Parts {
    fn new() -> Self {
        Self { layouts: Sequence::default(), bounds: Bounds::EMPTY, size: 0 }
    }

    /// Adds `count` copies of `item`, the first at `at`.
    #[inline(always)]
    fn append(&mut self, item: &Map, at: isize, count: usize, stride: isize) -> Option<()> {
        self.size = self.size.checked_add(scale(count, item.layout.size() as isize)?)?;
        self.layouts.push(&item.layout, at, count, stride);
        self.bounds.append(&item.bounds, at, count, stride)
    }

    fn finish(self) -> Map {
        Map { layout: self.layouts.finish(), bounds: self.bounds }
    }
}
