//! The sending end of one lane: chooses between ring and pool, cuts fragments, and alerts the receiver.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Release;

use super::pool::{BLOCK, Pool, Shared};
use super::ring::Writer;
use super::stores::Stores;
use super::{Doorbell, Segment};
use crate::{FRAGMENT_UNIT, Head, Peer};

/// Longer payloads go to the pool, so that they do not crowd the ring.
const INLINE: usize = 1 << 10;
/// A shorter fragment costs more in frames than it gains by letting both sides copy at once.
const SHORTEST_FRAGMENT: usize = 8 << 10;

struct Route {
    writer: Writer,
    doorbell: &'static Doorbell,
    knock: &'static AtomicU64,
    knock_bit: u64,
    stores: Stores,
}

impl Route {
    /// # Safety
    /// As for [`Writer::write`].
    #[inline(always)]
    unsafe fn write(&mut self, head: Head, pooled: bool, len: usize, fill: impl FnOnce(&mut [u8])) {
        // SAFETY: the caller's promise.
        unsafe { self.writer.write(head, pooled, len, fill) };
        if !self.writer.is_watched() {
            self.knock.fetch_or(self.knock_bit, Release);
        }
        self.doorbell.ring();
    }
}

pub struct Sender {
    segment: &'static Segment,
    lane: usize,
    routes: Vec<Option<Box<Route>>>,
    pool: Pool,
    inline: usize,
    shortest_fragment: usize,
}

impl Sender {
    pub fn new(segment: &'static Segment, lane: usize, crowded: bool) -> Self {
        Self {
            segment,
            lane,
            routes: Vec::new(),
            pool: Pool::new(segment.pool(lane, segment.rank()), segment.releases(lane, segment.rank()), !crowded),
            inline: INLINE.min(segment.ring_payload()),
            // Ranks that take turns on a core cannot overlap their copies.
            shortest_fragment: if crowded { BLOCK } else { SHORTEST_FRAGMENT },
        }
    }

    #[inline(always)]
    fn route(&mut self, to: Peer) -> &mut Route {
        if !matches!(self.routes.get(to as usize), Some(Some(_))) {
            return self.connect(to);
        }
        self.routes[to as usize].as_mut().expect("checked above")
    }

    #[cold]
    fn connect(&mut self, to: Peer) -> &mut Route {
        let (segment, me) = (self.segment, self.segment.rank());
        self.routes.resize_with(segment.size(), || None);
        self.routes[to as usize].insert(Box::new(Route {
            writer: Writer::new(segment.ring(self.lane, me, to)),
            doorbell: segment.doorbell(to),
            knock: &segment.knocks(self.lane, to)[me as usize / 64],
            knock_bit: 1 << (me % 64),
            stores: Stores::default(),
        }))
    }

    fn fragment_len(&self, total: usize) -> usize {
        (total / 32).next_power_of_two().clamp(self.shortest_fragment, BLOCK)
    }

    #[inline(always)]
    pub fn send(&mut self, to: Peer, head: Head, len: usize, fill: impl FnOnce(&mut [u8])) -> bool {
        if len <= self.inline {
            return self.send_inline(to, head, len, fill);
        }
        let has_room = len <= self.shortest_fragment && self.has_pooled_room(to, len);
        if has_room {
            self.send_pooled(to, head, len, fill);
        }
        has_room
    }

    #[inline(always)]
    fn send_inline(&mut self, to: Peer, head: Head, len: usize, fill: impl FnOnce(&mut [u8])) -> bool {
        debug_assert!(len <= self.segment.ring_payload());
        let route = self.route(to);
        let has_room = route.writer.has_room(1, len);
        if has_room {
            // SAFETY: there is room, and both callers bound `len` by the ring's longest payload.
            unsafe { route.write(head, false, len, fill) };
        }
        has_room
    }

    fn has_pooled_room(&mut self, to: Peer, len: usize) -> bool {
        len <= BLOCK && self.route(to).writer.has_room(1, Shared::ENCODED) && self.pool.has_room(len)
    }

    #[inline(always)]
    fn send_pooled(&mut self, to: Peer, head: Head, len: usize, fill: impl FnOnce(&mut [u8])) {
        let fragment = self.pool.write(1, len, fill);
        self.send_shared(to, head, fragment);
    }

    pub fn send_part(
        &mut self,
        to: Peer,
        head: Head,
        total: usize,
        left: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> usize {
        let len = left.min(self.fragment_len(total));
        if len > self.inline && self.has_pooled_room(to, len) {
            self.send_pooled(to, head, len, fill);
            return len;
        }
        // Other receivers may hold the whole pool for as long as they like, so the ring must do without it.
        let len = len.min(self.segment.ring_payload() / FRAGMENT_UNIT * FRAGMENT_UNIT);
        if self.send_inline(to, head, len, fill) { len } else { 0 }
    }

    /// [`Sender::send_part`] for a rest that is in one piece, if that can go through the pool.
    pub fn send_part_of(&mut self, to: Peer, head: Head, total: usize, rest: &[u8]) -> Option<usize> {
        let len = rest.len().min(self.fragment_len(total));
        if len < SHORTEST_FRAGMENT || !self.has_pooled_room(to, len) {
            return None;
        }
        let stores = &mut self.routes[to as usize].as_mut()?.stores;
        let fragment = self.pool.write(1, len, |out| stores.copy(rest, out));
        self.send_shared(to, head, fragment);
        Some(len)
    }

    /// Starts to fetch the line that the next frame to `to` takes.
    #[inline]
    pub fn prepare(&mut self, to: Peer) {
        self.route(to).writer.prepare();
    }

    pub fn can_share(&mut self, to: Peer, total: usize) -> bool {
        let frames = total.div_ceil(self.fragment_len(total)) + 1;
        total > self.inline && self.route(to).writer.has_room(frames as u32, Shared::ENCODED)
    }

    pub fn share(&mut self, readers: usize, total: usize, left: usize, fill: impl FnOnce(&mut [u8])) -> Option<Shared> {
        let len = left.min(self.fragment_len(total));
        self.pool.has_room(len).then(|| self.pool.write(readers, len, fill))
    }

    #[inline(always)]
    pub fn send_shared(&mut self, to: Peer, head: Head, fragment: Shared) {
        let route = self.route(to);
        assert!(route.writer.has_room(1, Shared::ENCODED), "room is checked before a fragment is written");
        // SAFETY: there is room, and the payload fits the first line.
        unsafe { route.write(head, true, Shared::ENCODED, |out| out.copy_from_slice(&fragment.encode())) };
    }
}
