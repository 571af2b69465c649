//! The collective calls. A body checks the arguments that matter on this rank and describes the call once, as an async
//! closure, which [`Call::run`] runs in the form that was asked for.

mod movement;
mod neighborhood;
mod reduction;
mod rooted;

use std::borrow::Cow;

use muster_base::{Result, error};
use muster_coll::inter::Root;
use muster_coll::{Blocks, Even};
use muster_datatype::{Buffer, Reducer};
pub use muster_engine::coll::Collective;
use muster_engine::coll::{Kept, Signature};
use muster_engine::comm::Channel;

pub use self::movement::*;
pub use self::neighborhood::*;
pub use self::reduction::*;
pub use self::rooted::*;
use crate::abi::{Family, family};
use crate::args::{self, Deferred, Form};
use crate::constants::{MPI_PROC_NULL, MPI_ROOT};
use crate::objects::{CommObject, OpObject, TypeObject};

/// A call whose arguments are being checked. The program may free a datatype or an operation as soon as a nonblocking
/// or persistent call returns, so what this hands out then refers to copies that it keeps.
struct Call<'a> {
    comm: &'a CommObject,
    form: Form,
    kept: Kept,
}

impl<'a> Call<'a> {
    #[inline(always)]
    fn new(comm: &'a CommObject, form: Form) -> Self {
        Self { comm, form, kept: Kept::new() }
    }

    #[inline(always)]
    fn rank(&self) -> u32 {
        self.comm.comm.rank()
    }

    #[cold]
    fn keep<T: Send + Sync + 'static>(&mut self, value: T) -> &'static T {
        let value = Box::into_raw(Box::new(value));
        // SAFETY: the box does not move its value, and `run` drops it only after the closure has run for the last time.
        unsafe {
            self.kept.push(Box::from_raw(value));
            &*value
        }
    }

    #[inline(always)]
    fn hold(&mut self, buffer: Buffer<'static>) -> Buffer<'static> {
        if matches!(self.form, Form::Blocking) || buffer.datatype().value().is_some() {
            return buffer;
        }
        // SAFETY: the same memory, under an equal datatype.
        unsafe { Buffer::new(buffer.base(), buffer.count(), self.keep(buffer.datatype().clone())) }
    }

    #[inline(always)]
    fn buffer(&mut self, argument: Deferred) -> Result<Buffer<'static>> {
        Ok(self.hold(argument.check()?))
    }

    /// `None` for `MPI_IN_PLACE`. `own` is this rank's block in the call's other buffer.
    #[inline(always)]
    fn unless_in_place(&mut self, argument: Deferred, own: Buffer) -> Result<Option<Buffer<'static>>> {
        if argument.is_in_place() {
            return Ok(None);
        }
        let buffer = self.buffer(argument)?;
        if is_alias(buffer, own) { alias_as_in_place().map(|()| None) } else { Ok(Some(buffer)) }
    }

    /// A buffer with a block for each rank that this one can send to.
    #[inline(always)]
    fn even(&mut self, argument: Deferred) -> Result<Even<'static>> {
        let peers = self.comm.peers() as usize;
        let whole = self.hold(argument.check_times(peers)?);
        Ok(Even { whole, each: whole.count() / peers })
    }

    fn list(&mut self, argument: args::Blocks, peers: usize) -> Result<Vec<Buffer<'static>>> {
        let mut blocks = argument.check(peers)?;
        blocks.iter_mut().for_each(|block| *block = self.hold(*block));
        Ok(blocks)
    }

    fn list_for_peers(&mut self, argument: args::Blocks) -> Result<Vec<Buffer<'static>>> {
        self.list(argument, self.comm.peers() as usize)
    }

    /// The reducer, and `signature` with the operation in it.
    #[inline(always)]
    fn reducer(
        &mut self,
        signature: impl Into<Signature>,
        op: &OpObject,
        datatype: &'static TypeObject,
    ) -> Result<(Signature, Reducer<'static>)> {
        let op = match op.on(datatype) {
            Cow::Borrowed(op) => op,
            Cow::Owned(op) => self.keep(op),
        };
        Ok((signature.into().op(op), op.reducer(&datatype.datatype)?))
    }

    #[inline(always)]
    fn run(self, signature: impl Into<Signature>, call: impl AsyncFn(&Channel) + Send + Sync + 'static) -> Result<()> {
        let (comm, signature) = (&self.comm.comm, signature.into());
        match self.form {
            Form::Blocking => return comm.collective(signature, call),
            // SAFETY: the standard has the program keep the buffers for the request.
            Form::Nonblocking(request) => request.set(unsafe { comm.start_collective(signature, self.kept, call) }),
            // SAFETY: likewise.
            Form::Persistent(request) => request.set(unsafe { comm.persistent_collective(signature, self.kept, call) }),
        }
        Ok(())
    }
}

fn listed<'a>(blocks: &'a [Buffer<'a>]) -> impl Blocks<'a> {
    |rank: u32| blocks[rank as usize]
}

/// Whether two buffers are plainly the same data. Different datatypes may interleave from one address.
#[inline(always)]
fn is_alias(a: Buffer, b: Buffer) -> bool {
    a.base() == b.base() && !a.is_empty() && !b.is_empty() && std::ptr::eq(a.datatype(), b.datatype())
}

/// Open MPI lets most calls alias their buffers, and programs built with it rely on that.
#[cold]
fn alias_as_in_place() -> Result<()> {
    match family() {
        Family::OpenMpi => Ok(()),
        _ => Err(error!(Buffer, "sendbuf and recvbuf hold the same data; pass MPI_IN_PLACE for that")),
    }
}

fn across(root: i32) -> Root {
    match root {
        MPI_ROOT => Root::Here,
        MPI_PROC_NULL => Root::Beside,
        rank => Root::Remote(rank as u32),
    }
}
