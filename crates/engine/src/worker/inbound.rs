//! The receiving half of the protocol: frames meet posted receives, or wait as unexpected messages.

use muster_base::{Error, bytes, error};
use muster_transport::{Head, Kept, Payload, Peer};

use super::allowance::Allowance;
use super::matching::{Envelope, Posted, Queue};
use super::memory::Sink;
use super::outbound::Outbound;
use super::slots::{Notify, Slot, Work};
use super::wire::{self, Announcement};
use super::{Core, Pending};
use crate::Status;
use crate::statistics::Meter;

/// How many fragments of unexpected messages may stay in their senders' pools. Later ones are copied out.
const LEASES: usize = 32;
const TINY: usize = 32;

pub struct Receiving {
    pub sink: Sink,
    signature: u64,
    /// Its source and tag, until it is matched.
    wanted: Option<(i32, i32)>,
    len: usize,
    arrived: usize,
}

impl Receiving {
    pub fn describe(&self, context: u64) -> Option<Pending> {
        self.wanted.map(|(source, tag)| Pending::new(Envelope { context, source, tag }, self.signature))
    }
}

/// A message that came before its receive.
#[derive(Default)]
pub struct Unexpected {
    peer: Peer,
    /// The kind of its opening frame.
    kind: u8,
    signature: u64,
    announced: Announcement,
    arrived: usize,
    /// What has arrived, unless that is in `tiny`.
    fragments: Vec<Kept>,
    tiny: [u8; TINY],
    /// The receive that took it while it was being fetched.
    taken_by: Option<u32>,
}

impl Unexpected {
    /// Shows the bytes so far to `take` with their offsets, and lets them go.
    #[inline(always)]
    fn drain(&mut self, leases: &mut usize, mut take: impl FnMut(usize, &[u8])) {
        if self.fragments.is_empty() {
            return take(0, &self.tiny[..self.arrived]);
        }
        let mut offset = 0;
        for fragment in self.fragments.drain(..) {
            take(offset, &fragment);
            offset += fragment.len();
            *leases -= usize::from(fragment.is_leased());
        }
    }
}

/// What the next `Data` frames from a peer belong to.
#[derive(Clone, Copy)]
enum Arriving {
    Receive(u32),
    Unexpected(u32),
}

pub struct Inbound {
    pub meter: Meter,
    pub allowance: Allowance,
    pub posted: Posted,
    pub unexpected: Queue<Unexpected>,
    /// By peer.
    arriving: Vec<Option<Arriving>>,
    leases: usize,
}

impl Inbound {
    pub fn new(meter: Meter) -> Self {
        Self {
            meter,
            allowance: Allowance::default(),
            posted: Posted::default(),
            unexpected: Queue::default(),
            arriving: Vec::new(),
            leases: 0,
        }
    }

    fn expect(&mut self, peer: Peer, arriving: Arriving) {
        if self.arriving.len() <= peer as usize {
            self.arriving.resize(peer as usize + 1, None);
        }
        self.arriving[peer as usize] = Some(arriving);
    }

    #[inline(always)]
    fn open_unexpected(&mut self, peer: Peer, head: Head, announced: Announcement) -> u32 {
        let id = self.unexpected.push(wire::envelope(head));
        let message = self.unexpected.get(id).1;
        (message.peer, message.kind, message.signature) = (peer, head.kind, head.word);
        (message.announced, message.arrived) = (announced, 0);
        id
    }

    #[inline(never)]
    fn keep_fragment(&mut self, id: u32, payload: Payload) {
        let (fragment, message) = (payload.keep(self.leases < LEASES), self.unexpected.get(id).1);
        self.leases += usize::from(fragment.is_leased());
        message.arrived += fragment.len();
        message.fragments.reserve_exact(usize::from(message.fragments.capacity() == 0));
        message.fragments.push(fragment);
    }

    #[inline(always)]
    fn keep_whole(&mut self, peer: Peer, head: Head, payload: Payload) {
        let id = self.open_unexpected(peer, head, Announcement { len: payload.len(), send: 0 });
        if payload.len() > TINY {
            return self.keep_fragment(id, payload);
        }
        let message = self.unexpected.get(id).1;
        message.arrived = payload.len();
        // SAFETY: it fits.
        unsafe { bytes::copy(payload.as_ptr(), message.tiny.as_mut_ptr(), payload.len()) };
    }

    pub fn unreceived(&self) -> impl Iterator<Item = Pending> {
        let pending = |(_, envelope, it): (_, _, &Unexpected)| Pending {
            sender: Some(it.peer),
            ..Pending::new(envelope, it.signature)
        };
        self.unexpected.iter().map(pending)
    }

    /// The messages whose senders wait only because they were told to hold back.
    pub fn held(&self) -> impl Iterator<Item = u32> {
        let messages = self.unexpected.iter().take_while(|_| self.allowance.is_holding_back());
        messages.filter(|(_, _, message)| message.kind == wire::HELD).map(|(id, ..)| id)
    }

    /// What a receive of this unexpected message would report, given room for it.
    pub fn status(&mut self, message: u32) -> Status {
        let (Envelope { source, tag, .. }, message) = self.unexpected.get(message);
        Status { source, tag, bytes: message.announced.len, cancelled: false }
    }
}

/// Records in a receive's slot that it has met a message.
#[inline(always)]
fn meet(slot: &mut Slot, envelope: Envelope, signature: u64, len: usize) -> &mut Receiving {
    let Work::Receive(receiving) = &mut slot.work else { unreachable!("only receives are posted") };
    let capacity = receiving.sink.capacity();
    slot.status = Status { source: envelope.source, tag: envelope.tag, bytes: len.min(capacity), cancelled: false };
    if len > capacity || signature != receiving.signature || signature != 0 && len < capacity {
        slot.error = mismatch(envelope, (signature, len), (receiving.signature, capacity));
    }
    (receiving.wanted, receiving.len) = (None, len);
    receiving
}

#[cold]
fn mismatch(Envelope { context, source, tag }: Envelope, sent: (u64, usize), wanted: (u64, usize)) -> Option<Error> {
    if crate::Context::is_collective(context) {
        return crate::mismatch::of_message(source, sent, wanted);
    }
    Some(error!(
        Truncate,
        "rank {source} sent {} bytes with tag {tag}, but the receive buffer has room for {}", sent.1, wanted.1
    ))
}

impl Core {
    /// Starts a receive. Its slot may be complete on return.
    #[inline(always)]
    pub fn receive(&mut self, pattern: Envelope, signature: u64, sink: Sink, notify: Notify) -> u32 {
        let id = self.open_receive(pattern, signature, sink, notify);
        match self.inbound.unexpected.find(pattern, true) {
            Some(message) => self.hand_over(message, id),
            None => self.inbound.posted.push(pattern, id),
        }
        id
    }

    /// Starts the receive of a message that a matched probe has withdrawn.
    pub fn receive_withdrawn(&mut self, message: u32, sink: Sink) -> u32 {
        let envelope = self.inbound.unexpected.get(message).0;
        let id = self.open_receive(envelope, 0, sink, Notify::Owner);
        self.hand_over(message, id);
        id
    }

    #[inline(always)]
    fn open_receive(&mut self, pattern: Envelope, signature: u64, sink: Sink, notify: Notify) -> u32 {
        let wanted = Some((pattern.source, pattern.tag));
        self.slots.open(
            pattern.context,
            notify,
            Work::Receive(Receiving { sink, signature, wanted, len: 0, arrived: 0 }),
        )
    }

    #[inline(never)]
    fn hand_over(&mut self, message: u32, id: u32) {
        if self.inbound.unexpected.get(message).1.kind == wire::FETCHED {
            return self.hand_over_later(message, id);
        }
        let (envelope, message) = self.inbound.unexpected.remove(message);
        let Unexpected { peer, kind, signature, announced, arrived, .. } = *message;
        let receiving = meet(self.slots.get(id), envelope, signature, announced.len);
        message.drain(
            &mut self.inbound.leases,
            #[inline(always)]
            |offset, bytes| receiving.sink.write(offset, bytes),
        );
        receiving.arrived = arrived;
        self.proceed(peer, kind, announced.send, id);
        self.refund(kind, announced.len);
    }

    /// Asks for a held message's payload, and returns its length.
    pub(super) fn fetch(&mut self, id: u32) -> usize {
        let message = self.inbound.unexpected.get(id).1;
        message.kind = wire::FETCHED;
        self.outbound.accept(message.peer, message.announced.send, id | wire::UNEXPECTED);
        message.announced.len
    }

    /// The sender's answer will name the message, so that stays until then.
    #[cold]
    fn hand_over_later(&mut self, message: u32, id: u32) {
        self.inbound.unexpected.withdraw(message);
        let (envelope, message) = self.inbound.unexpected.get(message);
        meet(self.slots.get(id), envelope, message.signature, message.announced.len);
        message.taken_by = Some(id);
    }

    #[cold]
    fn on_fetched(&mut self, peer: Peer, id: u32) {
        let message = self.inbound.unexpected.get(id).1;
        message.kind = wire::EAGER;
        match message.taken_by.take() {
            Some(receive) => self.hand_over(id, receive),
            None => self.inbound.expect(peer, Arriving::Unexpected(id)),
        }
    }

    /// Tells the sender of a match if it asked, and completes the receive or awaits the rest.
    #[inline(always)]
    fn proceed(&mut self, peer: Peer, kind: u8, send: u32, id: u32) {
        match kind {
            wire::OFFER | wire::HELD => return self.outbound.accept(peer, send, id),
            wire::EAGER_SYNC => self.outbound.answer(peer, wire::MATCHED, send.into()),
            _ => {}
        }
        self.await_rest(peer, id);
    }

    #[inline(always)]
    fn await_rest(&mut self, peer: Peer, id: u32) {
        let Receiving { len, arrived, .. } = *receiving(self.slots.get(id));
        if arrived == len { self.slots.complete(id) } else { self.inbound.expect(peer, Arriving::Receive(id)) }
    }

    pub fn cancel_receive(&mut self, id: u32) {
        let slot = self.slots.get(id);
        if let Some((source, tag)) = receiving(slot).wanted.take() {
            self.inbound.posted.remove(Envelope { context: slot.context, source, tag }, id);
            self.slots.complete_cancelled(id);
        }
    }

    #[inline(always)]
    pub fn on_frame(&mut self, peer: Peer, head: Head, payload: Payload) {
        if head.kind != wire::WHOLE {
            return self.on_protocol_frame(peer, head, payload);
        }
        self.inbound.meter.count(peer, payload.len());
        let envelope = wire::envelope(head);
        match self.inbound.posted.take(envelope) {
            Some(id) => {
                meet(self.slots.get(id), envelope, head.word, payload.len()).sink.write(0, &payload);
                self.slots.complete(id);
            }
            None => {
                let len = payload.len();
                self.inbound.keep_whole(peer, head, payload);
                self.charge(peer, wire::WHOLE, len);
            }
        }
    }

    #[inline(never)]
    fn on_protocol_frame(&mut self, peer: Peer, head: Head, payload: Payload) {
        let id = head.word as u32;
        match head.kind {
            wire::DATA => self.on_data(peer, payload),
            wire::EAGER | wire::EAGER_SYNC | wire::OFFER | wire::HELD => {
                self.on_opening(peer, head, Announcement::decode(&payload))
            }
            wire::RESUME if id & wire::UNEXPECTED != 0 => self.on_fetched(peer, id & !wire::UNEXPECTED),
            wire::RESUME => self.await_rest(peer, id),
            wire::HOLD_BACK | wire::GO_ON => self.outbound.hold_back(peer, head.kind == wire::HOLD_BACK),
            wire::ACCEPT => self.outbound.on_accept(&mut self.slots, id, (head.word >> 32) as u32),
            wire::MATCHED => Outbound::on_matched(&mut self.slots, id),
            wire::CANCEL => self.on_cancel(peer, id),
            wire::CANCELLED => self.slots.complete_cancelled(id),
            kind => unreachable!("frame of unknown kind {kind} from process {peer}"),
        }
    }

    fn on_opening(&mut self, peer: Peer, head: Head, announced: Announcement) {
        self.inbound.meter.count(peer, announced.len);
        let envelope = wire::envelope(head);
        if let Some(id) = self.inbound.posted.take(envelope) {
            meet(self.slots.get(id), envelope, head.word, announced.len);
            return self.proceed(peer, head.kind, announced.send, id);
        }
        let message = self.inbound.open_unexpected(peer, head, announced);
        self.inbound.expect(peer, Arriving::Unexpected(message));
        self.charge(peer, head.kind, announced.len);
    }

    fn on_data(&mut self, peer: Peer, payload: Payload) {
        match self.inbound.arriving[peer as usize].expect("data follows an opening frame") {
            Arriving::Receive(id) => {
                let receiving = receiving(self.slots.get(id));
                receiving.sink.write(receiving.arrived, &payload);
                receiving.arrived += payload.len();
                if receiving.arrived == receiving.len {
                    self.slots.complete(id);
                }
            }
            Arriving::Unexpected(message) => self.inbound.keep_fragment(message, payload),
        }
    }

    fn on_cancel(&mut self, peer: Peer, send: u32) {
        let is_it = |message: &Unexpected| {
            message.peer == peer
                && message.announced.send == send
                && matches!(message.kind, wire::EAGER_SYNC | wire::OFFER | wire::HELD)
        };
        let found = self.inbound.unexpected.iter().find(|(_, _, message)| is_it(message)).map(|(id, ..)| id);
        if let Some(id) = found {
            let message = self.inbound.unexpected.remove(id).1;
            message.drain(&mut self.inbound.leases, |_, _| ());
            let (kind, len) = (message.kind, message.announced.len);
            self.refund(kind, len);
            self.outbound.answer(peer, wire::CANCELLED, send.into());
        }
    }
}

#[inline(always)]
fn receiving(slot: &mut Slot) -> &mut Receiving {
    match &mut slot.work {
        Work::Receive(receiving) => receiving,
        _ => unreachable!("the request is not a receive"),
    }
}
