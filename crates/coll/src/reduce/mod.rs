mod binomial;
pub(crate) mod linear;
mod rabenseifner;

use muster_base::param::coll::Reduce::{self, *};
use muster_datatype::{Buffer, Reducer};

use crate::Channel;
use crate::fold::alone;
use crate::rest::steps;
use crate::select::{Algorithm, KIB, Rule, rule};

impl Algorithm for Reduce {
    const RULES: &[Rule<Self>] = &[
        rule(Linear).ranks(3),
        rule(Linear).crowded().ranks(64),
        rule(Linear).ranks(8).bytes(KIB),
        rule(Binomial).ranks(7),
        rule(Binomial).bytes(32 * KIB),
        rule(Rabenseifner),
    ];
}

#[inline(always)]
pub fn reduce<'a>(
    channel: &'a impl Channel,
    reducer: Reducer<'a>,
    input: Buffer<'a>,
    out: Buffer<'a>,
    root: u32,
) -> impl Future<Output = ()> {
    match Reduce::choose_for(channel, input.len(), reducer) {
        _ if channel.size() == 1 => alone(input, out),
        Linear => linear::start(channel, reducer, input, out, root),
        Binomial => steps(binomial::run(channel, reducer, input, out, root)),
        Rabenseifner => steps(rabenseifner::run(channel, reducer, input, out, root)),
    }
    .finish(channel)
}
