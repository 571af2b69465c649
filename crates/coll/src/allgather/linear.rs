//! Rank 0 gathers, then sends the whole to everyone. Two steps; cost `2 (p - 1) α + 2 p n β` in shared memory.

use muster_datatype::Buffer;

use super::Staged;
use crate::scratch::Scratch;
use crate::{Blocks, Channel, Cuts, Even, bcast, gatherv};

pub async fn run(channel: &impl Channel, data: Option<Buffer<'_>>, into: Even<'_>) {
    let in_place = (channel.rank() != 0).then(|| into.block(channel.rank()));
    gatherv(channel, data.or(in_place), into.blocks(), 0).await;
    bcast::linear::post(channel, into.whole, 0).finish(channel).await;
}

/// For blocks that may lie anywhere. Each rank starts with its own in place.
pub async fn staged<'a>(channel: &impl Channel, into: impl Blocks<'a>) {
    let mut scratch = Scratch::default();
    let staged = Staged::new(&mut scratch, (0..channel.size()).map(into));
    gatherv(channel, Some(into(channel.rank())), staged.cuts().blocks(staged.packed), 0).await;
    bcast::linear::post(channel, staged.packed, 0).finish(channel).await;
    staged.unpack((0..channel.size()).map(into));
}
