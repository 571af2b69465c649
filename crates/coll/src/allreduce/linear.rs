//! Rank 0 reduces everything and sends the result to everyone. Two steps; cost `(p - 1) (2 α + n β + n γ) + n β` in
//! shared memory.

use muster_datatype::{Buffer, Reducer};

use crate::{Channel, bcast, reduce};

pub async fn run(channel: &impl Channel, reducer: Reducer<'_>, input: Buffer<'_>, out: Buffer<'_>) {
    reduce::linear::start(channel, reducer, input, out, 0).finish(channel).await;
    bcast::linear::post(channel, out, 0).finish(channel).await;
}
