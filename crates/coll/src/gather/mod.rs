mod binomial;
mod linear;

use muster_base::param::coll::Gather::{self, *};
use muster_datatype::Buffer;

use crate::rest::steps;
use crate::select::Medium::*;
use crate::select::{Algorithm, KIB, Rule, rule};
use crate::{Blocks, Channel, Even};

impl Algorithm for Gather {
    const RULES: &[Rule<Self>] =
        &[rule(Linear).ranks(16), rule(Linear).on(Crowded), rule(Binomial).bytes(KIB), rule(Linear)];
}

#[inline(always)]
pub fn gather<'a>(
    channel: &'a impl Channel,
    data: Option<Buffer<'a>>,
    into: Even<'a>,
    root: u32,
) -> impl Future<Output = ()> {
    let bytes = if channel.rank() == root { into.block_bytes() } else { data.map_or(0, |data| data.len()) };
    match Gather::choose(channel, bytes).0 {
        Linear => linear::post(channel, data, into.blocks(), root),
        Binomial => steps(binomial::run(channel, data, into, root)),
    }
    .finish(channel)
}

pub async fn gatherv<'a>(channel: &impl Channel, data: Option<Buffer<'_>>, into: impl Blocks<'a>, root: u32) {
    linear::post(channel, data, into, root).finish(channel).await;
}
