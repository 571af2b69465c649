pub(crate) mod bruck;
pub(crate) mod direct;
mod hierarchical;
mod linear;
mod neighbor;
pub(crate) mod recursive_doubling;
pub(crate) mod ring;
mod streamed;

use muster_base::param::coll::{ALLGATHER_STREAMED_SEGMENT, Allgather, Allgatherv};
use muster_datatype::Buffer;

use crate::channel::keep_own;
use crate::rest::steps;
use crate::scratch::Scratch;
use crate::select::Medium::*;
use crate::select::{Algorithm, EAGER, KIB, Rule, Traits, rule};
use crate::{Blocks, Channel, Cuts, Even};

impl Algorithm for Allgather {
    const RULES: &[Rule<Self>] = &[
        rule(Self::Direct).ranks(2),
        rule(Self::Hierarchical).on(Cluster).bytes(2 * KIB),
        rule(Self::Ring).on(Cluster),
        rule(Self::Direct).ranks(4).bytes(EAGER),
        rule(Self::Linear).on(Crowded).bytes(2 * KIB),
        rule(Self::Direct).ranks(8).bytes(2 * KIB),
        rule(Self::Bruck).on(Shared).bytes(256),
        rule(Self::Direct).on_one_host().bytes(EAGER),
        rule(Self::Streamed).on_one_host(),
        rule(Self::Direct).ranks(16).bytes(8 * KIB),
        rule(Self::Bruck),
    ];

    fn traits(self) -> Traits {
        if self == Self::Streamed { Traits::PLAIN.knob(&ALLGATHER_STREAMED_SEGMENT) } else { Traits::PLAIN }
    }
}

impl Algorithm for Allgatherv {
    const RULES: &[Rule<Self>] = &[
        rule(Self::Direct).ranks(2),
        rule(Self::Hierarchical).on(Cluster).bytes(2 * KIB),
        rule(Self::Ring).on(Cluster),
        rule(Self::Direct).ranks(4),
        rule(Self::Linear).on(Crowded).bytes(2 * KIB),
        rule(Self::Direct).ranks(8),
        rule(Self::Bruck).on(Shared).bytes(256),
        rule(Self::Direct).on_one_host(),
        rule(Self::Direct).ranks(16).bytes(8 * KIB),
        rule(Self::Bruck).bytes(64 * KIB),
        rule(Self::Ring),
    ];
}

#[inline(always)]
pub fn allgather<'a>(channel: &'a impl Channel, data: Option<Buffer<'a>>, into: Even<'a>) -> impl Future<Output = ()> {
    let (algorithm, knobs) = Allgather::choose(channel, into.block_bytes());
    match algorithm {
        Allgather::Direct => direct::post(channel, data, into.blocks()),
        Allgather::Linear => steps(linear::run(channel, data, into)),
        Allgather::Streamed => steps(streamed::run(channel, data, into, knobs.get(&ALLGATHER_STREAMED_SEGMENT))),
        Allgather::Ring => steps(ring::run(channel, data, into.blocks())),
        Allgather::Neighbor => steps(neighbor::run(channel, data, into.blocks())),
        algorithm => steps(async move {
            place_own(channel, data, into.blocks()).await;
            match algorithm {
                Allgather::Bruck => bruck::run(channel, into.whole, into.cuts(), None).await,
                Allgather::RecursiveDoubling => recursive_doubling::run(channel, into).await,
                _ => hierarchical::run(channel, into.blocks()).await,
            }
        }),
    }
    .finish(channel)
}

pub async fn allgatherv<'a>(channel: &impl Channel, data: Option<Buffer<'_>>, into: impl Blocks<'a>) {
    let bytes: usize = (0..channel.size()).map(|rank| into(rank).len()).sum();
    match Allgatherv::choose(channel, bytes / channel.size() as usize).0 {
        Allgatherv::Direct => direct::post(channel, data, into),
        Allgatherv::Ring => steps(ring::run(channel, data, into)),
        Allgatherv::Neighbor => steps(neighbor::run(channel, data, into)),
        algorithm => steps(async move {
            place_own(channel, data, into).await;
            match algorithm {
                Allgatherv::Bruck => bruck::staged(channel, into).await,
                Allgatherv::Linear => linear::staged(channel, into).await,
                _ => hierarchical::run(channel, into).await,
            }
        }),
    }
    .finish(channel)
    .await;
}

async fn place_own<'a>(channel: &impl Channel, data: Option<Buffer<'_>>, into: impl Blocks<'a>) {
    if let Some(data) = data {
        keep_own(channel, data, into(channel.rank()));
        channel.settle(0, 0).await;
    }
}

/// Room for blocks packed side by side, so that many travel in one message.
struct Staged<'a> {
    packed: Buffer<'a>,
    starts: Vec<usize>,
}

impl<'a> Staged<'a> {
    fn new<'b>(scratch: &'a mut Scratch, blocks: impl Iterator<Item = Buffer<'b>>) -> Self {
        let (mut starts, mut end) = (vec![0], 0);
        for block in blocks {
            end += block.len();
            starts.push(end);
        }
        Self { packed: scratch.bytes(end), starts }
    }

    fn cuts(&self) -> impl Cuts {
        |place: u32| self.starts[place as usize]
    }

    fn unpack<'b>(&self, blocks: impl Iterator<Item = Buffer<'b>>) {
        (0..).zip(blocks).for_each(|(place, block)| block.copy_from(self.cuts().blocks(self.packed)(place)));
    }
}
