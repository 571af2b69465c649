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
use crate::fold::deliver;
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

#[inline]
pub async fn allreduce(channel: &impl Channel, reducer: Reducer<'_>, input: Buffer<'_>, out: Buffer<'_>) {
    if channel.size() == 1 {
        return deliver(input, out);
    }
    match Allreduce::choose_for(channel, input.len(), reducer) {
        Direct => direct::run(channel, reducer, input, out).await,
        Linear => Box::pin(linear::run(channel, reducer, input, out)).await,
        Split => Box::pin(split::run(channel, reducer, input, out)).await,
        RecursiveDoubling => recursive_doubling::run(channel, reducer, input, out).await,
        Rabenseifner => Box::pin(rabenseifner::run(channel, reducer, input, out)).await,
        Ring => Box::pin(ring::run(channel, reducer, input, out)).await,
        Nonoverlapping => Box::pin(nonoverlapping::run(channel, reducer, input, out)).await,
    }
}
