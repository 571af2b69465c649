//! Each rank reduces one `p`-th of the data and sends it to everyone. Two steps; cost `2 (p - 1) α + 2 n β + n γ`.

use muster_datatype::{Buffer, Reducer};

use crate::blocks::{Cuts, balanced};
use crate::{Channel, allgather, reduce_scatter};

pub async fn run(channel: &impl Channel, reducer: Reducer<'_>, input: Buffer<'_>, out: Buffer<'_>) {
    let cuts = balanced(input.count(), channel.size());
    let own = cuts.blocks(out)(channel.rank());
    reduce_scatter::direct::start(channel, reducer, cuts.blocks(input), own).finish(channel).await;
    allgather::direct::post(channel, None, cuts.blocks(out)).finish(channel).await;
}
