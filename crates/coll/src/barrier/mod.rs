mod bruck;
mod direct;
mod double_ring;
mod hierarchical;
mod tree;

use muster_base::param::coll::Barrier::{self, *};
use muster_base::param::coll::{BARRIER_BRUCK_RADIX, BARRIER_TREE_RADIX};
use muster_datatype::Buffer;

use crate::allgather::recursive_doubling;
use crate::rest::steps;
use crate::select::Medium::*;
use crate::select::{Algorithm, Rule, Traits, rule};
use crate::{Channel, Even};

impl Algorithm for Barrier {
    const RULES: &[Rule<Self>] = &[
        rule(Self::Direct).ranks(4),
        rule(Self::Linear).on(Crowded),
        rule(Self::Hierarchical).on(Cluster),
        rule(Self::Direct).ranks(8),
        rule(Self::Bruck),
    ];

    fn traits(self) -> Traits {
        match self {
            Bruck => Traits::PLAIN.knob(&BARRIER_BRUCK_RADIX),
            Tree => Traits::PLAIN.knob(&BARRIER_TREE_RADIX),
            _ => Traits::PLAIN,
        }
    }
}

#[inline(always)]
pub fn barrier(channel: &impl Channel) -> impl Future<Output = ()> {
    let (algorithm, knobs) = Barrier::choose(channel, 0);
    match algorithm {
        Direct => direct::post(channel),
        Linear => steps(tree::run(channel, channel.size().max(2) as usize)),
        Bruck => steps(bruck::run(channel, knobs.get(&BARRIER_BRUCK_RADIX))),
        Tree => steps(tree::run(channel, knobs.get(&BARRIER_TREE_RADIX))),
        RecursiveDoubling => steps(recursive_doubling::run(channel, Even { whole: Buffer::empty(), each: 0 })),
        DoubleRing => steps(double_ring::run(channel)),
        Hierarchical => steps(hierarchical::run(channel)),
    }
    .finish(channel)
}
