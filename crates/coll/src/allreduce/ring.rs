//! A ring reduce-scatter, then a ring allgather. Needs a commutative operation and changes the bits.
//! Cost `2 (p - 1) α + 2 n β + n γ`.

use muster_datatype::{Buffer, Reducer};

use crate::blocks::{Cuts, balanced, segments};
use crate::{Channel, allgather, reduce_scatter};

pub async fn run(channel: &impl Channel, reducer: Reducer<'_>, input: Buffer<'_>, out: Buffer<'_>, segment: usize) {
    let round = segment.saturating_mul(channel.size() as usize);
    for (input, out) in segments(input, round).zip(segments(out, round)) {
        let cuts = balanced(input.count(), channel.size());
        reduce_scatter::ring::circulate(channel, reducer, cuts.blocks(input), cuts.blocks(out)).await;
        allgather::ring::run(channel, None, cuts.blocks(out)).await;
    }
}
