//! Partial results travel up the reduction tree, for any root. Cost `⌈log p⌉ (α + n β + n γ)`.

use muster_datatype::{Buffer, Reducer};

use crate::Channel;
use crate::fold::{Step, deliver};
use crate::scratch::Scratch;
use crate::tree::Tree;

pub async fn run(channel: &impl Channel, reducer: Reducer<'_>, input: Buffer<'_>, out: Buffer<'_>, root: u32) {
    let branch = Tree::new(channel.size()).branch(channel.rank(), root);
    let mut scratch = Scratch::default();
    let out = if branch.parent.is_some() && branch.ranks.len() > 1 { scratch.like(input) } else { out };
    let mut partial = input;
    for child in branch.children().map(|ranks| ranks.start) {
        Step::with(channel, child, partial, out).receive(channel, reducer, child).await;
        partial = out;
    }
    if let Some(parent) = branch.parent {
        channel.send(parent, partial);
        channel.settle(0, 0).await;
    } else {
        deliver(partial, out);
    }
}
