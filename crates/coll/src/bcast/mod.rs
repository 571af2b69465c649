mod knomial;
pub(crate) mod linear;
mod pipeline;
mod scatter_allgather;

use muster_base::param::Entry;
use muster_base::param::coll::Bcast::{self, *};
use muster_base::param::coll::{BCAST_KNOMIAL_RADIX, BCAST_PIPELINE_FANOUT, BCAST_PIPELINE_SEGMENT};
use muster_datatype::Buffer;

use crate::Channel;
use crate::rest::steps;
use crate::scratch::Scratch;
use crate::select::{Algorithm, KIB, Rule, Traits, rule};

impl Algorithm for Bcast {
    const RULES: &[Rule<Self>] = &[
        rule(Linear).ranks(8),
        rule(Linear).crowded().ranks(128),
        rule(Knomial).bytes(16 * KIB),
        rule(ScatterAllgather),
    ];

    fn traits(self) -> Traits {
        static KNOMIAL: [&Entry; 1] = [&BCAST_KNOMIAL_RADIX.entry];
        static PIPELINE: [&Entry; 2] = [&BCAST_PIPELINE_FANOUT.entry, &BCAST_PIPELINE_SEGMENT.entry];
        match self {
            Knomial => Traits::knobs(&KNOMIAL),
            Pipeline => Traits::knobs(&PIPELINE),
            Linear | ScatterAllgather => Traits::PLAIN,
        }
    }
}

#[inline(always)]
pub fn bcast<'a>(channel: &'a impl Channel, data: Buffer<'a>, root: u32) -> impl Future<Output = ()> {
    match Bcast::choose(channel, data.len()) {
        Linear => linear::post(channel, data, root),
        Knomial => steps(knomial::run(channel, data, root, BCAST_KNOMIAL_RADIX.get())),
        algorithm @ (Pipeline | ScatterAllgather) => steps(in_pieces(channel, data, root, algorithm)),
    }
    .finish(channel)
}

/// Pieces are cut from the packed bytes, since the ranks' datatypes need not have any element boundary in common.
async fn in_pieces(channel: &impl Channel, data: Buffer<'_>, root: u32, algorithm: Bcast) {
    let mut scratch = Scratch::default();
    let (bytes, staged) = scratch.unless_contiguous(data);
    if staged && channel.rank() == root {
        bytes.copy_from(data);
    }
    if algorithm == Pipeline {
        pipeline::run(channel, bytes, root, BCAST_PIPELINE_FANOUT.get(), BCAST_PIPELINE_SEGMENT.get()).await;
    } else {
        scatter_allgather::run(channel, bytes, root).await;
    }
    if staged && channel.rank() != root {
        data.copy_from(bytes);
    }
}
