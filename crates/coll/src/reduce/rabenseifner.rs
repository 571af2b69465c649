//! A butterfly reduce-scatter, then the same butterfly backwards as a gather. Cost `2 ⌈log p⌉ α + 2 n β + n γ`.

use muster_datatype::{Buffer, Reducer};

use crate::Channel;
use crate::blocks::balanced;
use crate::reduce_scatter::butterfly::Butterfly;
use crate::scratch::Scratch;

pub async fn run(channel: &impl Channel, reducer: Reducer<'_>, input: Buffer<'_>, out: Buffer<'_>, root: u32) {
    let mut scratch = Scratch::default();
    let work = if channel.rank() == root { out } else { scratch.like(input) };
    let butterfly = Butterfly::new(channel, root);
    let cuts = balanced(input.count(), butterfly.tree.slots());
    if !butterfly.reduce_scatter(channel, reducer, input, work, cuts).await {
        return;
    }
    let apart = butterfly.slot ^ butterfly.tree.slot(root);
    for level in (0..butterfly.tree.depth).rev() {
        let (peer, own, theirs) = butterfly.halves(level, work, cuts);
        if apart >> level & 1 == 1 {
            channel.send(peer, own);
            break;
        }
        channel.receive(peer, theirs);
        channel.settle(0, 0).await;
    }
    channel.settle(0, 0).await;
}
