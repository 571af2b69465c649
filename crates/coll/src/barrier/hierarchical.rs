//! Each host's ranks report to its leader, the leaders run Bruck's barrier, and each releases its host.
//! For `h` hosts of `m` ranks: `2 m α` within a host and `⌈log_4 h⌉` steps on the network.

use muster_datatype::Buffer;

use super::bruck;
use crate::{Channel, Hosts, bcast, gatherv};

pub async fn run(channel: &impl Channel) {
    let hosts = Hosts::of(channel);
    let (host, leader, leaders) = hosts.levels(channel, 0);
    gatherv(&host, Some(Buffer::empty()), |_| Buffer::empty(), leader).await;
    if let Some(leaders) = &leaders {
        bruck::run(leaders, 4).await;
    }
    bcast::linear::post(&host, Buffer::empty(), leader).finish(channel).await;
}
