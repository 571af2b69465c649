//! Arrivals travel up a k-nomial tree and the release down it, in only `2 (p - 1)` messages. With `k = p` it is the
//! linear barrier. Cost `2 ⌈log_k p⌉ (k - 1) α`.

use muster_datatype::Buffer;

use crate::Channel;
use crate::tree::knomial;

pub async fn run(channel: &impl Channel, radix: usize) {
    let (parent, children) = knomial(channel.rank(), channel.size(), 0, radix);
    children.clone().for_each(|child| channel.receive(child, Buffer::empty()));
    channel.settle(0, 0).await;
    if let Some(parent) = parent {
        channel.send(parent, Buffer::empty());
        channel.receive(parent, Buffer::empty());
        channel.settle(0, 0).await;
    }
    channel.multicast(children, Buffer::empty());
    channel.settle(0, 0).await;
}
