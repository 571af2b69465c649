mod binomial;
mod linear;

pub use linear::gatherv;
use muster_base::param::coll::Gather::{self, *};
use muster_datatype::Buffer;

use crate::select::{Algorithm, KIB, Rule, rule};
use crate::{Channel, Even};

impl Algorithm for Gather {
    const RULES: &[Rule<Self>] =
        &[rule(Linear).ranks(16), rule(Linear).crowded().ranks(128), rule(Binomial).bytes(4 * KIB), rule(Linear)];
}

#[inline]
pub async fn gather(channel: &impl Channel, data: Option<Buffer<'_>>, into: Even<'_>, root: u32) {
    let bytes = if channel.rank() == root { into.block_bytes() } else { data.map_or(0, |data| data.len()) };
    match Gather::choose(channel, bytes) {
        Linear => gatherv(channel, data, into.blocks(), root).await,
        Binomial => binomial::run(channel, data, into, root).await,
    }
}
