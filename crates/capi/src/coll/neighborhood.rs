//! The collectives along the edges of a topology.

use muster_base::{Result, error};
use muster_coll::{Even, neighbor_exchange};
use muster_datatype::Buffer;

use super::{Call, Collective, listed};
use crate::args::{Blocks, Deferred, Form};
use crate::objects::CommObject;

/// How an argument gives each neighbour a block.
enum Side {
    Shared(Deferred),
    Even(Deferred),
    Listed(Blocks),
}

impl Side {
    fn check(self, call: &mut Call, degree: usize) -> Result<Vec<Buffer<'static>>> {
        Ok(match self {
            Self::Shared(argument) if degree > 0 => vec![call.buffer(argument)?; degree],
            Self::Shared(argument) | Self::Even(argument) => {
                let whole = call.hold(argument.check_times(degree)?);
                (0..degree as u32).map(Even { whole, each: whole.count() / degree.max(1) }.blocks()).collect()
            }
            Self::Listed(argument) => call.list(argument, degree)?,
        })
    }
}

fn exchange(which: Collective, send: Side, receive: Side, comm: &CommObject, form: Form) -> Result<()> {
    let topology = comm.comm.topology().ok_or_else(|| error!(Topology, "comm has no topology"))?.clone();
    let mut call = Call::new(comm, form);
    let data = send.check(&mut call, topology.neighbors.destinations.len())?;
    let into = receive.check(&mut call, topology.neighbors.sources.len())?;
    call.run(which, async move |it| neighbor_exchange(it, &topology.neighbors, listed(&data), listed(&into)).await)
}

pub fn neighbor_allgather(send: Deferred, receive: Deferred, comm: &CommObject, form: Form) -> Result<()> {
    exchange(Collective::NeighborAllgather, Side::Shared(send), Side::Even(receive), comm, form)
}

pub fn neighbor_allgatherv(send: Deferred, receive: Blocks, comm: &CommObject, form: Form) -> Result<()> {
    exchange(Collective::NeighborAllgatherv, Side::Shared(send), Side::Listed(receive), comm, form)
}

pub fn neighbor_alltoall(send: Deferred, receive: Deferred, comm: &CommObject, form: Form) -> Result<()> {
    exchange(Collective::NeighborAlltoall, Side::Even(send), Side::Even(receive), comm, form)
}

pub fn neighbor_listed(which: Collective, send: Blocks, receive: Blocks, comm: &CommObject, form: Form) -> Result<()> {
    exchange(which, Side::Listed(send), Side::Listed(receive), comm, form)
}
