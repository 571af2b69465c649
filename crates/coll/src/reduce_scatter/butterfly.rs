//! Recursive halving with the distance doubling, which is the order of the reduction tree. A slot ends with the piece
//! whose number is its own with the bits reversed, and a last step hands the pieces to their owners.
//! Cost `(⌈log p⌉ + 1) α + p n (β + γ)` for parts of `n`; where `p` is no power of two, twice the bytes.

use muster_datatype::{Buffer, Reducer};

use crate::fold::Step;
use crate::scratch::Scratch;
use crate::tree::{Tree, agent};
use crate::{Channel, Cuts};

pub async fn run(channel: &impl Channel, reducer: Reducer<'_>, input: Buffer<'_>, cuts: impl Cuts, out: Buffer<'_>) {
    let mut scratch = Scratch::default();
    let work = scratch.like(input);
    let butterfly = Butterfly::new(channel, 0);
    let tree = butterfly.tree;
    let mirror = butterfly.slot.reverse_bits() >> (u32::BITS - tree.depth);
    if butterfly.reduce_scatter(channel, reducer, input, work, |piece| cuts(tree.first_rank(piece))).await {
        tree.ranks(mirror).for_each(|owner| channel.send(owner, cuts.blocks(work)(owner)));
    }
    channel.receive(tree.first_rank(mirror), out);
    channel.settle(0, 0).await;
}

/// One rank's place in the butterfly over the slots of the reduction tree.
#[derive(Clone, Copy)]
pub struct Butterfly {
    pub tree: Tree,
    pub slot: u32,
    root: u32,
}

impl Butterfly {
    /// `root` acts for its slot.
    pub fn new(channel: &impl Channel, root: u32) -> Self {
        let tree = Tree::new(channel.size());
        Self { tree, slot: tree.slot(channel.rank()), root }
    }

    pub fn peer(self, level: u32) -> u32 {
        agent(self.tree.ranks(self.slot ^ 1 << level), self.root)
    }

    /// The peer at `level`, the pieces of `whole` that this slot keeps there, and those that the peer keeps.
    pub fn halves<'a>(self, level: u32, whole: Buffer<'a>, cuts: impl Cuts) -> (u32, Buffer<'a>, Buffer<'a>) {
        let width = self.tree.slots() >> (level + 1);
        let own = self.slot.reverse_bits() >> (u32::BITS - 1 - level);
        let half = |half: u32| cuts.parts(whole, half * width..(half + 1) * width);
        (self.peer(level), half(own), half(own ^ 1))
    }

    /// Reduces the two ranks of a slot into `work` on one of them. Returns the slot's data, or `None` on the other.
    pub async fn pair_up<'a>(
        self,
        channel: &impl Channel,
        reducer: Reducer<'_>,
        input: Buffer<'a>,
        work: Buffer<'a>,
    ) -> Option<Buffer<'a>> {
        let Some(mate) = self.tree.mate(channel.rank()) else { return Some(input) };
        if mate == agent(self.tree.ranks(self.slot), self.root) {
            channel.send(mate, input);
            channel.settle(0, 0).await;
            return None;
        }
        Step::with(channel, mate, input, work).receive(channel, reducer, mate).await;
        Some(work)
    }

    /// The reverse of [`Self::pair_up`] with rank 0 as the root: both ranks of a slot get its `result`.
    pub async fn share(self, channel: &impl Channel, result: Buffer<'_>) {
        match self.tree.mate(channel.rank()) {
            Some(mate) if mate < channel.rank() => channel.receive(mate, result),
            Some(mate) => channel.send(mate, result),
            None => {}
        }
        channel.settle(0, 0).await;
    }

    /// Leaves this slot's piece reduced in `work`, which may be `input`. Returns whether this rank acts for its slot.
    pub async fn reduce_scatter(
        self,
        channel: &impl Channel,
        reducer: Reducer<'_>,
        input: Buffer<'_>,
        work: Buffer<'_>,
        cuts: impl Cuts,
    ) -> bool {
        let Some(mut partial) = self.pair_up(channel, reducer, input, work).await else { return false };
        for level in 0..self.tree.depth {
            let (peer, own, theirs) = self.halves(level, partial, cuts);
            channel.send(peer, theirs);
            Step::with(channel, peer, own, self.halves(level, work, cuts).1).receive(channel, reducer, peer).await;
            partial = work;
        }
        channel.settle(0, 0).await;
        true
    }
}
