//! A courier's use of point-to-point messages, none of which waits.

use std::collections::VecDeque;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use muster_base::Result;
use muster_base::bytes::copy;
use muster_datatype::Buffer;

use super::wire::Signal;
use crate::{Comm, Request, Status};

pub struct Mail {
    pub batches: Comm,
    pub data: Comm,
    /// The courier's task.
    pub waker: Waker,
    /// Batches and answers that the transport has yet to take.
    unsent: VecDeque<(Request, Vec<u8>)>,
}

/// Long operands or answers on their way, in the order in which they were started, each with any memory of ours.
#[derive(Default)]
pub struct Transfers(VecDeque<(Request, Vec<u8>)>);

/// Appends a buffer's packed bytes.
#[inline(always)]
pub fn append(bytes: &mut Vec<u8>, data: Buffer) {
    bytes.reserve(data.len());
    let room = &mut bytes.spare_capacity_mut()[..data.len()];
    // SAFETY: there is room, and either arm fills it.
    unsafe {
        match data.contiguous() {
            Some(start) => copy(start, room.as_mut_ptr().cast(), room.len()),
            None => _ = data.pack_uninit(0, room),
        }
        bytes.set_len(bytes.len() + data.len());
    }
}

/// The spare capacity of a vector, as a buffer.
///
/// # Safety
/// The vector's memory outlives the buffer's use, and is written before it is read.
pub unsafe fn room_in(bytes: &mut Vec<u8>, len: usize) -> Buffer<'static> {
    bytes.reserve_exact(len);
    // SAFETY: the caller's promise.
    unsafe { Buffer::bytes(bytes.spare_capacity_mut().as_mut_ptr().cast(), len) }
}

impl Mail {
    pub fn new(window: &Comm) -> Self {
        let [batches, data] = ["batches", "data"].map(|purpose| window.with_context(window.context().derived(purpose)));
        Self { batches, data, waker: Waker::noop().clone(), unsent: VecDeque::new() }
    }

    /// Ends a request if it is complete. Otherwise the courier's task is woken when it is.
    #[inline]
    pub fn finish(&self, mut request: Request) -> Option<Result<Status>> {
        match Pin::new(&mut request).poll(&mut Context::from_waker(&self.waker)) {
            Poll::Ready(outcome) => Some(outcome),
            Poll::Pending => None,
        }
    }

    /// Sends the bytes and leaves the vector empty.
    #[inline]
    pub fn send(&mut self, to: u32, signal: Signal, bytes: &mut Vec<u8>) {
        // SAFETY: the vector's memory is kept until the request is complete.
        let request = unsafe { self.batches.start_send(Buffer::of(bytes), to as i32, signal as i32) };
        if request == Request::DONE {
            return bytes.clear();
        }
        self.unsent.push_back((request, std::mem::replace(bytes, Vec::with_capacity(bytes.len()))));
        while self.unsent.front().is_some_and(|&(request, _)| has_ended(request)) {
            self.unsent.pop_front();
        }
    }

    /// At most this many messages have yet to leave.
    #[inline]
    pub fn backlog(&self) -> usize {
        self.unsent.len()
    }

    /// Just how many messages have yet to leave.
    #[inline]
    pub fn sweep(&mut self) -> usize {
        if !self.unsent.is_empty() {
            self.unsent.retain(|&(request, _)| !has_ended(request));
        }
        self.unsent.len()
    }
}

fn has_ended(request: Request) -> bool {
    !matches!(request.finish(), Ok(None))
}

impl Transfers {
    pub fn push(&mut self, request: Request, memory: Vec<u8>) {
        self.0.push_back((request, memory));
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Ends the leading transfers that are complete, and counts them.
    #[inline]
    pub fn reap(&mut self, mail: &Mail) -> u64 {
        // The only error is the truncation of an operand that the target has refused, and reports itself.
        std::iter::from_fn(|| self.0.pop_front_if(|(request, _)| mail.finish(*request).is_some())).count() as u64
    }
}
