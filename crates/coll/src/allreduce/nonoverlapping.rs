//! A reduction to rank 0, then a broadcast, each by the algorithm chosen for it. Cost: the sum of theirs.

use muster_datatype::{Buffer, Reducer};

use crate::{Channel, bcast, reduce};

pub async fn run(channel: &impl Channel, reducer: Reducer<'_>, input: Buffer<'_>, out: Buffer<'_>) {
    reduce(channel, reducer, input, out, 0).await;
    bcast(channel, out, 0).await;
}
