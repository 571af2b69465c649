//! The sending half of the protocol: what goes out at once, and the queues for what a full link holds back.

use std::collections::VecDeque;

use foldhash::HashMap;
use muster_base::param::transport::EAGER_LIMIT;
use muster_datatype::Buffer;
use muster_transport::{Head, Outlet, Peer};
use smallvec::SmallVec;

use super::Pending;
use super::memory::{Memory, read_buffer};
use super::slots::{Notify, Slots, Work};
use super::wire::{self, Announcement};
use crate::statistics::Meter;

const CREDIT: isize = 512 << 10;
const CREDIT_PER_MESSAGE: usize = 256;

pub struct Sending {
    peer: Peer,
    /// The frame that opens the message.
    head: Head,
    pub memory: Memory,
    opened: bool,
    sent: usize,
    awaits_match: bool,
}

impl Sending {
    pub fn describe(&self) -> Option<Pending> {
        let pending =
            Pending { destination: Some(self.peer), ..Pending::new(wire::envelope(self.head), self.head.word) };
        (self.head.kind != wire::RESUME).then_some(pending)
    }
}

enum Held {
    Send(u32),
    Frame(Head),
}

pub struct Outbound {
    pub meter: Meter,
    outlet: Outlet,
    /// No queue is empty, so the peers of jobs that have come and gone cost nothing.
    queues: HashMap<Peer, VecDeque<Held>>,
    /// The bytes that may be sent before the next poll; negative while any peer has us hold back.
    credit: isize,
    holding_for: Vec<Peer>,
}

impl Outbound {
    pub fn new(outlet: Outlet, meter: Meter) -> Self {
        Self { meter, outlet, queues: HashMap::default(), credit: CREDIT, holding_for: Vec::new() }
    }

    pub fn stream_frames(&self) -> u64 {
        self.outlet.stream_frames()
    }

    #[inline(always)]
    pub fn is_due_to_listen(&self) -> bool {
        self.credit < 0
    }

    pub fn has_listened(&mut self) {
        self.credit = if self.holding_for.is_empty() { CREDIT } else { -1 };
    }

    pub fn hold_back(&mut self, peer: Peer, hold: bool) {
        self.holding_for.retain(|&other| other != peer);
        self.holding_for.extend(hold.then_some(peer));
        self.has_listened();
    }

    #[inline(always)]
    fn count(&mut self, peer: Peer, len: usize) {
        self.meter.count(peer, len);
        self.credit = self.credit.wrapping_sub_unsigned(len + CREDIT_PER_MESSAGE);
    }

    /// Whether a message may leave now, with its payload.
    #[inline(always)]
    fn is_eager(&self, peer: Peer, len: usize) -> bool {
        !self.is_due_to_listen() && len <= EAGER_LIMIT.get() && self.is_clear(peer)
    }

    #[inline(always)]
    pub fn is_idle(&self) -> bool {
        self.queues.is_empty()
    }

    /// Whether a new message to `peer` would overtake nothing.
    #[inline(always)]
    fn is_clear(&self, peer: Peer) -> bool {
        self.is_idle() || !self.is_held_up(peer)
    }

    #[inline(never)]
    fn is_held_up(&self, peer: Peer) -> bool {
        self.queues.contains_key(&peer)
    }

    fn queue(&mut self, peer: Peer) -> &mut VecDeque<Held> {
        self.queues.entry(peer).or_default()
    }

    /// Sends a message as one frame, if that can be done now.
    #[inline(always)]
    pub fn try_whole(&mut self, peer: Peer, head: Head, data: Buffer) -> bool {
        let len = data.len();
        let head = Head { kind: wire::WHOLE, ..head };
        let sent = self.is_eager(peer, len)
            && self.outlet.send(
                peer,
                head,
                len,
                #[inline(always)]
                |out| read_buffer(data, out),
            );
        if sent {
            self.count(peer, len);
        }
        sent
    }

    /// Starts any send. Its slot may be complete on return.
    #[inline(never)]
    pub fn post(
        &mut self,
        slots: &mut Slots,
        peer: Peer,
        head: Head,
        memory: Memory,
        sync: bool,
        notify: Notify,
    ) -> u32 {
        self.count(peer, memory.len());
        let kind = match sync {
            _ if memory.len() > EAGER_LIMIT.get() => wire::OFFER,
            true if self.holding_for.contains(&peer) => wire::OFFER,
            false if self.holding_for.contains(&peer) => wire::HELD,
            true => wire::EAGER_SYNC,
            false => wire::EAGER,
        };
        let sending = Sending {
            peer,
            head: Head { kind, ..head },
            memory,
            opened: false,
            sent: 0,
            awaits_match: kind != wire::EAGER,
        };
        self.begin(slots, sending, notify)
    }

    fn begin(&mut self, slots: &mut Slots, sending: Sending, notify: Notify) -> u32 {
        let peer = sending.peer;
        let id = slots.open(sending.head.context, notify, Work::Send(sending));
        self.advance_or_hold(slots, peer, id);
        id
    }

    fn advance_or_hold(&mut self, slots: &mut Slots, peer: Peer, id: u32) {
        if !(self.is_clear(peer) && advance(&mut self.outlet, slots, id)) {
            self.queue(peer).push_back(Held::Send(id));
        }
    }

    /// Sends one message to several peers, with one copy for all those whose links can take it now.
    pub fn multicast(&mut self, slots: &mut Slots, peers: &[(Peer, Head)], data: Buffer, notify: impl Fn() -> Notify) {
        // SAFETY: the caller keeps the buffer until the sends that it is told of are complete.
        let memory = || unsafe { Memory::of(data) };
        let len = data.len();
        peers.iter().for_each(|&(peer, _)| self.outlet.prepare(peer));
        let mut sharing = SmallVec::<[(Peer, Head); 16]>::new();
        for &(peer, head) in peers {
            if peers.len() > 1 && self.is_eager(peer, len) && self.outlet.can_share(peer, len) {
                self.count(peer, len);
                sharing.push((peer, Head { kind: wire::EAGER, ..head }));
            } else if !self.try_whole(peer, head, data) {
                self.post(slots, peer, head, memory(), false, notify());
            }
        }
        if sharing.is_empty() {
            return;
        }
        let (source, mut sent) = (memory(), 0);
        while sent < len {
            let fill = |out: &mut [u8]| source.read(sent, out);
            let Some(fragment) = self.outlet.share(sharing.len(), len, len - sent, fill) else { break };
            let is_whole = fragment.bytes() == len;
            for &(peer, head) in &sharing {
                if sent == 0 && !is_whole {
                    let opened = announce(&mut self.outlet, peer, head, Announcement { len, send: 0 });
                    debug_assert!(opened, "can_share counts the opening frame");
                }
                self.outlet.send_shared(
                    peer,
                    Head { kind: if is_whole { wire::WHOLE } else { wire::DATA }, ..head },
                    fragment,
                );
            }
            sent += fragment.bytes();
        }
        if sent < len {
            for (peer, head) in sharing {
                self.begin(
                    slots,
                    Sending { peer, head, memory: memory(), opened: sent > 0, sent, awaits_match: false },
                    notify(),
                );
            }
        }
    }

    /// Sends an answer, ahead of any messages that wait.
    pub fn answer(&mut self, peer: Peer, kind: u8, word: u64) {
        let head = wire::control(kind, word);
        if !self.outlet.send(peer, head, 0, |_| ()) {
            self.queue(peer).push_front(Held::Frame(head));
        }
    }

    pub fn accept(&mut self, peer: Peer, send: u32, receive: u32) {
        self.answer(peer, wire::ACCEPT, u64::from(receive) << 32 | u64::from(send));
    }

    /// Sends a frame behind everything that waits.
    pub fn tell_in_order(&mut self, slots: &mut Slots, peer: Peer, kind: u8, word: u64) {
        self.queue(peer).push_back(Held::Frame(wire::control(kind, word)));
        self.flush(slots);
    }

    /// Sends what the links have room for. True if anything went.
    #[inline(never)]
    pub fn flush(&mut self, slots: &mut Slots) -> bool {
        let mut moved = false;
        self.queues.retain(|&peer, queue| {
            while let Some(held) = queue.front() {
                let gone = match *held {
                    Held::Frame(head) => self.outlet.send(peer, head, 0, |_| ()),
                    Held::Send(id) => {
                        let before = sending(slots, id).sent;
                        let gone = advance(&mut self.outlet, slots, id);
                        moved = moved || gone || sending(slots, id).sent > before;
                        gone
                    }
                };
                if !gone {
                    return true;
                }
                moved = true;
                queue.pop_front();
            }
            false
        });
        moved
    }

    pub fn on_accept(&mut self, slots: &mut Slots, id: u32, receive: u32) {
        let send = sending(slots, id);
        (send.head, send.opened, send.awaits_match) = (wire::control(wire::RESUME, receive.into()), false, false);
        let peer = send.peer;
        self.advance_or_hold(slots, peer, id);
    }

    pub fn on_matched(slots: &mut Slots, id: u32) {
        let send = sending(slots, id);
        send.awaits_match = false;
        if send.sent == send.memory.len() {
            slots.complete(id);
        }
    }

    /// Takes back a send that has not left, or asks the receiver to drop one that it has not matched.
    pub fn cancel(&mut self, slots: &mut Slots, id: u32) {
        let Sending { peer, opened, awaits_match, head, .. } = *sending(slots, id);
        if !opened && head.kind != wire::RESUME {
            self.queue(peer).retain(|held| !matches!(held, Held::Send(other) if *other == id));
            self.queues.retain(|_, queue| !queue.is_empty());
            slots.complete_cancelled(id);
        } else if awaits_match {
            // Behind the message's own data, and ahead of any later send that reuses the id.
            self.tell_in_order(slots, peer, wire::CANCEL, id.into());
        }
    }
}

fn sending(slots: &mut Slots, id: u32) -> &mut Sending {
    match &mut slots.get(id).work {
        Work::Send(sending) => sending,
        _ => unreachable!("request {id} is not a send"),
    }
}

fn announce(outlet: &mut Outlet, peer: Peer, head: Head, announcement: Announcement) -> bool {
    outlet.send(peer, head, Announcement::BYTES, |out| out.copy_from_slice(&announcement.encode()))
}

/// Sends as much of a message as the link takes. True if it has nothing more to send for now.
fn advance(outlet: &mut Outlet, slots: &mut Slots, id: u32) -> bool {
    let Sending { peer, head, memory, opened, sent, awaits_match } = sending(slots, id);
    let len = memory.len();
    if !*opened {
        let whole = Head { kind: wire::WHOLE, ..*head };
        if head.kind == wire::EAGER && outlet.send(*peer, whole, len, |out| memory.read(0, out)) {
            *sent = len;
        } else if !announce(outlet, *peer, *head, Announcement { len, send: id }) {
            return false;
        }
        *opened = true;
        if matches!(head.kind, wire::OFFER | wire::HELD) {
            return true;
        }
    }
    while *sent < len {
        let head = wire::control(wire::DATA, 0);
        let in_place = memory.as_slice().and_then(|bytes| outlet.send_part_in_place(*peer, head, len, &bytes[*sent..]));
        match in_place.unwrap_or_else(|| outlet.send_part(*peer, head, len, len - *sent, |out| memory.read(*sent, out)))
        {
            0 => return false,
            part => *sent += part,
        }
    }
    if !*awaits_match {
        slots.complete(id);
    }
    true
}
