//! Every rank sends to the root, which does all the work. One step; cost `(p - 1) (α + n β + n γ)`.

use muster_datatype::{Buffer, Reducer};

use crate::{Channel, fold};

#[inline]
pub async fn run(channel: &impl Channel, reducer: Reducer<'_>, input: Buffer<'_>, out: Buffer<'_>, root: u32) {
    if channel.rank() == root {
        fold::from_all(channel, reducer, input, out).await;
    } else {
        channel.send(root, input);
        channel.settle(0, 0).await;
    }
}
