//! Choosing an algorithm: a forced one if it can serve the call, else the first rule that fits.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use muster_base::param::Entry;
use muster_base::param::coll::{self as param, Forcible};
use muster_datatype::Reducer;

use crate::Channel;

pub(crate) const KIB: usize = 1 << 10;

/// What a choice may depend on. Every rank of a call has the same shape.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub ranks: u32,
    /// One block's for allgather, alltoall, gather and scatter; the average block's for allgatherv and reduce-scatter;
    /// 0 for alltoallv and barrier; else the whole buffer's.
    pub bytes: usize,
    pub crowded: bool,
    pub commutative: bool,
}

/// An algorithm, and the calls that it gets unless an earlier rule takes them.
#[derive(Clone, Copy, Debug)]
pub struct Rule<A> {
    pub algorithm: A,
    pub most_ranks: u32,
    pub most_bytes: usize,
    pub only_crowded: bool,
}

pub(crate) const fn rule<A>(algorithm: A) -> Rule<A> {
    Rule { algorithm, most_ranks: u32::MAX, most_bytes: usize::MAX, only_crowded: false }
}

impl<A: Copy> Rule<A> {
    pub(crate) const fn ranks(self, most_ranks: u32) -> Self {
        Self { most_ranks, ..self }
    }

    pub(crate) const fn bytes(self, most_bytes: usize) -> Self {
        Self { most_bytes, ..self }
    }

    pub(crate) const fn crowded(self) -> Self {
        Self { only_crowded: true, ..self }
    }

    #[inline]
    fn fits(&self, shape: Shape) -> bool {
        shape.ranks <= self.most_ranks && shape.bytes <= self.most_bytes && (shape.crowded || !self.only_crowded)
    }
}

/// What an algorithm declares about itself.
#[derive(Clone, Copy, Debug)]
pub struct Traits {
    pub needs_commutative: bool,
    /// Whether it follows the order of reduction that all defaults share.
    pub keeps_bits: bool,
    pub knobs: &'static [&'static Entry],
}

impl Traits {
    pub(crate) const PLAIN: Self = Self { needs_commutative: false, keeps_bits: true, knobs: &[] };
    pub(crate) const ROTATES_OPERANDS: Self = Self { needs_commutative: true, keeps_bits: false, knobs: &[] };

    pub(crate) const fn knobs(knobs: &'static [&'static Entry]) -> Self {
        Self { knobs, ..Self::PLAIN }
    }
}

/// The algorithms of one collective.
pub(crate) trait Algorithm: Forcible + Counted {
    /// The last rule fits every call. No rule names an algorithm that has a precondition or changes the bits.
    const RULES: &[Rule<Self>];

    fn traits(self) -> Traits {
        Traits::PLAIN
    }

    #[inline(always)]
    fn choose(channel: &impl Channel, bytes: usize) -> Self {
        choose(channel, bytes, || true)
    }

    #[inline(always)]
    fn choose_for(channel: &impl Channel, bytes: usize, reducer: Reducer) -> Self {
        choose(channel, bytes, || reducer.is_commutative())
    }
}

#[inline(always)]
fn choose<A: Algorithm>(channel: &impl Channel, bytes: usize, commutative: impl Fn() -> bool) -> A {
    let shape = Shape { ranks: channel.size(), bytes, crowded: channel.crowded(), commutative: true };
    let algorithm = match A::parameter().get() {
        None => A::RULES[first_fit::<A>(shape)].algorithm,
        Some(_) => choose_forced(Shape { commutative: commutative(), ..shape }, channel.rank()),
    };
    // No locked instruction on the fast path: threads that race here may lose a count.
    let calls = &A::state().calls[algorithm.index()];
    calls.store(calls.load(Relaxed) + 1, Relaxed);
    algorithm
}

#[inline(always)]
fn first_fit<A: Algorithm>(shape: Shape) -> usize {
    A::RULES.iter().position(|rule| rule.fits(shape)).unwrap_or(A::RULES.len() - 1)
}

#[cold]
fn choose_forced<A: Algorithm>(shape: Shape, rank: u32) -> A {
    let decision = decide::<A>(shape);
    if let Some(refused) = decision.refused
        && !A::state().refusal_reported.swap(true, Relaxed)
        && rank == 0
    {
        let (parameter, used) = (&A::parameter().entry, A::ALL[decision.algorithm].name());
        eprintln!(
            "muster: {} is {refused} (from {}), which needs a commutative operation; calls without one use {used}",
            parameter.name,
            parameter.source()
        );
    }
    A::ALL[decision.algorithm]
}

/// The algorithm for a call, and why.
#[derive(Clone, Copy, Debug)]
pub struct Decision {
    /// A position in [`Family::algorithms`].
    pub algorithm: usize,
    /// The built-in rule that chose it, unless it was forced.
    pub rule: Option<Rule<()>>,
    /// A forced algorithm that cannot serve the call.
    pub refused: Option<&'static str>,
}

fn decide<A: Algorithm>(shape: Shape) -> Decision {
    match A::parameter().get() {
        Some(forced) if shape.commutative || !forced.traits().needs_commutative => {
            Decision { algorithm: forced.index(), rule: None, refused: None }
        }
        refused => {
            let Rule { algorithm, most_ranks, most_bytes, only_crowded } = A::RULES[first_fit::<A>(shape)];
            let rule = Some(Rule { algorithm: (), most_ranks, most_bytes, only_crowded });
            Decision { algorithm: algorithm.index(), rule, refused: refused.map(A::name) }
        }
    }
}

#[repr(align(64))]
pub(crate) struct State {
    calls: [AtomicU64; 7],
    refusal_reported: AtomicBool,
}

pub(crate) trait Counted {
    fn state() -> &'static State;
}

/// A collective's algorithms, as listings, tools and tests see them.
pub struct Family {
    pub name: &'static str,
    /// The parameter that forces an algorithm.
    pub parameter: &'static Entry,
    pub algorithms: Vec<Member>,
    pub decide: fn(Shape) -> Decision,
}

pub struct Member {
    pub name: &'static str,
    pub traits: Traits,
    /// How often this process has run it, also as a part of another collective.
    pub calls: &'static AtomicU64,
}

fn family<A: Algorithm>(name: &'static str) -> Family {
    let member = |a: &A| Member { name: a.name(), traits: a.traits(), calls: &A::state().calls[a.index()] };
    Family {
        name,
        parameter: &A::parameter().entry,
        algorithms: A::ALL.iter().map(member).collect(),
        decide: decide::<A>,
    }
}

macro_rules! families {
    ($($family:ident = $name:literal),+) => {
        $(impl Counted for param::$family {
            #[inline]
            fn state() -> &'static State {
                static STATE: State =
                    State { calls: [const { AtomicU64::new(0) }; _], refusal_reported: AtomicBool::new(false) };
                &STATE
            }
        })+

        /// Every collective that has more than one algorithm.
        pub fn families() -> Vec<Family> {
            vec![$(family::<param::$family>($name)),+]
        }
    };
}

families! {
    Allgather = "allgather", Allgatherv = "allgatherv", Allreduce = "allreduce", Alltoall = "alltoall",
    Alltoallv = "alltoallv", Barrier = "barrier", Bcast = "bcast", Gather = "gather", Reduce = "reduce",
    ReduceScatter = "reduce_scatter", Scan = "scan", Scatter = "scatter"
}
