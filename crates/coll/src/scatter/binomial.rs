//! Blocks part on their way down a binomial tree. Cost `⌈log p⌉ α + (p - 1) n β`.

use std::ops::Range;

use muster_datatype::Buffer;

use crate::Even;
use crate::channel::{Channel, keep_own};
use crate::scratch::Scratch;
use crate::tree::{Branch, Tree};

pub async fn run(channel: &impl Channel, data: Even<'_>, into: Option<Buffer<'_>>, root: u32) {
    let branch = Tree::new(channel.size()).branch(channel.rank(), root);
    let first = branch.ranks.start;
    let mut scratch = Scratch::default();
    let held = match (branch.parent, into) {
        (Some(_), Some(into)) => scratch.even(branch.ranks.len() as u32, into.len()),
        _ => data,
    };
    descend(channel, &branch, |ranks| held.run(ranks.start - first..ranks.end - first)).await;
    if let Some(into) = into {
        keep_own(channel, held.block(channel.rank() - first), into);
    }
    channel.settle(0, 0).await;
}

/// Receives the parts of this rank's subtree and posts each child's share.
pub async fn descend<'a>(channel: &impl Channel, branch: &Branch, parts: impl Fn(Range<u32>) -> Buffer<'a>) {
    if let Some(parent) = branch.parent {
        channel.receive(parent, parts(branch.ranks.clone()));
        channel.settle(0, 0).await;
    }
    branch.children().rev().for_each(|ranks| channel.send(ranks.start, parts(ranks)));
}
