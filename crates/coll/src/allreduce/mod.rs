mod direct;
mod hierarchical;
mod linear;
mod nonoverlapping;
mod rabenseifner;
mod recursive_doubling;
mod ring;
mod split;

use muster_base::param::coll::Allreduce::{self, *};
use muster_base::param::coll::{ALLREDUCE_RING_SEGMENT, ALLREDUCE_SPLIT_SEGMENT};
use muster_datatype::{Buffer, Reducer};

use crate::Channel;
use crate::fold::alone;
use crate::rest::steps;
use crate::select::Medium::*;
use crate::select::{Algorithm, EAGER, KIB, Rule, Traits, rule};

/// Up to this size, fewer steps beat fewer bytes.
const LATENCY_BOUND: usize = 8 * KIB;

impl Algorithm for Allreduce {
    const RULES: &[Rule<Self>] = &[
        rule(Self::Direct).ranks(2).bytes(64 * KIB),
        rule(Self::Rabenseifner).ranks(2),
        rule(Self::Nonoverlapping).on(Cluster).bytes(32 * KIB),
        rule(Self::Direct).ranks(4).bytes(KIB),
        rule(Self::Linear).on(Crowded).ranks(16).bytes(EAGER),
        rule(Self::Linear).on(Crowded).bytes(8 * KIB),
        rule(Self::Direct).ranks(8).bytes(KIB),
        rule(Self::RecursiveDoubling).bytes(2 * KIB),
        rule(Self::Split).on_one_host().ranks(32),
        rule(Self::RecursiveDoubling).on(Network).bytes(LATENCY_BOUND),
        rule(Self::Split).on(Network).ranks(16).bytes(64 * KIB),
        rule(Self::Rabenseifner),
    ];

    fn traits(self) -> Traits {
        match self {
            Split => Traits::PLAIN.knob(&ALLREDUCE_SPLIT_SEGMENT),
            Ring => Traits::REORDERS.knob(&ALLREDUCE_RING_SEGMENT),
            Hierarchical => Traits::REORDERS,
            _ => Traits::PLAIN,
        }
    }
}

#[inline(always)]
pub fn allreduce<'a>(
    channel: &'a impl Channel,
    reducer: Reducer<'a>,
    input: Buffer<'a>,
    out: Buffer<'a>,
) -> impl Future<Output = ()> {
    let (algorithm, knobs) = Allreduce::choose_for(channel, input.len(), reducer);
    match algorithm {
        _ if channel.size() == 1 => alone(input, out),
        Direct => direct::start(channel, reducer, input, out),
        Linear => steps(linear::run(channel, reducer, input, out)),
        Split => steps(split::run(channel, reducer, input, out, knobs.get(&ALLREDUCE_SPLIT_SEGMENT))),
        RecursiveDoubling => steps(recursive_doubling::run(channel, reducer, input, out)),
        Rabenseifner => steps(rabenseifner::run(channel, reducer, input, out)),
        Ring => steps(ring::run(channel, reducer, input, out, knobs.get(&ALLREDUCE_RING_SEGMENT))),
        Nonoverlapping => steps(nonoverlapping::run(channel, reducer, input, out)),
        Hierarchical => steps(hierarchical::run(channel, reducer, input, out)),
    }
    .finish(channel)
}
