//! Rank 0 gathers, then sends the whole to everyone. Two steps; cost `2 (p - 1) α + 2 p n β` in shared memory.

use muster_datatype::Buffer;

use crate::{Channel, Even, bcast, gatherv};

pub async fn run(channel: &impl Channel, data: Option<Buffer<'_>>, into: Even<'_>) {
    let in_place = (channel.rank() != 0).then(|| into.block(channel.rank()));
    gatherv(channel, data.or(in_place), into.blocks(), 0).await;
    bcast::linear::post(channel, into.whole, 0).finish(channel).await;
}
