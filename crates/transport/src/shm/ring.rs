//! A ring of frames with one writer and one reader.
//!
//! A frame starts on a cache line, and its first word is a stamp made from its position, written last. The reader
//! polls that word, so a short message moves one cache line and no index. A frame that starts near the end runs on
//! into a spare area and never wraps.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::words::{AtomicU32, word_at};
use crate::Head;

const LINE: usize = 64;
const CONTROL: usize = 128;
/// How many lines ahead a writer of short frames claims the ring. Further ahead, the reader's prefetcher takes them back.
const CLAIM_AHEAD: u32 = 4;

#[repr(C)]
struct Header {
    /// Reached only through [`Ring::stamp_at`].
    stamp: u32,
    len: u16,
    kind: u8,
    pooled: bool,
    context: u64,
    source: i32,
    tag: i32,
    word: u64,
}

#[derive(Clone, Copy)]
pub struct Ring {
    lines: *mut u8,
    capacity: u32,
}

// SAFETY: the memory is shared between processes anyway; stamps and `consumed` order all access to it.
unsafe impl Send for Ring {}

impl Ring {
    pub fn footprint(bytes: usize) -> usize {
        CONTROL + bytes + Self::longest_payload(bytes)
    }

    pub fn longest_payload(bytes: usize) -> usize {
        bytes / 4
    }

    /// # Safety
    /// `memory` is line-aligned, starts as zeroes and stays valid for [`Ring::footprint`]; `bytes` is a power of two.
    pub unsafe fn new(memory: *mut u8, bytes: usize) -> Self {
        Self { lines: memory.wrapping_add(CONTROL), capacity: (bytes / LINE) as u32 }
    }

    /// The reader's position. The writer looks only when the ring seems full.
    #[inline(always)]
    fn consumed(&self) -> &AtomicU32 {
        // SAFETY: the control words precede the lines.
        unsafe { word_at(self.lines.sub(CONTROL)) }
    }

    /// Set by the reader once it polls this ring without being asked.
    #[inline(always)]
    fn watched(&self) -> &AtomicU32 {
        // SAFETY: as above.
        unsafe { word_at(self.lines.sub(CONTROL - size_of::<u32>())) }
    }

    #[inline(always)]
    fn header(&self, position: u32) -> *mut Header {
        self.lines.wrapping_add((position & (self.capacity - 1)) as usize * LINE).cast()
    }

    #[inline(always)]
    fn stamp_at(&self, position: u32) -> &AtomicU32 {
        // SAFETY: `header` stays inside the ring.
        unsafe { word_at(self.header(position).cast()) }
    }
}

/// Starts to fetch a cache line for writing, so that a stream of frames need not wait for each line in turn.
#[inline(always)]
fn claim(_line: *const u8) {
    // SAFETY: a prefetch cannot fault.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) _line, options(nostack, readonly, preserves_flags));
    }
}

/// Never zero, which is what a fresh ring holds.
#[inline(always)]
fn stamp(position: u32) -> u32 {
    position | 1 << 31
}

#[inline(always)]
fn lines_for(len: usize) -> u32 {
    (size_of::<Header>() + len).div_ceil(LINE) as u32
}

pub struct Writer {
    ring: Ring,
    position: u32,
    /// Lines known to be free.
    room: u32,
    watched: bool,
}

impl Writer {
    pub fn new(ring: Ring) -> Self {
        Self { ring, position: 0, room: ring.capacity, watched: false }
    }

    #[inline(always)]
    pub fn has_room(&mut self, frames: u32, len: usize) -> bool {
        let lines = frames * lines_for(len);
        if self.room < lines {
            self.room = self.ring.capacity - self.position.wrapping_sub(self.ring.consumed().load(Acquire));
        }
        self.room >= lines
    }

    #[inline(always)]
    pub fn prepare(&self) {
        claim(self.ring.header(self.position).cast());
    }

    /// Once true, it stays true.
    #[inline(always)]
    pub fn is_watched(&mut self) -> bool {
        if !self.watched {
            self.watched = self.ring.watched().load(Relaxed) != 0;
        }
        self.watched
    }

    /// # Safety
    /// [`Writer::has_room`] has allowed this frame, and `len` is at most [`Ring::longest_payload`].
    #[inline(always)]
    pub unsafe fn write(&mut self, head: Head, pooled: bool, len: usize, fill: impl FnOnce(&mut [u8])) {
        let (position, lines) = (self.position, lines_for(len));
        let next = position.wrapping_add(lines);
        // Payload from an earlier lap could pass for the next frame's stamp.
        if self.ring.stamp_at(next).load(Relaxed) == stamp(next) {
            self.ring.stamp_at(next).store(0, Relaxed);
        }
        let header = self.ring.header(position);
        // SAFETY: the reader is done with these lines, and reads only the stamp until that is stored.
        unsafe {
            fill(std::slice::from_raw_parts_mut(header.add(1).cast(), len));
            ((*header).len, (*header).kind, (*header).pooled) = (len as u16, head.kind, pooled);
            ((*header).context, (*header).word) = (head.context, head.word);
            ((*header).source, (*header).tag) = (head.source, head.tag);
        }
        self.ring.stamp_at(position).store(stamp(position), Release);
        (self.position, self.room) = (next, self.room - lines);
        if lines == 1 && self.room > CLAIM_AHEAD {
            claim(self.ring.header(position.wrapping_add(CLAIM_AHEAD)).cast());
        }
    }
}

pub struct Reader {
    ring: Ring,
    position: u32,
    /// The position that the writer has been told of.
    published: u32,
}

impl Reader {
    pub fn new(ring: Ring) -> Self {
        Self { ring, position: 0, published: 0 }
    }

    pub fn promise_to_watch(&self) {
        self.ring.watched().store(1, Relaxed);
    }

    #[inline(always)]
    pub fn is_ready(&self) -> bool {
        self.ring.stamp_at(self.position).load(Acquire) == stamp(self.position)
    }

    /// The next frame's head, whether its payload refers to the pool, and that payload.
    #[inline(always)]
    pub fn peek(&self) -> Option<(Head, bool, &[u8])> {
        if !self.is_ready() {
            return None;
        }
        let at = self.ring.header(self.position);
        // SAFETY: the stamp says that the frame is whole, and the writer leaves it alone until `consumed` passes it.
        let (header, payload) = unsafe { (&*at, std::slice::from_raw_parts(at.add(1).cast(), (*at).len.into())) };
        let Header { kind, context, source, tag, word, pooled, .. } = *header;
        Some((Head { kind, context, source, tag, word }, pooled, payload))
    }

    /// Shows the next frame to `take`, and passes it.
    #[inline(always)]
    pub fn read<T>(&mut self, take: impl FnOnce(Head, bool, &[u8]) -> T) -> Option<T> {
        let (head, pooled, payload) = self.peek()?;
        let (lines, taken) = (lines_for(payload.len()), take(head, pooled, payload));
        self.position = self.position.wrapping_add(lines);
        Some(taken)
    }

    /// Gives the lines that have been read back to the writer, once they are a quarter of the ring; what is left
    /// still takes any frame. True if it did.
    #[inline(always)]
    pub fn give_back(&mut self) -> bool {
        let is_due = self.position.wrapping_sub(self.published) >= self.ring.capacity / 4;
        if is_due {
            self.published = self.position;
            self.ring.consumed().store(self.position, Release);
        }
        is_due
    }
}
