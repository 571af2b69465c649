//! A butterfly reduce-scatter, then the same butterfly backwards as an allgather.
//! Cost `2 ⌈log p⌉ α + 2 n β + n γ`; where `p` is no power of two, twice the bytes.

use muster_datatype::{Buffer, Reducer};

use crate::Channel;
use crate::blocks::balanced;
use crate::reduce_scatter::butterfly::Butterfly;

pub async fn run(channel: &impl Channel, reducer: Reducer<'_>, input: Buffer<'_>, out: Buffer<'_>) {
    let butterfly = Butterfly::new(channel, 0);
    let cuts = balanced(input.count(), butterfly.tree.slots());
    if butterfly.reduce_scatter(channel, reducer, input, out, cuts).await {
        for level in (0..butterfly.tree.depth).rev() {
            let (peer, own, theirs) = butterfly.halves(level, out, cuts);
            channel.send(peer, own);
            channel.receive(peer, theirs);
            channel.settle(0, 0).await;
        }
    }
    butterfly.share(channel, out).await;
}
