//! Blocks travel around a ring, so only neighbours talk. Cost `(p - 1) (α + n β)`.

use muster_datatype::Buffer;

use super::place_own;
use crate::Blocks;
use crate::channel::{Channel, others, wrap};

pub async fn run<'a>(channel: &impl Channel, data: Option<Buffer<'_>>, into: impl Blocks<'a>) {
    place_own(channel, data, into).await;
    circulate(channel, into, None).await;
}

/// Each rank starts with its own block in place, except `complete`, which has them all.
pub async fn circulate<'a>(channel: &impl Channel, into: impl Blocks<'a>, complete: Option<u32>) {
    let (rank, size) = (channel.rank(), channel.size());
    let (previous, next) = (wrap(rank, size - 1, size), wrap(rank, 1, size));
    for arriving in others(channel).rev() {
        if complete != Some(next) {
            channel.send(next, into(wrap(arriving, 1, size)));
        }
        if complete != Some(rank) {
            channel.receive(previous, into(arriving));
        }
        channel.settle(1, 0).await;
    }
    channel.settle(0, 0).await;
}
