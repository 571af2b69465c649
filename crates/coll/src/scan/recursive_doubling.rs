//! After the round at distance `d`, a rank holds the reduction of the `2 d` ranks that end with itself.
//! Cost `⌈log p⌉ (α + n β + n γ)`.

use muster_datatype::{Buffer, Reducer};

use crate::Channel;
use crate::fold::{Step, deliver, same};
use crate::scratch::Scratch;
use crate::tree::powers;

pub async fn run(channel: &impl Channel, reducer: Reducer<'_>, input: Buffer<'_>, out: Buffer<'_>, first: u32) {
    let (rank, size) = (channel.rank(), channel.size());
    let mut scratch = Scratch::default();
    let spare = if rank > first && rank + 1 < size { scratch.like(out) } else { out };
    let mut partial = input;
    for distance in powers(2, size - first) {
        let sends = rank + distance < size;
        if sends {
            channel.send(rank + distance, partial);
        }
        if rank >= first + distance {
            let next = if sends && same(partial, out) { spare } else { out };
            Step::with(channel, rank - distance, partial, next).receive(channel, reducer, rank - distance).await;
            partial = next;
        }
        channel.settle(0, 0).await;
    }
    deliver(partial, out);
}
