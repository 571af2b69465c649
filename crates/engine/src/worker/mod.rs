//! A lane's worker: everything that messages on its communicators touch, behind one lock.
//!
//! Nothing in here waits, calls the user's code, or takes another lock.

mod allowance;
mod arena;
mod direct;
pub mod inbound;
pub mod lock;
pub mod matching;
pub mod memory;
pub mod outbound;
pub mod slots;
pub mod threads;
mod wire;

use std::ops::Range;

use muster_transport::{Flow, Inlet, Outlet, Peer};

use crate::statistics::Meter;

pub struct Worker {
    inlet: Inlet,
    pub core: Core,
    /// Counts the receives that took their message straight from the link.
    direct_receives: u32,
}

/// The part of a worker that a frame may change while the inlet delivers it.
pub struct Core {
    pub inbound: inbound::Inbound,
    pub outbound: outbound::Outbound,
    pub slots: slots::Slots,
}

/// An open operation or an unexpected message, for a report.
#[derive(Clone, Copy)]
pub struct Pending {
    pub context: u64,
    pub source: i32,
    pub tag: i32,
    pub signature: u64,
    /// Of a send.
    pub destination: Option<Peer>,
    /// Of an unexpected message.
    pub sender: Option<Peer>,
}

impl Pending {
    fn new(matching::Envelope { context, source, tag }: matching::Envelope, signature: u64) -> Self {
        Self { context, source, tag, signature, destination: None, sender: None }
    }
}

impl Core {
    /// The sends and receives that have not been matched.
    pub fn open_operations(&self) -> impl Iterator<Item = Pending> {
        self.slots.pending().filter_map(|slot| match &slot.work {
            slots::Work::Send(sending) => sending.describe(),
            slots::Work::Receive(receiving) => receiving.describe(slot.context),
            _ => None,
        })
    }
}

impl Worker {
    pub fn stream_frames_sent_less_received(&self) -> u64 {
        self.core.outbound.stream_frames().wrapping_sub(self.inlet.stream_frames())
    }

    /// Call before a send that did not go at once. A rank that only sends learns here that it is to hold back.
    #[inline]
    pub fn listen_if_due(&mut self) {
        if self.core.outbound.is_due_to_listen() {
            self.poll();
            self.core.outbound.has_listened();
        }
    }

    /// The peers in `share_memory` are reached through shared memory.
    pub fn new((outlet, inlet): (Outlet, Inlet), share_memory: Range<Peer>) -> Self {
        let meter = Meter::new(share_memory);
        let (inbound, outbound) = (inbound::Inbound::new(meter.clone()), outbound::Outbound::new(outlet, meter));
        Self { inlet, direct_receives: 0, core: Core { inbound, outbound, slots: Default::default() } }
    }

    /// Handles what has arrived and sends what was held back. True if anything moved.
    #[inline(never)]
    pub fn poll(&mut self) -> bool {
        let core = &mut self.core;
        let completed = core.slots.completed;
        let received = self.inlet.poll(
            #[inline(always)]
            |peer, head, payload| {
                core.on_frame(peer, head, payload);
                // The caller may be about to post the next message's receive, which saves keeping it meanwhile.
                if core.slots.completed > completed && core.inbound.posted.is_empty() {
                    Flow::Pause
                } else {
                    Flow::Continue
                }
            },
        );
        received | (!core.outbound.is_idle() && core.outbound.flush(&mut core.slots))
    }
}
