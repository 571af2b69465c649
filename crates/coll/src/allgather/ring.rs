//! Blocks travel around a ring, so only neighbours talk. Cost `(p - 1) (α + n β)`.

use muster_datatype::Buffer;

use super::place_own;
use crate::Blocks;
use crate::channel::{Channel, others, wrap};

pub async fn run<'a>(channel: &impl Channel, data: Option<Buffer<'_>>, into: impl Blocks<'a>) {
    let (rank, size) = (channel.rank(), channel.size());
    place_own(channel, data, into).await;
    for arriving in others(channel).rev() {
        channel.send(wrap(rank, 1, size), into(wrap(arriving, 1, size)));
        channel.receive(wrap(rank, size - 1, size), into(arriving));
        channel.settle(1, 0).await;
    }
    channel.settle(0, 0).await;
}
