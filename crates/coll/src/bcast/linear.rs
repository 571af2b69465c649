//! The root sends to everyone. One step; cost `(p - 1) α + n β` in shared memory, `(p - 1) (α + n β)` on a network.

use muster_datatype::Buffer;

use crate::channel::{Channel, others};
use crate::rest::Rest;

#[inline(always)]
pub fn post(channel: &impl Channel, data: Buffer<'_>, root: u32) -> Rest<'static> {
    if channel.rank() == root {
        channel.multicast(others(channel), data);
    } else {
        channel.receive(root, data);
    }
    Rest::Posted
}
