//! Ranks swap partial results at distances 1, 2, 4 and so on. Cost `⌊log p⌋ (α + n β + n γ)`, and two steps more
//! where `p` is no power of two.

use muster_datatype::{Buffer, Reducer};

use crate::Channel;
use crate::fold::{Step, deliver, same};
use crate::reduce_scatter::butterfly::Butterfly;
use crate::scratch::Scratch;

pub async fn run(channel: &impl Channel, reducer: Reducer<'_>, input: Buffer<'_>, out: Buffer<'_>) {
    let butterfly = Butterfly::new(channel, 0);
    if let Some(mut partial) = butterfly.pair_up(channel, reducer, input, out).await {
        let mut scratch = Scratch::default();
        let spare = scratch.like(out);
        for peer in (0..butterfly.tree.depth).map(|level| butterfly.peer(level)) {
            let next = if same(partial, out) { spare } else { out };
            channel.send(peer, partial);
            Step::with(channel, peer, partial, next).receive(channel, reducer, peer).await;
            channel.settle(0, 0).await;
            partial = next;
        }
        deliver(partial, out);
    }
    butterfly.share(channel, out).await;
}
