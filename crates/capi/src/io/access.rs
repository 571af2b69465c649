//! Reading and writing, in every form. Only a nonblocking collective call returns before its data has moved.

use std::mem::discriminant;

use muster_base::{Result, ensure, error};
use muster_datatype::Buffer;
use muster_engine::Request;
pub use muster_engine::file::Direction::{Read, Write};
pub use muster_engine::file::Place::{Individual, Offset, Shared};
use muster_engine::file::{Direction, Place};

use super::FileObject;
use crate::args::{Address, Status};

/// A split collective call that has begun.
pub(super) struct Split {
    direction: Direction,
    place: Place,
    bytes: usize,
}

fn moved(bytes: usize) -> muster_engine::Status {
    muster_engine::Status { bytes, ..muster_engine::Status::EMPTY }
}

pub fn access(direction: Direction, fh: &FileObject, place: Place, buffer: Buffer, status: Status) -> Result<()> {
    fh.file.access(direction, place, buffer).map(|bytes| status.report(moved(bytes)))
}

pub fn access_all(direction: Direction, fh: &FileObject, place: Place, buffer: Buffer, status: Status) -> Result<()> {
    fh.file.access_all(direction, place, buffer).map(|bytes| status.report(moved(bytes)))
}

pub fn start(direction: Direction, fh: &FileObject, place: Place, buffer: Buffer) -> Result<Request> {
    let (bytes, request) = (fh.file.access(direction, place, buffer)?, fh.file.comm().promise());
    request.fulfil(Ok(moved(bytes)));
    Ok(request)
}

pub fn start_all(direction: Direction, fh: &FileObject, place: Place, buffer: Buffer) -> Result<Request> {
    // SAFETY: the standard has the program leave the buffer alone until the request is complete.
    unsafe { fh.file.start_access_all(direction, place, buffer) }
}

pub fn begin(direction: Direction, fh: &FileObject, place: Place, buffer: Buffer) -> Result<()> {
    ensure!(fh.split.lock().unwrap().is_none(), Io, "a split collective call on this file has not been ended");
    let bytes = fh.file.access_all(direction, place, buffer)?;
    *fh.split.lock().unwrap() = Some(Split { direction, place, bytes });
    Ok(())
}

pub fn end(direction: Direction, place: Place, fh: &FileObject, _: Address, status: Status) -> Result<()> {
    let matches =
        |split: &mut Split| split.direction == direction && discriminant(&split.place) == discriminant(&place);
    let split = fh.split.lock().unwrap().take_if(matches);
    let split = split.ok_or_else(|| error!(Io, "no matching split collective call has begun on this file"))?;
    status.report(moved(split.bytes));
    Ok(())
}
