//! The calls that move data: each is checked, and then done directly or handed to the courier.

use std::ops::Range;

use muster_base::bytes::copy;
use muster_base::{Error, Result, ensure, error};
use muster_datatype::{BYTE, Buffer, Datatype, NO_OP, Op, REPLACE};

use super::atomic::{Flat, Update};
use super::{Member, Part, Window};
use crate::PROC_NULL;

/// Data in a member's memory.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    /// A rank of the window, or `PROC_NULL`.
    pub rank: i32,
    pub displacement: isize,
    pub count: usize,
    pub datatype: &'a Datatype,
}

/// Runs a general form out of line. What it captures is stored only then, so the inline case stays in registers.
#[inline(always)]
fn aside(general: impl FnOnce() -> Result<()>) -> Result<()> {
    #[inline(never)]
    fn call(general: impl FnOnce() -> Result<()>) -> Result<()> {
        general()
    }
    std::hint::cold_path();
    call(general)
}

#[inline(always)]
fn check_fits(data: Buffer, room: Buffer, names: [&str; 2]) -> Result<()> {
    #[cold]
    fn too_long(len: usize, room: usize, [from, to]: [&str; 2]) -> Error {
        error!(Truncate, "the {from} buffer has {len} bytes, but the {to} buffer has room for {room}")
    }
    if data.len() <= room.len() { Ok(()) } else { Err(too_long(data.len(), room.len(), names)) }
}

fn check_elements(origin: Buffer, element: &Datatype) -> Result<()> {
    // Programs mix the names of one integer type, such as MPI_LONG and MPI_INT64_T.
    let is_alike =
        |own: &Datatype| own == element || own.is_exact() && element.is_exact() && own.size() == element.size();
    let own = origin.datatype();
    ensure!(
        origin.is_empty() || own.element().is_some_and(is_alike),
        Type,
        "origin_datatype is {own}, but must consist of the target's elements, {element}"
    );
    Ok(())
}

#[cold]
fn outside(Target { rank, displacement, .. }: Target, bytes: Range<i128>, size: usize) -> Error {
    if displacement < 0 {
        return error!(Disp, "target_disp is {displacement}, but must not be negative");
    }
    let (first, last) = (bytes.start, bytes.end - 1);
    error!(RmaRange, "the target is bytes {first} to {last}, but the window of rank {rank} has {size} bytes")
}

/// The buffers of these calls stay valid until the operation is complete at this process. Meanwhile those that it
/// reads are not changed, and those that it fills are left alone.
///
/// Each call does the commonest case inline: contiguous data of one length, for a direct member. All else, and every
/// error, is left to its general form.
#[allow(clippy::missing_safety_doc)]
impl Window {
    /// The member and the address, if the target is `len` contiguous bytes that this process may touch now.
    #[inline(always)]
    fn locate_flat(&self, target: Target, len: usize) -> Option<(&Member, *mut u8)> {
        let Target { rank, displacement, count, datatype } = target;
        let member = self.members.get(rank as usize).filter(|member| member.direct && self.is_open(member))?;
        let (Part { base, size, unit }, item) = (member.part, datatype.size());
        // Within these bounds nothing overflows.
        let is_modest = (displacement as usize >> 42) | ((unit | item) >> 20) | (count >> 42) == 0;
        let start = (displacement as usize).wrapping_mul(unit).wrapping_add_signed(datatype.true_lower_bound());
        let is_flat = datatype.is_contiguous(count) & (count.wrapping_mul(item) == len);
        (is_modest & is_flat & (start <= size) & (len <= size.wrapping_sub(start)))
            .then(|| (member, base.wrapping_add(start)))
    }

    /// The target's data, which for a member that is not direct is only a description: its base is an offset.
    /// `None` for `PROC_NULL`.
    #[inline(always)]
    fn locate<'a>(&self, target: Target<'a>) -> Result<Option<(&Member, Buffer<'a>)>> {
        let Target { rank, displacement, count, datatype } = target;
        if rank == PROC_NULL {
            return Ok(None);
        }
        let member = &self.members[rank as usize];
        self.check_access(member, rank)?;
        let len = count.checked_mul(datatype.size()).filter(|&len| isize::try_from(len).is_ok());
        let span = len.and_then(|len| match datatype.is_contiguous(count) {
            true => Some((datatype.true_lower_bound(), len)),
            false => datatype.span(count),
        });
        let (lowest, len) = span.ok_or_else(|| error!(Count, "target_count is {count}, more than any memory holds"))?;
        let offset = displacement as i128 * member.part.unit as i128;
        // SAFETY: the range is checked below, or else its owner does that before using it.
        let data = unsafe { Buffer::new(member.part.base.wrapping_offset(offset as isize), count, datatype) };
        let bytes = offset + lowest as i128..offset + lowest as i128 + len as i128;
        match &self.regions {
            Some(regions) if member.direct => regions.check(data, rank as u32)?,
            None if len > 0 && (bytes.start < 0 || bytes.end > member.part.size as i128) => {
                return Err(outside(target, bytes, member.part.size));
            }
            _ => {}
        }
        Ok(Some((member, data)))
    }

    #[inline(always)]
    pub unsafe fn put(&self, origin: Buffer, target: Target) -> Result<()> {
        // SAFETY: the caller's promise, and both have that length.
        unsafe {
            match (origin.contiguous(), self.locate_flat(target, origin.len())) {
                (Some(from), Some((_, to))) => copy(from, to, origin.len()),
                _ => return aside(move || self.put_general(origin, target)),
            }
        }
        Ok(())
    }

    #[inline]
    unsafe fn put_general(&self, origin: Buffer, target: Target) -> Result<()> {
        let Some((member, data)) = self.locate(target)? else { return Ok(()) };
        check_fits(origin, data, ["origin", "target"])?;
        if member.direct {
            data.copy_from(origin);
        } else if !origin.is_empty() {
            // SAFETY: the caller's promise.
            unsafe { self.courier().put(target.rank as u32, origin, data) };
        }
        Ok(())
    }

    #[inline(always)]
    pub unsafe fn get(&self, origin: Buffer, target: Target) -> Result<()> {
        // SAFETY: the caller's promise, and both have that length.
        unsafe {
            match (origin.contiguous(), self.locate_flat(target, origin.len())) {
                (Some(to), Some((_, from))) => copy(from, to, origin.len()),
                _ => return aside(move || self.get_general(origin, target)),
            }
        }
        Ok(())
    }

    #[inline]
    unsafe fn get_general(&self, origin: Buffer, target: Target) -> Result<()> {
        let Some((member, data)) = self.locate(target)? else { return Ok(()) };
        check_fits(data, origin, ["target", "origin"])?;
        if member.direct {
            origin.copy_from(data);
        } else if !data.is_empty() {
            // SAFETY: the caller's promise.
            unsafe { self.courier().get(target.rank as u32, origin, data) };
        }
        Ok(())
    }

    /// With `result`, the target's former data is stored there. `NO_OP` ignores `origin`.
    #[inline(always)]
    pub unsafe fn accumulate(&self, origin: Buffer, op: &Op, target: Target, result: Option<Buffer>) -> Result<()> {
        let Target { count, datatype, .. } = target;
        let is_alike = |buffer: Buffer| std::ptr::eq(buffer.datatype(), datatype) && buffer.count() == count;
        let len = count.wrapping_mul(datatype.size());
        // SAFETY: the caller's promise, and all that are used have that length.
        unsafe {
            if datatype.value().is_some()
                && len > 0
                && (is_alike(origin) || op.value() == NO_OP.value())
                && result.is_none_or(is_alike)
                && let Some((&Member { seat: Some(seat), .. }, address)) = self.locate_flat(target, len)
            {
                let flat = Flat { operand: origin.base(), target: address, result: result.map(Buffer::base), len };
                self.board.update_flat(seat, Update::new(op, datatype)?, flat);
                return Ok(());
            }
            aside(move || self.accumulate_general(origin, op, target, result))
        }
    }

    #[inline]
    unsafe fn accumulate_general(&self, origin: Buffer, op: &Op, target: Target, result: Option<Buffer>) -> Result<()> {
        let Some((member, data)) = self.locate(target)? else { return Ok(()) };
        let only_reads = op.value() == NO_OP.value();
        let origin = if only_reads { Buffer::empty() } else { origin };
        check_fits(origin, data, ["origin", "target"])?;
        if data.is_empty() {
            return Ok(());
        }
        // Bytes can be replaced and read whatever they stand for.
        let takes_any_bytes = only_reads || op.value() == REPLACE.value();
        let element = target.datatype.element().unwrap_or(if takes_any_bytes { &BYTE } else { target.datatype });
        let update = Update::new(op, element)?;
        if !takes_any_bytes {
            check_elements(origin, element)?;
        }
        result.map_or(Ok(()), |result| check_fits(data, result, ["target", "result"]))?;
        match member.seat {
            Some(seat) if member.direct => self.board.update(seat, update, origin, data, result),
            // SAFETY: the caller's promise.
            _ => unsafe { self.courier().update(target.rank as u32, Some(op), element, origin, data, result) },
        }
        Ok(())
    }

    /// All four hold one element of the same type.
    #[inline(always)]
    pub unsafe fn compare_and_swap(&self, new: Buffer, expected: Buffer, target: Target, result: Buffer) -> Result<()> {
        let (datatype, len) = (target.datatype, target.datatype.size());
        ensure!(
            datatype.value().is_some() && datatype.is_exact(),
            Type,
            "datatype is {datatype}, but must be a predefined integer, logical or byte type"
        );
        let Some((member, data)) = self.locate(target)? else { return Ok(()) };
        let mut both = [0u8; 2 * size_of::<u128>()];
        let operand = both[..2 * len].as_mut_ptr();
        // SAFETY: the caller's promise; the courier copies so short an operand at once.
        unsafe {
            copy(new.base(), operand, len);
            copy(expected.base(), operand.add(len), len);
            match member.seat {
                Some(seat) if member.direct => {
                    let flat = Flat { operand, target: data.base(), result: Some(result.base()), len };
                    self.board.update_flat(seat, Update::compare_and_swap(datatype)?, flat);
                }
                _ => {
                    let operand = Buffer::bytes(operand, 2 * len);
                    self.courier().update(target.rank as u32, None, datatype, operand, data, Some(result));
                }
            }
        }
        Ok(())
    }
}
