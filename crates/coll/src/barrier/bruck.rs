//! Dissemination: in round `i` a rank signals the `k - 1` ranks at multiples of `k^i` ahead of it.
//! Cost `⌈log_k p⌉ (k - 1) α`.

use muster_datatype::Buffer;

use crate::channel::{Channel, wrap};
use crate::tree::{digits, powers};

pub async fn run(channel: &impl Channel, radix: usize) {
    let (rank, size) = (channel.rank(), channel.size());
    for power in powers(radix, size) {
        let distances = digits(power, radix, size);
        channel.multicast(distances.clone().map(|distance| wrap(rank, distance, size)), Buffer::empty());
        distances.for_each(|distance| channel.receive(wrap(rank, size - distance, size), Buffer::empty()));
        channel.settle(0, 0).await;
    }
}
