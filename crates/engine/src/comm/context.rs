//! The number that keeps one communicator's messages from another's.

use std::hash::{DefaultHasher, Hash, Hasher};

use muster_transport::LANES;

/// Set in the messages of collective calls. Below it is the lane, and above it the identity.
const COLLECTIVE: u64 = LANES as u64;
const IDENTITY: u32 = COLLECTIVE.ilog2() + 1;
/// How many bits of the identity count one process's contexts. The rest hold its rank.
const SERIAL_BITS: u32 = 36;

/// Agreed by a communicator's members, and sent between them as its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Context(pub u64);

impl Context {
    pub const WORLD: Self = Self(1 << IDENTITY);
    pub const ALONE: Self = Self(2 << IDENTITY);

    /// Unique within a job by construction. The job's random id sets it apart from those of other jobs.
    pub(crate) fn minted(job: u64, rank: u32, serial: u64, lane: usize) -> Self {
        Self(job.wrapping_add(u64::from(rank) << SERIAL_BITS | serial) << IDENTITY | lane as u64)
    }

    /// A context on the same lane that processes reach without talking, for traffic aside from a communicator's own.
    pub fn derived(self, purpose: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        (self, purpose).hash(&mut hasher);
        Self(hasher.finish() << IDENTITY | self.lane() as u64)
    }

    pub(crate) fn lane(self) -> usize {
        self.0 as usize % LANES
    }

    #[inline(always)]
    pub(crate) fn collective(self) -> u64 {
        self.0 | COLLECTIVE
    }

    pub(crate) fn of_message(number: u64) -> Self {
        Self(number & !COLLECTIVE)
    }

    pub(crate) fn is_collective(number: u64) -> bool {
        number & COLLECTIVE != 0
    }
}
