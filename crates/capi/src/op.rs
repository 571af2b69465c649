//! Reduction operations.

use muster_base::{Result, ensure};

use crate::args::{self, Address, Callback};
use crate::handle::Handle;
use crate::objects::{OpData, OpObject, TypeObject};

pub fn op_create(function: Callback, commutative: bool, large: bool) -> Result<Handle> {
    args::present(function.0 as *const u8, "user_fn")?;
    OpObject::create(OpData::User { function, large, commutative })
}

pub fn op_free(op: &OpObject) -> Result<()> {
    op.release()
}

pub fn op_commutative(op: &OpObject) -> Result<bool> {
    Ok(match **op {
        OpData::Predefined(op) => op.is_commutative(),
        OpData::User { commutative, .. } => commutative,
    })
}

#[inline]
pub fn reduce_local(input: Address, output: Address, count: usize, datatype: &TypeObject, op: &OpObject) -> Result<()> {
    let (left, right) = (input.buffer(count, &datatype.datatype)?, output.buffer(count, &datatype.datatype)?);
    let distinct = left.is_empty() || left.base() != right.base();
    ensure!(distinct, Buffer, "inbuf and inoutbuf are the same buffer");
    op.on(datatype).reducer(&datatype.datatype).map(|reducer| reducer.apply(left, right))
}
