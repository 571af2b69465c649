//! Each host's leader gathers all that its ranks send, so that one message passes between two hosts in each direction.
//! For `h` hosts of `m` ranks: `(h - 1) (α + m² n β)` on the network, and `4 m p n β` of copying at a leader.

use super::windowed;
use crate::blocks::Even;
use crate::scratch::Scratch;
use crate::{Channel, Hosts, gatherv, scatterv};

const WINDOW: u32 = 32;

pub async fn run(channel: &impl Channel, data: Even<'_>, into: Even<'_>) {
    let (hosts, mut scratch) = (Hosts::of(channel), <[Scratch; 2]>::default());
    let (host, leader, leaders) = hosts.levels(channel, 0);
    let (size, members) = (channel.size(), if leaders.is_some() { host.size() } else { 0 });
    // In `rows` a member has a block for each rank. In `bundles` a host has the blocks between it and this one.
    let [rows, bundles] = scratch.each_mut().map(|scratch| scratch.even(members * size, into.block_bytes()));
    let row = |member: u32| rows.run(member * size..(member + 1) * size);
    gatherv(&host, Some(data.whole), row, leader).await;
    if let Some(leaders) = &leaders {
        let ranks = |host: u32| hosts.starts[host as usize]..hosts.starts[host as usize + 1];
        let bundle = |host: u32| ranks(host).start * members..ranks(host).end * members;
        // A bundle is in the order of its receivers, and for each of them in that of the senders.
        for (place, &to) in (0..).zip(&hosts.order) {
            (0..members).for_each(|from| bundles.block(place * members + from).copy_from(rows.block(from * size + to)));
        }
        windowed::run::<false>(leaders, |host| bundles.run(bundle(host)), |host| rows.run(bundle(host)), WINDOW).await;
        let senders = (0..hosts.count()).flat_map(|host| (0..members).map(move |to| (host, to)));
        let arrivals = senders.flat_map(|(host, to)| hosts.members(host).iter().map(move |from| to * size + from));
        (0..).zip(arrivals).for_each(|(place, due)| bundles.block(due).copy_from(rows.block(place)));
    }
    scatterv(&host, |member| bundles.run(member * size..(member + 1) * size), Some(into.whole), leader).await;
}
