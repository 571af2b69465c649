//! The type constructors.

use std::sync::Arc;

use muster_base::{Result, ensure, error};

use crate::Datatype;
use crate::datatype::Derived;
use crate::map::Map;
use crate::named::Named;
use crate::signature::Totals;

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
    C = 12,
    Fortran = 15,
}

impl Order {
    /// From the standard ABI's value.
    pub fn from_value(value: i32) -> Option<Self> {
        [Self::C, Self::Fortran].into_iter().find(|&order| order as i32 == value)
    }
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
    None = 16,
    Block = 17,
    Cyclic = 18,
}

impl Distribution {
    /// From the standard ABI's value.
    pub fn from_value(value: i32) -> Option<Self> {
        [Self::None, Self::Block, Self::Cyclic].into_iter().find(|&distribution| distribution as i32 == value)
    }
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
        let too_large = || error!(Arg, "the datatype's size or extent overflows 64 bits");
        let Map { layout, mut bounds } = constructor.map().ok_or_else(too_large)?;
        let (low, high) = bounds.data.unwrap_or((0, 0));
        let extent = high.checked_sub(low).and(bounds.extent()).ok_or_else(too_large)?;

        bounds.padded_end = bounds.padded_end.map(|_| bounds.lower() + extent);
        let size = layout.size();
        let (element, totals) = (constructor.element(size), Totals::of(constructor.parts(size)));
        let contiguous_count = match layout.is_run() {
            true if size == 0 || extent == size as isize => usize::MAX,
            is_run => is_run.into(),
        };
        let derived = Some(Arc::new(Derived { constructor, large_count, bounds, layout, totals, nesting }));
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

    /// The signature of a type of this `size`, one level down: so many of this type, then so many of that.
    pub(crate) fn parts(&self, size: usize) -> impl Iterator<Item = (usize, &Datatype)> {
        let is_struct = matches!(self, Self::Struct { .. });
        let members = self.members().chain(self.fortran_kind().map(|kind| (1, kind))).filter(|(_, old)| old.size > 0);
        members.map(move |(n, old)| (if is_struct { n } else { size / old.size }, old)).filter(|&(n, _)| n > 0)
    }

    fn element(&self, size: usize) -> Option<&'static Named> {
        let mut elements = self.parts(size).map(|(_, part)| part.element);
        let Some(first) = elements.next() else { return self.types().first()?.element };
        first.filter(|first| elements.all(|other| other.is_some_and(|other| other.value == first.value)))
    }

    fn check(&self) -> Result<()> {
        match self {
            Self::F90Real { precision, range } | Self::F90Complex { precision, range } => {
                ensure!(precision.or(*range).is_some(), Arg, "the precision and the range are both MPI_UNDEFINED");
                ensure!(
                    self.fortran_kind().is_some(),
                    Arg,
                    "no real kind has a precision above 33 or a range above 4931"
                );
            }
            Self::F90Integer { range } => {
                ensure!(self.fortran_kind().is_some(), Arg, "no integer kind has range {range}; the most is 38");
            }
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
}
