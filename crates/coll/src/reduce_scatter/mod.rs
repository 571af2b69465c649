pub(crate) mod butterfly;
pub(crate) mod direct;
mod nonoverlapping;
pub(crate) mod ring;

use muster_base::param::coll::ReduceScatter::{self, *};
use muster_base::param::coll::{Forcible, ReduceScatterBlock};
use muster_datatype::{Buffer, Reducer};

use crate::fold::{alone, same};
use crate::rest::{Rest, steps};
use crate::scratch::Scratch;
use crate::select::Medium::*;
use crate::select::{Algorithm, KIB, Rule, Traits, rule};
use crate::{Channel, Cuts, Even};

macro_rules! same_for_both {
    ($($family:ident),+) => {$(
        impl Algorithm for $family {
            const RULES: &[Rule<Self>] = &[
        rule(Self::Direct).ranks(4),
        rule(Self::Nonoverlapping).on(Crowded).bytes(512),
        rule(Self::Nonoverlapping).on(Cluster).bytes(128),
        rule(Self::Butterfly).on(Cluster),
        rule(Self::Direct).ranks(8),
        rule(Self::Butterfly).bytes(128),
        rule(Self::Direct).ranks(64),
        rule(Self::Butterfly).bytes(4 * KIB),
        rule(Self::Direct),
    ];

            fn traits(self) -> Traits {
                if self == Self::Ring { Traits::REORDERS } else { Traits::PLAIN }
            }
        }
    )+};
}
same_for_both!(ReduceScatter, ReduceScatterBlock);

/// Leaves this rank's part of the reduced `input` in `out`. In place, `out` is the start of `input`.
pub fn reduce_scatter<'a>(
    channel: &'a impl Channel,
    reducer: Reducer<'a>,
    input: Buffer<'a>,
    cuts: impl Cuts + 'a,
    out: Buffer<'a>,
) -> impl Future<Output = ()> {
    let algorithm = ReduceScatter::choose_for(channel, input.len() / channel.size() as usize, reducer).0;
    start(channel, reducer, input, cuts, out, algorithm).finish(channel)
}

/// [`reduce_scatter`] where every part is as long as `out`.
#[inline(always)]
pub fn reduce_scatter_block<'a>(
    channel: &'a impl Channel,
    reducer: Reducer<'a>,
    input: Buffer<'a>,
    out: Buffer<'a>,
) -> impl Future<Output = ()> {
    let algorithm = ReduceScatter::ALL[ReduceScatterBlock::choose_for(channel, out.len(), reducer).0.index()];
    start(channel, reducer, input, Even { whole: input, each: out.count() }.cuts(), out, algorithm).finish(channel)
}

#[inline(always)]
fn start<'a>(
    channel: &'a impl Channel,
    reducer: Reducer<'a>,
    input: Buffer<'a>,
    cuts: impl Cuts + 'a,
    out: Buffer<'a>,
    algorithm: ReduceScatter,
) -> Rest<'a> {
    if !same(input, out) || channel.rank() == 0 {
        return start_apart(channel, reducer, input, cuts, out, algorithm);
    }
    // The start of the input is another rank's part, and is needed until the end.
    steps(async move {
        let mut scratch = Scratch::default();
        let result = scratch.like(out);
        start_apart(channel, reducer, input, cuts, result, algorithm).finish(channel).await;
        out.copy_from(result);
    })
}

#[inline(always)]
fn start_apart<'a>(
    channel: &'a impl Channel,
    reducer: Reducer<'a>,
    input: Buffer<'a>,
    cuts: impl Cuts + 'a,
    out: Buffer<'a>,
    algorithm: ReduceScatter,
) -> Rest<'a> {
    match algorithm {
        _ if channel.size() == 1 => alone(input, out),
        Direct => direct::start(channel, reducer, cuts.blocks(input), out),
        Butterfly => steps(butterfly::run(channel, reducer, input, cuts, out)),
        Ring => steps(ring::run(channel, reducer, input, cuts, out)),
        Nonoverlapping => steps(nonoverlapping::run(channel, reducer, input, cuts, out)),
    }
}
