//! Combining partial results, for predefined and users' operations alike.

use muster_datatype::{Buffer, Reducer};

use crate::channel::{ANY, Channel, Fold};
use crate::rest::{Rest, steps};
use crate::scratch::Scratch;
use crate::tree::Tree;

/// Whether two buffers of one layout are the same memory.
#[inline]
pub(crate) fn same(a: Buffer, b: Buffer) -> bool {
    a.base() == b.base()
}

/// Leaves a result in `out`, where it may be already.
#[inline]
pub(crate) fn deliver(result: Buffer, out: Buffer) {
    if !same(result, out) {
        out.copy_from(result);
    }
}

/// A reduction over one rank.
#[cold]
pub(crate) fn alone(input: Buffer, out: Buffer) -> Rest<'static> {
    deliver(input, out);
    Rest::Posted
}

/// `out = other op local`, or `local op other`, where `out` may be `local`.
#[derive(Clone, Copy)]
pub(crate) struct Step<'a> {
    pub local: Buffer<'a>,
    pub out: Buffer<'a>,
    pub other_left: bool,
}

impl<'a> Step<'a> {
    /// The step with the ranks that `peer` stands for, which are all on one side of this rank.
    #[inline]
    pub fn with(channel: &impl Channel, peer: u32, local: Buffer<'a>, out: Buffer<'a>) -> Self {
        Self { local, out, other_left: peer < channel.rank() }
    }

    #[inline(always)]
    fn as_fold(self, reducer: Reducer) -> Option<Fold> {
        let (kernel, first) = (reducer.kernel()?, self.out.datatype().true_lower_bound());
        let [local, out] = [self.local, self.out].map(|gap_free| gap_free.base().wrapping_offset(first));
        Some(Fold { kernel, local, out, bytes: self.out.len(), incoming_left: self.other_left })
    }

    /// Takes the other operand from scratch memory, which it may overwrite.
    fn apply(self, reducer: Reducer, other: Buffer) {
        if self.out.count() == 0 {
        } else if let (Some(fold), Some(start)) = (self.as_fold(reducer), other.contiguous()) {
            // SAFETY: the three buffers have one gap-free layout, of `fold.bytes`.
            unsafe { fold.apply(0, std::slice::from_raw_parts(start, fold.bytes)) }
        } else if self.other_left {
            deliver(self.local, self.out);
            reducer.apply(other, self.out);
        } else {
            reducer.apply(self.local, other);
            self.out.copy_from(other);
        }
    }

    /// Takes the other operand from a message. Sends may still be open afterwards.
    #[inline]
    pub async fn receive(self, channel: &impl Channel, reducer: Reducer<'_>, from: u32) {
        if let Some(fold) = self.as_fold(reducer) {
            channel.receive_fold(from, fold);
            return channel.settle(ANY, 0).await;
        }
        let mut scratch = Scratch::default();
        let other = scratch.like(self.out);
        channel.receive(from, other);
        channel.settle(ANY, 0).await;
        self.apply(reducer, other);
    }
}

/// Reduces `input` with one message from every other rank. With a single peer and a kernel, that is one step.
#[inline(always)]
pub(crate) fn from_all<'a>(
    channel: &'a impl Channel,
    reducer: Reducer<'a>,
    input: Buffer<'a>,
    out: Buffer<'a>,
) -> Rest<'a> {
    let peer = channel.rank() ^ 1;
    if channel.size() == 2
        && let Some(fold) = Step::with(channel, peer, input, out).as_fold(reducer)
    {
        channel.receive_fold(peer, fold);
        return Rest::Posted;
    }
    steps(along_tree(channel, reducer, input, out))
}

/// The [`Tree`]'s slots are visited in the order `own ^ 1`, `own ^ 2`, ..., so no two ranks call on the same peer at once and each
/// subtree is finished before the next is begun. Finished subtrees wait on a stack, whose bottom is `out`.
async fn along_tree(channel: &impl Channel, reducer: Reducer<'_>, input: Buffer<'_>, out: Buffer<'_>) {
    let tree = Tree::new(channel.size());
    let own = tree.slot(channel.rank());
    let mut scratch = Scratch::default();
    let above = scratch.several_like(out, (channel.size() - 1).ilog2());
    let (mut bottom, mut top) = (input, 0);
    let mut onto = |top: u32, other_left| match top {
        0 => Step { local: std::mem::replace(&mut bottom, out), out, other_left },
        _ => Step { local: above(top - 1), out: above(top - 1), other_left },
    };
    if let Some(mate) = tree.mate(channel.rank()) {
        onto(0, mate < channel.rank()).receive(channel, reducer, mate).await;
    }
    for visit in 1..tree.slots() {
        let ranks = tree.ranks(own ^ visit);
        let later_is_left = |level: u32| own >> level & 1 == 1;
        let joins_top = visit % 2 == 1 && ranks.len() == 1;
        if !joins_top {
            channel.receive(ranks.start, above(top));
            channel.settle(ANY, 0).await;
            top += 1;
        }
        if joins_top || ranks.len() == 2 {
            onto(top, joins_top && later_is_left(0)).receive(channel, reducer, ranks.end - 1).await;
        }
        for level in u32::from(joins_top)..visit.trailing_ones() {
            top -= 1;
            onto(top, later_is_left(level)).apply(reducer, above(top));
        }
    }
    channel.settle(0, 0).await;
}
