//! Probes, and receives of the messages that they claim.

use muster_base::Result;
use muster_datatype::Buffer;
use muster_engine::p2p::Message;
use muster_engine::{Request, runtime};

use crate::args::{HandleSlot, Status};
use crate::constants::{MPI_MESSAGE_NO_PROC, MPI_MESSAGE_NULL};
use crate::handle::{Handle, Kind};
use crate::objects::CommObject;

fn handle(message: Message) -> Handle {
    if message == Message::NO_PROCESS { MPI_MESSAGE_NO_PROC } else { Handle::dynamic(Kind::Message, message.index()) }
}

pub fn probe(source: i32, tag: i32, comm: &CommObject, status: Status) -> Result<()> {
    status.report(comm.comm.probe(source, tag, false).0);
    Ok(())
}

pub fn iprobe(source: i32, tag: i32, comm: &CommObject, status: Status) -> Result<bool> {
    Ok(comm.comm.try_probe(source, tag, false).inspect(|(found, _)| status.report(*found)).is_some())
}

pub fn mprobe(source: i32, tag: i32, comm: &CommObject, status: Status) -> Result<Handle> {
    let (found, message) = comm.comm.probe(source, tag, true);
    status.report(found);
    Ok(handle(message))
}

pub fn improbe(source: i32, tag: i32, comm: &CommObject, status: Status) -> Result<(bool, Handle)> {
    let Some((found, message)) = comm.comm.try_probe(source, tag, true) else { return Ok((false, MPI_MESSAGE_NULL)) };
    status.report(found);
    Ok((true, handle(message)))
}

pub fn imrecv(into: Buffer, slot: HandleSlot) -> Result<Request> {
    let message = match (slot.get(), slot.get().index(Kind::Message)) {
        (MPI_MESSAGE_NO_PROC, _) => Message::NO_PROCESS,
        (_, Some(index)) if runtime::try_get().is_some() => Message::from_index(index),
        (other, _) => return Err(other.invalid(Kind::Message, "message")),
    };
    // SAFETY: the standard has the program keep the buffer until the request is complete.
    let request = unsafe { message.start_receive(into) }?;
    slot.set(MPI_MESSAGE_NULL);
    Ok(request)
}

pub fn mrecv(into: Buffer, slot: HandleSlot, status: Status) -> Result<()> {
    crate::request::conclude(imrecv(into, slot)?.wait()?, status)
}
