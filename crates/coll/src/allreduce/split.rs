//! Each rank reduces one `p`-th of the data and sends it to everyone. Rounds of two steps keep the data in
//! the cache between them. For one round, cost `2 (p - 1) α + 2 n β + n γ`.

use muster_datatype::{Buffer, Reducer};

use crate::blocks::{Cuts, balanced, segments};
use crate::{Channel, allgather, reduce_scatter};

pub async fn run(channel: &impl Channel, reducer: Reducer<'_>, input: Buffer<'_>, out: Buffer<'_>, segment: usize) {
    let round = segment.saturating_mul(channel.size() as usize);
    for (input, out) in segments(input, round).zip(segments(out, round)) {
        let cuts = balanced(input.count(), channel.size());
        let own = cuts.blocks(out)(channel.rank());
        reduce_scatter::direct::start(channel, reducer, cuts.blocks(input), own).finish(channel).await;
        allgather::direct::post(channel, None, cuts.blocks(out)).finish(channel).await;
    }
}
