//! Sends, receives and probes.

mod buffer;
mod partitioned;
mod probe;

pub use buffer::*;
use muster_base::Result;
use muster_datatype::Buffer;
use muster_engine::Request;
use muster_engine::p2p::Lent;
pub use partitioned::*;
pub use probe::*;

use crate::args::Status;
use crate::objects::CommObject;

#[derive(Clone, Copy)]
pub enum Mode {
    Standard,
    Synchronous,
    Buffered,
}

#[inline(always)]
pub fn send(data: Buffer, dest: i32, tag: i32, comm: &CommObject) -> Result<()> {
    comm.comm.send(data, dest, tag)
}

pub fn ssend(data: Buffer, dest: i32, tag: i32, comm: &CommObject) -> Result<()> {
    comm.comm.send_synchronous(data, dest, tag)
}

#[inline(always)]
pub fn isend(mode: Mode, data: Buffer, dest: i32, tag: i32, comm: &CommObject) -> Result<Request> {
    // SAFETY: the standard has the program keep the buffer until the request is complete.
    unsafe {
        match mode {
            Mode::Standard => Ok(comm.comm.start_send(data, dest, tag)),
            Mode::Synchronous => Ok(comm.comm.start_synchronous_send(data, dest, tag)),
            Mode::Buffered => bsend(data, dest, tag, comm).map(|()| Request::DONE),
        }
    }
}

pub fn send_init(mode: Mode, data: Buffer, dest: i32, tag: i32, comm: &CommObject) -> Result<Request> {
    // SAFETY: the standard has the program keep the buffer while the request is active.
    let (data, shared) = (unsafe { Lent::new(data) }, comm.share());
    Ok(comm.comm.persistent(move || isend(mode, data.buffer(), dest, tag, &shared)))
}

/// Runs a blocking receive, and reports its status even if it fails.
#[inline(always)]
fn reporting(status: Status, receive: impl FnOnce(&mut muster_engine::Status) -> Result<()>) -> Result<()> {
    let mut received = muster_engine::Status::EMPTY;
    let outcome = receive(&mut received);
    status.report(received);
    outcome
}

#[inline(always)]
pub fn recv(into: Buffer, source: i32, tag: i32, comm: &CommObject, status: Status) -> Result<()> {
    reporting(status, |received| comm.comm.receive(into, source, tag, received))
}

#[inline(always)]
pub fn irecv(into: Buffer, source: i32, tag: i32, comm: &CommObject) -> Result<Request> {
    // SAFETY: as in `isend`.
    Ok(unsafe { comm.comm.start_receive(into, source, tag) })
}

pub fn recv_init(into: Buffer, source: i32, tag: i32, comm: &CommObject) -> Result<Request> {
    // SAFETY: as in `send_init`.
    let (into, shared) = (unsafe { Lent::new(into) }, comm.share());
    Ok(comm.comm.persistent(move || irecv(into.buffer(), source, tag, &shared)))
}

#[inline(always)]
#[expect(clippy::too_many_arguments, reason = "the standard's")]
pub fn sendrecv(
    data: Buffer,
    dest: i32,
    send_tag: i32,
    into: Buffer,
    source: i32,
    tag: i32,
    comm: &CommObject,
    status: Status,
) -> Result<()> {
    reporting(status, |received| comm.comm.exchange(data, (dest, send_tag), Some(into), (source, tag), received))
}

pub fn sendrecv_replace(
    data: Buffer,
    dest: i32,
    send_tag: i32,
    source: i32,
    tag: i32,
    comm: &CommObject,
    status: Status,
) -> Result<()> {
    reporting(status, |received| comm.comm.exchange(data, (dest, send_tag), None, (source, tag), received))
}

pub fn isendrecv(
    data: Buffer,
    dest: i32,
    send_tag: i32,
    into: Buffer,
    source: i32,
    tag: i32,
    comm: &CommObject,
) -> Result<Request> {
    // SAFETY: as in `isend`.
    Ok(unsafe { comm.comm.start_exchange(data, (dest, send_tag), Some(into), (source, tag)) })
}

pub fn isendrecv_replace(
    data: Buffer,
    dest: i32,
    send_tag: i32,
    source: i32,
    tag: i32,
    comm: &CommObject,
) -> Result<Request> {
    // SAFETY: as in `isend`.
    Ok(unsafe { comm.comm.start_exchange(data, (dest, send_tag), None, (source, tag)) })
}
