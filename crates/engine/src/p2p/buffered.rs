//! Buffered sends. The attached buffer only sets the allowance: a message that cannot leave at once is copied to the
//! heap, so the allowance never fragments and needs no overhead.

use std::collections::BTreeSet;
use std::future::poll_fn;
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};

use muster_base::{Result, ensure};
use muster_datatype::Buffer;

use super::PROC_NULL;
use crate::{Comm, Status, runtime};

pub struct SendBuffer {
    allowance: usize,
    held: Mutex<Held>,
}

#[derive(Default)]
struct Held {
    bytes: usize,
    /// The serial numbers of the messages that have not left.
    messages: BTreeSet<u64>,
    next_serial: u64,
    flushes: Vec<Waker>,
}

impl SendBuffer {
    /// `usize::MAX` gives automatic buffering.
    pub fn new(allowance: usize) -> Arc<Self> {
        Arc::new(Self { allowance, held: Mutex::default() })
    }

    fn room(&self) -> usize {
        self.allowance.saturating_sub(self.held.lock().unwrap().bytes)
    }

    pub fn send(self: &Arc<Self>, comm: &Comm, data: Buffer, dest: i32, tag: i32) -> Result<()> {
        let len = data.len();
        if dest == PROC_NULL {
            return Ok(());
        }
        if len > self.room() {
            // Messages that their receivers have taken count as gone, even if we have yet to notice.
            runtime::get().lanes_in_use().drain();
            let (room, allowance) = (self.room(), self.allowance);
            ensure!(
                len <= room,
                Buffer,
                "the message has {len} bytes, but {room} of the {allowance} attached are free"
            );
        }
        if comm.try_send(data, dest, tag) {
            return Ok(());
        }
        let copy = data.to_vec();
        let serial = {
            let held = &mut *self.held.lock().unwrap();
            held.bytes += len;
            held.next_serial += 1;
            held.messages.insert(held.next_serial);
            held.next_serial
        };
        // SAFETY: the task owns the copy until the send is complete.
        let request = unsafe { comm.start_send(Buffer::of(&copy), dest, tag) };
        let this = self.clone();
        let release = async move {
            let outcome = request.await;
            drop(copy);
            this.release(serial, len);
            outcome
        };
        // SAFETY: the future borrows nothing.
        unsafe { comm.spawn(release) }.free()
    }

    fn release(&self, serial: u64, len: usize) {
        let flushes = {
            let held = &mut *self.held.lock().unwrap();
            held.bytes -= len;
            held.messages.remove(&serial);
            std::mem::take(&mut held.flushes)
        };
        flushes.into_iter().for_each(Waker::wake);
    }

    /// Ends when the messages that are in the buffer now have left.
    pub fn flush(self: Arc<Self>) -> impl Future<Output = Result<Status>> + use<> {
        let last = self.held.lock().unwrap().next_serial;
        poll_fn(move |context| {
            let held = &mut *self.held.lock().unwrap();
            if held.messages.first().is_none_or(|&oldest| oldest > last) {
                return Poll::Ready(Ok(Status::EMPTY));
            }
            if !held.flushes.iter().any(|waker| waker.will_wake(context.waker())) {
                held.flushes.push(context.waker().clone());
            }
            Poll::Pending
        })
    }
}
