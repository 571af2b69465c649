pub(crate) mod butterfly;
pub(crate) mod direct;
mod nonoverlapping;
pub(crate) mod ring;

use muster_base::param::coll::ReduceScatter::{self, *};
use muster_datatype::{Buffer, Reducer};

use crate::fold::{deliver, same};
use crate::scratch::Scratch;
use crate::select::{Algorithm, Rule, Traits, rule};
use crate::{Channel, Cuts};

impl Algorithm for ReduceScatter {
    const RULES: &[Rule<Self>] = &[
        rule(Direct).ranks(8),
        rule(Direct).crowded().ranks(16),
        rule(Nonoverlapping).crowded().ranks(64).bytes(256),
        rule(Butterfly).bytes(4 << 10),
        rule(Direct),
    ];

    fn traits(self) -> Traits {
        if self == Ring { Traits::ROTATES_OPERANDS } else { Traits::PLAIN }
    }
}

/// Leaves this rank's part of the reduced `input` in `out`. In place, `out` is the start of `input`.
#[inline]
pub async fn reduce_scatter(
    channel: &impl Channel,
    reducer: Reducer<'_>,
    input: Buffer<'_>,
    cuts: impl Cuts,
    out: Buffer<'_>,
) {
    if channel.size() == 1 {
        return deliver(input, out);
    }
    // The start of the input is another rank's part, and is needed until the end.
    let mut scratch = Scratch::default();
    let result = if same(input, out) && channel.rank() > 0 { scratch.like(out) } else { out };
    match ReduceScatter::choose_for(channel, input.len() / channel.size() as usize, reducer) {
        Direct => direct::run(channel, reducer, cuts.blocks(input), result).await,
        Butterfly => Box::pin(butterfly::run(channel, reducer, input, cuts, result)).await,
        Ring => Box::pin(ring::run(channel, reducer, input, cuts, result)).await,
        Nonoverlapping => Box::pin(nonoverlapping::run(channel, reducer, input, cuts, result)).await,
    }
    deliver(result, out);
}
