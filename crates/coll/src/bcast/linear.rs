//! The root sends to everyone. One step; cost `(p - 1) α + n β` in shared memory, `(p - 1) (α + n β)` on a network.

use muster_datatype::Buffer;

use crate::channel::{Channel, others};

#[inline]
pub async fn run(channel: &impl Channel, data: Buffer<'_>, root: u32) {
    if channel.rank() == root {
        channel.multicast(others(channel), data);
    } else {
        channel.receive(root, data);
    }
    channel.settle(0, 0).await;
}
