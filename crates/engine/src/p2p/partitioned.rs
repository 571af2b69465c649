//! Partitioned communication.
//!
//! At its creation the sender sends one offer, matched as messages are, that names a context of the pair's own and
//! the size of its partitions. Each partition then travels there as a message whose tag is its number, straight
//! between the users' buffers. The two sides may cut the data differently.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use muster_base::{Result, ensure, error};
use muster_datatype::Buffer;

use super::{Lent, PROC_NULL};
use crate::request::{Persistent, State};
use crate::worker::memory::Memory;
use crate::{Comm, Context, Request, Status, runtime};

/// The context of the partitions, their number, and the bytes in each.
type Offer = [u64; 3];

/// What both sides keep of the user's arguments.
struct Parts {
    comm: Arc<Comm>,
    data: Lent,
    partitions: usize,
    peer: i32,
}

impl Parts {
    fn buffer(&self) -> Buffer<'_> {
        self.data.buffer()
    }

    fn partition_bytes(&self) -> usize {
        self.buffer().len().checked_div(self.partitions).unwrap_or(0)
    }

    /// The part of these packed bytes that lies in the buffer.
    fn memory(&self, bytes: Range<usize>) -> Memory {
        let len = self.buffer().len();
        // SAFETY: the buffer is valid while the request is active, and the window is cut to fit.
        unsafe { Memory::window(self.buffer(), bytes.start.min(len), bytes.end.min(len) - bytes.start.min(len)) }
    }

    fn check(&self, partition: usize) -> Result<()> {
        ensure!(partition < self.partitions, Arg, "partition is {partition}, but the request has {}", self.partitions);
        Ok(())
    }

    fn offers(&self) -> Comm {
        self.comm.with_context(self.comm.context().derived("partitioned"))
    }
}

pub struct PartitionedSend {
    parts: Parts,
    pair: Comm,
    round: Mutex<SendRound>,
}

#[derive(Default)]
struct SendRound {
    ready: Vec<bool>,
    missing: usize,
    sends: Vec<Request>,
    /// Fulfilled when the last partition has been marked.
    all_ready: Option<Request>,
}

impl PartitionedSend {
    /// # Safety
    /// `data` holds all the partitions, and is valid whenever the request is active.
    pub unsafe fn request(comm: &Arc<Comm>, data: Buffer, partitions: usize, dest: i32, tag: i32) -> Result<Request> {
        // SAFETY: the caller's promise.
        let parts = Parts { comm: comm.clone(), data: unsafe { Lent::new(data) }, partitions, peer: dest };
        let pair = comm.with_context(comm.context().derived(runtime::get().mint_context()));
        let offer: Box<Offer> = Box::new([pair.context().0, partitions as u64, parts.partition_bytes() as u64]);
        // SAFETY: the task owns the offer until it has left, and borrows nothing.
        unsafe {
            let send = parts.offers().start_send(Buffer::of(&*offer), dest, tag);
            comm.spawn(async move { (send.await, drop(offer)).0 }).free()?;
        }
        Ok(comm.persistent_operation(Arc::new(Self { parts, pair, round: Mutex::default() })))
    }

    /// Sends a partition of the active request.
    pub fn mark_ready(&self, partition: usize) -> Result<()> {
        let parts = &self.parts;
        parts.check(partition)?;
        let round = &mut *self.round.lock().unwrap();
        ensure!(!std::mem::replace(&mut round.ready[partition], true), Arg, "partition {partition} is already ready");
        let (count, tag) = (parts.buffer().count() / parts.partitions, partition as i32);
        // SAFETY: the request, which keeps the buffer valid, awaits this send.
        let send = unsafe { self.pair.start_send(parts.buffer().slice(partition * count, count), parts.peer, tag) };
        if send != Request::DONE {
            round.sends.push(send);
        }
        round.missing -= 1;
        if let Some(all_ready) = round.all_ready.take_if(|_| round.missing == 0) {
            all_ready.fulfil(Ok(Status::EMPTY));
        }
        Ok(())
    }
}

impl Persistent for PartitionedSend {
    fn start(self: Arc<Self>) -> Result<Request> {
        let (comm, partitions) = (self.parts.comm.clone(), self.parts.partitions);
        if partitions == 0 {
            return Ok(Request::DONE);
        }
        let all_ready = comm.promise();
        *self.round.lock().unwrap() = SendRound {
            ready: vec![false; partitions],
            missing: partitions,
            sends: Vec::new(),
            all_ready: Some(all_ready),
        };
        let all_sent = async move {
            all_ready.await?;
            let sends = std::mem::take(&mut self.round.lock().unwrap().sends);
            await_all(sends).await.map(|_| Status::EMPTY)
        };
        // SAFETY: the future borrows nothing.
        Ok(unsafe { comm.spawn(all_sent) })
    }
}

pub struct PartitionedReceive {
    parts: Parts,
    tag: i32,
    offer: Mutex<Arrival>,
    round: Mutex<ReceiveRound>,
}

struct Arrival {
    /// Until the first round has waited for it.
    receive: Option<Request>,
    offer: Box<Offer>,
}

#[derive(Default)]
struct ReceiveRound {
    /// One per partition of the sender, once its offer is here.
    receives: Option<Vec<Request>>,
    bytes_each: usize,
    /// How many of the first receives are complete.
    finished: usize,
}

impl PartitionedReceive {
    /// # Safety
    /// As for [`PartitionedSend::request`].
    pub unsafe fn request(comm: &Arc<Comm>, into: Buffer, partitions: usize, source: i32, tag: i32) -> Request {
        // SAFETY: the caller's promise.
        let parts = Parts { comm: comm.clone(), data: unsafe { Lent::new(into) }, partitions, peer: source };
        let mut offer = Box::new(Offer::default());
        // SAFETY: the box stays in place until the receive is complete; `drop` sees to it if no round does.
        let receive = Some(unsafe { parts.offers().start_receive(Buffer::of_mut(&mut *offer), source, tag) });
        let offer = Mutex::new(Arrival { receive, offer });
        comm.persistent_operation(Arc::new(Self { parts, tag, offer, round: Mutex::default() }))
    }

    /// Whether a partition of the active request has arrived. Makes no progress.
    pub fn has_arrived(&self, partition: usize) -> Result<bool> {
        self.parts.check(partition)?;
        let round = self.round.lock().unwrap();
        let Some(receives) = &round.receives else { return Ok(false) };
        // Empty partitions overlap as they would if they had a size.
        let (ours, theirs) = match round.bytes_each {
            0 => (receives.len(), self.parts.partitions),
            theirs => (self.parts.partition_bytes(), theirs),
        };
        let first = (partition * ours / theirs).max(round.finished);
        let end = ((partition + 1) * ours).div_ceil(theirs).min(receives.len());
        Ok((first..end).all(|at| matches!(receives[at].state(), Ok(State::Complete))))
    }

    async fn receive_all(&self) -> Result<Status> {
        let (parts, first_round) = (&self.parts, self.offer.lock().unwrap().receive.take());
        if let Some(receive) = first_round {
            receive.await?;
        }
        let [context, count, bytes_each] = *self.offer.lock().unwrap().offer;
        let (count, bytes_each) = (count as usize, bytes_each as usize);
        let pair = parts.comm.with_context(if count == 0 { parts.comm.context() } else { Context(context) });
        let post = |at: usize| {
            let memory = parts.memory(at * bytes_each..(at + 1) * bytes_each);
            Request::new(pair.lane, pair.post_receive(&mut pair.lane.lock().core, memory, parts.peer, at as i32))
        };
        let receives: Vec<_> = (0..count).map(post).collect();
        *self.round.lock().unwrap() = ReceiveRound { receives: Some(receives.clone()), bytes_each, finished: 0 };
        for receive in receives {
            // Its slot must not be reused while `has_arrived` could still look at it.
            receive.completion().await;
            let round = &mut *self.round.lock().unwrap();
            round.finished += 1;
            receive.free()?;
        }
        let (bytes, room) = (count * bytes_each, parts.buffer().len());
        if parts.peer == PROC_NULL {
            return Ok(Status::NO_PROCESS);
        } else if bytes > room {
            return Err(error!(
                Truncate,
                "rank {} sent {bytes} bytes, but the partitions have room for {room}", parts.peer
            ));
        }
        Ok(Status { source: parts.peer, tag: self.tag, bytes, cancelled: false })
    }
}

impl Persistent for PartitionedReceive {
    fn start(self: Arc<Self>) -> Result<Request> {
        *self.round.lock().unwrap() = ReceiveRound::default();
        let comm = self.parts.comm.clone();
        // SAFETY: the future borrows nothing.
        Ok(unsafe { comm.spawn(async move { self.receive_all().await }) })
    }
}

impl Drop for PartitionedReceive {
    /// An offer that no round waited for is still consumed, so that later pairs match as they were made.
    fn drop(&mut self) {
        let Arrival { receive, offer } = self.offer.get_mut().unwrap();
        if let Some(receive) = receive.take() {
            let offer = std::mem::take(offer);
            // SAFETY: the future borrows nothing.
            let _ = unsafe { self.parts.comm.spawn(async move { (receive.await, drop(offer)).0 }) }.free();
        }
    }
}

/// Awaits every request, even after one has failed.
async fn await_all(requests: Vec<Request>) -> Result<()> {
    let mut outcome = Ok(());
    for request in requests {
        outcome = outcome.and(request.await.map(drop));
    }
    outcome
}
