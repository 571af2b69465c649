//! Buffered sends, and the buffers of a process, a session or a communicator.

use std::sync::{Arc, Mutex};

use muster_base::{Result, ensure, error};
use muster_datatype::Buffer;
use muster_engine::p2p::SendBuffer;
use muster_engine::{PROC_NULL, Request, runtime};

use crate::args::Address;
use crate::object::Common;
use crate::objects::CommObject;

static OF_PROCESS: Mutex<Option<Attached>> = Mutex::new(None);

#[derive(Clone)]
pub struct Attached {
    /// Both are only handed back.
    address: usize,
    size: usize,
    buffer: Arc<SendBuffer>,
}

#[derive(Clone, Copy)]
pub enum Owner<'a> {
    Process,
    Object(&'a Common),
}

impl<'a> From<&'a Common> for Owner<'a> {
    fn from(object: &'a Common) -> Self {
        Self::Object(object)
    }
}

impl Owner<'_> {
    fn with<T>(self, use_it: impl FnOnce(&mut Option<Attached>) -> T) -> T {
        match self {
            Self::Process => use_it(&mut OF_PROCESS.lock().unwrap()),
            Self::Object(object) => use_it(&mut object.labels().send_buffer),
        }
    }

    fn buffer(self) -> Option<Arc<SendBuffer>> {
        self.with(|attached| attached.as_ref().map(|attached| attached.buffer.clone()))
    }
}

pub fn bsend(data: Buffer, dest: i32, tag: i32, comm: &CommObject) -> Result<()> {
    if dest == PROC_NULL {
        return Ok(());
    }
    let of_session = || Owner::Object(&comm.labels().session.clone()?.common).buffer();
    let buffer = Owner::Object(&comm.common).buffer().or_else(of_session).or_else(|| Owner::Process.buffer());
    let buffer = buffer.ok_or_else(|| error!(Buffer, "no buffer is attached; call MPI_Buffer_attach first"))?;
    buffer.send(&comm.comm, data, dest, tag)
}

pub fn attach<'a>(owner: impl Into<Owner<'a>>, address: Address, size: usize) -> Result<()> {
    ensure!(size == 0 || !address.pointer().is_null(), Buffer, "buffer is a null pointer, but size is {size}");
    let (size, allowance) = if address.is_automatic() { (0, usize::MAX) } else { (size, size) };
    owner.into().with(|attached| {
        ensure!(attached.is_none(), Buffer, "a buffer is attached already; detach it first");
        *attached =
            Some(Attached { address: address.pointer().expose_provenance(), size, buffer: SendBuffer::new(allowance) });
        Ok(())
    })
}

pub fn detach<'a>(owner: impl Into<Owner<'a>> + Copy) -> Result<(*mut u8, usize)> {
    flush(owner)?;
    let (address, size) = owner.into().with(Option::take).map_or((0, 0), |attached| (attached.address, attached.size));
    Ok((std::ptr::with_exposed_provenance_mut(address), size))
}

pub fn flush<'a>(owner: impl Into<Owner<'a>>) -> Result<()> {
    iflush(owner)?.wait()?.into_result().map(drop)
}

pub fn iflush<'a>(owner: impl Into<Owner<'a>>) -> Result<Request> {
    match owner.into().buffer().zip(runtime::try_get()) {
        // SAFETY: the future borrows nothing.
        Some((buffer, runtime)) => Ok(unsafe { runtime.alone().spawn(buffer.flush()) }),
        None => Ok(Request::DONE),
    }
}
