mod linear;
mod recursive_doubling;

use muster_base::param::coll::{Exscan, Scan};
use muster_datatype::{Buffer, Reducer};

use crate::Channel;
use crate::fold::same;
use crate::scratch::Scratch;
use crate::select::{Algorithm, Rule, Traits, rule};

impl Algorithm for Scan {
    const RULES: &[Rule<Self>] = &[rule(Self::RecursiveDoubling)];

    fn traits(self) -> Traits {
        Traits { keeps_bits: self != Self::Linear, ..Traits::PLAIN }
    }
}

impl Algorithm for Exscan {
    const RULES: &[Rule<Self>] = &[rule(Self::RecursiveDoubling)];

    fn traits(self) -> Traits {
        Traits { keeps_bits: self != Self::Linear, ..Traits::PLAIN }
    }
}

pub async fn scan(channel: &impl Channel, reducer: Reducer<'_>, input: Buffer<'_>, out: Buffer<'_>) {
    match Scan::choose_for(channel, input.len(), reducer).0 {
        Scan::RecursiveDoubling => recursive_doubling::run(channel, reducer, input, out, 0).await,
        Scan::Linear => linear::run(channel, reducer, input, out, 0).await,
    }
}

/// Every input moves one rank up, and the ranks from 1 on scan what they got.
pub async fn exscan(channel: &impl Channel, reducer: Reducer<'_>, input: Buffer<'_>, out: Buffer<'_>) {
    let (rank, algorithm) = (channel.rank(), Exscan::choose_for(channel, input.len(), reducer).0);
    let sends = rank + 1 < channel.size();
    if sends {
        channel.send(rank + 1, input);
    }
    if rank == 0 {
        return channel.settle(0, 0).await;
    }
    let mut scratch = Scratch::default();
    let shifted = if sends && same(input, out) { scratch.like(out) } else { out };
    channel.receive(rank - 1, shifted);
    channel.settle(0, 0).await;
    match algorithm {
        Exscan::RecursiveDoubling => recursive_doubling::run(channel, reducer, shifted, out, 1).await,
        Exscan::Linear => linear::run(channel, reducer, shifted, out, 1).await,
    }
}
