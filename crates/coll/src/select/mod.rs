//! Choosing an algorithm: a forced one, else the rules file's, else that of the first built-in rule that fits.
//! One that cannot serve the call is passed over, which is reported once.

mod families;
pub mod file;

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use muster_base::param::coll::Forcible;
use muster_base::param::{Entry, Param};
use muster_datatype::Reducer;

pub(crate) use self::families::Counted;
pub use self::families::{Family, Member, families, unread_knobs};
use self::file::FileRule;
use crate::Channel;

pub(crate) const KIB: usize = 1 << 10;
/// By default, the largest message that is sent before its receive is posted, or copied once for many readers.
pub(crate) const EAGER: usize = 128 * KIB;

/// Shows the user a line. Many ranks may pass it the same one.
pub static WARN: OnceLock<fn(&str)> = OnceLock::new();

/// What lies between the ranks of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Medium {
    /// One host, with a core for each rank.
    Shared,
    /// One host, where ranks share cores.
    Crowded,
    /// A host for each rank.
    Network,
    /// Several hosts, some with several ranks.
    Cluster,
}

impl Medium {
    pub const ALL: [Self; 4] = [Self::Shared, Self::Crowded, Self::Network, Self::Cluster];

    pub fn name(self) -> &'static str {
        ["shared", "crowded", "network", "cluster"][self as usize]
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|medium| medium.name().eq_ignore_ascii_case(name))
    }

    #[inline(always)]
    pub fn of(channel: &impl Channel) -> Self {
        Self::among(channel.size(), channel.hosts().map_or(1, |hosts| hosts.count()), channel.crowded())
    }

    #[inline(always)]
    pub fn among(ranks: u32, hosts: u32, crowded: bool) -> Self {
        match hosts {
            1 if crowded => Self::Crowded,
            1 => Self::Shared,
            _ if hosts == ranks => Self::Network,
            _ => Self::Cluster,
        }
    }
}

/// What a choice may depend on. Every rank of a call has the same shape.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub ranks: u32,
    /// One block's for allgather, alltoall, gather, scatter and reduce_scatter_block; the average block's for
    /// allgatherv and reduce_scatter; 0 for alltoallv and barrier; else the whole buffer's.
    pub bytes: usize,
    pub medium: Medium,
    pub commutative: bool,
}

/// An algorithm, and the calls that it gets unless an earlier rule takes them.
#[derive(Clone, Copy, Debug)]
pub struct Rule<A> {
    pub algorithm: A,
    pub limits: Limits,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub most_ranks: u32,
    pub most_bytes: usize,
    /// A bit for each [`Medium`].
    media: u8,
}

impl Limits {
    pub fn allows(self, medium: Medium) -> bool {
        self.media >> medium as u8 & 1 == 1
    }
}

pub(crate) const fn rule<A>(algorithm: A) -> Rule<A> {
    Rule { algorithm, limits: Limits { most_ranks: u32::MAX, most_bytes: usize::MAX, media: u8::MAX } }
}

impl<A: Copy> Rule<A> {
    pub(crate) const fn ranks(mut self, most: u32) -> Self {
        self.limits.most_ranks = most;
        self
    }

    pub(crate) const fn bytes(mut self, most: usize) -> Self {
        self.limits.most_bytes = most;
        self
    }

    pub(crate) const fn on(mut self, medium: Medium) -> Self {
        self.limits.media = 1 << medium as u8;
        self
    }

    pub(crate) const fn on_one_host(mut self) -> Self {
        self.limits.media = 1 << Medium::Shared as u8 | 1 << Medium::Crowded as u8;
        self
    }
}

/// What an algorithm declares about itself.
#[derive(Clone, Copy, Debug)]
pub struct Traits {
    pub needs_commutative: bool,
    /// Whether it follows the order of reduction that all defaults share.
    pub keeps_bits: bool,
    pub knobs: [Option<&'static Entry>; 2],
}

impl Traits {
    pub(crate) const PLAIN: Self = Self { needs_commutative: false, keeps_bits: true, knobs: [None; 2] };
    pub(crate) const REORDERS: Self = Self { needs_commutative: true, keeps_bits: false, ..Self::PLAIN };

    pub(crate) fn knob(mut self, knob: &'static Param<usize>) -> Self {
        self.knobs[usize::from(self.knobs[0].is_some())] = Some(&knob.entry);
        self
    }

    pub fn each_knob(self) -> impl Iterator<Item = &'static Entry> {
        self.knobs.into_iter().flatten()
    }
}

/// The values that a rule in a file gives its algorithm's knobs. The others come from their parameters.
#[derive(Clone, Copy, Debug, Default)]
pub struct Knobs(pub &'static [(&'static Entry, u64)]);

impl Knobs {
    pub fn given(self, knob: &Entry) -> Option<u64> {
        self.0.iter().find(|(entry, _)| std::ptr::eq(*entry, knob)).map(|&(_, value)| value)
    }

    pub(crate) fn get(self, knob: &Param<usize>) -> usize {
        self.given(&knob.entry).map_or_else(|| knob.get(), |value| value as usize)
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
    fn choose(channel: &impl Channel, bytes: usize) -> (Self, Knobs) {
        choose(channel, bytes, true)
    }

    #[inline(always)]
    fn choose_for(channel: &impl Channel, bytes: usize, reducer: Reducer) -> (Self, Knobs) {
        choose(channel, bytes, reducer.is_commutative())
    }
}

#[inline(always)]
fn choose<A: Algorithm>(channel: &impl Channel, bytes: usize, commutative: bool) -> (A, Knobs) {
    let choice = if A::parameter().get().is_none() && A::state().file.get().is_none() {
        (built_in::<A>(channel.size(), bytes, || Medium::of(channel)).algorithm, Knobs::default())
    } else {
        choose_as_told(channel, bytes, commutative)
    };
    // No locked instruction on the fast path: threads that race here may lose a count.
    let calls = &A::state().calls[choice.0.index()];
    calls.store(calls.load(Relaxed) + 1, Relaxed);
    choice
}

#[inline(always)]
fn built_in<A: Algorithm>(ranks: u32, bytes: usize, medium: impl Fn() -> Medium) -> Rule<A> {
    for &rule in A::RULES {
        let Limits { most_ranks, most_bytes, media } = rule.limits;
        if ranks <= most_ranks && bytes <= most_bytes && (media == u8::MAX || rule.limits.allows(medium())) {
            return rule;
        }
    }
    unreachable!("the last rule fits every call")
}

#[inline(never)]
fn choose_as_told<A: Algorithm>(channel: &impl Channel, bytes: usize, commutative: bool) -> (A, Knobs) {
    let decision = decide::<A>(Shape { ranks: channel.size(), bytes, medium: Medium::of(channel), commutative });
    if let Some((refused, origin)) = decision.refused
        && !A::state().refusal_reported.swap(true, Relaxed)
        && let Some(warn) = WARN.get()
    {
        let refused = A::ALL[refused].name();
        warn(&format!(
            "{origin} asks for {refused}, which needs a commutative operation; calls without one get the next choice"
        ));
    }
    (A::ALL[decision.algorithm], decision.knobs)
}

/// The algorithm for a call, and why. Algorithms are positions in [`Family::algorithms`].
#[derive(Clone, Copy, Debug)]
pub struct Decision {
    pub algorithm: usize,
    pub knobs: Knobs,
    pub origin: Origin,
    /// An algorithm that was asked for, but cannot serve the call.
    pub refused: Option<(usize, Origin)>,
}

#[derive(Clone, Copy, Debug)]
pub enum Origin {
    Forced(&'static Entry),
    File(&'static FileRule),
    BuiltIn(Limits),
}

impl std::fmt::Display for Origin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match *self {
            Self::Forced(parameter) => write!(f, "{} (from {})", parameter.name, parameter.source()),
            Self::File(rule) => write!(f, "line {} of {}", rule.line, file::path()),
            Self::BuiltIn(limits) => {
                let media = Medium::ALL.iter().filter(|&&medium| limits.allows(medium)).map(|medium| medium.name());
                let conditions = [
                    (limits.most_ranks < u32::MAX).then(|| format!("up to {} ranks", limits.most_ranks)),
                    (limits.most_bytes < usize::MAX).then(|| format!("up to {} bytes", limits.most_bytes)),
                    (limits.media < u8::MAX).then(|| Vec::from_iter(media).join(" or ")),
                ];
                match Vec::from_iter(conditions.into_iter().flatten()).join(", ").as_str() {
                    "" => write!(f, "the built-in rule for calls that no other takes"),
                    conditions => write!(f, "the built-in rule for {conditions}"),
                }
            }
        }
    }
}

fn decide<A: Algorithm>(shape: Shape) -> Decision {
    let forced = A::parameter().get().map(|it| (it.index(), Knobs::default(), Origin::Forced(&A::parameter().entry)));
    let rule = A::state().file.get().and_then(|rules| rules.iter().find(|rule| rule.fits(shape)));
    let filed =
        rule.and_then(|rule| rule.algorithm.map(|algorithm| (algorithm, Knobs(&rule.knobs), Origin::File(rule))));
    let mut refused = None;
    for (algorithm, knobs, origin) in forced.into_iter().chain(filed) {
        if shape.commutative || !A::ALL[algorithm].traits().needs_commutative {
            return Decision { algorithm, knobs, origin, refused };
        }
        refused = refused.or(Some((algorithm, origin)));
    }
    let Rule { algorithm, limits } = built_in::<A>(shape.ranks, shape.bytes, || shape.medium);
    Decision { algorithm: algorithm.index(), knobs: Knobs::default(), origin: Origin::BuiltIn(limits), refused }
}
