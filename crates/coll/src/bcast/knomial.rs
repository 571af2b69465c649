//! The whole message travels down a k-nomial tree. Cost `⌈log_k p⌉ (k - 1) (α + n β)`.

use muster_datatype::Buffer;

use crate::Channel;
use crate::tree::knomial;

pub async fn run(channel: &impl Channel, data: Buffer<'_>, root: u32, radix: usize) {
    let (parent, children) = knomial(channel.rank(), channel.size(), root, radix);
    if let Some(parent) = parent {
        channel.receive(parent, data);
        channel.settle(0, 0).await;
    }
    channel.multicast(children, data);
    channel.settle(0, 0).await;
}
