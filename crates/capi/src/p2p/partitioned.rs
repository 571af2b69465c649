//! Partitioned sends and receives.

use std::any::Any;
use std::sync::Arc;

use muster_base::{Class, Error, Result, ensure, error};
use muster_engine::Request;
use muster_engine::p2p::{PartitionedReceive, PartitionedSend};

use crate::args::{Address, Numbers};
use crate::constants::MPI_REQUEST_NULL;
use crate::handle::Handle;
use crate::info::Hints;
use crate::objects::{CommObject, TypeObject};
use crate::request::blamed;

#[expect(clippy::too_many_arguments, reason = "the standard's")]
pub fn psend_init(
    address: Address,
    partitions: usize,
    count: usize,
    datatype: &TypeObject,
    dest: i32,
    tag: i32,
    comm: &CommObject,
    _: Hints,
) -> Result<Request> {
    let data = address.buffer(count.saturating_mul(partitions), &datatype.datatype)?;
    // SAFETY: the standard has the program keep the buffer while the request is active.
    unsafe { PartitionedSend::request(&comm.comm, data, partitions, dest, tag) }
}

#[expect(clippy::too_many_arguments, reason = "the standard's")]
pub fn precv_init(
    address: Address,
    partitions: usize,
    count: usize,
    datatype: &TypeObject,
    source: i32,
    tag: i32,
    comm: &CommObject,
    _: Hints,
) -> Result<Request> {
    let into = address.buffer(count.saturating_mul(partitions), &datatype.datatype)?;
    // SAFETY: as in `psend_init`.
    Ok(unsafe { PartitionedReceive::request(&comm.comm, into, partitions, source, tag) })
}

/// The operation, and whether it is active.
fn operation<T: Any + Send + Sync>(request: Request, maker: &str) -> Result<(Arc<T>, bool)> {
    request.operation().ok_or_else(|| error!(Request, "request was not made by {maker}"))
}

fn mark_ready(handle: Handle, partitions: impl IntoIterator<Item = usize>) -> Result<()> {
    let request = handle.request()?;
    let mark = || -> Result<(), Error> {
        let (send, active) = operation::<PartitionedSend>(request, "MPI_Psend_init")?;
        ensure!(active, Request, "request has not been started");
        partitions.into_iter().try_for_each(|partition| send.mark_ready(partition))
    };
    blamed(request, mark())
}

pub fn pready(partition: usize, request: Handle) -> Result<()> {
    mark_ready(request, [partition])
}

pub fn pready_range(low: usize, high: usize, request: Handle) -> Result<()> {
    mark_ready(request, low..=high)
}

pub fn pready_list(length: usize, partitions: Numbers, request: Handle) -> Result<()> {
    mark_ready(request, partitions.read(length, Class::Arg)?)
}

pub fn parrived(handle: Handle, partition: usize) -> Result<bool> {
    if handle == MPI_REQUEST_NULL {
        return Ok(true);
    }
    let request = handle.request()?;
    let ask = || {
        let (receive, active) = operation::<PartitionedReceive>(request, "MPI_Precv_init")?;
        let arrived = || receive.has_arrived(partition).map(|arrived| (arrived || !active).then_some(())).transpose();
        Ok(request.lanes().test(arrived).transpose()?.is_some())
    };
    blamed(request, ask())
}
