//! The windowed exchange in place. In step `s`, ranks whose sum is `s` swap a block, so each block is set aside just
//! before it is overwritten and the scratch memory stays small. Cost `(p - 1) (α + 2 n β)`.

use crate::Blocks;
use crate::channel::{Channel, wrap};
use crate::scratch::Scratch;

/// A window closes early once it has set this much aside.
const BUDGET: usize = 1 << 20;

pub async fn run<'a>(channel: &impl Channel, blocks: impl Blocks<'a>, window: u32) {
    let (rank, size) = (channel.rank(), channel.size());
    let partners = (0..size).map(|step| wrap(step, size - rank, size));
    let mut partners = partners.filter(|&peer| peer != rank && !blocks(peer).is_empty());
    let mut scratch = Scratch::default();
    loop {
        let (batch, mut number, mut bytes) = (partners.clone(), 0, 0);
        while number < window && bytes < BUDGET {
            let Some(peer) = partners.next() else { break };
            (number, bytes) = (number + 1, bytes + blocks(peer).len());
        }
        if number == 0 {
            return;
        }
        let (aside, mut used) = (scratch.bytes(bytes), 0);
        for peer in batch.take(number as usize) {
            let copy = aside.slice(used, blocks(peer).len());
            used += copy.len();
            copy.copy_from(blocks(peer));
            channel.send(peer, copy);
            channel.receive(peer, blocks(peer));
        }
        channel.settle(0, 0).await;
    }
}
