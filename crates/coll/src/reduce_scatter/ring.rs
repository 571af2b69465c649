//! Each part travels once around a ring and picks up every rank's share, so its sum starts at a different rank.
//! Needs a commutative operation and changes the bits. Cost `(p - 1) (α + n β + n γ)` for parts of `n`.

use muster_datatype::{Buffer, Reducer};

use crate::channel::{Channel, others, wrap};
use crate::fold::Step;
use crate::scratch::Scratch;
use crate::{Blocks, Cuts};

pub async fn run(channel: &impl Channel, reducer: Reducer<'_>, input: Buffer<'_>, cuts: impl Cuts, out: Buffer<'_>) {
    let mut scratch = Scratch::default();
    let (work, rank) = (cuts.blocks(scratch.like(input)), channel.rank());
    circulate(channel, reducer, cuts.blocks(input), move |part| if part == rank { out } else { work(part) }).await;
}

/// Leaves this rank's part in `work`, which may be `input`.
pub async fn circulate<'a>(
    channel: &impl Channel,
    reducer: Reducer<'_>,
    input: impl Blocks<'a>,
    work: impl Blocks<'a>,
) {
    let (rank, size) = (channel.rank(), channel.size());
    let (previous, next) = (wrap(rank, size - 1, size), wrap(rank, 1, size));
    for leaving in others(channel).rev() {
        let arriving = wrap(leaving, size - 1, size);
        channel.send(next, if leaving == previous { input(leaving) } else { work(leaving) });
        Step { local: input(arriving), out: work(arriving), other_left: true }
            .receive(channel, reducer, previous)
            .await;
        channel.settle(1, 0).await;
    }
    channel.settle(0, 0).await;
}
