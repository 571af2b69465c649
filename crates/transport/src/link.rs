//! What the engine sees of the transports: one outlet and one inlet per lane, whichever transport reaches a peer.

use std::os::fd::BorrowedFd;

use muster_base::Result;

use crate::shm::{self, Doorbell, Payload, Segment, Shared};
use crate::{Flow, Head, Peer};

/// The transports of one process.
pub struct Network {
    segment: &'static Segment,
    crowded: bool,
}

impl Network {
    /// `segment` is the memory file that the `size` ranks of this host share.
    pub fn open(segment: BorrowedFd, rank: u32, size: u32, crowded: bool) -> Result<Self> {
        Ok(Self { segment: Segment::map(segment, rank, size)?, crowded })
    }

    /// The two ends of a lane. Each lane is opened once.
    pub fn lane(&self, lane: usize) -> (Outlet, Inlet) {
        let outlet = Outlet { shm: shm::Sender::new(self.segment, lane, self.crowded) };
        (outlet, Inlet { shm: shm::Receiver::new(self.segment, lane) })
    }

    /// Rung when a frame arrives for this process on any lane.
    pub fn doorbell(&self) -> &'static Doorbell {
        self.segment.doorbell(self.segment.rank())
    }
}

pub struct Outlet {
    shm: shm::Sender,
}

impl Outlet {
    /// Sends one frame of `len` bytes, which `fill` writes. False if the link is full or the frame is too long for it;
    /// a frame of up to 32 bytes is never too long.
    #[inline(always)]
    pub fn send(&mut self, to: Peer, head: Head, len: usize, fill: impl FnOnce(&mut [u8])) -> bool {
        self.shm.send(to, head, len, fill)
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
        self.shm.send_part(to, head, total, left, fill)
    }

    /// Whether a message of `total` bytes gains by [`Outlet::share`], and `to` can take all its frames at once.
    pub fn can_share(&mut self, to: Peer, total: usize) -> bool {
        self.shm.can_share(to, total)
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
}

impl Inlet {
    /// The link from one peer, if it is cheap to look at on its own.
    #[inline(always)]
    pub fn tap(&mut self, peer: Peer) -> Option<shm::Tap<'_>> {
        self.shm.tap(peer)
    }

    /// Hands a bounded number of the frames that have arrived to `deliver`. True if there were any.
    #[inline(always)]
    pub fn poll(&mut self, deliver: impl FnMut(Peer, Head, Payload) -> Flow) -> bool {
        self.shm.poll(deliver)
    }
}
