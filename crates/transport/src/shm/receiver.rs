//! The receiving end of one lane. It polls the rings of its busiest peers; the others knock.

use std::ops::Deref;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

use super::pool::{Lease, Shared};
use super::ring::Reader;
use super::{Doorbell, Segment};
use crate::{Flow, Head, Peer};

/// The most rings polled without a knock.
const WATCHED: usize = 24;
/// In a job too large to watch everyone, the knocks after which a peer counts as busy.
const KNOCKS_TO_WATCH: u32 = 32;
/// Frames from one peer in one poll, so that a flood cannot starve the other peers or the caller.
const BATCH: usize = 64;

/// The bytes of a frame, valid while it is being delivered.
pub struct Payload<'a> {
    bytes: &'a [u8],
    lease: Option<Lease>,
}

impl<'a> Payload<'a> {
    #[inline(always)]
    pub fn borrowed(bytes: &'a [u8]) -> Self {
        Self { bytes, lease: None }
    }

    /// Keeps the bytes past the delivery: where they are if they lie in a pool and `may_lease`, else as a copy.
    pub fn keep(self, may_lease: bool) -> Kept {
        match self.lease {
            // SAFETY: pools are mapped for good, and the lease that stops their reuse moves along.
            Some(lease) if may_lease => Kept(Store::Leased(unsafe { &*std::ptr::from_ref(self.bytes) }, lease)),
            _ => Kept(Store::Copied(self.bytes.into())),
        }
    }
}

impl Deref for Payload<'_> {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        self.bytes
    }
}

/// A payload that outlives its frame.
pub struct Kept(Store);

enum Store {
    Leased(&'static [u8], #[expect(dead_code, reason = "held for its drop")] Lease),
    Copied(Box<[u8]>),
}

impl Kept {
    pub fn is_leased(&self) -> bool {
        matches!(self.0, Store::Leased(..))
    }
}

impl Deref for Kept {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.0 {
            Store::Leased(bytes, _) => bytes,
            Store::Copied(bytes) => bytes,
        }
    }
}

struct Source {
    reader: Reader,
    peer: Peer,
    knocks: u32,
    doorbell: &'static Doorbell,
}

enum Seat {
    Silent,
    Knocking(Box<Source>),
    /// Its place among the watched.
    Watched(usize),
}

pub struct Receiver {
    segment: &'static Segment,
    lane: usize,
    watched: Vec<Source>,
    /// Where in `watched` the next poll starts, so that pausing favours no peer.
    turn: usize,
    knocks: &'static [AtomicU64],
    seats: Vec<Seat>,
}

impl Receiver {
    pub fn new(segment: &'static Segment, lane: usize) -> Self {
        let knocks = segment.knocks(lane, segment.rank());
        Self { segment, lane, watched: Vec::new(), turn: 0, knocks, seats: Vec::new() }
    }

    #[inline(always)]
    pub fn poll(&mut self, mut deliver: impl FnMut(Peer, Head, Payload) -> Flow) -> bool {
        let mut any = false;
        if self.knocks.iter().any(|word| word.load(Relaxed) != 0) {
            any = self.answer_knocks(&mut deliver);
        }
        // One pass with no branch in it, so that the cache misses of all the rings overlap.
        if self.watched.len() > 2 && !self.watched.iter().fold(false, |any, source| any | source.reader.is_ready()) {
            return any;
        }
        let mut at = self.turn;
        for _ in 0..self.watched.len() {
            let (this, next) = (at, if at + 1 == self.watched.len() { 0 } else { at + 1 });
            at = next;
            let source = &mut self.watched[this];
            if source.reader.is_ready() {
                any = true;
                if source.drain(self.segment, self.lane, &mut deliver) == Flow::Pause {
                    self.turn = next;
                    break;
                }
            }
        }
        any
    }

    /// The link from one peer, if it is watched.
    #[inline(always)]
    pub fn tap(&mut self, peer: Peer) -> Option<Tap<'_>> {
        let &Seat::Watched(at) = self.seats.get(peer as usize)? else { return None };
        Some(Tap { source: &mut self.watched[at], segment: self.segment, lane: self.lane })
    }

    #[cold]
    fn answer_knocks(&mut self, deliver: &mut dyn FnMut(Peer, Head, Payload) -> Flow) -> bool {
        let (segment, lane) = (self.segment, self.lane);
        self.seats.resize_with(segment.size(), || Seat::Silent);
        let mut any = false;
        for (index, word) in self.knocks.iter().enumerate().filter(|(_, word)| word.load(Relaxed) != 0) {
            let mut bits = word.swap(0, Acquire);
            while bits != 0 {
                let bit = bits.trailing_zeros();
                bits &= bits - 1;
                let peer = index as Peer * 64 + bit;
                let mut source =
                    match std::mem::replace(&mut self.seats[peer as usize], Seat::Watched(self.watched.len())) {
                        seat @ Seat::Watched(_) => {
                            self.seats[peer as usize] = seat;
                            continue;
                        }
                        Seat::Knocking(source) => source,
                        Seat::Silent => Box::new(Source {
                            reader: Reader::new(segment.ring(lane, peer, segment.rank())),
                            peer,
                            knocks: 0,
                            doorbell: segment.doorbell(peer),
                        }),
                    };
                source.knocks = source.knocks.saturating_add(1);
                if self.watched.len() < WATCHED && (segment.size() <= WATCHED || source.knocks >= KNOCKS_TO_WATCH) {
                    source.reader.promise_to_watch();
                    self.watched.push(*source);
                    continue;
                }
                any |= source.reader.is_ready();
                source.drain(segment, lane, deliver);
                if source.reader.is_ready() {
                    word.fetch_or(1 << bit, Relaxed);
                }
                self.seats[peer as usize] = Seat::Knocking(source);
            }
        }
        any
    }
}

/// Reads one peer's frames outside a poll.
pub struct Tap<'a> {
    source: &'a mut Source,
    segment: &'static Segment,
    lane: usize,
}

impl Tap<'_> {
    /// The next frame's head and length, if it is there within so many tries.
    #[inline(always)]
    pub fn look(&self, mut tries: u32) -> Option<(Head, usize)> {
        loop {
            if let Some((head, pooled, bytes)) = self.source.reader.peek() {
                return Some((head, if pooled { Shared::decode(bytes).bytes() } else { bytes.len() }));
            }
            tries = tries.checked_sub(1).filter(|&left| left > 0)?;
            // Without this the reader keeps taking the line back while the writer fills it, which doubles the latency.
            std::hint::spin_loop();
        }
    }

    /// Consumes the frame that [`Tap::look`] found.
    #[inline(always)]
    pub fn take(self, read: impl FnOnce(&[u8])) {
        let peer = self.source.peer;
        self.source.reader.read(
            #[inline(always)]
            |_, pooled, bytes| read(&payload(self.segment, self.lane, peer, pooled, bytes)),
        );
        self.source.give_back();
    }
}

impl Source {
    #[inline(always)]
    fn give_back(&mut self) {
        if self.reader.give_back() {
            self.doorbell.ring_for_room();
        }
    }

    #[inline(always)]
    fn drain(
        &mut self,
        segment: &'static Segment,
        lane: usize,
        deliver: &mut (impl FnMut(Peer, Head, Payload) -> Flow + ?Sized),
    ) -> Flow {
        let peer = self.peer;
        let mut flow = Flow::Continue;
        for _ in 0..BATCH {
            let read = self.reader.read(
                #[inline(always)]
                |head, pooled, bytes| deliver(peer, head, payload(segment, lane, peer, pooled, bytes)),
            );
            match read {
                Some(Flow::Continue) => {}
                Some(Flow::Pause) => {
                    flow = Flow::Pause;
                    break;
                }
                None => break,
            }
        }
        self.give_back();
        flow
    }
}

#[inline(always)]
fn payload<'a>(segment: &'static Segment, lane: usize, peer: Peer, pooled: bool, bytes: &'a [u8]) -> Payload<'a> {
    if !pooled {
        return Payload::borrowed(bytes);
    }
    let fragment = Shared::decode(bytes);
    let offset = fragment.offset as usize;
    let lease = Lease::on(fragment, segment.releases(lane, peer));
    // SAFETY: the sender cut this fragment from its pool, and leaves it alone until the lease is dropped.
    let bytes = unsafe { std::slice::from_raw_parts(segment.pool(lane, peer).add(offset), fragment.bytes()) };
    Payload { bytes, lease: Some(lease) }
}
