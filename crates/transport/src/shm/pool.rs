//! A sender's memory for payloads too long for a ring.
//!
//! Fragments are cut one after another from a block. A block is free again when its readers have released as many
//! fragments as the sender issued. Blocks are used in turn, since writing is quicker once a block has left its
//! reader's private cache. Where ranks share cores that cache is the writer's too, so the lowest free block is taken.

use std::sync::atomic::Ordering::{Acquire, Release};

use super::words::AtomicU32;
use crate::FRAGMENT_UNIT;

pub const BLOCK: usize = 32 << 10;
pub const BLOCKS: usize = 64;

/// A fragment in its sender's pool.
#[derive(Clone, Copy, Debug)]
pub struct Shared {
    pub(super) offset: u32,
    len: u32,
}

impl Shared {
    pub(super) const ENCODED: usize = 8;

    pub fn bytes(self) -> usize {
        self.len as usize
    }

    #[inline]
    pub(super) fn encode(self) -> [u8; Self::ENCODED] {
        (u64::from(self.offset) << 32 | u64::from(self.len)).to_ne_bytes()
    }

    #[inline]
    pub(super) fn decode(bytes: &[u8]) -> Self {
        let word = u64::from_ne_bytes(bytes.try_into().expect("a pooled frame holds one fragment"));
        Self { offset: (word >> 32) as u32, len: word as u32 }
    }
}

/// A reader's hold on a fragment, which keeps its block from being reused.
pub struct Lease(&'static AtomicU32);

impl Lease {
    #[inline(always)]
    pub fn on(fragment: Shared, released: &'static [AtomicU32; BLOCKS]) -> Self {
        Self(&released[fragment.offset as usize / BLOCK])
    }
}

impl Drop for Lease {
    #[inline]
    fn drop(&mut self) {
        self.0.fetch_add(1, Release);
    }
}

pub struct Pool {
    memory: *mut u8,
    released: &'static [AtomicU32; BLOCKS],
    issued: [u32; BLOCKS],
    block: usize,
    used: usize,
    in_turn: bool,
}

// SAFETY: only this value writes to the pool's memory.
unsafe impl Send for Pool {}

impl Pool {
    pub fn new(memory: *mut u8, released: &'static [AtomicU32; BLOCKS], in_turn: bool) -> Self {
        Self { memory, released, issued: [0; BLOCKS], block: 0, used: 0, in_turn }
    }

    /// Makes sure that the current block has `len` bytes left, if any block is free.
    #[inline]
    pub fn has_room(&mut self, len: usize) -> bool {
        if self.used + len > BLOCK {
            let is_free = |&block: &usize| self.released[block].load(Acquire) == self.issued[block];
            let first = if self.in_turn { self.block + 1 } else { 0 };
            let Some(block) = (first..first + BLOCKS).map(|block| block % BLOCKS).find(is_free) else { return false };
            (self.block, self.used) = (block, 0);
        }
        len <= BLOCK
    }

    /// Writes a fragment for `readers` readers, after [`Pool::has_room`].
    #[inline(always)]
    pub fn write(&mut self, readers: usize, len: usize, fill: impl FnOnce(&mut [u8])) -> Shared {
        assert!(self.used + len <= BLOCK);
        let offset = self.block * BLOCK + self.used;
        // SAFETY: inside the pool, and no reader has been told of these bytes since the block was last free.
        fill(unsafe { std::slice::from_raw_parts_mut(self.memory.add(offset), len) });
        self.issued[self.block] = self.issued[self.block].wrapping_add(readers as u32);
        self.used += len.next_multiple_of(FRAGMENT_UNIT);
        Shared { offset: offset as u32, len: len as u32 }
    }
}
