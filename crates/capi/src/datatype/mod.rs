//! Datatypes: their handles, queries and address arithmetic.

mod construct;
mod decode;
mod pack;

use std::sync::atomic::Ordering::Relaxed;

pub use construct::*;
pub use decode::*;
use muster_base::{Result, ensure, error};
use muster_datatype::{Datatype, TypeClass};
pub use pack::*;

use crate::args::Status;
use crate::constants::*;
use crate::handle::Handle;
use crate::objects::{TypeData, TypeObject};

/// A committed handle for a type that Muster holds. The user frees it unless the type is predefined.
pub fn export(datatype: &Datatype) -> Result<Handle> {
    match datatype.value().map(Handle).or_else(|| construct::fortran_handle(datatype)) {
        Some(handle) => Ok(handle),
        None => TypeObject::create(TypeData { datatype: datatype.clone(), committed: true.into() }),
    }
}

pub fn type_commit(datatype: &TypeObject) -> Result<()> {
    datatype.committed.store(true, Relaxed);
    Ok(())
}

pub fn type_free(datatype: &TypeObject) -> Result<()> {
    let derived = !datatype.datatype.is_fortran_kind();
    ensure!(derived, Type, "a datatype from MPI_Type_create_f90_* is predefined and cannot be freed");
    datatype.release()
}

pub fn type_size(datatype: &TypeObject) -> Result<usize> {
    Ok(datatype.datatype.size())
}

pub fn type_get_extent(datatype: &TypeObject) -> Result<(isize, isize)> {
    Ok((datatype.datatype.lower_bound(), datatype.datatype.extent()))
}

pub fn type_get_true_extent(datatype: &TypeObject) -> Result<(isize, isize)> {
    Ok((datatype.datatype.true_lower_bound(), datatype.datatype.true_extent()))
}

pub fn type_extent(datatype: &TypeObject) -> Result<isize> {
    Ok(datatype.datatype.extent())
}

pub fn type_lb(datatype: &TypeObject) -> Result<isize> {
    Ok(datatype.datatype.lower_bound())
}

pub fn type_ub(datatype: &TypeObject) -> Result<isize> {
    Ok(datatype.datatype.upper_bound())
}

pub fn type_get_value_index(value: &TypeObject, index: &TypeObject) -> Result<Handle> {
    Datatype::pair_of(&value.datatype, &index.datatype).map_or(Ok(MPI_DATATYPE_NULL), export)
}

pub fn type_match_size(class: i32, size: i32) -> Result<Handle> {
    let family = match class {
        MPI_TYPECLASS_INTEGER => TypeClass::Integer,
        MPI_TYPECLASS_REAL => TypeClass::Real,
        _ => TypeClass::Complex,
    };
    let found = Datatype::of_size(family, size as usize);
    export(found.ok_or_else(|| error!(Arg, "no type of {} has {size} bytes", TYPE_CLASS.name(class)))?)
}

#[inline]
pub fn get_count(status: Status, datatype: &TypeObject) -> Result<Option<usize>> {
    let (bytes, size) = (status.bytes() as usize, datatype.datatype.size());
    Ok(bytes.is_multiple_of(size).then(|| bytes / size.max(1)))
}

pub fn get_elements(status: Status, datatype: &TypeObject) -> Result<Option<usize>> {
    Ok(datatype.datatype.elements_in(status.bytes() as usize))
}

pub fn get_elements_x(status: Status, datatype: &TypeObject) -> Result<i64> {
    Ok(get_elements(status, datatype)?.map_or(MPI_UNDEFINED.into(), |elements| elements as i64))
}

pub fn status_set_elements(status: Status, datatype: &TypeObject, count: usize) -> Result<()> {
    let bytes = datatype.datatype.size_of_elements(count).filter(|&bytes| isize::try_from(bytes).is_ok());
    let bytes = bytes.ok_or_else(|| error!(Count, "no message holds {count} elements of this datatype"))?;
    status.set_hidden(bytes as u64, status.cancelled());
    Ok(())
}

pub fn get_address(location: *mut u8) -> Result<usize> {
    Ok(location.expose_provenance())
}

pub fn aint_add(base: i64, displacement: i64) -> i64 {
    base.wrapping_add(displacement)
}

pub fn aint_diff(first: i64, second: i64) -> i64 {
    first.wrapping_sub(second)
}
