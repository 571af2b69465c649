//! Ranks swap all that they hold at distances 1, 2, 4 and so on. With empty blocks it is a barrier.
//! Cost `⌊log p⌋ α + (p - 1) n β`; where `p` is no power of two, two steps more and twice the bytes.

use crate::reduce_scatter::butterfly::Butterfly;
use crate::{Channel, Even};

/// Each rank starts with its own block in place.
pub async fn run(channel: &impl Channel, into: Even<'_>) {
    let (butterfly, rank) = (Butterfly::new(channel, 0), channel.rank());
    let mate = butterfly.tree.mate(rank);
    match mate {
        Some(mate) if mate < rank => channel.send(mate, into.block(rank)),
        Some(mate) => channel.receive(mate, into.block(mate)),
        None => {}
    }
    channel.settle(0, 0).await;
    for level in (0..butterfly.tree.depth).filter(|_| mate.is_none_or(|mate| mate > rank)) {
        let peer = butterfly.peer(level);
        channel.send(peer, into.run(butterfly.tree.subtree(rank, level + 1)));
        channel.receive(peer, into.run(butterfly.tree.subtree(peer, level + 1)));
        channel.settle(0, 0).await;
    }
    butterfly.share(channel, into.whole).await;
}
