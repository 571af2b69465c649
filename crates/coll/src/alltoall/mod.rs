mod bruck;
mod swap;
mod windowed;

use muster_base::param::Entry;
use muster_base::param::coll::{ALLTOALL_BRUCK_RADIX, ALLTOALL_WINDOWED_PEERS, ALLTOALLV_WINDOWED_PEERS};
use muster_base::param::coll::{Alltoall, Alltoallv};

use crate::rest::steps;
use crate::select::{Algorithm, Rule, Traits, rule};
use crate::{Blocks, Channel, Even};

impl Algorithm for Alltoall {
    const RULES: &[Rule<Self>] = &[
        rule(Self::Linear).ranks(16),
        rule(Self::Linear).crowded().ranks(64),
        rule(Self::Bruck).bytes(256),
        rule(Self::Windowed),
    ];

    fn traits(self) -> Traits {
        static BRUCK: [&Entry; 1] = [&ALLTOALL_BRUCK_RADIX.entry];
        static WINDOWED: [&Entry; 1] = [&ALLTOALL_WINDOWED_PEERS.entry];
        match self {
            Self::Bruck => Traits::knobs(&BRUCK),
            Self::Windowed => Traits::knobs(&WINDOWED),
            Self::Linear | Self::Pairwise => Traits::PLAIN,
        }
    }
}

impl Algorithm for Alltoallv {
    const RULES: &[Rule<Self>] =
        &[rule(Self::Linear).ranks(32), rule(Self::Linear).crowded().ranks(128), rule(Self::Windowed)];

    fn traits(self) -> Traits {
        static WINDOWED: [&Entry; 1] = [&ALLTOALLV_WINDOWED_PEERS.entry];
        if self == Self::Windowed { Traits::knobs(&WINDOWED) } else { Traits::PLAIN }
    }
}

#[inline(always)]
pub fn alltoall<'a>(channel: &'a impl Channel, data: Option<Even<'a>>, into: Even<'a>) -> impl Future<Output = ()> {
    let window = match Alltoall::choose(channel, into.block_bytes()) {
        Alltoall::Linear => channel.size(),
        Alltoall::Windowed => ALLTOALL_WINDOWED_PEERS.get() as u32,
        Alltoall::Pairwise => 1,
        Alltoall::Bruck => {
            return steps(bruck::run(channel, data.unwrap_or(into), into, ALLTOALL_BRUCK_RADIX.get())).finish(channel);
        }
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
    let window = match Alltoallv::choose(channel, 0) {
        Alltoallv::Linear => channel.size(),
        Alltoallv::Windowed => ALLTOALLV_WINDOWED_PEERS.get() as u32,
        Alltoallv::Pairwise => 1,
    };
    match data {
        Some(data) => windowed::run::<true>(channel, data, into, window).await,
        None => swap::run(channel, into, window).await,
    }
}
