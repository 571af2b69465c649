//! The shortest way in: a short message goes from the link to the buffer of a receive that is never posted.

use muster_transport::Peer;

use super::matching::Envelope;
use super::memory::Sink;
use super::{Worker, wire};
use crate::Status;

/// Every so many receives go the ordinary way, which also serves the other peers.
const TURN: u32 = 256;

impl Worker {
    /// Takes the next frame from `peer` if it is a whole message that this receive would get and has room for, after
    /// looking for one up to `tries` times. Otherwise nothing has changed, and the receive is to be posted.
    #[inline(always)]
    pub fn receive_directly(
        &mut self,
        peer: Peer,
        pattern: Envelope,
        signature: u64,
        sink: &Sink,
        tries: u32,
    ) -> Option<Status> {
        let core = &mut self.core;
        self.direct_receives = self.direct_receives.wrapping_add(1);
        let is_first_in_line =
            core.inbound.posted.surely_lacks(pattern.context) && core.inbound.unexpected.surely_lacks(pattern);
        if !is_first_in_line || !core.outbound.is_idle() || self.direct_receives.is_multiple_of(TURN) {
            return None;
        }
        let tap = self.inlet.tap(peer)?;
        let (head, bytes) = tap.look(tries)?;
        if head.kind != wire::WHOLE
            || !pattern.accepts(wire::envelope(head))
            || head.word != signature
            || bytes > sink.capacity()
            || signature != 0 && bytes < sink.capacity()
        {
            return None;
        }
        tap.take(
            #[inline(always)]
            |payload| sink.write(0, payload),
        );
        core.inbound.meter.count(peer, bytes);
        Some(Status { source: head.source, tag: head.tag, bytes, cancelled: false })
    }
}
