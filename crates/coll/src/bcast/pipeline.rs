//! Segments of `s` bytes stream down a tree in which each rank has `k` children.
//! Cost `(depth + n / s - 1) k (α + s β)`, where the depth is `p - 1` for a chain and `log_k p` otherwise.
//! With `k = p` it is the streamed broadcast, whose segments are copied into shared memory once for all readers.

use muster_datatype::Buffer;

use crate::blocks::segments;
use crate::channel::{ANY, Channel};
use crate::tree::{AHEAD, heap};

pub async fn run(channel: &impl Channel, bytes: Buffer<'_>, root: u32, fanout: usize, segment: usize) {
    let (parent, children) = heap(channel.rank(), channel.size(), root, fanout);
    for piece in segments(bytes, segment) {
        if let Some(parent) = parent {
            channel.receive(parent, piece);
            channel.settle(ANY, 0).await;
        }
        channel.multicast(children.clone(), piece);
        channel.settle(AHEAD * fanout, 0).await;
    }
    channel.settle(0, 0).await;
}
