//! Each host's leader gathers its blocks, the leaders run Bruck's allgather, and each sends the whole to its host. So
//! a block enters each host once. For `h` hosts: `⌈log h⌉ α + p n β` on the network.

use super::{Staged, bruck};
use crate::scratch::Scratch;
use crate::{Blocks, Channel, Cuts, Hosts, bcast, gatherv};

/// Each rank starts with its own block in place.
pub async fn run<'a>(channel: &impl Channel, into: impl Blocks<'a>) {
    let (hosts, mut scratch) = (Hosts::of(channel), Scratch::default());
    let (host, leader, leaders) = hosts.levels(channel, 0);
    let staged = Staged::new(&mut scratch, hosts.order.iter().map(|&rank| into(rank)));
    let first = hosts.starts[hosts.host_of(channel.rank()) as usize];
    let places = |member: u32| staged.cuts().blocks(staged.packed)(first + member);
    gatherv(&host, Some(into(channel.rank())), places, leader).await;
    if let Some(leaders) = &leaders {
        bruck::run(leaders, staged.packed, |host: u32| staged.cuts()(hosts.starts[host as usize]), None).await;
    }
    bcast::linear::post(&host, staged.packed, leader).finish(channel).await;
    staged.unpack(hosts.order.iter().map(|&rank| into(rank)));
}
