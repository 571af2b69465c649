//! Moves frames between processes: reliably, and in order between one pair of processes on one lane.
//!
//! A frame is a fixed [`Head`] and a payload. What heads mean is the engine's business; nothing here knows
//! communicators, matching or datatypes, and nothing blocks except [`Doorbell::sleep`].

mod link;
pub mod shm;
pub mod stream;

pub use link::{Inlet, Network, Outlet};
pub use shm::{Doorbell, Kept, Payload, Shared};
pub use stream::{Contact, ProcessId, Streams};

/// A process as this one numbers it. The ranks of its own job come first.
pub type Peer = u32;

/// How many independent streams join each pair of processes, so that threads need not share one.
pub const LANES: usize = 8;

/// Every fragment of a message but the last is a multiple of this, so that none splits an element of a reduction.
pub const FRAGMENT_UNIT: usize = 64;

/// The part of a frame that the engine fills in and the transport only carries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Head {
    pub kind: u8,
    pub context: u64,
    pub source: i32,
    pub tag: i32,
    pub word: u64,
}

/// What a receiver tells [`Inlet::poll`] after each frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Continue,
    /// Leave further frames where they are until the next poll.
    Pause,
}
