pub(crate) mod binomial;
mod hierarchical;
pub(crate) mod linear;
mod pipeline;
mod rabenseifner;

use muster_base::param::coll::Reduce::{self, *};
use muster_base::param::coll::{REDUCE_PIPELINE_FANOUT, REDUCE_PIPELINE_SEGMENT};
use muster_datatype::{Buffer, Reducer};

use crate::Channel;
use crate::fold::alone;
use crate::rest::steps;
use crate::select::Medium::*;
use crate::select::{Algorithm, EAGER, KIB, Rule, Traits, rule};

impl Algorithm for Reduce {
    const RULES: &[Rule<Self>] = &[
        rule(Self::Linear).ranks(3),
        rule(Self::Linear).on(Crowded).bytes(EAGER),
        rule(Self::Binomial).on(Cluster).bytes(64 * KIB),
        rule(Self::Linear).ranks(16).bytes(2 * KIB),
        rule(Self::Binomial).bytes(4 * KIB),
        rule(Self::Binomial).ranks(7).bytes(64 * KIB),
        rule(Self::Binomial).on(Network).bytes(16 * KIB),
        rule(Self::Rabenseifner),
    ];

    fn traits(self) -> Traits {
        match self {
            Pipeline => Traits::REORDERS.knob(&REDUCE_PIPELINE_FANOUT).knob(&REDUCE_PIPELINE_SEGMENT),
            Hierarchical => Traits::REORDERS,
            _ => Traits::PLAIN,
        }
    }
}

#[inline(always)]
pub fn reduce<'a>(
    channel: &'a impl Channel,
    reducer: Reducer<'a>,
    input: Buffer<'a>,
    out: Buffer<'a>,
    root: u32,
) -> impl Future<Output = ()> {
    let (algorithm, knobs) = Reduce::choose_for(channel, input.len(), reducer);
    match algorithm {
        _ if channel.size() == 1 => alone(input, out),
        Linear => linear::start(channel, reducer, input, out, root),
        Binomial => steps(binomial::run(channel, reducer, input, out, root)),
        Rabenseifner => steps(rabenseifner::run(channel, reducer, input, out, root)),
        Pipeline => {
            let (fanout, segment) = (knobs.get(&REDUCE_PIPELINE_FANOUT), knobs.get(&REDUCE_PIPELINE_SEGMENT));
            steps(pipeline::run(channel, reducer, [input, out], root, fanout, segment))
        }
        Hierarchical => steps(hierarchical::run(channel, reducer, input, out, root)),
    }
    .finish(channel)
}
