//! Segments of `s` bytes stream down a tree in which each rank has `k` children.
//! Cost `(depth + n / s - 1) k (α + s β)`, where the depth is `p - 1` for a chain and `log_k p` otherwise.

use muster_datatype::Buffer;

use crate::channel::{ANY, Channel, wrap};

/// How many segments a rank may have on their way to each child.
const AHEAD: usize = 4;

pub async fn run(channel: &impl Channel, bytes: Buffer<'_>, root: u32, fanout: usize, segment: usize) {
    let size = channel.size();
    let place = wrap(channel.rank(), size - root, size) as usize;
    let to_rank = |place: usize| wrap(place as u32, root, size);
    let children = (place * fanout + 1..size as usize).take(fanout).map(to_rank);
    for start in (0..bytes.count()).step_by(segment) {
        let piece = bytes.slice(start, segment.min(bytes.count() - start));
        if place > 0 {
            channel.receive(to_rank((place - 1) / fanout), piece);
            channel.settle(ANY, 0).await;
        }
        channel.multicast(children.clone(), piece);
        channel.settle(AHEAD * fanout, 0).await;
    }
    channel.settle(0, 0).await;
}
