//! The running result passes from each rank to the next, which changes the bits. Cost `(p - 1) (α + n β + n γ)`.

use muster_datatype::{Buffer, Reducer};

use crate::Channel;
use crate::fold::{Step, deliver};

pub async fn run(channel: &impl Channel, reducer: Reducer<'_>, input: Buffer<'_>, out: Buffer<'_>, first: u32) {
    let rank = channel.rank();
    if rank > first {
        Step::with(channel, rank - 1, input, out).receive(channel, reducer, rank - 1).await;
    } else {
        deliver(input, out);
    }
    if rank + 1 < channel.size() {
        channel.send(rank + 1, out);
    }
    channel.settle(0, 0).await;
}
