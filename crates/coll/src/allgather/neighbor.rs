//! Ranks talk to their two neighbours in turn, and pass on the pair of blocks that they got last. An odd number of
//! ranks has no such pairs, and uses the ring. Cost `p α / 2 + (p - 1) n β`.

use muster_datatype::Buffer;

use super::{place_own, ring};
use crate::{Blocks, Channel};

pub async fn run<'a>(channel: &impl Channel, data: Option<Buffer<'_>>, into: impl Blocks<'a>) {
    let (rank, size) = (channel.rank(), channel.size());
    if size % 2 == 1 {
        return ring::run(channel, data, into).await;
    }
    place_own(channel, data, into).await;
    channel.send(rank ^ 1, into(rank));
    channel.receive(rank ^ 1, into(rank ^ 1));
    channel.settle(0, 0).await;
    let mut pair = rank & !1;
    for step in 1..size / 2 {
        let upwards = (step + rank) % 2 == 0;
        let along = |from: u32, by: u32| (if upwards { from + by } else { from + size - by }) % size;
        [pair, pair + 1].into_iter().for_each(|block| channel.send(along(rank, 1), into(block)));
        pair = along(rank & !1, step.next_multiple_of(2));
        [pair, pair + 1].into_iter().for_each(|block| channel.receive(along(rank, 1), into(block)));
        channel.settle(0, 0).await;
    }
}
