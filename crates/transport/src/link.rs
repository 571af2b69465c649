//! What the engine sees of the transports: one outlet and one inlet per lane, whichever transport reaches a peer.

use std::ops::Range;
use std::os::fd::BorrowedFd;

use muster_base::Result;
use muster_base::param::stream::{SHARED_MEMORY, TRANSPORTS};

use crate::shm::{self, Doorbell, Payload, Segment, Shared};
use crate::stream::{self, OnLoss, ProcessId, Streams};
use crate::{Flow, Head, Peer};

/// The transports of one process.
pub struct Network {
    segment: &'static Segment,
    streams: &'static Streams,
    near: Near,
    crowded: bool,
}

/// The peers that shared memory reaches, kept so that one comparison tells.
#[derive(Clone, Copy)]
struct Near {
    first: Peer,
    count: u32,
}

impl Near {
    #[inline(always)]
    fn has(self, peer: Peer) -> bool {
        peer.wrapping_sub(self.first) < self.count
    }
}

impl Network {
    /// `segment` is the memory file that the `size` ranks of this host share.
    pub fn open(segment: BorrowedFd, me: ProcessId, size: u32, crowded: bool, on_loss: OnLoss) -> Result<Self> {
        let segment = Segment::map(segment, me.rank, size, crowded)?;
        let streams = Box::leak(Box::new(Streams::new(me, size, segment.doorbell(me.rank), on_loss)));
        let near = match TRANSPORTS.get() & SHARED_MEMORY {
            0 => Near { first: me.rank, count: 1 },
            _ => Near { first: 0, count: size },
        };
        Ok(Self { segment, streams, near, crowded })
    }

    /// The peers that shared memory reaches.
    pub fn near(&self) -> Range<Peer> {
        self.near.first..self.near.first + self.near.count
    }

    /// Before a frame goes to a peer that shares no memory, this must have learnt its contact.
    #[inline]
    pub fn streams(&self) -> &'static Streams {
        self.streams
    }

    /// The two ends of a lane. Each lane is opened once.
    pub fn lane(&self, lane: usize) -> (Outlet, Inlet) {
        let (shm, stream) =
            (shm::Sender::new(self.segment, lane, self.crowded), stream::Sender::new(self.streams, lane));
        let inlet = Inlet {
            shm: shm::Receiver::new(self.segment, lane),
            stream: stream::Receiver::new(self.streams, lane),
            stream_frames: 0,
        };
        (Outlet { near: self.near, shm, stream, stream_frames: 0 }, inlet)
    }

    pub fn segment(&self) -> &'static Segment {
        self.segment
    }

    /// Rung when a frame arrives for this process on any lane.
    pub fn doorbell(&self) -> &'static Doorbell {
        self.segment.doorbell(self.segment.rank())
    }
}

pub struct Outlet {
    near: Near,
    shm: shm::Sender,
    stream: stream::Sender,
    stream_frames: u64,
}

impl Outlet {
    /// Sends one frame of `len` bytes, which `fill` writes. False if the link is full or the frame is too long for it;
    /// a frame of up to 32 bytes is never too long.
    #[inline(always)]
    pub fn send(&mut self, to: Peer, head: Head, len: usize, fill: impl FnOnce(&mut [u8])) -> bool {
        if self.near.has(to) {
            return self.shm.send(to, head, len, fill);
        }
        let sent = self.stream.send(to, head, len, fill);
        self.stream_frames += u64::from(sent);
        sent
    }

    /// How many frames have gone to peers that share no memory.
    pub fn stream_frames(&self) -> u64 {
        self.stream_frames
    }

    /// Sends the next fragment of a message of `total` bytes, of which `left` remain. Returns its length, or 0 if the
    /// link is full.
    #[inline]
    pub fn send_part(
        &mut self,
        to: Peer,
        head: Head,
        total: usize,
        left: usize,
        fill: impl FnOnce(&mut [u8]),
    ) -> usize {
        if self.near.has(to) {
            return self.shm.send_part(to, head, total, left, fill);
        }
        let len = stream::Sender::part_len(left);
        if self.send(to, head, len, fill) { len } else { 0 }
    }

    /// [`Outlet::send_part`] for a rest that is in one piece, if the link to `to` has a better way for that.
    #[inline]
    pub fn send_part_in_place(&mut self, to: Peer, head: Head, total: usize, rest: &[u8]) -> Option<usize> {
        if self.near.has(to) {
            return self.shm.send_part_of(to, head, total, rest);
        }
        let part = &rest[..stream::Sender::part_len(rest.len())];
        let sent = self.stream.send_slice(to, head, part);
        self.stream_frames += u64::from(sent);
        Some(if sent { part.len() } else { 0 })
    }

    /// Announces a frame to `to`, so that the cache misses of several links overlap.
    #[inline]
    pub fn prepare(&mut self, to: Peer) {
        if self.near.has(to) {
            self.shm.prepare(to);
        }
    }

    /// Whether a message of `total` bytes gains by [`Outlet::share`], and `to` can take all its frames at once.
    pub fn can_share(&mut self, to: Peer, total: usize) -> bool {
        self.near.has(to) && self.shm.can_share(to, total)
    }

    /// Like [`Outlet::send_part`], but writes the fragment once for `readers` calls of [`Outlet::send_shared`].
    pub fn share(&mut self, readers: usize, total: usize, left: usize, fill: impl FnOnce(&mut [u8])) -> Option<Shared> {
        self.shm.share(readers, total, left, fill)
    }

    pub fn send_shared(&mut self, to: Peer, head: Head, fragment: Shared) {
        self.shm.send_shared(to, head, fragment);
    }
}

pub struct Inlet {
    shm: shm::Receiver,
    stream: stream::Receiver,
    stream_frames: u64,
}

impl Inlet {
    /// How many frames have come from peers that share no memory.
    pub fn stream_frames(&self) -> u64 {
        self.stream_frames
    }

    /// The link from one peer, if it is cheap to look at on its own.
    #[inline(always)]
    pub fn tap(&mut self, peer: Peer) -> Option<shm::Tap<'_>> {
        self.shm.tap(peer)
    }

    /// Hands a bounded number of the frames that have arrived to `deliver`. True if there were any.
    #[inline(always)]
    pub fn poll(&mut self, mut deliver: impl FnMut(Peer, Head, Payload) -> Flow) -> bool {
        let streamed = self.stream.is_active()
            && self.stream.poll(&mut |peer, head, payload: Payload| {
                self.stream_frames += 1;
                deliver(peer, head, payload)
            });
        self.shm.poll(deliver) | streamed
    }
}
