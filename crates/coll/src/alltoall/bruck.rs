//! A block that must go `d` ranks ahead makes one hop for each nonzero digit of `d` in base `k`, bundled with the
//! others that make the same hop. Cost `⌈log_k p⌉ ((k - 1) α + p n β (k - 1) / k)`.

use crate::Even;
use crate::channel::{Channel, keep_own, wrap};
use crate::scratch::Scratch;
use crate::tree::{digits, powers};

pub async fn run(channel: &impl Channel, data: Even<'_>, into: Even<'_>, radix: usize) {
    let (rank, size) = (channel.rank(), channel.size());
    let mut scratch: [Scratch; 3] = Default::default();
    // `held` is indexed by the distance that each block goes in all.
    let [held, outgoing, incoming] = scratch.each_mut().map(|scratch| scratch.even(size, into.block_bytes()));
    for distance in 0..size {
        keep_own(channel, data.block(wrap(rank, distance, size)), held.block(distance));
    }
    channel.settle(0, 0).await;
    for power in powers(radix, size) {
        // The blocks that make a hop lie in runs of `power`.
        let runs = |hop: u32| (hop..size).step_by(power as usize * radix).map(move |at| at..size.min(at + power));
        let mut end = 0;
        for hop in digits(power, radix, size) {
            let start = end;
            for run in runs(hop) {
                let place = end..end + run.len() as u32;
                end = place.end;
                outgoing.run(place).copy_from(held.run(run));
            }
            channel.send(wrap(rank, hop, size), outgoing.run(start..end));
            channel.receive(wrap(rank, size - hop, size), incoming.run(start..end));
        }
        channel.settle(0, 0).await;
        let mut end = 0;
        for run in digits(power, radix, size).flat_map(runs) {
            let place = end..end + run.len() as u32;
            end = place.end;
            held.run(run).copy_from(incoming.run(place));
        }
    }
    for distance in 0..size {
        into.block(wrap(rank, size - distance, size)).copy_from(held.block(distance));
    }
}
