//! What a program can ask about the ABI. Fortran's types are fixed at gfortran's defaults, so a binding may confirm
//! them but not change them.

use muster_base::{Result, ensure};
use muster_datatype::Datatype;

use crate::abi::{Family, family};
use crate::constants::*;
use crate::handle::Handle;
use crate::info::Hints;

/// mpi4py takes any library that has a version here for one with the standard ABI.
pub fn abi_get_version() -> Result<(i32, i32)> {
    Ok(if family() == Family::Standard { (1, 0) } else { (-1, -1) })
}

/// The key `mpi_aint_size` and its like.
fn sizes(types: &[Handle]) -> Hints {
    let mut hints = Hints::default();
    for datatype in types.iter().filter_map(|handle| Datatype::predefined(handle.0)) {
        hints.set(key(datatype, "size"), datatype.size().to_string());
    }
    hints
}

fn key(datatype: &Datatype, property: &str) -> String {
    format!("{}_{property}", datatype.name().unwrap_or_default().to_lowercase())
}

pub fn abi_get_info() -> Result<Handle> {
    sizes(&[MPI_AINT, MPI_COUNT, MPI_OFFSET]).export()
}

fn fortran_hints() -> Hints {
    let mut hints = sizes(&[MPI_LOGICAL, MPI_INTEGER, MPI_REAL, MPI_DOUBLE_PRECISION]);
    let optional = (MPI_LOGICAL1.0..=MPI_COMPLEX32.0).chain([MPI_DOUBLE_COMPLEX.0]);
    optional.filter_map(Datatype::predefined).for_each(|datatype| hints.set(key(datatype, "supported"), "true"));
    hints
}

/// Under the other two ABIs, which optional types a program has depends on the header that it was built with.
pub fn abi_get_fortran_info() -> Result<Handle> {
    if family() == Family::Standard { fortran_hints().export() } else { Ok(MPI_INFO_NULL) }
}

pub fn abi_set_fortran_info(hints: Hints) -> Result<()> {
    for (key, own) in fortran_hints().iter().filter(|(key, _)| key.ends_with(b"_size")) {
        let (name, size) = (key.escape_ascii(), own.escape_ascii());
        ensure!(hints.bytes(key).is_none_or(|given| given.trim_ascii() == own), Abi, "{name} can only be {size}");
    }
    Ok(())
}

/// The program's true and false, as bytes.
fn booleans<'a>(size: usize, pointers: [*mut u8; 2]) -> Result<[&'a mut [u8]; 2]> {
    ensure!(
        size.is_power_of_two() && size <= size_of::<u128>(),
        Abi,
        "logical_size is {size}, but no LOGICAL has that"
    );
    crate::args::present(pointers[0], "logical_true")?;
    crate::args::present(pointers[1], "logical_false")?;
    // SAFETY: the program says that each has that size.
    Ok(pointers.map(|pointer| unsafe { std::slice::from_raw_parts_mut(pointer, size) }))
}

const TRUE_AND_FALSE: [[u8; 16]; 2] = [1u128.to_ne_bytes(), [0; 16]];

pub(crate) fn abi_get_fortran_booleans(size: usize, yes: *mut u8, no: *mut u8) -> Result<bool> {
    booleans(size, [yes, no])?.into_iter().zip(TRUE_AND_FALSE).for_each(|(out, own)| out.copy_from_slice(&own[..size]));
    Ok(true)
}

pub(crate) fn abi_set_fortran_booleans(size: usize, yes: *mut u8, no: *mut u8) -> Result<()> {
    let same = booleans(size, [yes, no])?.into_iter().zip(TRUE_AND_FALSE).all(|(given, own)| own.starts_with(given));
    ensure!(same, Abi, ".TRUE. can only be 1 and .FALSE. 0");
    Ok(())
}
