//! What a collective algorithm sends and receives through: one call's share of a communicator.

use std::cell::Cell;
use std::future::poll_fn;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Poll;

use muster_base::Result;
use muster_coll::Fold;
use muster_datatype::Buffer;
use muster_transport::{Head, Peer};
use smallvec::SmallVec;

use super::Comm;
use crate::progress::{direct_tries, task};
use crate::runtime;
use crate::worker::Core;
use crate::worker::matching::Envelope;
use crate::worker::memory::{Memory, Sink};
use crate::worker::slots::{Notify, Open};

/// The buffers given to it are in use until `settle` says otherwise, so it must be settled before it is dropped.
pub struct Channel<'a> {
    comm: &'a Comm,
    tag: i32,
    signature: u64,
    /// Made when the first operation stays open.
    tally: Cell<Option<u32>>,
    /// The latest receive. It is posted only by the next one or by `settle`, which may find no need to.
    deferred: Cell<Option<(u32, Sink)>>,
}

/// Set in the tags of nonblocking and persistent calls.
const DEFERRED: u32 = 1 << 30;

#[inline(always)]
fn advance(counter: &AtomicU32) -> u32 {
    let sequence = counter.load(Relaxed);
    counter.store(sequence.wrapping_add(1), Relaxed);
    sequence % DEFERRED
}

/// Which of a communicator's collective calls a tag stands for.
pub(crate) fn call_of_tag(tag: i32) -> String {
    let kind = if tag as u32 & DEFERRED == 0 { "" } else { "nonblocking " };
    format!("{kind}collective call {}", tag as u32 % DEFERRED + 1)
}

impl Comm {
    /// The channel of the next collective call. A message from a call with another `signature` is an error.
    #[inline(always)]
    pub fn channel(&self, signature: u64) -> Channel<'_> {
        self.channel_at(advance(&self.sequence[0]), signature)
    }

    /// Takes the number of a nonblocking or persistent call, which makes its channel later or many times. These never
    /// match blocking calls, and are counted apart, as other MPIs let ranks order the two kinds differently.
    #[inline(always)]
    pub fn next_sequence(&self) -> u32 {
        advance(&self.sequence[1]) | DEFERRED
    }

    /// The tag of the next blocking call.
    pub(crate) fn next_tag(&self) -> i32 {
        (self.sequence[0].load(Relaxed) % DEFERRED) as i32
    }

    #[inline(always)]
    pub fn channel_at(&self, sequence: u32, signature: u64) -> Channel<'_> {
        Channel { comm: self, tag: sequence as i32, signature, tally: Cell::new(None), deferred: Cell::new(None) }
    }
}

impl Channel<'_> {
    #[inline(always)]
    fn route(&self, to: u32) -> (Peer, Head) {
        let comm = self.comm;
        // The receiver numbers the other side's ranks after its own.
        let (peer, source) = match to.checked_sub(comm.size()) {
            None => (comm.group.peer(to), comm.rank),
            Some(remote) => (comm.targets.peer(remote), comm.targets.size() + comm.rank),
        };
        let context = comm.context.collective();
        (peer, Head { kind: 0, context, source: source as i32, tag: self.tag, word: self.signature })
    }

    #[inline(always)]
    fn tally(&self, core: &mut Core) -> u32 {
        let id = self.tally.get().unwrap_or_else(|| core.slots.tallies.take());
        self.tally.set(Some(id));
        id
    }

    #[inline(always)]
    fn defer(&self, from: u32, sink: Sink) {
        self.post_deferred(1);
        self.deferred.set(Some((from, sink)));
    }

    #[inline(always)]
    fn post_deferred(&self, tries: u32) {
        // SAFETY: the channel is not `Sync`, and nothing that is called here reaches the cell.
        let deferred = unsafe { &mut *self.deferred.as_ptr() };
        if deferred.is_some() {
            self.post(deferred, tries);
        }
    }

    #[inline(never)]
    fn post(&self, deferred: &mut Option<(u32, Sink)>, tries: u32) {
        let Some((from, sink)) = deferred else { return };
        let pattern = Envelope { context: self.comm.context.collective(), source: *from as i32, tag: self.tag };
        let mut worker = self.comm.lane.lock();
        if worker.receive_directly(self.route(*from).0, pattern, self.signature, sink, tries).is_some() {
            *deferred = None;
        } else if let Some((_, sink)) = deferred.take() {
            let notify = Notify::Tally { id: self.tally(&mut worker.core), is_send: false };
            worker.core.receive(pattern, self.signature, sink, notify);
        }
    }

    /// True once no more than `limit` is open. A tally with nothing to tell is given back.
    #[inline(always)]
    fn is_settled(&self, core: &mut Core, id: u32, limit: Open) -> bool {
        let tally = &mut core.slots.tallies[id];
        let open = tally.open;
        if open.is_within(Open::default()) && tally.error.is_none() {
            tally.waiter = None;
            core.slots.tallies.give_back(id);
            self.tally.set(None);
        }
        open.is_within(limit)
    }

    #[inline(never)]
    fn poll_settled(&self, id: u32, limit: Open, context: &std::task::Context) -> Poll<()> {
        let lane = self.comm.lane;
        if task::may_block(context) {
            return lane.wait(|core| self.is_settled(core, id, limit).then_some(Poll::Ready(())));
        }
        let core = &mut lane.lock().core;
        if self.is_settled(core, id, limit) {
            return Poll::Ready(());
        }
        core.slots.tallies[id].waiter = Some((limit, context.waker().clone()));
        Poll::Pending
    }
}

impl muster_coll::Channel for Channel<'_> {
    #[inline(always)]
    fn rank(&self) -> u32 {
        self.comm.rank
    }

    #[inline(always)]
    fn size(&self) -> u32 {
        self.comm.size()
    }

    #[inline(always)]
    fn remote_size(&self) -> u32 {
        self.comm.remote().map_or(0, |remote| remote.size())
    }

    #[inline(always)]
    fn crowded(&self) -> bool {
        // Jobs may differ, but all members must give the same answer.
        runtime::get().job().crowded || self.comm.tie.is_some()
    }

    #[inline(never)]
    fn send(&self, to: u32, data: Buffer) {
        let (peer, head) = self.route(to);
        let mut worker = self.comm.lane.lock();
        if !worker.core.outbound.try_whole(peer, head, data) {
            worker.listen_if_due();
            let core = &mut worker.core;
            let notify = Notify::Tally { id: self.tally(core), is_send: true };
            // SAFETY: an algorithm keeps its buffers until it has settled.
            core.outbound.post(&mut core.slots, peer, head, unsafe { Memory::of(data) }, false, notify);
        }
    }

    fn multicast(&self, to: impl Iterator<Item = u32> + Clone, data: Buffer) {
        let mut first_two = to.clone();
        match (first_two.next(), first_two.next()) {
            (None, _) => {}
            (Some(only), None) => self.send(only, data),
            _ => {
                let routes: SmallVec<[_; 16]> = to.map(|to| self.route(to)).collect();
                let mut worker = self.comm.lane.lock();
                worker.listen_if_due();
                let core = &mut worker.core;
                let id = self.tally(core);
                core.outbound.multicast(&mut core.slots, &routes, data, || Notify::Tally { id, is_send: true });
            }
        }
    }

    #[inline(always)]
    fn receive(&self, from: u32, into: Buffer) {
        // SAFETY: an algorithm keeps its buffers until it has settled.
        self.defer(from, Sink::Memory(unsafe { Memory::of(into) }));
    }

    #[inline(always)]
    fn receive_fold(&self, from: u32, fold: Fold) {
        self.defer(from, Sink::Fold(fold));
    }

    #[inline(always)]
    fn settle(&self, sends: usize, receives: usize) -> impl Future<Output = ()> {
        poll_fn(
            #[inline(always)]
            move |context| {
                let waits_for_it_alone = receives == 0 && self.tally.get().is_none() && task::may_block(context);
                self.post_deferred(if waits_for_it_alone { direct_tries() } else { 1 });
                self.tally.get().map_or(Poll::Ready(()), |id| self.poll_settled(id, Open { sends, receives }, context))
            },
        )
    }

    #[inline(always)]
    fn is_idle(&self) -> bool {
        // SAFETY: as in `post_deferred`.
        self.tally.get().is_none() && unsafe { &*self.deferred.as_ptr() }.is_none()
    }

    #[inline(always)]
    fn outcome(&self) -> Result<()> {
        debug_assert!(self.deferred.take().is_none(), "a collective call ended without settling");
        let Some(id) = self.tally.take() else { return Ok(()) };
        let tallies = &mut self.comm.lane.lock().core.slots.tallies;
        let tally = std::mem::take(&mut tallies[id]);
        tallies.give_back(id);
        assert!(tally.open.is_within(Open::default()), "a collective call ended with operations open");
        tally.error.map_or(Ok(()), crate::mismatch::forgive)
    }
}
