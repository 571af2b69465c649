//! A reduction to rank 0, then a linear scatter. Cost: the sum of theirs.

use muster_datatype::{Buffer, Reducer};

use crate::scratch::Scratch;
use crate::{Channel, Cuts, reduce, scatterv};

pub async fn run(channel: &impl Channel, reducer: Reducer<'_>, input: Buffer<'_>, cuts: impl Cuts, out: Buffer<'_>) {
    let mut scratch = Scratch::default();
    let whole = if channel.rank() == 0 { scratch.like(input) } else { input };
    reduce(channel, reducer, input, whole, 0).await;
    scatterv(channel, cuts.blocks(whole), Some(out), 0).await;
}
