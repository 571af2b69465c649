//! A binomial reduction within each host, an allreduce among the hosts' leaders, and a broadcast within each host.
//! Needs a commutative operation and changes the bits. On the network it costs what that allreduce does.

use muster_datatype::{Buffer, Reducer};

use super::{LATENCY_BOUND, rabenseifner, recursive_doubling};
use crate::{Channel, Hosts, bcast, reduce};

pub async fn run(channel: &impl Channel, reducer: Reducer<'_>, input: Buffer<'_>, out: Buffer<'_>) {
    let hosts = Hosts::of(channel);
    let (host, leader, leaders) = hosts.levels(channel, 0);
    reduce::binomial::run(&host, reducer, input, out, leader).await;
    match &leaders {
        Some(leaders) if out.len() <= LATENCY_BOUND => recursive_doubling::run(leaders, reducer, out, out).await,
        Some(leaders) => rabenseifner::run(leaders, reducer, out, out).await,
        None => {}
    }
    bcast::linear::post(&host, out, leader).finish(channel).await;
}
