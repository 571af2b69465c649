//! The type constructors. `large` says that the large-count form was called.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use muster_base::{Class, Result, ensure};
use muster_datatype::{Constructor, Datatype, Dimension, Distribution, Order, Slice};

use crate::args::{HandleArray, Numbers, natural};
use crate::attribute;
use crate::constants::*;
use crate::handle::Handle;
use crate::objects::{TypeData, TypeObject};

/// What strides and displacements count.
pub enum Unit {
    Extent,
    Byte,
}

fn create(constructor: Constructor, large: bool) -> Result<Handle> {
    let datatype = if large { Datatype::new_large(constructor) } else { Datatype::new(constructor) }?;
    TypeObject::create(TypeData { datatype, committed: false.into() })
}

pub fn type_dup(old: &TypeObject) -> Result<Handle> {
    let datatype = Datatype::new(Constructor::Dup { old: old.datatype.clone() })?;
    let copy = TypeObject::new(TypeData { datatype, committed: old.committed.load(Relaxed).into() })?;
    attribute::copy_all(&old.common, &copy.common).inspect_err(|_| drop(copy.release()))?;
    Ok(copy.handle())
}

pub fn type_contiguous(count: usize, old: &TypeObject, large: bool) -> Result<Handle> {
    create(Constructor::Contiguous { count, old: old.datatype.clone() }, large)
}

pub fn vector(unit: Unit, count: usize, length: usize, stride: i64, old: &TypeObject, large: bool) -> Result<Handle> {
    let (stride, old) = (stride as isize, old.datatype.clone());
    match unit {
        Unit::Extent => create(Constructor::Vector { count, length, stride, old }, large),
        Unit::Byte => create(Constructor::Hvector { count, length, stride, old }, large),
    }
}

pub fn indexed(
    unit: Unit,
    count: usize,
    lengths: Numbers,
    at: Numbers,
    old: &TypeObject,
    large: bool,
) -> Result<Handle> {
    let (lengths, displacements) = (lengths.read(count, Class::Arg)?, at.read(count, Class::Arg)?);
    let old = old.datatype.clone();
    match unit {
        Unit::Extent => create(Constructor::Indexed { lengths, displacements, old }, large),
        Unit::Byte => create(Constructor::Hindexed { lengths, displacements, old }, large),
    }
}

pub fn indexed_block(
    unit: Unit,
    count: usize,
    length: usize,
    at: Numbers,
    old: &TypeObject,
    large: bool,
) -> Result<Handle> {
    let (displacements, old) = (at.read(count, Class::Arg)?, old.datatype.clone());
    match unit {
        Unit::Extent => create(Constructor::IndexedBlock { length, displacements, old }, large),
        Unit::Byte => create(Constructor::HindexedBlock { length, displacements, old }, large),
    }
}

pub fn type_create_struct(
    count: usize,
    lengths: Numbers,
    at: Numbers,
    types: HandleArray,
    large: bool,
) -> Result<Handle> {
    let (lengths, displacements) = (lengths.read(count, Class::Arg)?, at.read(count, Class::Arg)?);
    let types = types.objects::<TypeData>(count)?.iter().map(|member| member.datatype.clone()).collect();
    create(Constructor::Struct { lengths, displacements, types }, large)
}

pub fn type_create_resized(old: &TypeObject, lower_bound: i64, extent: i64, large: bool) -> Result<Handle> {
    let (lower_bound, extent) = (lower_bound as isize, extent as isize);
    create(Constructor::Resized { lower_bound, extent, old: old.datatype.clone() }, large)
}

fn order_of(order: i32) -> Order {
    if order == MPI_ORDER_C { Order::C } else { Order::Fortran }
}

pub fn type_create_subarray(
    dimensions: usize,
    sizes: Numbers,
    subsizes: Numbers,
    starts: Numbers,
    order: i32,
    old: &TypeObject,
    large: bool,
) -> Result<Handle> {
    let read = |numbers: Numbers| numbers.read(dimensions, Class::Arg);
    let (sizes, subsizes, starts) = (read(sizes)?, read(subsizes)?, read(starts)?);
    let slices = (0..dimensions).map(|i| Slice { size: sizes[i], subsize: subsizes[i], start: starts[i] }).collect();
    create(Constructor::Subarray { slices, order: order_of(order), old: old.datatype.clone() }, large)
}

#[expect(clippy::too_many_arguments, reason = "the standard's signature")]
pub fn type_create_darray(
    size: i32,
    rank: i32,
    count: usize,
    sizes: Numbers,
    distributions: Numbers,
    blocks: Numbers,
    processes: Numbers,
    order: i32,
    old: &TypeObject,
    large: bool,
) -> Result<Handle> {
    let (size, rank) = (natural(size.into(), Class::Arg, "size")?, natural(rank.into(), Class::Rank, "rank")?);
    let (sizes, processes) = (sizes.read(count, Class::Arg)?, processes.read(count, Class::Arg)?);
    let dimensions = distributions.iter(count)?.zip(blocks.iter(count)?).enumerate().map(|(i, (how, block))| {
        let how = DISTRIBUTION.decode(how as i32, &format!("array_of_distribs[{i}]"))?;
        let distribution = Distribution::from_value(how).expect("the group has these three constants");
        let default = block == native::MPI_DISTRIBUTE_DFLT_DARG.get().into();
        ensure!(
            default || block > 0 || distribution == Distribution::None,
            Arg,
            "array_of_dargs[{i}] is {block}, but must be positive"
        );
        Ok(Dimension {
            size: sizes[i],
            distribution,
            block: (!default).then_some(block as usize),
            processes: processes[i],
        })
    });
    let dimensions = dimensions.collect::<Result<_>>()?;
    create(Constructor::Darray { size, rank, dimensions, order: order_of(order), old: old.datatype.clone() }, large)
}

/// The types of Fortran kinds, by their description. They count as predefined, so each is made once and never freed.
static FORTRAN_KINDS: Mutex<BTreeMap<String, Handle>> = Mutex::new(BTreeMap::new());

pub(super) fn fortran_handle(datatype: &Datatype) -> Option<Handle> {
    datatype.is_fortran_kind().then(|| FORTRAN_KINDS.lock().unwrap().get(&format!("{datatype:?}")).copied())?
}

fn fortran_kind(constructor: Constructor) -> Result<Handle> {
    let datatype = Datatype::new(constructor)?;
    let (description, mut kinds) = (format!("{datatype:?}"), FORTRAN_KINDS.lock().unwrap());
    if let Some(&handle) = kinds.get(&description) {
        return Ok(handle);
    }
    TypeObject::create(TypeData { datatype, committed: true.into() })
        .inspect(|&handle| _ = kinds.insert(description, handle))
}

fn defined(value: i32) -> Option<i32> {
    (value != MPI_UNDEFINED).then_some(value)
}

pub fn type_create_f90_real(precision: i32, range: i32) -> Result<Handle> {
    fortran_kind(Constructor::F90Real { precision: defined(precision), range: defined(range) })
}

pub fn type_create_f90_complex(precision: i32, range: i32) -> Result<Handle> {
    fortran_kind(Constructor::F90Complex { precision: defined(precision), range: defined(range) })
}

pub fn type_create_f90_integer(range: i32) -> Result<Handle> {
    fortran_kind(Constructor::F90Integer { range })
}
