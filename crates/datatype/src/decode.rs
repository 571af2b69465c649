//! A constructor's arguments as a flat list: for `MPI_Type_get_contents`, and to send a type to another process.

use std::collections::HashMap;
use std::sync::Arc;

use muster_base::{Result, error};

use crate::datatype::Derived;
use crate::{Constructor, Datatype, Dimension, Distribution, Order, Slice};

const UNDEFINED: i32 = -32766;
const DEFAULT_BLOCK: i32 = 19;

/// Which constructor made a type, with the standard ABI's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum Combiner {
    Named = 101,
    Dup,
    Contiguous,
    Vector,
    Hvector,
    Indexed,
    Hindexed,
    IndexedBlock,
    HindexedBlock,
    Struct,
    Subarray,
    Darray,
    F90Real,
    F90Complex,
    F90Integer,
    Resized,
}

/// A number among a constructor's arguments, by its type in C.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    Int(i64),
    Address(i64),
    LargeCount(i64),
    /// An `int` that is an `MPI_ORDER_*` or `MPI_DISTRIBUTE_*` constant, with the standard ABI's value.
    Constant(i32),
}

impl Datatype {
    /// The constructor and its numbers in the order of the C call. The types are [`Constructor::types`].
    pub fn decode(&self) -> (Combiner, Vec<Argument>) {
        use Argument::{Address, Constant, Int, LargeCount};
        use Constructor as C;
        let Some(constructor) = self.constructor() else { return (Combiner::Named, Vec::new()) };
        let large = self.is_large_count();
        let signed = |n: &isize| if large { LargeCount(*n as i64) } else { Int(*n as i64) };
        let bytes = |n: &isize| if large { LargeCount(*n as i64) } else { Address(*n as i64) };
        let count = |n: &usize| signed(&(*n as isize));
        let int = |n: usize| Int(n as i64);
        let optional = |n: &Option<i32>| Int(n.unwrap_or(UNDEFINED).into());
        let blocks = |lengths: &[usize], displacements: &[isize], unit: &dyn Fn(&isize) -> Argument| {
            [displacements.len()].iter().chain(lengths).map(count).chain(displacements.iter().map(unit)).collect()
        };
        match constructor {
            C::Dup { .. } => (Combiner::Dup, Vec::new()),
            C::Contiguous { count: n, .. } => (Combiner::Contiguous, vec![count(n)]),
            C::Vector { count: n, length, stride, .. } => {
                (Combiner::Vector, vec![count(n), count(length), signed(stride)])
            }
            C::Hvector { count: n, length, stride, .. } => {
                (Combiner::Hvector, vec![count(n), count(length), bytes(stride)])
            }
            C::Indexed { lengths, displacements, .. } => (Combiner::Indexed, blocks(lengths, displacements, &signed)),
            C::Hindexed { lengths, displacements, .. } => (Combiner::Hindexed, blocks(lengths, displacements, &bytes)),
            C::IndexedBlock { length, displacements, .. } => {
                (Combiner::IndexedBlock, blocks(&[*length], displacements, &signed))
            }
            C::HindexedBlock { length, displacements, .. } => {
                (Combiner::HindexedBlock, blocks(&[*length], displacements, &bytes))
            }
            C::Struct { lengths, displacements, .. } => (Combiner::Struct, blocks(lengths, displacements, &bytes)),
            C::Subarray { slices, order, .. } => {
                let mut all = vec![int(slices.len())];
                all.extend(slices.iter().map(|slice| count(&slice.size)));
                all.extend(slices.iter().map(|slice| count(&slice.subsize)));
                all.extend(slices.iter().map(|slice| count(&slice.start)));
                all.push(Constant(*order as i32));
                (Combiner::Subarray, all)
            }
            C::Darray { size, rank, dimensions, order, .. } => {
                let mut all = vec![int(*size), int(*rank), int(dimensions.len())];
                all.extend(dimensions.iter().map(|dimension| count(&dimension.size)));
                all.extend(dimensions.iter().map(|dimension| Constant(dimension.distribution as i32)));
                all.extend(dimensions.iter().map(|dimension| dimension.block.map_or(Constant(DEFAULT_BLOCK), int)));
                all.extend(dimensions.iter().map(|dimension| int(dimension.processes)));
                all.push(Constant(*order as i32));
                (Combiner::Darray, all)
            }
            C::Resized { lower_bound, extent, .. } => (Combiner::Resized, vec![bytes(lower_bound), bytes(extent)]),
            C::F90Real { precision, range } => (Combiner::F90Real, vec![optional(precision), optional(range)]),
            C::F90Complex { precision, range } => (Combiner::F90Complex, vec![optional(precision), optional(range)]),
            C::F90Integer { range } => (Combiner::F90Integer, vec![Int((*range).into())]),
        }
    }

    /// A description from which [`Datatype::from_bytes`] makes the same type map in another process. It is as long as
    /// the constructors' arguments, and a type that is used twice is described once.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut words = Vec::new();
        let root = self.describe(&mut words, &mut HashMap::new());
        words.into_iter().chain([root]).flat_map(i64::to_le_bytes).collect()
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::assemble(bytes, |named| Ok(named.clone()))
    }

    /// The type as it lies in a file where each predefined type takes `size_of` bytes, without alignment. Strides and
    /// displacements scale unless they were given in bytes.
    pub fn represented(&self, mut size_of: impl FnMut(&'static Self) -> Result<usize>) -> Result<Self> {
        Self::assemble(&self.to_bytes(), |named| match named.size {
            0 => Ok(named.clone()),
            _ => Self::new(Constructor::Contiguous { count: size_of(named)?, old: crate::BYTE.clone() }),
        })
    }

    /// Appends a record for each derived type not yet `seen`: the combiner, the two counts, the numbers and the types.
    /// Returns how to refer to this type: by the index of its record, or by the negated value of a predefined one.
    fn describe(&self, words: &mut Vec<i64>, seen: &mut HashMap<*const Derived, i64>) -> i64 {
        let Some(derived) = self.derived.as_ref().filter(|_| !self.is_fortran_kind()) else {
            return self.element.map_or(0, |named| -i64::from(named.value));
        };
        if let Some(&index) = seen.get(&Arc::as_ptr(derived)) {
            return index;
        }
        let types: Vec<_> = derived.constructor.types().iter().map(|old| old.describe(words, seen)).collect();
        let (combiner, arguments) = self.decode();
        words.extend([combiner as i64, arguments.len() as i64, types.len() as i64]);
        words.extend(arguments.into_iter().map(|argument| match argument {
            Argument::Int(n) | Argument::Address(n) | Argument::LargeCount(n) => n,
            Argument::Constant(value) => -i64::from(value),
        }));
        words.extend(types);
        let index = seen.len() as i64;
        seen.insert(Arc::as_ptr(derived), index);
        index
    }

    fn assemble(bytes: &[u8], mut predefined: impl FnMut(&'static Self) -> Result<Self>) -> Result<Self> {
        let damaged = || error!(Type, "the description of a datatype is damaged");
        let words: Vec<_> = bytes.as_chunks().0.iter().map(|word| i64::from_le_bytes(*word) as isize).collect();
        let mut resolve = |made: &[Self], reference: isize| match usize::try_from(reference) {
            Ok(index) => made.get(index).cloned().ok_or_else(damaged),
            Err(_) => predefined(Self::predefined(reference.wrapping_neg() as i32).ok_or_else(damaged)?),
        };
        let (mut rest, mut made) = (&words[..], Vec::new());
        while let [combiner, numbers, types, ref body @ ..] = *rest {
            let (numbers, body) = body.split_at_checked(numbers as usize).ok_or_else(damaged)?;
            let (types, later) = body.split_at_checked(types as usize).ok_or_else(damaged)?;
            let types = types.iter().map(|&reference| resolve(&made, reference)).collect::<Result<_>>()?;
            made.push(Self::new(constructor(combiner, numbers, types).ok_or_else(damaged)?)?);
            rest = later;
        }
        resolve(&made, *rest.first().ok_or_else(damaged)?)
    }
}

/// The inverse of [`Datatype::decode`].
fn constructor(combiner: isize, numbers: &[isize], types: Vec<Datatype>) -> Option<Constructor> {
    use Constructor as C;
    let is = |candidate: Combiner| combiner == candidate as isize;
    let count = |index: usize| usize::try_from(*numbers.get(index)?).ok();
    let constant = |index: usize| numbers.get(index).map(|value| value.wrapping_neg() as i32);
    let order = || Order::from_value(constant(numbers.len().checked_sub(1)?)?);
    let tail = |first: usize, len: usize| numbers.get(first..).filter(|tail| tail.len() == len).map(<[_]>::to_vec);
    let blocks = || {
        let n = count(0)?;
        Some(((1..=n).map(count).collect::<Option<Vec<_>>>()?, tail(1 + n, n)?))
    };
    if is(Combiner::Struct) {
        let (lengths, displacements) = blocks().filter(|blocks| blocks.0.len() == types.len())?;
        return Some(C::Struct { lengths, displacements, types });
    }
    let old = types.into_iter().next()?;
    Some(match () {
        _ if is(Combiner::Dup) => C::Dup { old },
        _ if is(Combiner::Contiguous) => C::Contiguous { count: count(0)?, old },
        _ if is(Combiner::Vector) => C::Vector { count: count(0)?, length: count(1)?, stride: *numbers.get(2)?, old },
        _ if is(Combiner::Hvector) => C::Hvector { count: count(0)?, length: count(1)?, stride: *numbers.get(2)?, old },
        _ if is(Combiner::Indexed) => {
            blocks().map(|(lengths, displacements)| C::Indexed { lengths, displacements, old })?
        }
        _ if is(Combiner::Hindexed) => {
            blocks().map(|(lengths, displacements)| C::Hindexed { lengths, displacements, old })?
        }
        _ if is(Combiner::IndexedBlock) => {
            C::IndexedBlock { length: count(1)?, displacements: tail(2, count(0)?)?, old }
        }
        _ if is(Combiner::HindexedBlock) => {
            C::HindexedBlock { length: count(1)?, displacements: tail(2, count(0)?)?, old }
        }
        _ if is(Combiner::Resized) => C::Resized { lower_bound: *numbers.first()?, extent: *numbers.get(1)?, old },
        _ if is(Combiner::Subarray) => {
            let n = count(0)?;
            let slice = |i| Some(Slice { size: count(i)?, subsize: count(i + n)?, start: count(i + 2 * n)? });
            C::Subarray { slices: (1..=n).map(slice).collect::<Option<_>>()?, order: order()?, old }
        }
        _ if is(Combiner::Darray) => {
            let n = count(2)?;
            let dimension = |i| {
                let (size, distribution) = (count(i)?, Distribution::from_value(constant(i + n)?)?);
                Some(Dimension { size, distribution, block: count(i + 2 * n), processes: count(i + 3 * n)? })
            };
            let dimensions = (3..3 + n).map(dimension).collect::<Option<_>>()?;
            C::Darray { size: count(0)?, rank: count(1)?, dimensions, order: order()?, old }
        }
        _ => return None,
    })
}
