//! The calls that move data: each is checked, and then done directly or handed to the courier.

use muster_base::{Error, Result, ensure, error};
use muster_datatype::{Buffer, Datatype, Op};

use super::atomic::Update;
use super::{Flavor, Member, Window};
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

#[inline(always)]
fn check_fits(data: Buffer, room: Buffer, names: [&str; 2]) -> Result<()> {
    #[cold]
    fn too_long(len: usize, room: usize, [from, to]: [&str; 2]) -> Error {
        error!(Truncate, "the {from} buffer has {len} bytes, but the {to} buffer has room for {room}")
    }
    if data.len() <= room.len() { Ok(()) } else { Err(too_long(data.len(), room.len(), names)) }
}

#[inline(always)]
fn check_elements(buffer: Buffer, name: &str, target: &Datatype) -> Result<()> {
    #[cold]
    fn check_alike(own: &Datatype, name: &str, target: &Datatype) -> Result<()> {
        let width = |datatype: &Datatype| datatype.element().filter(|element| element.is_integer()).map(Datatype::size);
        // Programs mix the names of one integer type, such as MPI_LONG and MPI_INT64_T.
        let alike = width(own).is_some() && width(own) == width(target);
        ensure!(alike, Type, "the {name} has {own} and the target {target}, but their elements must be the same");
        Ok(())
    }
    let own = buffer.datatype();
    let element = |datatype: &Datatype| datatype.element().map(std::ptr::from_ref);
    if std::ptr::eq(own, target) || element(own) == element(target) || buffer.is_empty() {
        return Ok(());
    }
    check_alike(own, name, target)
}

/// The buffers of these calls stay valid until the operation is complete at this process. Meanwhile those that it
/// reads are not changed, and those that it fills are left alone.
#[allow(clippy::missing_safety_doc)]
impl Window {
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
        let (part, size) = (member.part, datatype.size());
        let offset = displacement.wrapping_mul(part.unit as isize);
        let start = offset.wrapping_add(datatype.true_lower_bound()) as usize;
        // With these bounds, nothing above or below has overflowed.
        let is_plain = (count | size | part.unit) >> 24 | displacement as usize >> 38 | start >> 62 == 0;
        if !(is_plain && datatype.is_contiguous(count) && start + count * size <= part.size) {
            self.check_range(member, target)?;
        }
        // SAFETY: the range has been checked, or else its owner does that before using it.
        Ok(Some((member, unsafe { Buffer::new(part.base.wrapping_offset(offset), count, datatype) })))
    }

    #[inline(never)]
    fn check_range(&self, member: &Member, Target { rank, displacement, count, datatype }: Target) -> Result<()> {
        let len = count.checked_mul(datatype.size()).filter(|&len| len >> 48 == 0);
        let span = len.and_then(|len| match datatype.is_contiguous(count) {
            true => Some((datatype.true_lower_bound(), len)),
            false => datatype.span(count),
        });
        let (lowest, len) = span.ok_or_else(|| error!(Count, "target_count is {count}, more than any memory holds"))?;
        if self.flavor == Flavor::Dynamic {
            // SAFETY: the buffer only describes the data.
            let data = unsafe { Buffer::new(std::ptr::without_provenance_mut(displacement as usize), count, datatype) };
            return if member.direct { self.regions()?.check(data, rank as u32) } else { Ok(()) };
        }
        let (start, size) = (displacement as i128 * member.part.unit as i128 + lowest as i128, member.part.size);
        if len == 0 || start >= 0 && start + len as i128 <= size as i128 {
            return Ok(());
        }
        ensure!(displacement >= 0, Disp, "target_disp is {displacement}, but must not be negative");
        let last = start + len as i128 - 1;
        Err(error!(RmaRange, "the target is bytes {start} to {last}, but the window of rank {rank} has {size} bytes"))
    }

    #[inline(always)]
    pub unsafe fn put(&self, origin: Buffer, target: Target) -> Result<()> {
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
        // An empty datatype has no element to define the operation on.
        let update = Update::new(op, if target.datatype.size() == 0 { &muster_datatype::INT } else { target.datatype });
        let Some((member, data)) = self.locate(target)? else { return Ok(()) };
        if data.is_empty() && origin.is_empty() && op.value().is_some() {
            return Ok(());
        }
        let update = update?;
        let origin = if update.only_reads() { Buffer::empty() } else { origin };
        check_fits(origin, data, ["origin", "target"])?;
        if !update.takes_any_bytes() {
            check_elements(origin, "origin", target.datatype)?;
        }
        if let Some(result) = result {
            check_fits(data, result, ["target", "result"])?;
        }
        // SAFETY: the caller's promise.
        unsafe { self.update(member, target.rank, update, origin, data, result) };
        Ok(())
    }

    /// All four hold one element of the same type.
    #[inline(always)]
    pub unsafe fn compare_and_swap(&self, new: Buffer, expected: Buffer, target: Target, result: Buffer) -> Result<()> {
        let (datatype, width) = (target.datatype, target.datatype.size());
        ensure!(
            datatype.value().is_some() && datatype.is_exact(),
            Type,
            "datatype is {datatype}, but must be a predefined integer, logical or byte type"
        );
        let Some((member, data)) = self.locate(target)? else { return Ok(()) };
        let mut operand = [0u8; 2 * size_of::<u128>()];
        new.pack(0, &mut operand[..width]);
        expected.pack(0, &mut operand[width..2 * width]);
        let (update, operand) = (Update::compare_and_swap(datatype)?, Buffer::of(&operand[..2 * width]));
        // SAFETY: the caller's promise; so short an operand is copied at once.
        unsafe { self.update(member, target.rank, update, operand, data, Some(result)) };
        Ok(())
    }

    #[inline(always)]
    unsafe fn update(
        &self,
        member: &Member,
        rank: i32,
        update: Update,
        operand: Buffer,
        data: Buffer,
        result: Option<Buffer>,
    ) {
        match member.seat {
            Some(seat) if member.direct => self.board.update(seat, update, operand, data, result),
            // SAFETY: the caller's promise.
            _ => unsafe { self.courier().update(rank as u32, update, operand, data, result) },
        }
    }
}
