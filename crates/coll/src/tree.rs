//! The trees that algorithms walk.

use std::iter::successors;
use std::ops::Range;

use crate::channel::wrap;

/// The one tree over rank order that every reduction follows, so that its bits depend on the number of ranks alone.
///
/// It is a perfect binary tree over a power of two of *slots*. The first slots hold two ranks each, and the rest one:
///
/// ```text
/// 6 ranks:  ((0 1) (2 3)) (4 5)      slots: (0 1), (2 3), 4, 5
/// ```
#[derive(Clone, Copy)]
pub(crate) struct Tree {
    /// The levels above the slots.
    pub depth: u32,
    pairs: u32,
}

impl Tree {
    #[inline]
    pub fn new(size: u32) -> Self {
        let depth = size.ilog2();
        Self { depth, pairs: size - (1 << depth) }
    }

    #[inline]
    pub fn slots(self) -> u32 {
        1 << self.depth
    }

    #[inline]
    pub fn slot(self, rank: u32) -> u32 {
        rank - self.pairs.min(rank.div_ceil(2))
    }

    #[inline]
    pub fn first_rank(self, slot: u32) -> u32 {
        slot + self.pairs.min(slot)
    }

    #[inline]
    pub fn ranks(self, slot: u32) -> Range<u32> {
        self.first_rank(slot)..self.first_rank(slot + 1)
    }

    /// The other rank in the slot of `rank`.
    #[inline]
    pub fn mate(self, rank: u32) -> Option<u32> {
        (rank < 2 * self.pairs).then_some(rank ^ 1)
    }

    /// The ranks under the ancestor of `rank` at `level`: 0 is the rank itself, and 1 its slot.
    pub fn subtree(self, rank: u32, level: u32) -> Range<u32> {
        let Some(above_slots) = level.checked_sub(1) else { return rank..rank + 1 };
        let first = self.slot(rank) >> above_slots << above_slots;
        self.first_rank(first)..self.first_rank(first + (1 << above_slots))
    }

    /// The place of `rank` when every subtree is represented by its [`agent`].
    pub fn branch(self, rank: u32, root: u32) -> Branch {
        let agent_at = |level| agent(self.subtree(rank, level), root);
        let height = (1..=self.depth + 1).take_while(|&level| agent_at(level) == rank).count() as u32;
        let parent = (rank != root).then(|| agent_at(height + 1));
        Branch { tree: self, rank, height, parent, ranks: self.subtree(rank, height) }
    }
}

/// The rank that acts for a run of ranks: the root if it is among them, else the first.
#[inline]
pub(crate) fn agent(ranks: Range<u32>, root: u32) -> u32 {
    if ranks.contains(&root) { root } else { ranks.start }
}

/// One rank's place in the binomial tree whose subtrees are those of [`Tree`], and so are runs of ranks.
pub(crate) struct Branch {
    tree: Tree,
    rank: u32,
    height: u32,
    pub parent: Option<u32>,
    /// This rank and all below it.
    pub ranks: Range<u32>,
}

impl Branch {
    /// The subtree of each child, smallest first. The child is its first rank.
    pub fn children(&self) -> impl DoubleEndedIterator<Item = Range<u32>> + use<> {
        let Self { tree, rank, height, .. } = *self;
        let sibling = move |level| {
            let (own, both) = (tree.subtree(rank, level), tree.subtree(rank, level + 1));
            if own.start == both.start { own.end..both.end } else { both.start..own.start }
        };
        (0..height).map(sibling).filter(|ranks| !ranks.is_empty())
    }
}

/// One rank's place in the k-nomial tree under `root`: its parent, and its children with the largest subtree first.
pub(crate) fn knomial(
    rank: u32,
    size: u32,
    root: u32,
    radix: usize,
) -> (Option<u32>, impl Iterator<Item = u32> + Clone) {
    let (place, radix) = (u64::from(wrap(rank, size - root, size)), radix as u64);
    let to_rank = move |place: u64| wrap(place as u32, root, size);
    let mut width = 1;
    while width < u64::from(size) && place.is_multiple_of(width * radix) {
        width *= radix;
    }
    let parent = (place > 0).then(|| to_rank(place - place % (width * radix)));
    let strides = successors(Some(width / radix), move |stride| Some(stride / radix)).take_while(|&stride| stride > 0);
    let level =
        move |stride| (1..radix).map(move |digit| place + digit * stride).take_while(move |&at| at < size.into());
    (parent, strides.flat_map(level).map(to_rank))
}

/// How many segments a rank of a pipeline may have on their way to one peer.
pub(crate) const AHEAD: usize = 4;

/// One rank's place in the tree under `root` in which every rank has `fanout` children, as far as there are any.
pub(crate) fn heap(rank: u32, size: u32, root: u32, fanout: usize) -> (Option<u32>, impl Iterator<Item = u32> + Clone) {
    let place = wrap(rank, size - root, size) as usize;
    let to_rank = move |place: usize| wrap(place as u32, root, size);
    let parent = place.checked_sub(1).map(|before| to_rank(before / fanout));
    (parent, (place * fanout + 1..size as usize).take(fanout).map(to_rank))
}

/// The powers of `radix` below `size`.
#[inline]
pub(crate) fn powers(radix: usize, size: u32) -> impl Iterator<Item = u32> + Clone {
    successors(Some(1u32), move |power| power.checked_mul(radix as u32)).take_while(move |&power| power < size)
}

/// The multiples of `power` below `size` that have one digit in base `radix`.
pub(crate) fn digits(power: u32, radix: usize, size: u32) -> impl Iterator<Item = u32> + Clone {
    (power..size).step_by(power as usize).take(radix - 1)
}
