pub(crate) mod binomial;
mod linear;

pub use linear::scatterv;
use muster_base::param::coll::Scatter::{self, *};
use muster_datatype::Buffer;

use crate::select::{Algorithm, KIB, Rule, rule};
use crate::{Channel, Even};

impl Algorithm for Scatter {
    const RULES: &[Rule<Self>] =
        &[rule(Linear).ranks(16), rule(Linear).crowded().ranks(128), rule(Binomial).bytes(4 * KIB), rule(Linear)];
}

#[inline]
pub async fn scatter(channel: &impl Channel, data: Even<'_>, into: Option<Buffer<'_>>, root: u32) {
    let bytes = if channel.rank() == root { data.block_bytes() } else { into.map_or(0, |into| into.len()) };
    match Scatter::choose(channel, bytes) {
        Linear => scatterv(channel, data.blocks(), into, root).await,
        Binomial => binomial::run(channel, data, into, root).await,
    }
}
