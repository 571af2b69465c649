//! The bound on what unexpected messages may take.
//!
//! Past half the limit, each sender that adds more is told to hold back: it then sends only envelopes, and its sends
//! complete once they are matched. The other half is for what is on its way meanwhile. When a quarter is left, the
//! held payloads are fetched and the senders are let go.

use muster_base::param::transport::UNEXPECTED_LIMIT;
use muster_transport::Peer;

use super::{Core, wire};
use crate::runtime;

/// What an unexpected message costs beside its payload: its entry, its place in the index, and room for both to grow.
const ENVELOPE: usize = 384;

#[derive(Default)]
pub struct Allowance {
    used: usize,
    /// How often the limit has been doubled.
    growth: u32,
    holding_back: Vec<Peer>,
    /// Counts the messages that have left the queue.
    pub drained: u64,
}

impl Allowance {
    #[inline(always)]
    fn limit(&self) -> usize {
        UNEXPECTED_LIMIT.get().saturating_mul(1 << self.growth)
    }

    /// Each lane has an equal share.
    fn share(&self) -> usize {
        self.limit() / runtime::get().lanes_in_use().count()
    }

    /// The same test as against half of [`Allowance::share`], and quick while little is used.
    #[inline(always)]
    fn is_tight(&self) -> bool {
        self.used > self.limit() / (2 * muster_transport::LANES) && self.used > self.share() / 2
    }

    pub fn is_holding_back(&self) -> bool {
        !self.holding_back.is_empty()
    }
}

#[inline(always)]
fn cost(kind: u8, len: usize) -> usize {
    ENVELOPE + if matches!(kind, wire::OFFER | wire::HELD) { 0 } else { len }
}

impl Core {
    /// Accounts for a new unexpected message, by the kind of its opening frame.
    #[inline(always)]
    pub(super) fn charge(&mut self, peer: Peer, kind: u8, len: usize) {
        let allowance = &mut self.inbound.allowance;
        allowance.used += cost(kind, len);
        if allowance.is_tight() || kind == wire::HELD {
            self.hold_back(peer);
        }
    }

    #[cold]
    fn hold_back(&mut self, peer: Peer) {
        let allowance = &mut self.inbound.allowance;
        if !allowance.holding_back.contains(&peer) {
            allowance.holding_back.push(peer);
            self.outbound.tell_in_order(&mut self.slots, peer, wire::HOLD_BACK, 0);
        }
        // A held message may have crossed our word that there is room again.
        self.relieve_if_roomy();
    }

    #[inline(always)]
    pub(super) fn refund(&mut self, kind: u8, len: usize) {
        let allowance = &mut self.inbound.allowance;
        allowance.used -= cost(kind, len);
        allowance.drained += 1;
        if allowance.is_holding_back() {
            self.relieve_if_roomy();
        }
    }

    #[cold]
    fn relieve_if_roomy(&mut self) {
        if self.inbound.allowance.used <= self.inbound.allowance.share() / 4 {
            self.relieve();
        }
    }

    /// Doubles the limit.
    pub fn grow_allowance(&mut self) {
        self.inbound.allowance.growth += 1;
        self.relieve();
    }

    /// Fetches the held payloads that there is room for, oldest first.
    fn relieve(&mut self) {
        let held: Vec<_> = self.inbound.held().collect();
        for message in held {
            if self.inbound.allowance.is_tight() {
                return;
            }
            self.inbound.allowance.used += self.fetch(message);
        }
        if !self.inbound.allowance.is_tight() {
            for peer in std::mem::take(&mut self.inbound.allowance.holding_back) {
                self.outbound.tell_in_order(&mut self.slots, peer, wire::GO_ON, 0);
            }
        }
    }
}
