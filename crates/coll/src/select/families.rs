//! The collectives and their algorithms as values, for listings, tools and tests.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use muster_base::param::{Entry, Source, coll as param};

use super::file::FileRule;
use super::{Algorithm, Decision, Shape, Traits, decide};

#[repr(align(64))]
pub(crate) struct State {
    pub(super) file: OnceLock<Vec<FileRule>>,
    pub(super) calls: [AtomicU64; 8],
    pub(super) refusal_reported: AtomicBool,
}

pub(crate) trait Counted {
    fn state() -> &'static State;
}

pub struct Family {
    pub name: &'static str,
    /// The parameter that forces an algorithm.
    pub parameter: &'static Entry,
    pub algorithms: Vec<Member>,
    pub decide: fn(Shape) -> Decision,
    pub(super) state: &'static State,
}

pub struct Member {
    pub name: &'static str,
    pub traits: Traits,
    /// How often this process has run it, also as a part of another collective.
    pub calls: &'static AtomicU64,
}

impl Family {
    fn of<A: Algorithm>(name: &'static str) -> Self {
        let member = |a: &A| Member { name: a.name(), traits: a.traits(), calls: &A::state().calls[a.index()] };
        let algorithms = A::ALL.iter().map(member).collect();
        Self { name, parameter: &A::parameter().entry, algorithms, decide: decide::<A>, state: A::state() }
    }

    /// Takes `MPI_Alltoall` for `alltoall`. The error lists the names.
    pub fn named(name: &str) -> Result<Self, String> {
        let short = name.to_ascii_lowercase().trim_start_matches("mpi_").replace("alltoallw", "alltoallv");
        families().into_iter().find(|family| family.name == short).ok_or_else(|| {
            let names = Vec::from_iter(families().iter().map(|family| family.name));
            format!("{name:?} is not one of the collectives with several algorithms: {}", names.join(", "))
        })
    }

    /// Whether the choice can depend on the size of a call.
    pub fn has_sizes(&self) -> bool {
        !matches!(self.name, "alltoallv" | "barrier")
    }

    /// The position of an algorithm. The error lists the names.
    pub fn algorithm(&self, name: &str) -> Result<usize, String> {
        let names = Vec::from_iter(self.algorithms.iter().map(|member| member.name));
        let found = names.iter().position(|own| own.eq_ignore_ascii_case(name));
        found.ok_or_else(|| format!("{} has no algorithm {name:?}, only {}", self.name, names.join(", ")))
    }

    /// A knob's name without that of its collective and algorithm.
    pub fn short_name(&self, algorithm: usize, knob: &'static Entry) -> &'static str {
        &knob.name[format!("coll_{}_{}_", self.name, self.algorithms[algorithm].name).len()..]
    }
}

macro_rules! families {
    ($($family:ident = $name:literal),+) => {
        $(impl Counted for param::$family {
            #[inline]
            fn state() -> &'static State {
                static STATE: State = State {
                    file: OnceLock::new(),
                    calls: [const { AtomicU64::new(0) }; _],
                    refusal_reported: AtomicBool::new(false),
                };
                &STATE
            }
        })+

        /// Every collective that has more than one algorithm.
        pub fn families() -> Vec<Family> {
            vec![$(Family::of::<param::$family>($name)),+]
        }
    };
}

families! {
    Allgather = "allgather", Allgatherv = "allgatherv", Allreduce = "allreduce", Alltoall = "alltoall",
    Alltoallv = "alltoallv", Barrier = "barrier", Bcast = "bcast", Exscan = "exscan", Gather = "gather",
    Reduce = "reduce", ReduceScatter = "reduce_scatter", ReduceScatterBlock = "reduce_scatter_block", Scan = "scan",
    Scatter = "scatter"
}

/// A line for each knob that has been set in vain: its collective has run, but only by other algorithms.
pub fn unread_knobs() -> Vec<String> {
    let mut lines = Vec::new();
    for family in families() {
        let (ran, idle): (Vec<_>, Vec<_>) = family.algorithms.iter().partition(|it| it.calls.load(Relaxed) > 0);
        for member in idle.iter().filter(|_| !ran.is_empty()) {
            lines.extend(member.traits.each_knob().filter(|knob| knob.source() != Source::Default).map(|knob| {
                let used = Vec::from_iter(ran.iter().map(|member| member.name)).join(" and ");
                let (source, forcing) = (knob.source(), family.parameter.name);
                format!(
                    "{} (from {source}) had no effect, since {} used {used}; set {forcing} to {}",
                    knob.name, family.name, member.name
                )
            }));
        }
    }
    lines
}
