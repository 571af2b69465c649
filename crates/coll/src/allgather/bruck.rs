//! Each round doubles the run of blocks that a rank holds, which starts at its own. Blocks stay in their final
//! places, so a run that wraps past the last rank goes as two messages. Cost `⌈log p⌉ α + (p - 1) n β`.

use muster_datatype::Buffer;

use super::Staged;
use crate::blocks::{Blocks, Cuts};
use crate::channel::{Channel, wrap};
use crate::scratch::Scratch;
use crate::tree::powers;

/// Each rank starts with its own part of `whole` in place, except `complete`, which has them all.
pub async fn run(channel: &impl Channel, whole: Buffer<'_>, cuts: impl Cuts, complete: Option<u32>) {
    let (rank, size) = (channel.rank(), channel.size());
    for held in powers(2, size) {
        let run_from = |first: u32| {
            let end = first + held.min(size - held);
            let pieces = [first..end.min(size), 0..end.saturating_sub(size)];
            pieces.into_iter().filter(|ranks| !ranks.is_empty()).map(|ranks| cuts.parts(whole, ranks))
        };
        let (to, from) = (wrap(rank, size - held, size), wrap(rank, held, size));
        if complete != Some(to) {
            run_from(rank).for_each(|piece| channel.send(to, piece));
        }
        if complete != Some(rank) {
            run_from(from).for_each(|piece| channel.receive(from, piece));
        }
        channel.settle(0, 0).await;
    }
}

/// For blocks that may lie anywhere. Each rank starts with its own in place.
pub async fn staged<'a>(channel: &impl Channel, into: impl Blocks<'a>) {
    let mut scratch = Scratch::default();
    let staged = Staged::new(&mut scratch, (0..channel.size()).map(into));
    staged.cuts().blocks(staged.packed)(channel.rank()).copy_from(into(channel.rank()));
    run(channel, staged.packed, staged.cuts(), None).await;
    staged.unpack((0..channel.size()).map(into));
}
