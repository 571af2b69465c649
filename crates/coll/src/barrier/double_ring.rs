//! A token goes twice around a ring: once to learn that all have arrived, and once to say so. Cost `2 p α`.

use muster_datatype::Buffer;

use crate::channel::{Channel, wrap};

pub async fn run(channel: &impl Channel) {
    let (rank, size) = (channel.rank(), channel.size());
    for _ in 0..2 {
        channel.receive(wrap(rank, size - 1, size), Buffer::empty());
        if rank > 0 {
            channel.settle(0, 0).await;
        }
        channel.send(wrap(rank, 1, size), Buffer::empty());
        channel.settle(0, 0).await;
    }
}
