mod direct;
mod linear;
mod nonoverlapping;
mod rabenseifner;
mod recursive_doubling;
mod ring;
mod split;

use muster_base::param::coll::Allreduce::{self, *};
use muster_datatype::{Buffer, Reducer};

use crate::Channel;
use crate::fold::alone;
use crate::rest::steps;
use crate::select::{Algorithm, KIB, Rule, Traits, rule};

impl Algorithm for Allreduce {
    const RULES: &[Rule<Self>] = &[
        rule(Direct).ranks(2).bytes(64 * KIB),
        rule(Direct).ranks(4).bytes(KIB),
        rule(Direct).crowded().ranks(8).bytes(KIB),
        rule(Linear).crowded().ranks(64).bytes(32 * KIB),
        rule(RecursiveDoubling).bytes(4 * KIB),
        rule(Split).ranks(16),
        rule(Rabenseifner),
    ];

    fn traits(self) -> Traits {
        if self == Ring { Traits::ROTATES_OPERANDS } else { Traits::PLAIN }
    }
}

#[inline(always)]
pub fn allreduce<'a>(
    channel: &'a impl Channel,
    reducer: Reducer<'a>,
    input: Buffer<'a>,
    out: Buffer<'a>,
) -> impl Future<Output = ()> {
    match Allreduce::choose_for(channel, input.len(), reducer) {
        _ if channel.size() == 1 => alone(input, out),
        Direct => direct::start(channel, reducer, input, out),
        Linear => steps(linear::run(channel, reducer, input, out)),
        Split => steps(split::run(channel, reducer, input, out)),
        RecursiveDoubling => steps(recursive_doubling::run(channel, reducer, input, out)),
        Rabenseifner => steps(rabenseifner::run(channel, reducer, input, out)),
        Ring => steps(ring::run(channel, reducer, input, out)),
        Nonoverlapping => steps(nonoverlapping::run(channel, reducer, input, out)),
    }
    .finish(channel)
}
