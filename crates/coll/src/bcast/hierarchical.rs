//! The message goes down a 4-nomial tree over one leader on each host, and each leader sends it to its host.
//! For `h` hosts: `3 ⌈log_4 h⌉ (α + n β)` on the network, which the message enters once for each host.

use muster_datatype::Buffer;

use super::{knomial, linear};
use crate::{Channel, Hosts};

pub async fn run(channel: &impl Channel, data: Buffer<'_>, root: u32) {
    let hosts = Hosts::of(channel);
    let (host, leader, leaders) = hosts.levels(channel, root);
    if let Some(leaders) = &leaders {
        knomial::run(leaders, data, hosts.host_of(root), 4).await;
    }
    linear::post(&host, data, leader).finish(channel).await;
}
