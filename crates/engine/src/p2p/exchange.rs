//! A send and a receive as one operation.

use muster_base::Result;
use muster_datatype::Buffer;

use super::wait_for_send;
use crate::{Comm, Request, Status};

impl Comm {
    /// Starts the send half of an exchange. With `replace` the receive may overwrite `data`, so a message that cannot
    /// leave at once goes from a copy, which is returned.
    ///
    /// # Safety
    /// The copy, and without `replace` the buffer, outlive the request.
    #[inline(always)]
    unsafe fn start_outgoing(&self, data: Buffer, (dest, tag): (i32, i32), replace: bool) -> (Request, Vec<u8>) {
        if !replace {
            // SAFETY: the caller's promise.
            return (unsafe { self.start_send(data, dest, tag) }, Vec::new());
        }
        if self.try_send(data, dest, tag) {
            return (Request::DONE, Vec::new());
        }
        let copy = data.to_vec();
        // SAFETY: the caller's promise.
        (unsafe { self.start_send(Buffer::of(&copy), dest, tag) }, copy)
    }

    /// Sends `data` to `to` and receives from `from`, each a rank and a tag. Without `into`, the message replaces `data`.
    #[inline(always)]
    pub fn exchange(
        &self,
        data: Buffer,
        to: (i32, i32),
        into: Option<Buffer>,
        from: (i32, i32),
        status: &mut Status,
    ) -> Result<()> {
        // SAFETY: both outlive the wait.
        let (send, _copy) = unsafe { self.start_outgoing(data, to, into.is_none()) };
        let received = self.receive(into.unwrap_or(data), from.0, from.1, status);
        if send != Request::DONE {
            wait_for_send(send)?;
        }
        received
    }

    /// Starts a [`Comm::exchange`].
    ///
    /// # Safety
    /// The buffers stay valid, and are left alone, until the request is complete.
    pub unsafe fn start_exchange(
        &self,
        data: Buffer,
        to: (i32, i32),
        into: Option<Buffer>,
        from: (i32, i32),
    ) -> Request {
        // SAFETY: the caller's promise; the task owns the copy and borrows nothing.
        unsafe {
            let (send, copy) = self.start_outgoing(data, to, into.is_none());
            let receive = self.start_receive(into.unwrap_or(data), from.0, from.1);
            if send == Request::DONE {
                return receive;
            }
            self.spawn(async move {
                let sent = send.await;
                drop(copy);
                sent.and(receive.await)
            })
        }
    }
}
