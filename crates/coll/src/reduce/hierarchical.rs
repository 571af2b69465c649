//! A binomial reduction within each host, then one among the hosts' leaders. Needs a commutative operation and changes
//! the bits. For `h` hosts: `⌈log h⌉ (α + n β + n γ)` on the network.

use muster_datatype::{Buffer, Reducer};

use super::binomial;
use crate::scratch::Scratch;
use crate::{Channel, Hosts};

pub async fn run(channel: &impl Channel, reducer: Reducer<'_>, input: Buffer<'_>, out: Buffer<'_>, root: u32) {
    let (hosts, mut scratch) = (Hosts::of(channel), Scratch::default());
    let (host, leader, leaders) = hosts.levels(channel, root);
    let partial = if leaders.is_some() && channel.rank() != root { scratch.like(input) } else { out };
    binomial::run(&host, reducer, input, partial, leader).await;
    if let Some(leaders) = &leaders {
        binomial::run(leaders, reducer, partial, out, hosts.host_of(root)).await;
    }
}
