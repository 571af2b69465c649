//! Blocks merge on their way up a binomial tree. Cost `⌈log p⌉ α + (p - 1) n β`.

use muster_datatype::Buffer;

use crate::Even;
use crate::channel::{Channel, keep_own};
use crate::scratch::Scratch;
use crate::tree::Tree;

pub async fn run(channel: &impl Channel, data: Option<Buffer<'_>>, into: Even<'_>, root: u32) {
    let branch = Tree::new(channel.size()).branch(channel.rank(), root);
    let first = branch.ranks.start;
    let mut scratch = Scratch::default();
    let held = match (branch.parent, data) {
        (Some(_), Some(data)) => scratch.even(branch.ranks.len() as u32, data.len()),
        _ => into,
    };
    for ranks in branch.children() {
        channel.receive(ranks.start, held.run(ranks.start - first..ranks.end - first));
    }
    if let Some(data) = data {
        keep_own(channel, data, held.block(channel.rank() - first));
    }
    channel.settle(0, 0).await;
    if let Some(parent) = branch.parent {
        channel.send(parent, held.whole);
        channel.settle(0, 0).await;
    }
}
