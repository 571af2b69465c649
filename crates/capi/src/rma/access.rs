//! The calls that move data. The standard has the program lend each buffer until the operation is complete, which is
//! what the engine's `unsafe` calls ask.

use muster_base::{Class, Result, ensure, error};
use muster_datatype::{BYTE, Buffer, NO_OP, Op, UINT8_T};
use muster_engine::Request;
use muster_engine::rma::Target;

use super::WinObject;
use crate::args::{self, Address, Deferred};
use crate::handle::RawHandle;
use crate::objects::{OpData, OpObject, TypeObject};

#[inline(always)]
pub fn target(
    rank: i32,
    displacement: i64,
    count: i64,
    datatype: RawHandle,
    win: &WinObject,
) -> Result<Target<'static>> {
    Ok(Target {
        rank: args::dest(rank, win.peers(), "target_rank")?,
        displacement: displacement as isize,
        count: args::natural(count, Class::Count, "target_count")?,
        datatype: &args::committed(datatype, "target_datatype")?.datatype,
    })
}

#[inline(always)]
fn predefined(op: &OpObject) -> Result<&'static Op> {
    match **op {
        OpData::Predefined(op) => Ok(op),
        OpData::User { .. } => Err(error!(Op, "op is user-defined, but one-sided calls take only predefined ones")),
    }
}

/// MPICH and Open MPI both accumulate `MPI_BYTE` as numbers, against the standard, and mpi4py relies on it.
#[inline(always)]
fn as_numbers(target: Target) -> Target {
    if *target.datatype == BYTE { Target { datatype: &UINT8_T, ..target } } else { target }
}

#[inline(always)]
pub fn put(origin: Buffer, target: Target, win: &WinObject) -> Result<()> {
    // SAFETY: see the module's text.
    unsafe { win.window.put(origin, target) }
}

#[inline(always)]
pub fn get(origin: Buffer, target: Target, win: &WinObject) -> Result<()> {
    // SAFETY: see the module's text.
    unsafe { win.window.get(origin, target) }
}

#[inline(always)]
pub fn accumulate(origin: Buffer, target: Target, op: &OpObject, win: &WinObject) -> Result<()> {
    let op = predefined(op)?;
    ensure!(op.value() != NO_OP.value(), Op, "op is MPI_NO_OP, which only the calls that fetch data take");
    // SAFETY: see the module's text.
    unsafe { win.window.accumulate(origin, op, as_numbers(target), None) }
}

/// `origin` is not looked at for `MPI_NO_OP`.
#[inline(always)]
fn fetch<'a>(
    origin: impl FnOnce() -> Result<Buffer<'a>>,
    result: Buffer,
    target: Target,
    op: &OpObject,
    win: &WinObject,
) -> Result<()> {
    let op = predefined(op)?;
    let origin = if op.value() == NO_OP.value() { Buffer::empty() } else { origin()? };
    // SAFETY: see the module's text.
    unsafe { win.window.accumulate(origin, op, as_numbers(target), Some(result)) }
}

#[inline(always)]
pub fn get_accumulate(origin: Deferred, result: Buffer, target: Target, op: &OpObject, win: &WinObject) -> Result<()> {
    fetch(|| origin.check(), result, target, op, win)
}

#[inline(always)]
fn element(datatype: &TypeObject, rank: i32, displacement: i64) -> Target<'_> {
    Target { rank, displacement: displacement as isize, count: 1, datatype: &datatype.datatype }
}

#[inline(always)]
pub fn fetch_and_op(
    origin: Address,
    result: Address,
    datatype: &TypeObject,
    rank: i32,
    displacement: i64,
    op: &OpObject,
    win: &WinObject,
) -> Result<()> {
    let target = element(datatype, rank, displacement);
    let count = usize::from(rank >= 0);
    fetch(|| origin.buffer(count, target.datatype), result.buffer(count, target.datatype)?, target, op, win)
}

#[inline(always)]
pub fn compare_and_swap(
    origin: Address,
    compare: Address,
    result: Address,
    datatype: &TypeObject,
    rank: i32,
    displacement: i64,
    win: &WinObject,
) -> Result<()> {
    let target = element(datatype, rank, displacement);
    let one = |address: Address| address.buffer(usize::from(rank >= 0), target.datatype);
    // SAFETY: see the module's text.
    unsafe { win.window.compare_and_swap(one(origin)?, one(compare)?, target, one(result)?) }
}

pub fn rput(origin: Buffer, target: Target, win: &WinObject) -> Result<Request> {
    put(origin, target, win).map(|()| win.window.request(target.rank))
}

pub fn rget(origin: Buffer, target: Target, win: &WinObject) -> Result<Request> {
    get(origin, target, win).map(|()| win.window.request(target.rank))
}

pub fn raccumulate(origin: Buffer, target: Target, op: &OpObject, win: &WinObject) -> Result<Request> {
    accumulate(origin, target, op, win).map(|()| win.window.request(target.rank))
}

pub fn rget_accumulate(
    origin: Deferred,
    result: Buffer,
    target: Target,
    op: &OpObject,
    win: &WinObject,
) -> Result<Request> {
    get_accumulate(origin, result, target, op, win).map(|()| win.window.request(target.rank))
}
