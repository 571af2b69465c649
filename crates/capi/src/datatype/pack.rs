//! Packing into the user's own buffers. The native format is the packed bytes, with no header.

use muster_base::{Class, Result, ensure, error};
use muster_datatype::{BYTE, Buffer, Datatype};

use crate::args::{Address, Numbers, natural};
use crate::objects::{CommObject, TypeObject};

/// The `len` bytes at `position` in a buffer of `size`, and the position after them.
#[inline(always)]
fn next_bytes(packed: Address, size: i64, position: Numbers, len: usize) -> Result<(Buffer<'static>, usize)> {
    let size = natural(size, Class::Arg, "the buffer's size")?;
    let start = natural(position.get()?, Class::Arg, "position")?;
    ensure!(start + len <= size, Truncate, "{len} bytes at position {start} reach past the buffer's {size} bytes");
    Ok((if len == 0 { Buffer::empty() } else { packed.buffer(size, &BYTE)?.slice(start, len) }, start + len))
}

#[inline]
pub fn pack(data: Buffer, packed: Address, size: i64, position: Numbers, _: &CommObject) -> Result<()> {
    let (packed, end) = next_bytes(packed, size, position, data.len())?;
    packed.copy_from(data);
    position.set(0, end)
}

#[inline]
pub fn unpack(packed: Address, size: i64, position: Numbers, into: Buffer, _: &CommObject) -> Result<()> {
    let (packed, end) = next_bytes(packed, size, position, into.len())?;
    into.copy_from(packed);
    position.set(0, end)
}

pub fn pack_size(count: usize, datatype: &TypeObject, _: &CommObject) -> Result<Option<i64>> {
    Ok((count as i64).checked_mul(datatype.datatype.size() as i64))
}

fn external_size(representation: &str, count: usize, datatype: &Datatype) -> Result<usize> {
    let known = representation.eq_ignore_ascii_case("external32");
    ensure!(known, UnsupportedDatarep, "datarep is {representation:?}, but must be \"external32\"");
    let size = count.checked_mul(datatype.external_size()).filter(|&size| isize::try_from(size).is_ok());
    size.ok_or_else(|| error!(Count, "{count} items of this datatype are larger than any memory"))
}

pub fn pack_external_size(representation: impl AsRef<str>, count: usize, datatype: &TypeObject) -> Result<usize> {
    external_size(representation.as_ref(), count, &datatype.datatype)
}

pub fn pack_external(
    representation: impl AsRef<str>,
    data: Buffer,
    packed: Address,
    size: i64,
    position: Numbers,
) -> Result<()> {
    let len = external_size(representation.as_ref(), data.count(), data.datatype())?;
    let ((packed, end), mut external) = (next_bytes(packed, size, position, len)?, vec![0; len]);
    data.datatype().to_external(data.count(), &data.to_vec(), &mut external)?;
    packed.unpack(0, &external);
    position.set(0, end)
}

pub fn unpack_external(
    representation: impl AsRef<str>,
    packed: Address,
    size: i64,
    position: Numbers,
    into: Buffer,
) -> Result<()> {
    let len = external_size(representation.as_ref(), into.count(), into.datatype())?;
    let ((packed, end), mut native) = (next_bytes(packed, size, position, len)?, vec![0; into.len()]);
    into.datatype().from_external(into.count(), &packed.to_vec(), &mut native);
    into.unpack(0, &native);
    position.set(0, end)
}
