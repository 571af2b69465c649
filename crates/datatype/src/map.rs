//! The type map that each constructor stands for: its layout and its bounds.

use crate::bounds::Bounds;
use crate::layout::Layout;
use crate::{Constructor, Datatype, Dimension, Distribution, Order};

impl Constructor {
    /// The type map, or `None` if it overflows.
    pub(crate) fn map(&self) -> Option<Map> {
        use std::iter::repeat;
        let unit = match self {
            Self::Vector { old, .. } | Self::Indexed { old, .. } | Self::IndexedBlock { old, .. } => old.extent,
            _ => 1,
        };
        let blocks = |lengths: &mut dyn Iterator<Item = (usize, &Datatype)>, displacements: &[isize]| {
            Map::join(lengths.zip(displacements).map(|((length, old), displacement)| {
                Map::of(old).repeated(length, old.extent)?.shifted(displacement.checked_mul(unit)?)
            }))
        };
        match self {
            Self::Dup { old } => Some(Map::of(old)),
            Self::Contiguous { count, old } => Map::of(old).repeated(*count, old.extent),
            Self::Vector { count, length, stride, old } | Self::Hvector { count, length, stride, old } => {
                let stride = if *count > 1 { stride.checked_mul(unit)? } else { 0 };
                Map::of(old).repeated(*length, old.extent)?.repeated(*count, stride)
            }
            Self::Indexed { lengths, displacements, old } | Self::Hindexed { lengths, displacements, old } => {
                blocks(&mut lengths.iter().copied().zip(repeat(old)), displacements)
            }
            Self::IndexedBlock { length, displacements, old } | Self::HindexedBlock { length, displacements, old } => {
                blocks(&mut repeat((*length, old)), displacements)
            }
            Self::Struct { displacements, .. } => blocks(&mut self.members(), displacements),
            Self::Subarray { slices, order, old } => array(slices.clone(), *order, old, |slice, row, stride| {
                Some((row.repeated(slice.subsize, stride)?.shifted(scale(slice.start, stride)?)?, slice.size))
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
        let blocks = row.clone().repeated(block, stride)?.repeated(mine, cycle)?.shifted(first);
        Map::join([blocks, row.repeated(rest, stride)?.shifted(scale(whole * block, stride)?)].into_iter())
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

/// A type map under construction. `None` from a method means overflow.
#[derive(Clone)]
pub(crate) struct Map {
    pub layout: Layout,
    pub bounds: Bounds,
}

impl Map {
    fn of(datatype: &Datatype) -> Self {
        Self { layout: datatype.layout().clone(), bounds: datatype.bounds() }
    }

    fn repeated(self, count: usize, stride: isize) -> Option<Self> {
        scale(count, self.layout.size() as isize)?;
        Some(Self { bounds: self.bounds.repeated(count, stride)?, layout: self.layout.repeated(count, stride) })
    }

    fn shifted(self, by: isize) -> Option<Self> {
        Some(Self { bounds: self.bounds.shifted(by)?, layout: self.layout.shifted(by) })
    }

    fn resized(mut self, lower: isize, extent: isize) -> Option<Self> {
        (self.bounds.lower_marker, self.bounds.upper_marker) = (Some(lower), Some(lower.checked_add(extent)?));
        Some(self)
    }

    fn join(parts: impl Iterator<Item = Option<Self>>) -> Option<Self> {
        let (mut bounds, mut size) = (Bounds::EMPTY, 0_isize);
        let layouts = parts.map(|part| {
            let part = part?;
            (bounds, size) = (bounds.followed_by(part.bounds), size.checked_add_unsigned(part.layout.size())?);
            Some(part.layout)
        });
        let layout = layouts.collect::<Option<_>>()?;
        Some(Self { layout, bounds })
    }
}
