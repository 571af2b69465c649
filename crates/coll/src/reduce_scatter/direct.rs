//! Every part goes straight to its owner, which reduces it. One step; cost `(p - 1) (α + n β + n γ)` for parts of `n`.

use muster_datatype::{Buffer, Reducer};

use crate::channel::{Channel, others};
use crate::{Blocks, fold};

#[inline]
pub async fn run<'a>(channel: &impl Channel, reducer: Reducer<'_>, parts: impl Blocks<'a>, out: Buffer<'_>) {
    others(channel).for_each(|peer| channel.send(peer, parts(peer)));
    fold::from_all(channel, reducer, parts(channel.rank()), out).await;
    channel.settle(0, 0).await;
}
