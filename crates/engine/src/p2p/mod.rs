//! Point-to-point communication. Callers have checked ranks and tags; `PROC_NULL` is handled here.

mod buffered;
mod exchange;
mod lent;
mod partitioned;
mod probe;

use muster_base::Result;
use muster_datatype::Buffer;
use muster_transport::{Head, Peer};

pub use buffered::SendBuffer;
pub use lent::Lent;
pub use partitioned::{PartitionedReceive, PartitionedSend};
pub use probe::Message;

use crate::progress::direct_tries;
use crate::worker::Core;
use crate::worker::matching::Envelope;
use crate::worker::memory::{Memory, Sink};
use crate::worker::slots::Notify;
use crate::{Comm, Request, Status};

pub const ANY_SOURCE: i32 = -1;
pub const ANY_TAG: i32 = -2;
pub const PROC_NULL: i32 = -3;
pub const LARGEST_TAG: i32 = i32::MAX;

impl Comm {
    #[inline(always)]
    fn route(&self, dest: i32, tag: i32) -> (Peer, Head) {
        let head = Head { kind: 0, context: self.context().0, source: self.rank() as i32, tag, word: 0 };
        (self.targets.peer(dest as u32), head)
    }

    #[inline(always)]
    fn pattern(&self, source: i32, tag: i32) -> Envelope {
        Envelope { context: self.context().0, source, tag }
    }

    /// Starts a send in standard mode.
    ///
    /// # Safety
    /// The buffer stays valid and unchanged until the request is complete.
    #[inline(always)]
    pub unsafe fn start_send(&self, data: Buffer, dest: i32, tag: i32) -> Request {
        if self.try_send(data, dest, tag) {
            return Request::DONE;
        }
        // SAFETY: the caller's promise.
        left_open(self.post_send(unsafe { Memory::of(data) }, dest, tag, false))
    }

    /// Starts a send that completes only once it has been matched.
    ///
    /// # Safety
    /// As for [`Comm::start_send`].
    pub unsafe fn start_synchronous_send(&self, data: Buffer, dest: i32, tag: i32) -> Request {
        if dest == PROC_NULL {
            return Request::DONE;
        }
        // SAFETY: the caller's promise.
        left_open(self.post_send(unsafe { Memory::of(data) }, dest, tag, true))
    }

    /// Sends a message if that needs no request.
    #[inline(always)]
    fn try_send(&self, data: Buffer, dest: i32, tag: i32) -> bool {
        if dest == PROC_NULL {
            return true;
        }
        let (peer, head) = self.route(dest, tag);
        self.lane.lock().core.outbound.try_whole(peer, head, data)
    }

    #[inline(never)]
    fn post_send(&self, memory: Memory, dest: i32, tag: i32, synchronous: bool) -> Request {
        let (peer, head) = self.route(dest, tag);
        let mut worker = self.lane.lock();
        worker.listen_if_due();
        let core = &mut worker.core;
        Request::new(self.lane, core.outbound.post(&mut core.slots, peer, head, memory, synchronous, Notify::Owner))
    }

    /// # Safety
    /// The buffer stays valid, and is left alone, until the request is complete.
    #[inline(always)]
    pub unsafe fn start_receive(&self, into: Buffer, source: i32, tag: i32) -> Request {
        if source == PROC_NULL {
            return Request::NO_PROCESS;
        }
        // SAFETY: the caller's promise.
        let memory = unsafe { Memory::of(into) };
        let id = self.post_receive(&mut self.lane.lock().core, memory, source, tag);
        left_open(Request::new(self.lane, id))
    }

    #[inline(always)]
    fn post_receive(&self, core: &mut Core, memory: Memory, source: i32, tag: i32) -> u32 {
        core.receive(self.pattern(source, tag), 0, Sink::Memory(memory), Notify::Owner)
    }

    #[inline(always)]
    pub fn send(&self, data: Buffer, dest: i32, tag: i32) -> Result<()> {
        if self.try_send(data, dest, tag) {
            return Ok(());
        }
        // SAFETY: the buffer outlives the wait.
        wait_for_send(self.post_send(unsafe { Memory::of(data) }, dest, tag, false))
    }

    pub fn send_synchronous(&self, data: Buffer, dest: i32, tag: i32) -> Result<()> {
        // SAFETY: the buffer outlives the wait.
        wait_for_send(unsafe { self.start_synchronous_send(data, dest, tag) })
    }

    /// `status` is filled in even if the message was too long.
    #[inline(always)]
    pub fn receive(&self, into: Buffer, source: i32, tag: i32, status: &mut Status) -> Result<()> {
        if source == PROC_NULL {
            *status = Status::NO_PROCESS;
            return Ok(());
        }
        // SAFETY: the buffer outlives the wait.
        let (sink, pattern) = (Sink::Memory(unsafe { Memory::of(into) }), self.pattern(source, tag));
        let mut worker = self.lane.lock();
        if source != ANY_SOURCE
            && let Some(received) =
                worker.receive_directly(self.targets.peer(source as u32), pattern, 0, &sink, direct_tries())
        {
            *status = received;
            return Ok(());
        }
        let id = worker.core.receive(pattern, 0, sink, Notify::Owner);
        if !worker.core.slots.get(id).done {
            worker = self.lane.wait_for_slot(worker, id);
        }
        *status = worker.core.slots.get(id).status;
        worker.core.slots.close(id).map_or(Ok(()), Err)
    }
}

#[inline(always)]
fn left_open(request: Request) -> Request {
    crate::watch::note_open_work();
    request
}

#[inline(never)]
fn wait_for_send(request: Request) -> Result<()> {
    request.wait()?.into_result().map(drop)
}
