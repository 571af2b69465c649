//! A binomial scatter of `p` pieces, then Bruck's allgather or a ring.
//! Cost `2 ⌈log p⌉ α + 2 n β`, and with the ring `(⌈log p⌉ + p - 1) α + 2 n β`.

use muster_datatype::Buffer;

use crate::Channel;
use crate::allgather::{bruck, ring};
use crate::blocks::{Cuts, balanced};
use crate::scatter::binomial::descend;
use crate::tree::Tree;

pub async fn run(channel: &impl Channel, bytes: Buffer<'_>, root: u32, by_ring: bool) {
    let cuts = balanced(bytes.count(), channel.size());
    let branch = Tree::new(channel.size()).branch(channel.rank(), root);
    descend(channel, &branch, |ranks| cuts.parts(bytes, ranks)).await;
    channel.settle(0, 0).await;
    if by_ring {
        ring::circulate(channel, cuts.blocks(bytes), Some(root)).await;
    } else {
        bruck::run(channel, bytes, cuts, Some(root)).await;
    }
}
