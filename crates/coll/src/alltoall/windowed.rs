//! Every block goes straight to its owner, with at most `w` peers at a time. A window of 1 is the pairwise
//! algorithm and one of `p` the linear. Cost `(p - 1) (α + n β)`, in which the latency is paid `⌈(p - 1) / w⌉` times.

use muster_datatype::Buffer;

use crate::Blocks;
use crate::channel::{Channel, keep_own, wrap};

#[inline]
pub async fn run<'a, 'b, const SKIP_EMPTY: bool>(
    channel: &impl Channel,
    data: impl Blocks<'a>,
    into: impl Blocks<'b>,
    window: u32,
) {
    let (rank, size) = (channel.rank(), channel.size());
    let travels = |block: Buffer<'_>| !SKIP_EMPTY || !block.is_empty();
    let mut first = 1;
    loop {
        let end = size.min(first + window);
        for to in (first..end).map(|distance| wrap(rank, distance, size)) {
            if travels(data(to)) {
                channel.send(to, data(to));
            }
        }
        if first == 1 {
            keep_own(channel, data(rank), into(rank));
        }
        for from in (first..end).map(|distance| wrap(rank, size - distance, size)) {
            if travels(into(from)) {
                channel.receive(from, into(from));
            }
        }
        channel.settle(0, 0).await;
        if end == size {
            return;
        }
        first = end;
    }
}
