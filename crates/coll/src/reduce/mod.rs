mod binomial;
pub(crate) mod linear;
mod rabenseifner;

use muster_base::param::coll::Reduce::{self, *};
use muster_datatype::{Buffer, Reducer};

use crate::Channel;
use crate::fold::deliver;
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

#[inline]
pub async fn reduce(channel: &impl Channel, reducer: Reducer<'_>, input: Buffer<'_>, out: Buffer<'_>, root: u32) {
    if channel.size() == 1 {
        return deliver(input, out);
    }
    match Reduce::choose_for(channel, input.len(), reducer) {
        Linear => linear::run(channel, reducer, input, out, root).await,
        Binomial => binomial::run(channel, reducer, input, out, root).await,
        Rabenseifner => Box::pin(rabenseifner::run(channel, reducer, input, out, root)).await,
    }
}
