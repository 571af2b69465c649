//! Every rank signals every other. One step; cost `(p - 1) α`.

use muster_datatype::Buffer;

use crate::channel::{Channel, others};

#[inline]
pub async fn run(channel: &impl Channel) {
    channel.multicast(others(channel), Buffer::empty());
    others(channel).rev().for_each(|peer| channel.receive(peer, Buffer::empty()));
    channel.settle(0, 0).await;
}
