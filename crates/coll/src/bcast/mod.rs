mod hierarchical;
mod knomial;
pub(crate) mod linear;
mod pipeline;
mod scatter_allgather;

use muster_base::param::coll::Bcast::{self, *};
use muster_base::param::coll::{
    BCAST_KNOMIAL_RADIX, BCAST_PIPELINE_FANOUT, BCAST_PIPELINE_SEGMENT, BCAST_STREAMED_SEGMENT,
};
use muster_datatype::Buffer;

use crate::Channel;
use crate::rest::steps;
use crate::scratch::Scratch;
use crate::select::Medium::*;
use crate::select::{Algorithm, EAGER, KIB, Knobs, Rule, Traits, rule};

impl Algorithm for Bcast {
    const RULES: &[Rule<Self>] = &[
        rule(Self::Linear).ranks(2),
        rule(Self::Hierarchical).on(Cluster).bytes(EAGER),
        rule(Self::Linear).ranks(8).bytes(4 * KIB),
        rule(Self::Knomial).on(Shared).bytes(4 * KIB),
        rule(Self::Linear).on_one_host().bytes(EAGER),
        rule(Self::Streamed).on_one_host(),
        rule(Self::Knomial).bytes(16 * KIB),
        rule(Self::ScatterAllgather),
    ];

    fn traits(self) -> Traits {
        match self {
            Knomial => Traits::PLAIN.knob(&BCAST_KNOMIAL_RADIX),
            Pipeline => Traits::PLAIN.knob(&BCAST_PIPELINE_FANOUT).knob(&BCAST_PIPELINE_SEGMENT),
            Streamed => Traits::PLAIN.knob(&BCAST_STREAMED_SEGMENT),
            _ => Traits::PLAIN,
        }
    }
}

#[inline(always)]
pub fn bcast<'a>(channel: &'a impl Channel, data: Buffer<'a>, root: u32) -> impl Future<Output = ()> {
    let (algorithm, knobs) = Bcast::choose(channel, data.len());
    match algorithm {
        Linear => linear::post(channel, data, root),
        Knomial => steps(knomial::run(channel, data, root, knobs.get(&BCAST_KNOMIAL_RADIX))),
        Hierarchical => steps(hierarchical::run(channel, data, root)),
        Pipeline | Streamed | ScatterAllgather | ScatterAllgatherRing => {
            steps(in_pieces(channel, data, root, algorithm, knobs))
        }
    }
    .finish(channel)
}

/// Pieces are cut from the packed bytes, since the ranks' datatypes need not have any element boundary in common.
async fn in_pieces(channel: &impl Channel, data: Buffer<'_>, root: u32, algorithm: Bcast, knobs: Knobs) {
    let mut scratch = Scratch::default();
    let (bytes, staged) = scratch.unless_contiguous(data);
    if staged && channel.rank() == root {
        bytes.copy_from(data);
    }
    if algorithm == Pipeline {
        pipeline::run(channel, bytes, root, knobs.get(&BCAST_PIPELINE_FANOUT), knobs.get(&BCAST_PIPELINE_SEGMENT))
            .await;
    } else if algorithm == Streamed {
        pipeline::run(channel, bytes, root, channel.size() as usize, knobs.get(&BCAST_STREAMED_SEGMENT)).await;
    } else {
        scatter_allgather::run(channel, bytes, root, algorithm == ScatterAllgatherRing).await;
    }
    if staged && channel.rank() != root {
        data.copy_from(bytes);
    }
}
