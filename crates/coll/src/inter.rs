//! Collectives between the two groups of an intercommunicator. Data that every rank shares or reduces crosses once,
//! between the groups' ranks 0, with a local collective on either side. Other blocks go straight to their owners.

use muster_datatype::{Buffer, Reducer};

use crate::scratch::Scratch;
use crate::{Blocks, Channel, Cuts, Even};

/// The root of a collective, as one rank sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    /// This rank: `MPI_ROOT`.
    Here,
    /// Another rank of this group: `MPI_PROC_NULL`.
    Beside,
    /// This rank of the other group.
    Remote(u32),
}

/// The peer number of a remote rank.
fn remote(channel: &impl Channel, rank: u32) -> u32 {
    channel.size() + rank
}

/// Rank 0 swaps a message with the other group's.
async fn swap_leaders(channel: &impl Channel, data: Buffer<'_>, into: Buffer<'_>) {
    if channel.rank() == 0 {
        channel.send(remote(channel, 0), data);
        channel.receive(remote(channel, 0), into);
        channel.settle(0, 0).await;
    }
}

/// Reduces within the group. The result is in scratch memory on rank 0; other ranks get their input back.
async fn reduce_to_leader<'a>(
    channel: &impl Channel,
    reducer: Reducer<'_>,
    input: Buffer<'a>,
    scratch: &'a mut Scratch,
) -> Buffer<'a> {
    let result = if channel.rank() == 0 { scratch.like(input) } else { input };
    crate::reduce(channel, reducer, input, result, 0).await;
    result
}

pub async fn barrier(channel: &impl Channel) {
    crate::barrier(channel).await;
    swap_leaders(channel, Buffer::empty(), Buffer::empty()).await;
    crate::bcast(channel, Buffer::empty(), 0).await;
}

pub async fn bcast(channel: &impl Channel, data: Buffer<'_>, root: Root) {
    match root {
        Root::Here => channel.send(remote(channel, 0), data),
        Root::Remote(root) if channel.rank() == 0 => channel.receive(remote(channel, root), data),
        _ => {}
    }
    channel.settle(0, 0).await;
    if let Root::Remote(_) = root {
        crate::bcast(channel, data, 0).await;
    }
}

pub async fn gatherv<'a>(channel: &impl Channel, data: Buffer<'_>, into: impl Blocks<'a>, root: Root) {
    match root {
        Root::Here => (0..channel.remote_size()).for_each(|rank| channel.receive(remote(channel, rank), into(rank))),
        Root::Remote(root) => channel.send(remote(channel, root), data),
        Root::Beside => {}
    }
    channel.settle(0, 0).await;
}

pub async fn scatterv<'a>(channel: &impl Channel, data: impl Blocks<'a>, into: Buffer<'_>, root: Root) {
    match root {
        Root::Here => (0..channel.remote_size()).for_each(|rank| channel.send(remote(channel, rank), data(rank))),
        Root::Remote(root) => channel.receive(remote(channel, root), into),
        Root::Beside => {}
    }
    channel.settle(0, 0).await;
}

pub async fn allgather(channel: &impl Channel, data: Buffer<'_>, into: Even<'_>) {
    let mut scratch = Scratch::default();
    let own_group = scratch.even(if channel.rank() == 0 { channel.size() } else { 0 }, data.len());
    crate::gather(channel, Some(data), own_group, 0).await;
    swap_leaders(channel, own_group.whole, into.whole).await;
    crate::bcast(channel, into.whole, 0).await;
}

/// Also allgatherv, with the same block for every rank.
pub async fn alltoallv<'a>(channel: &impl Channel, data: impl Blocks<'a>, into: impl Blocks<'a>) {
    let size = channel.remote_size();
    let ranks = (0..size).map(|distance| (channel.rank() + distance) % size);
    ranks.clone().for_each(|rank| channel.send(remote(channel, rank), data(rank)));
    ranks.for_each(|rank| channel.receive(remote(channel, rank), into(rank)));
    channel.settle(0, 0).await;
}

pub async fn reduce(channel: &impl Channel, reducer: Reducer<'_>, input: Buffer<'_>, out: Buffer<'_>, root: Root) {
    let mut scratch = Scratch::default();
    match root {
        Root::Here => channel.receive(remote(channel, 0), out),
        Root::Remote(root) => {
            let result = reduce_to_leader(channel, reducer, input, &mut scratch).await;
            if channel.rank() == 0 {
                channel.send(remote(channel, root), result);
            }
        }
        Root::Beside => {}
    }
    channel.settle(0, 0).await;
}

pub async fn allreduce(channel: &impl Channel, reducer: Reducer<'_>, input: Buffer<'_>, out: Buffer<'_>) {
    let mut scratch = Scratch::default();
    let result = reduce_to_leader(channel, reducer, input, &mut scratch).await;
    swap_leaders(channel, result, out).await;
    crate::bcast(channel, out, 0).await;
}

pub async fn reduce_scatter(
    channel: &impl Channel,
    reducer: Reducer<'_>,
    input: Buffer<'_>,
    cuts: impl Cuts,
    out: Buffer<'_>,
) {
    let (mut own, mut theirs) = (Scratch::default(), Scratch::default());
    let result = reduce_to_leader(channel, reducer, input, &mut own).await;
    let theirs = if channel.rank() == 0 { theirs.like(input) } else { input };
    swap_leaders(channel, result, theirs).await;
    crate::scatterv(channel, cuts.blocks(theirs), Some(out), 0).await;
}
