//! Handles and statuses to and from Fortran's integers. `toint` and `fromint` use the same numbers.

use muster_base::Result;

use crate::abi::{ABSENT, Family, family};
use crate::args::Status;
use crate::constants::PREDEFINED;
pub use crate::handle::Kind;
use crate::handle::{Handle, RawHandle};

pub fn to_int(handle: Handle) -> i32 {
    match family() {
        Family::Mpich => handle.encode().bits() as i32,
        Family::OpenMpi if handle.is_predefined() => match handle.predefined().map(|entry| entry.open_mpi_fortran) {
            Some(ABSENT) => handle.0,
            number => number.unwrap_or(-1),
        },
        _ => handle.0,
    }
}

pub fn from_int(kind: Kind, number: i32) -> RawHandle {
    let small = || PREDEFINED.iter().find(|entry| entry.kind == kind && entry.open_mpi_fortran == number);
    match family() {
        Family::Mpich => RawHandle::number(number as u32 as usize),
        Family::OpenMpi if Handle(number).is_predefined() => {
            small().map_or(Handle(number), |entry| entry.handle).encode()
        }
        _ => Handle(number).encode(),
    }
}

/// Under each ABI a status has one layout in C and in both of Fortran's forms.
pub fn copy_status(from: Status, to: Status) -> Result<()> {
    to.copy_from(from);
    Ok(())
}

macro_rules! ignored_statuses {
    ($($name:ident)+) => {$(
        #[unsafe(no_mangle)]
        static $name: RawHandle = RawHandle::number(0);
    )+};
}
ignored_statuses!(MPI_F_STATUS_IGNORE MPI_F_STATUSES_IGNORE MPI_F08_STATUS_IGNORE MPI_F08_STATUSES_IGNORE);
