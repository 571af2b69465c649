//! Groups and communicators.

mod create;
mod group;
mod split_type;

use std::sync::Arc;

use muster_base::{Result, error};
use muster_engine::{Comm, Group};

pub use self::create::*;
pub use self::group::*;
pub use self::split_type::*;
use crate::constants::MPI_COMM_NULL;
use crate::handle::Handle;
use crate::info::Hints;
use crate::objects::{CommData, CommObject};

/// What a program may promise about its use of a communicator. Muster keeps these, and needs none of them.
const ASSERTIONS: [&str; 5] = [
    "mpi_assert_no_any_tag",
    "mpi_assert_no_any_source",
    "mpi_assert_exact_length",
    "mpi_assert_allow_overtaking",
    "mpi_assert_strict_persistent_collective_ordering",
];

impl CommObject {
    /// The handle of a communicator made from this one, or `MPI_COMM_NULL`.
    pub fn adopt(&self, comm: impl Into<Option<Comm>>, hints: &Hints) -> Result<Handle> {
        let Some(comm) = comm.into() else { return Ok(MPI_COMM_NULL) };
        let child = self.child(CommData::new(Arc::new(comm)))?;
        child.take_hints(hints);
        Ok(child.handle())
    }

    pub fn take_hints(&self, hints: &Hints) {
        if hints.iter().next().is_none() {
            return;
        }
        for (key, value) in ASSERTIONS.iter().filter_map(|key| Some((key, hints.flag(key)?))) {
            self.labels().hints.set(key, value.to_string());
        }
    }

    fn remote(&self) -> Result<&Group> {
        self.comm.remote().ok_or_else(|| error!(Comm, "comm is not an intercommunicator"))
    }
}

#[inline]
pub fn comm_rank(comm: &CommObject) -> Result<u32> {
    Ok(comm.comm.rank())
}

#[inline]
pub fn comm_size(comm: &CommObject) -> Result<u32> {
    Ok(comm.comm.size())
}

pub fn comm_group(comm: &CommObject) -> Result<Handle> {
    comm.derive_group(comm.comm.group().clone())
}

pub fn comm_test_inter(comm: &CommObject) -> Result<bool> {
    Ok(comm.is_inter())
}

pub fn comm_remote_size(comm: &CommObject) -> Result<u32> {
    comm.remote().map(Group::size)
}

pub fn comm_remote_group(comm: &CommObject) -> Result<Handle> {
    comm.derive_group(comm.remote()?.clone())
}

pub fn comm_compare(first: &CommObject, second: &CommObject) -> Result<i32> {
    Ok(first.comm.compare(&second.comm) as i32)
}

pub fn comm_free(comm: &CommObject) -> Result<()> {
    comm.release()
}

pub fn comm_set_info(comm: &CommObject, hints: Hints) -> Result<()> {
    comm.take_hints(&hints);
    Ok(())
}

pub fn comm_get_info(comm: &CommObject) -> Result<Handle> {
    let mut hints = Hints::with_memory_kinds();
    ASSERTIONS.iter().for_each(|key| hints.set(key, "false"));
    comm.labels().hints.iter().for_each(|(key, value)| hints.set(key, value));
    hints.export()
}
