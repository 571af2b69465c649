//! Segments of `s` bytes stream up a tree in which each rank has `k` children. Needs a commutative operation and
//! changes the bits. Cost `(depth + n / s - 1) k (α + s β + s γ)`, with a depth of `p - 1` for a chain, else `log_k p`.

use muster_datatype::{Buffer, Reducer};

use crate::Channel;
use crate::blocks::segments;
use crate::fold::Step;
use crate::scratch::Scratch;
use crate::tree::{AHEAD, heap};

pub async fn run(
    channel: &impl Channel,
    reducer: Reducer<'_>,
    [input, out]: [Buffer<'_>; 2],
    root: u32,
    fanout: usize,
    segment: usize,
) {
    let (parent, children) = heap(channel.rank(), channel.size(), root, fanout);
    let mut scratch = Scratch::default();
    let out = if parent.is_some() { scratch.like(input) } else { out };
    for (mut partial, out) in segments(input, segment).zip(segments(out, segment)) {
        for child in children.clone() {
            Step { local: partial, out, other_left: false }.receive(channel, reducer, child).await;
            partial = out;
        }
        if let Some(parent) = parent {
            channel.send(parent, partial);
            channel.settle(AHEAD, 0).await;
        }
    }
    channel.settle(0, 0).await;
}
