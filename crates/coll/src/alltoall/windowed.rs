//! Every block goes straight to its owner, with at most `w` peers at a time. A window of 1 is the pairwise
//! algorithm and one of `p` the linear. Cost `(p - 1) (α + n β)`, in which the latency is paid `⌈(p - 1) / w⌉` times.

use std::ops::Range;

use muster_datatype::Buffer;

use crate::Blocks;
use crate::channel::{Channel, keep_own, wrap};
use crate::rest::Rest;

pub async fn run<'a, 'b, const SKIP_EMPTY: bool>(
    channel: &impl Channel,
    data: impl Blocks<'a>,
    into: impl Blocks<'b>,
    window: u32,
) {
    let size = channel.size();
    for first in (1..size.max(2)).step_by(window as usize) {
        post::<SKIP_EMPTY>(channel, data, into, first..size.min(first + window)).finish(channel).await;
    }
}

/// One window: the peers at these distances. The first also takes this rank's own block.
#[inline(always)]
pub fn post<'a, 'b, const SKIP_EMPTY: bool>(
    channel: &impl Channel,
    data: impl Blocks<'a>,
    into: impl Blocks<'b>,
    distances: Range<u32>,
) -> Rest<'static> {
    let (rank, size) = (channel.rank(), channel.size());
    let travels = |block: Buffer<'_>| !SKIP_EMPTY || !block.is_empty();
    for to in distances.clone().map(|distance| wrap(rank, distance, size)).filter(|&to| travels(data(to))) {
        channel.send(to, data(to));
    }
    if distances.start == 1 {
        keep_own(channel, data(rank), into(rank));
    }
    for from in distances.map(|distance| wrap(rank, size - distance, size)).filter(|&from| travels(into(from))) {
        channel.receive(from, into(from));
    }
    Rest::Posted
}
