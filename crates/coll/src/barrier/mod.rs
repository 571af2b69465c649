mod bruck;
mod direct;
mod tree;

use muster_base::param::Entry;
use muster_base::param::coll::Barrier::{self, *};
use muster_base::param::coll::{BARRIER_BRUCK_RADIX, BARRIER_TREE_RADIX};

use crate::Channel;
use crate::rest::steps;
use crate::select::{Algorithm, Rule, Traits, rule};

impl Algorithm for Barrier {
    const RULES: &[Rule<Self>] = &[
        rule(Direct).ranks(6),
        rule(Direct).crowded().ranks(16),
        rule(Linear).crowded().ranks(128),
        rule(Tree).crowded(),
        rule(Bruck),
    ];

    fn traits(self) -> Traits {
        static BRUCK: [&Entry; 1] = [&BARRIER_BRUCK_RADIX.entry];
        static TREE: [&Entry; 1] = [&BARRIER_TREE_RADIX.entry];
        match self {
            Bruck => Traits::knobs(&BRUCK),
            Tree => Traits::knobs(&TREE),
            Direct | Linear => Traits::PLAIN,
        }
    }
}

#[inline(always)]
pub fn barrier(channel: &impl Channel) -> impl Future<Output = ()> {
    match Barrier::choose(channel, 0) {
        Direct => direct::post(channel),
        Linear => steps(tree::run(channel, channel.size().max(2) as usize)),
        Bruck => steps(bruck::run(channel, BARRIER_BRUCK_RADIX.get())),
        Tree => steps(tree::run(channel, BARRIER_TREE_RADIX.get())),
    }
    .finish(channel)
}
