//! The direct algorithm in rounds of `s` bytes a rank. Each piece is then small enough to be copied into shared memory
//! once for all readers. Cost `(n / s) (p - 1) α + p n β` in shared memory.

use muster_datatype::Buffer;

use super::direct;
use crate::channel::keep_own;
use crate::scratch::Scratch;
use crate::{Channel, Even};

/// Pieces are cut from the packed bytes, since the ranks' datatypes need not have any element boundary in common.
pub async fn run(channel: &impl Channel, data: Option<Buffer<'_>>, into: Even<'_>, segment: usize) {
    let (mut scratch, rank) = (Scratch::default(), channel.rank());
    let (whole, staged) = scratch.unless_contiguous(into.whole);
    let bytes = Even { whole, each: into.block_bytes() };
    if let Some(data) = data.or(staged.then(|| into.block(rank))) {
        keep_own(channel, data, bytes.block(rank));
        channel.settle(0, 0).await;
    }
    for start in (0..bytes.each).step_by(segment) {
        let pieces = |rank| bytes.block(rank).slice(start, segment.min(bytes.each - start));
        direct::post(channel, None, pieces).finish(channel).await;
    }
    if staged {
        into.whole.copy_from(whole);
    }
}
