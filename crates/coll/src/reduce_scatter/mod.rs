pub(crate) mod butterfly;
pub(crate) mod direct;
mod nonoverlapping;
pub(crate) mod ring;

use muster_base::param::coll::ReduceScatter::{self, *};
use muster_datatype::{Buffer, Reducer};

use crate::fold::{alone, same};
use crate::rest::{Rest, steps};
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
#[inline(always)]
pub fn reduce_scatter<'a>(
    channel: &'a impl Channel,
    reducer: Reducer<'a>,
    input: Buffer<'a>,
    cuts: impl Cuts + 'a,
    out: Buffer<'a>,
) -> impl Future<Output = ()> {
    if !same(input, out) || channel.rank() == 0 {
        return start(channel, reducer, input, cuts, out).finish(channel);
    }
    // The start of the input is another rank's part, and is needed until the end.
    let aside = async move {
        let mut scratch = Scratch::default();
        let result = scratch.like(out);
        start(channel, reducer, input, cuts, result).finish(channel).await;
        out.copy_from(result);
    };
    steps(aside).finish(channel)
}

#[inline(always)]
fn start<'a>(
    channel: &'a impl Channel,
    reducer: Reducer<'a>,
    input: Buffer<'a>,
    cuts: impl Cuts + 'a,
    out: Buffer<'a>,
) -> Rest<'a> {
    match ReduceScatter::choose_for(channel, input.len() / channel.size() as usize, reducer) {
        _ if channel.size() == 1 => alone(input, out),
        Direct => direct::start(channel, reducer, cuts.blocks(input), out),
        Butterfly => steps(butterfly::run(channel, reducer, input, cuts, out)),
        Ring => steps(ring::run(channel, reducer, input, cuts, out)),
        Nonoverlapping => steps(nonoverlapping::run(channel, reducer, input, cuts, out)),
    }
}
