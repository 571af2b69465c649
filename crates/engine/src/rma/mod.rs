//! One-sided communication.
//!
//! The members of a window that share a heap are *near* each other. They keep their locks and signals on a [`Board`]
//! in that heap. If a near member's memory is in the heap too, access to it is *direct*: loads, stores and CPU atomics,
//! complete on return. Everything else travels by the window's [`Courier`], whose serving side uses the same board,
//! so that locks and atomics hold across both paths.

mod access;
mod atomic;
mod board;
mod courier;
mod create;
mod epoch;
pub mod memory;
mod regions;

use std::sync::Arc;

use muster_base::{Result, ensure, error};
use muster_transport::shm::Mapping;

pub use access::Target;
pub use board::Lock;
pub use create::Placement;

use crate::Comm;
use board::Board;
use courier::Courier;
use epoch::{Access, Epochs};
use regions::Regions;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum Flavor {
    Create = 311,
    Allocate,
    Dynamic,
    Shared,
}

impl Flavor {
    pub fn allocates(self) -> bool {
        matches!(self, Self::Allocate | Self::Shared)
    }
}

/// One member's memory. In a dynamic window it is empty, and displacements are addresses.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    /// Null unless this process can load from it and store to it.
    pub base: *mut u8,
    pub size: usize,
    /// The bytes in one unit of displacement.
    pub unit: usize,
}

// SAFETY: a part is an address; the window's epochs order the accesses through it.
unsafe impl Send for Part {}
// SAFETY: as above.
unsafe impl Sync for Part {}

struct Member {
    part: Part,
    /// Its place on the board, if it is near.
    seat: Option<u32>,
    direct: bool,
    access: Access,
}

/// Must be ended with [`Window::close`] before it is dropped.
pub struct Window {
    comm: Comm,
    flavor: Flavor,
    members: Box<[Member]>,
    board: Arc<Board>,
    /// Absent if all access is direct.
    courier: Option<Arc<Courier>>,
    /// Present if the window is dynamic.
    regions: Option<Arc<Regions>>,
    epochs: Epochs,
    /// Whether a fence is one message to each member, in place of a flush and a barrier. The same on all members.
    marks_fences: bool,
    /// The memory of near members, where they brought their own.
    _views: Vec<Mapping>,
}

impl Window {
    /// The window's own communicator.
    #[inline(always)]
    pub fn comm(&self) -> &Comm {
        &self.comm
    }

    #[inline(always)]
    pub fn size(&self) -> u32 {
        self.members.len() as u32
    }

    pub fn flavor(&self) -> Flavor {
        self.flavor
    }

    pub fn own_part(&self) -> Part {
        self.members[self.comm.rank() as usize].part
    }

    /// A member's memory, which is given as empty if loads and stores cannot reach it. Without a rank, that of the first
    /// member that has any.
    pub fn shared_part(&self, rank: Option<u32>) -> Result<Part> {
        ensure!(self.flavor != Flavor::Dynamic, RmaFlavor, "a dynamic window has no memory to query");
        let first = || self.members.iter().position(|member| member.part.size > 0).unwrap_or(0);
        let Member { part, direct, .. } = self.members[rank.map_or_else(first, |rank| rank as usize)];
        Ok(if direct && part.size > 0 { part } else { Part { base: std::ptr::null_mut(), size: 0, ..part } })
    }

    fn regions(&self) -> Result<&Regions> {
        let not_dynamic = || error!(RmaFlavor, "the window was not made by MPI_Win_create_dynamic");
        self.regions.as_deref().ok_or_else(not_dynamic)
    }

    /// # Safety
    /// The memory stays valid until it is detached or the window is closed.
    pub unsafe fn attach(&self, base: *mut u8, size: usize) -> Result<()> {
        self.regions()?.attach(base.expose_provenance(), size)
    }

    pub fn detach(&self, base: *mut u8) -> Result<()> {
        self.regions()?.detach(base.addr())
    }

    #[inline(always)]
    fn courier(&self) -> &Courier {
        self.courier.as_deref().expect("a window that is not wholly direct has a courier")
    }
}
