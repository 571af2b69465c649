pub(crate) mod bruck;
pub(crate) mod direct;
mod linear;
pub(crate) mod ring;

use muster_base::param::coll::{Allgather, Allgatherv};
use muster_datatype::Buffer;

use crate::channel::keep_own;
use crate::rest::steps;
use crate::select::{Algorithm, KIB, Rule, rule};
use crate::{Blocks, Channel, Even};

impl Algorithm for Allgather {
    const RULES: &[Rule<Self>] = &[
        rule(Self::Direct).ranks(8),
        rule(Self::Direct).crowded().ranks(16),
        rule(Self::Linear).crowded().ranks(128).bytes(KIB),
        rule(Self::Direct).crowded().ranks(128),
        rule(Self::Bruck).bytes(64 * KIB),
        rule(Self::Ring),
    ];
}

impl Algorithm for Allgatherv {
    const RULES: &[Rule<Self>] = &[
        rule(Self::Direct).ranks(8),
        rule(Self::Direct).crowded().ranks(128),
        rule(Self::Bruck).bytes(16 * KIB),
        rule(Self::Ring),
    ];
}

#[inline(always)]
pub fn allgather<'a>(channel: &'a impl Channel, data: Option<Buffer<'a>>, into: Even<'a>) -> impl Future<Output = ()> {
    match Allgather::choose(channel, into.block_bytes()) {
        Allgather::Direct => direct::post(channel, data, into.blocks()),
        Allgather::Linear => steps(linear::run(channel, data, into)),
        Allgather::Bruck => steps(async move {
            place_own(channel, data, into.blocks()).await;
            bruck::run(channel, into.whole, into.cuts(), None).await;
        }),
        Allgather::Ring => steps(ring::run(channel, data, into.blocks())),
    }
    .finish(channel)
}

pub async fn allgatherv<'a>(channel: &impl Channel, data: Option<Buffer<'_>>, into: impl Blocks<'a>) {
    let bytes: usize = (0..channel.size()).map(|rank| into(rank).len()).sum();
    match Allgatherv::choose(channel, bytes / channel.size() as usize) {
        Allgatherv::Direct => direct::post(channel, data, into).finish(channel).await,
        Allgatherv::Bruck => {
            place_own(channel, data, into).await;
            bruck::staged(channel, into).await;
        }
        Allgatherv::Ring => ring::run(channel, data, into).await,
    }
}

async fn place_own<'a>(channel: &impl Channel, data: Option<Buffer<'_>>, into: impl Blocks<'a>) {
    if let Some(data) = data {
        keep_own(channel, data, into(channel.rank()));
        channel.settle(0, 0).await;
    }
}
