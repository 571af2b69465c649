//! Dynamic processes: ports, names, joining and parting.

mod spawn;
mod unread;

use std::borrow::Cow;
use std::os::fd::BorrowedFd;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use muster_base::param::stream::CONNECT_TIMEOUT;
use muster_base::{Result, ensure, error};
use muster_engine::{Comm, dynamic, runtime};

pub use self::spawn::*;
pub use self::unread::Unread;
use crate::args;
use crate::constants::{MPI_COMM_NULL, MPI_COMM_SELF};
use crate::handle::Handle;
use crate::info::Hints;
use crate::objects::{CommData, CommObject};

/// Kept for good, so that its handle is never another communicator's.
static PARENT: OnceLock<Arc<CommObject>> = OnceLock::new();

/// The last step of `MPI_Init`.
pub fn meet_parents(world: &CommObject) -> Result<()> {
    if let Some(comm) = world.comm.meet_parents()? {
        let parent = world.child(CommData::new(Arc::new(comm)))?;
        parent.labels().name = Some(b"MPI_COMM_PARENT"[..].into());
        PARENT.get_or_init(|| parent.share());
    }
    Ok(())
}

pub fn comm_get_parent() -> Result<Handle> {
    Ok(PARENT.get().filter(|parent| !parent.common.is_freed()).map_or(MPI_COMM_NULL, |parent| parent.handle()))
}

fn started() -> Result<()> {
    ensure!(runtime::try_get().is_some(), Other, "neither MPI_Init nor MPI_Session_init has been called");
    Ok(())
}

pub fn open_port(_hints: Hints) -> Result<String> {
    started().and_then(|()| dynamic::open_port())
}

pub fn close_port(port: Cow<str>) -> Result<()> {
    dynamic::close_port(&port)
}

pub fn publish_name(service: Cow<str>, _hints: Hints, port: Cow<str>) -> Result<()> {
    started().and_then(|()| dynamic::publish(&service, &port))
}

pub fn unpublish_name(service: Cow<str>, _hints: Hints, port: Cow<str>) -> Result<()> {
    dynamic::unpublish(&service, &port)
}

pub fn lookup_name(service: Cow<str>, _hints: Hints) -> Result<String> {
    started().and_then(|()| dynamic::look_up(&service))
}

fn port_name(port: Unread) -> Result<String> {
    Ok(port.text()?.to_string_lossy().into_owned())
}

pub fn comm_accept(port: Unread, info: Handle, root: i32, comm: &CommObject) -> Result<Handle> {
    let joined = comm.comm.accept(root as u32, || args::hints(info, "info").and_then(|_| port_name(port)))?;
    comm.adopt(joined, &Hints::default())
}

pub fn comm_connect(port: Unread, info: Handle, root: i32, comm: &CommObject) -> Result<Handle> {
    let joined = comm.comm.connect(root as u32, || Ok((port_name(port)?, timeout(&args::hints(info, "info")?)?)))?;
    comm.adopt(joined, &Hints::default())
}

fn timeout(hints: &Hints) -> Result<Option<Duration>> {
    let parse = |text: Cow<str>| {
        let limit = text.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        limit.ok_or_else(|| error!(InfoValue, "timeout is {text:?}, but must be a number of seconds"))
    };
    let limit = hints.get("timeout").map_or(Ok(CONNECT_TIMEOUT.get()), parse)?;
    Ok(Some(limit).filter(|limit| !limit.is_zero()))
}

pub fn comm_join(descriptor: i32) -> Result<Handle> {
    let alone: &CommObject = MPI_COMM_SELF.object("MPI_COMM_SELF")?;
    ensure!(descriptor >= 0, Arg, "fd is {descriptor}, which is not a socket");
    // SAFETY: it is not -1, and one that is not open only makes the copy fail.
    let socket = unsafe { BorrowedFd::borrow_raw(descriptor) }.try_clone_to_owned();
    let socket = socket.map_err(|cause| error!(Arg, "fd is {descriptor}: {cause}"))?;
    // Not MPI_COMM_SELF itself, on which another thread may be making a collective call.
    let joined = Comm::new(runtime::get().mint_context(), alone.comm.group().clone(), None).join_over(socket)?;
    alone.adopt(joined, &Hints::default())
}

pub fn comm_disconnect(comm: &CommObject) -> Result<()> {
    // The callbacks that deleting its attributes runs may still communicate.
    comm.take()?.comm.disconnect()
}
