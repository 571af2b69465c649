pub(crate) mod binomial;
mod linear;

use muster_base::param::coll::Scatter::{self, *};
use muster_datatype::Buffer;

use crate::rest::steps;
use crate::select::Medium::*;
use crate::select::{Algorithm, KIB, Rule, rule};
use crate::{Blocks, Channel, Even};

impl Algorithm for Scatter {
    const RULES: &[Rule<Self>] =
        &[rule(Linear).ranks(16), rule(Linear).on(Crowded), rule(Binomial).bytes(KIB), rule(Linear)];
}

#[inline(always)]
pub fn scatter<'a>(
    channel: &'a impl Channel,
    data: Even<'a>,
    into: Option<Buffer<'a>>,
    root: u32,
) -> impl Future<Output = ()> {
    let bytes = if channel.rank() == root { data.block_bytes() } else { into.map_or(0, |into| into.len()) };
    match Scatter::choose(channel, bytes).0 {
        Linear => linear::post(channel, data.blocks(), into, root),
        Binomial => steps(binomial::run(channel, data, into, root)),
    }
    .finish(channel)
}

pub async fn scatterv<'a>(channel: &impl Channel, data: impl Blocks<'a>, into: Option<Buffer<'_>>, root: u32) {
    linear::post(channel, data, into, root).finish(channel).await;
}
