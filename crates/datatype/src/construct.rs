//! The type constructors.

use std::sync::Arc;

use muster_base::{Result, ensure, error};

use crate::Datatype;
use crate::bounds::Bounds;
use crate::datatype::Derived;
use crate::layout::Layout;

/// How deep constructors may nest. Walking and freeing a type recurse.
pub const MAX_NESTING: usize = 1024;

/// A constructor with its arguments. Strides and displacements count extents of `old`, but bytes in the variants that
/// start with `H` and in `Struct`. Lists in one variant are equally long.
#[derive(Clone, Debug)]
pub enum Constructor {
    Dup { old: Datatype },
    Contiguous { count: usize, old: Datatype },
    Vector { count: usize, length: usize, stride: isize, old: Datatype },
    Hvector { count: usize, length: usize, stride: isize, old: Datatype },
    Indexed { lengths: Vec<usize>, displacements: Vec<isize>, old: Datatype },
    Hindexed { lengths: Vec<usize>, displacements: Vec<isize>, old: Datatype },
    IndexedBlock { length: usize, displacements: Vec<isize>, old: Datatype },
    HindexedBlock { length: usize, displacements: Vec<isize>, old: Datatype },
    Struct { lengths: Vec<usize>, displacements: Vec<isize>, types: Vec<Datatype> },
    Subarray { slices: Vec<Slice>, order: Order, old: Datatype },
    Darray { size: usize, rank: usize, dimensions: Vec<Dimension>, order: Order, old: Datatype },
    Resized { lower_bound: isize, extent: isize, old: Datatype },
    F90Real { precision: Option<i32>, range: Option<i32> },
    F90Complex { precision: Option<i32>, range: Option<i32> },
    F90Integer { range: i32 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    C,
    Fortran,
}

/// One dimension of a subarray.
#[derive(Clone, Copy, Debug)]
pub struct Slice {
    pub size: usize,
    pub subsize: usize,
    pub start: usize,
}

/// One dimension of a distributed array.
#[derive(Clone, Copy, Debug)]
pub struct Dimension {
    pub size: usize,
    pub distribution: Distribution,
    /// The block size, if it is not the default.
    pub block: Option<usize>,
    pub processes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distribution {
    None,
    Block,
    Cyclic,
}

impl Datatype {
    pub fn new(constructor: Constructor) -> Result<Self> {
        Self::derive(constructor, false)
    }

    /// As [`Datatype::new`], for a large-count call. Decoding tells the two apart.
    pub fn new_large(constructor: Constructor) -> Result<Self> {
        Self::derive(constructor, true)
    }

    fn derive(constructor: Constructor, large_count: bool) -> Result<Self> {
        constructor.check()?;
        let types = constructor.types();
        let nesting = 1 + types.iter().flat_map(|old| &old.derived).map(|old| old.nesting).max().unwrap_or(0);
        ensure!(nesting <= MAX_NESTING, Type, "datatype constructors nest more than {MAX_NESTING} deep");
        let (fortran, too_large) =
            (constructor.fortran_kind()?, || error!(Arg, "the datatype's size or extent overflows 64 bits"));
        let Map { layout, bounds } = fortran.map(Map::of).or_else(|| constructor.map()).ok_or_else(too_large)?;
        let (low, high) = bounds.data.unwrap_or((0, 0));
        let extent = high.checked_sub(low).and(bounds.extent()).ok_or_else(too_large)?;

        let mut elements = constructor.members().filter(|(count, old)| *count > 0 && old.size > 0).map(|m| m.1.element);
        let element = match elements.next() {
            Some(first) => first.filter(|first| elements.all(|other| other.is_some_and(|o| o.value == first.value))),
            None => fortran.or(types.first()).and_then(|old| old.element),
        };
        drop(elements);
        let size = layout.size();
        let contiguous_count = match layout.is_run() {
            true if size == 0 || extent == size as isize => usize::MAX,
            is_run => is_run.into(),
        };
        let derived = Some(Arc::new(Derived { constructor, large_count, bounds, layout, nesting }));
        Ok(Self { size, extent, true_lower_bound: low, contiguous_count, element, derived })
    }
}

impl Constructor {
    /// The datatypes among the arguments.
    pub fn types(&self) -> &[Datatype] {
        use Constructor::*;
        match self {
            Dup { old }
            | Contiguous { old, .. }
            | Vector { old, .. }
            | Hvector { old, .. }
            | Indexed { old, .. }
            | Hindexed { old, .. }
            | IndexedBlock { old, .. }
            | HindexedBlock { old, .. }
            | Subarray { old, .. }
            | Darray { old, .. }
            | Resized { old, .. } => std::slice::from_ref(old),
            Struct { types, .. } => types,
            F90Real { .. } | F90Complex { .. } | F90Integer { .. } => &[],
        }
    }

    /// Each of [`Self::types`] with its block length in a struct, and otherwise with 1.
    pub(crate) fn members(&self) -> impl Iterator<Item = (usize, &Datatype)> {
        let lengths = if let Self::Struct { lengths, .. } = self { &lengths[..] } else { &[1] };
        lengths.iter().copied().zip(self.types())
    }

    /// The predefined type that gfortran's `selected_real_kind` or `selected_int_kind` picks.
    fn fortran_kind(&self) -> Result<Option<&'static Datatype>> {
        use crate::{C_LONG_DOUBLE_COMPLEX, COMPLEX8, COMPLEX16, COMPLEX32, LONG_DOUBLE, REAL4, REAL8, REAL16};
        use crate::{INTEGER1, INTEGER2, INTEGER4, INTEGER8, INTEGER16};
        let kind = match *self {
            Self::F90Real { precision, range } | Self::F90Complex { precision, range } => {
                ensure!(precision.or(range).is_some(), Arg, "the precision and the range are both MPI_UNDEFINED");
                let (real, complex) = match (precision.unwrap_or(0), range.unwrap_or(0)) {
                    (..=6, ..=37) => (&REAL4, &COMPLEX8),
                    (..=15, ..=307) => (&REAL8, &COMPLEX16),
                    (..=18, ..=4931) => (&LONG_DOUBLE, &C_LONG_DOUBLE_COMPLEX),
                    (..=33, ..=4931) => (&REAL16, &COMPLEX32),
                    (p, r) => {
                        return Err(error!(
                            Arg,
                            "no real kind has precision {p} and range {r}; the most is 33 and 4931"
                        ));
                    }
                };
                if matches!(self, Self::F90Real { .. }) { real } else { complex }
            }
            Self::F90Integer { range } => match range {
                ..=2 => &INTEGER1,
                3..=4 => &INTEGER2,
                5..=9 => &INTEGER4,
                10..=18 => &INTEGER8,
                19..=38 => &INTEGER16,
                _ => return Err(error!(Arg, "no integer kind has range {range}; the most is 38")),
            },
            _ => return Ok(None),
        };
        Ok(Some(kind))
    }

    fn check(&self) -> Result<()> {
        match self {
            Self::Subarray { slices, .. } => {
                ensure!(!slices.is_empty(), Arg, "a subarray needs at least one dimension");
                for (index, &Slice { size, subsize, start }) in slices.iter().enumerate() {
                    ensure!(size > 0, Arg, "dimension {index} of the array has size 0");
                    let fits = subsize <= size && start <= size - subsize;
                    ensure!(fits, Arg, "in dimension {index}, {subsize} items from {start} on do not fit into {size}");
                }
            }
            &Self::Darray { size, rank, ref dimensions, .. } => {
                ensure!(!dimensions.is_empty(), Arg, "a distributed array needs at least one dimension");
                ensure!(rank < size, Rank, "rank is {rank}, but size is {size}");
                let grid = dimensions.iter().fold(1_usize, |grid, dimension| grid.saturating_mul(dimension.processes));
                ensure!(grid == size, Arg, "the process grid has {grid} processes, but size is {size}");
                for (index, dimension) in dimensions.iter().enumerate() {
                    let (Dimension { size, distribution, processes, .. }, block) = (*dimension, dimension.block_size());
                    ensure!(size > 0 && block > 0, Arg, "dimension {index} has size {size} and blocks of {block}");
                    let covers = distribution == Distribution::Cyclic || block.saturating_mul(processes) >= size;
                    ensure!(
                        covers,
                        Arg,
                        "in dimension {index}, {processes} blocks of {block} do not cover {size} items"
                    );
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The type map, or `None` if it overflows.
    fn map(&self) -> Option<Map> {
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
            Self::F90Real { .. } | Self::F90Complex { .. } | Self::F90Integer { .. } => None,
        }
    }
}

impl Dimension {
    fn block_size(&self) -> usize {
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
struct Map {
    layout: Layout,
    bounds: Bounds,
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
            (bounds, size) = (bounds.union(part.bounds), size.checked_add_unsigned(part.layout.size())?);
            Some(part.layout)
        });
        let layout = layouts.collect::<Option<_>>()?;
        Some(Self { layout, bounds })
    }
}
