//! A lane's worker: everything that messages on its communicators touch, behind one lock.
//!
//! Nothing in here waits, calls the user's code, or takes another lock.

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

impl Worker {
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
