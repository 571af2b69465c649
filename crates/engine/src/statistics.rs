//! What this process has sent and received, and what waits in its queues.

use std::ops::Range;

use crate::Peer;
use crate::runtime::Runtime;

/// Messages of point-to-point and collective calls alike, each counted once, when it starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    pub messages: u64,
    pub bytes: u64,
}

/// Arrays are by transport: shared memory, then the network.
#[derive(Clone, Copy, Debug, Default)]
pub struct Statistics {
    pub sent: [Traffic; 2],
    pub received: [Traffic; 2],
    pub posted_receives: u64,
    pub unexpected_messages: u64,
}

/// Counts one direction of one lane.
#[derive(Clone)]
pub(crate) struct Meter {
    share_memory: Range<Peer>,
    traffic: [Traffic; 2],
}

impl Meter {
    pub fn new(share_memory: Range<Peer>) -> Self {
        Self { share_memory, traffic: Default::default() }
    }

    #[inline(always)]
    pub fn count(&mut self, peer: Peer, bytes: usize) {
        let traffic = &mut self.traffic[usize::from(!self.share_memory.contains(&peer))];
        traffic.messages += 1;
        traffic.bytes += bytes as u64;
    }

    fn add_to(&self, sums: &mut [Traffic; 2]) {
        for (sum, traffic) in sums.iter_mut().zip(self.traffic) {
            sum.messages += traffic.messages;
            sum.bytes += traffic.bytes;
        }
    }
}

impl Runtime {
    pub fn statistics(&self) -> Statistics {
        let mut statistics = Statistics::default();
        for lane in self.lanes_in_use().iter() {
            let core = &lane.lock().core;
            core.outbound.meter.add_to(&mut statistics.sent);
            core.inbound.meter.add_to(&mut statistics.received);
            statistics.posted_receives += core.inbound.posted.len() as u64;
            statistics.unexpected_messages += core.inbound.unexpected.len() as u64;
        }
        statistics
    }
}
