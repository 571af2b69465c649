mod bruck;
mod hierarchical;
mod swap;
mod windowed;

use muster_base::param::coll::{ALLTOALL_BRUCK_RADIX, ALLTOALL_WINDOWED_PEERS, ALLTOALLV_WINDOWED_PEERS};
use muster_base::param::coll::{Alltoall, Alltoallv};

use crate::rest::steps;
use crate::select::Medium::*;
use crate::select::{Algorithm, Rule, Traits, rule};
use crate::{Blocks, Channel, Even};

impl Algorithm for Alltoall {
    const RULES: &[Rule<Self>] = &[
        rule(Self::Linear).ranks(8),
        rule(Self::Hierarchical).on(Cluster).bytes(256),
        rule(Self::Hierarchical).on(Crowded).ranks(64).bytes(256),
        rule(Self::Bruck).bytes(256),
        rule(Self::Bruck).on(Network).bytes(512),
        rule(Self::Linear).ranks(16),
        rule(Self::Windowed),
    ];

    fn traits(self) -> Traits {
        match self {
            Self::Bruck => Traits::PLAIN.knob(&ALLTOALL_BRUCK_RADIX),
            Self::Windowed => Traits::PLAIN.knob(&ALLTOALL_WINDOWED_PEERS),
            _ => Traits::PLAIN,
        }
    }
}

impl Algorithm for Alltoallv {
    const RULES: &[Rule<Self>] = &[rule(Self::Linear).ranks(32), rule(Self::Linear).on(Crowded), rule(Self::Windowed)];

    fn traits(self) -> Traits {
        if self == Self::Windowed { Traits::PLAIN.knob(&ALLTOALLV_WINDOWED_PEERS) } else { Traits::PLAIN }
    }
}

#[inline(always)]
pub fn alltoall<'a>(channel: &'a impl Channel, data: Option<Even<'a>>, into: Even<'a>) -> impl Future<Output = ()> {
    let (algorithm, knobs) = Alltoall::choose(channel, into.block_bytes());
    let window = match algorithm {
        Alltoall::Linear => channel.size(),
        Alltoall::Windowed => knobs.get(&ALLTOALL_WINDOWED_PEERS) as u32,
        Alltoall::Pairwise => 1,
        Alltoall::Bruck => {
            return steps(bruck::run(channel, data.unwrap_or(into), into, knobs.get(&ALLTOALL_BRUCK_RADIX)))
                .finish(channel);
        }
        Alltoall::Hierarchical => return steps(hierarchical::run(channel, data.unwrap_or(into), into)).finish(channel),
    };
    match data {
        Some(data) if window >= channel.size() => {
            windowed::post::<false>(channel, data.blocks(), into.blocks(), 1..channel.size())
        }
        Some(data) => steps(windowed::run::<false>(channel, data.blocks(), into.blocks(), window)),
        None => steps(swap::run(channel, into.blocks(), window)),
    }
    .finish(channel)
}

/// Also alltoallw. Empty blocks cost no message, which is most of the work of a sparse exchange.
pub async fn alltoallv<'a>(channel: &impl Channel, data: Option<impl Blocks<'a>>, into: impl Blocks<'a>) {
    let (algorithm, knobs) = Alltoallv::choose(channel, 0);
    let window = match algorithm {
        Alltoallv::Linear => channel.size(),
        Alltoallv::Windowed => knobs.get(&ALLTOALLV_WINDOWED_PEERS) as u32,
        Alltoallv::Pairwise => 1,
    };
    match data {
        Some(data) => windowed::run::<true>(channel, data, into, window).await,
        None => swap::run(channel, into, window).await,
    }
}
