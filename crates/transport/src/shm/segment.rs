//! Where everything lies in the host's shared file. All zeroes is the valid initial state, so ranks need not wait
//! for each other to start.

use std::os::fd::BorrowedFd;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU32, AtomicU64};

use muster_base::{Result, error};
use rustix::fs::{FallocateFlags, fallocate};
use rustix::mm::{MapFlags, ProtFlags, mmap};

use super::doorbell::Doorbell;
use super::pool::{BLOCK, BLOCKS};
use super::ring::Ring;
use crate::{LANES, Peer};

/// Two cache lines, since processors fetch them in pairs.
const APART: usize = 128;
/// The largest page size in use, so that areas start on a page everywhere.
const PAGE: usize = 64 << 10;
/// What the rings into one rank share, per lane.
const RING_BUDGET: usize = 512 << 10;

pub struct Segment {
    base: *mut u8,
    rank: Peer,
    size: usize,
    ring_bytes: usize,
    /// Per lane and rank: the bits of [`Segment::knocks`], then the counters of [`Segment::releases`].
    inboxes: Area,
    rings: Area,
    pools: Area,
}

/// An array in the file.
#[derive(Clone, Copy)]
struct Area {
    start: usize,
    stride: usize,
    end: usize,
}

impl Area {
    fn after(previous_end: usize, stride: usize, count: usize) -> Self {
        let (start, stride) = (previous_end.next_multiple_of(APART), stride.next_multiple_of(APART));
        Self { start, stride, end: start + stride * count }
    }
}

// SAFETY: the mapping is never removed, and it is reached only through atomics and the rings' and pools' protocols.
unsafe impl Send for Segment {}
// SAFETY: as above.
unsafe impl Sync for Segment {}

impl Segment {
    /// Maps the file for the rest of the process's life.
    pub fn map(file: BorrowedFd, rank: Peer, size: u32, crowded: bool) -> Result<&'static Self> {
        let size = size as usize;
        // Ranks that take turns on a core share its cache too.
        let longest_ring = if crowded { 8 << 10 } else { 64 << 10 };
        let ring_bytes = (RING_BUDGET / size.next_power_of_two()).clamp(1 << 10, longest_ring);
        let inboxes = Area::after(size * APART, Self::knock_bytes(size) + BLOCKS * size_of::<u32>(), LANES * size);
        let rings = Area::after(inboxes.end, Ring::footprint(ring_bytes), LANES * size * size);
        let pools = Area::after(rings.end.next_multiple_of(PAGE), BLOCKS * BLOCK, LANES * size);
        let len = pools.end;
        // Unlike ftruncate, this never shrinks a file that a quicker rank has already grown further.
        let base = fallocate(file, FallocateFlags::empty(), len as u64 - 1, 1).and_then(|()| {
            // SAFETY: a new mapping at an address of the kernel's choice.
            unsafe { mmap(null_mut(), len, ProtFlags::READ | ProtFlags::WRITE, MapFlags::SHARED, file, 0) }
        });
        let base = base.map_err(|cause| {
            error!(
                NoMem,
                "cannot map {} MiB of address space for shared memory: {cause}; check `ulimit -v` and `ulimit -f`",
                len >> 20
            )
        })?;
        Ok(Box::leak(Box::new(Self { base: base.cast(), rank, size, ring_bytes, inboxes, rings, pools })))
    }

    pub fn rank(&self) -> Peer {
        self.rank
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// Where in the file the heap may begin.
    pub(super) fn end(&self) -> usize {
        self.pools.end
    }

    fn knock_bytes(size: usize) -> usize {
        size.div_ceil(8).next_multiple_of(APART)
    }

    #[inline]
    fn at(&self, area: Area, index: usize) -> *mut u8 {
        let offset = area.start + index * area.stride;
        assert!(offset < area.end);
        self.base.wrapping_add(offset)
    }

    pub fn doorbell(&self, rank: Peer) -> &Doorbell {
        assert!((rank as usize) < self.size);
        // SAFETY: the file starts with one aligned doorbell per rank, which is an atomic.
        unsafe { &*self.base.add(rank as usize * APART).cast() }
    }

    /// A bit per sender, set when it has written to a ring that `rank` does not watch.
    pub(super) fn knocks(&self, lane: usize, rank: Peer) -> &[AtomicU64] {
        let inbox = self.at(self.inboxes, lane * self.size + rank as usize);
        // SAFETY: aligned atomics inside the mapping.
        unsafe { std::slice::from_raw_parts(inbox.cast(), self.size.div_ceil(64)) }
    }

    /// Per block of `rank`'s pool, how many fragments its readers have finished with.
    #[inline]
    pub(super) fn releases(&self, lane: usize, rank: Peer) -> &[AtomicU32; BLOCKS] {
        let inbox = self.at(self.inboxes, lane * self.size + rank as usize);
        // SAFETY: aligned atomics inside the mapping.
        unsafe { &*inbox.add(Self::knock_bytes(self.size)).cast() }
    }

    #[inline]
    pub(super) fn pool(&self, lane: usize, rank: Peer) -> *mut u8 {
        self.at(self.pools, lane * self.size + rank as usize)
    }

    pub(super) fn ring(&self, lane: usize, from: Peer, to: Peer) -> Ring {
        let memory = self.at(self.rings, (lane * self.size + to as usize) * self.size + from as usize);
        // SAFETY: the area's stride is the ring's footprint, and the mapping is never removed.
        unsafe { Ring::new(memory, self.ring_bytes) }
    }

    /// The longest payload that fits in a ring.
    pub(super) fn ring_payload(&self) -> usize {
        Ring::longest_payload(self.ring_bytes)
    }
}
