//! Reads and writes: where they go in the view, and converting their data.

use std::ops::Range;
use std::sync::Arc;

use muster_base::{Result, ensure, error};
use muster_coll::Channel;
use muster_datatype::Buffer;

use super::agree::SIGNATURE;
use super::{File, Tuning, View, independent, two_phase};
use crate::{Request, Status};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Read,
    Write,
}

/// Where an access starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// In etypes.
    Offset(u64),
    Individual,
    /// The shared pointer. In a collective call the ranks follow each other in order.
    Shared,
}

/// An access that has been checked, and has taken its place in the view.
pub(super) struct Access {
    pub direction: Direction,
    pub view: Arc<View>,
    pub range: Range<usize>,
    pub atomic: bool,
    pub tuning: Tuning,
}

/// Each returns the packed bytes of `buffer` that it has transferred, which are fewer than all only at the end of
/// the file.
impl File {
    pub fn access(&self, direction: Direction, place: Place, buffer: Buffer) -> Result<usize> {
        let access = self.claim(direction, place, buffer, false)?;
        let staged = Staged::new(&access, buffer)?;
        staged.finish(independent::transfer(&self.storage, &access, staged.bytes())?)
    }

    /// Collective.
    pub fn access_all(&self, direction: Direction, place: Place, buffer: Buffer) -> Result<usize> {
        let access = self.claim(direction, place, buffer, true);
        self.comm.block_on(self.together(&self.comm.channel(SIGNATURE), access, buffer))
    }

    /// Starts [`File::access_all`].
    ///
    /// # Safety
    /// The buffer's memory stays valid, and is left alone, until the request is complete.
    pub unsafe fn start_access_all(
        self: &Arc<Self>,
        direction: Direction,
        place: Place,
        buffer: Buffer,
    ) -> Result<Request> {
        let access = self.claim(direction, place, buffer, true)?;
        let (file, base, count, datatype) = (self.clone(), buffer.base(), buffer.count(), buffer.datatype().clone());
        // SAFETY: the caller vouches for the memory, and the future owns the rest.
        Ok(unsafe {
            self.comm.spawn_calling_back(true, async move {
                let buffer = Buffer::new(base, count, &datatype);
                let bytes = file.together(&file.comm.channel(SIGNATURE), Ok(access), buffer).await?;
                Ok(Status { bytes, ..Status::EMPTY })
            })
        })
    }

    /// A rank whose own access is wrong still takes its part, so that the others do not hang.
    async fn together(&self, channel: &impl Channel, access: Result<Access>, buffer: Buffer<'_>) -> Result<usize> {
        let staged = access.as_ref().map_err(Clone::clone).and_then(|access| Staged::new(access, buffer));
        let idle =
            Access { direction: Direction::Read, view: self.view(), range: 0..0, atomic: true, tuning: self.tuning() };
        let (access, bytes) =
            staged.as_ref().map_or((&idle, Buffer::empty()), |staged| (staged.access, staged.bytes()));
        let done = Box::pin(two_phase::transfer(channel, &self.storage, access, bytes)).await;
        staged?.finish(done?)
    }

    /// The bytes that `buffer` takes in the file, and the etypes.
    fn measure(&self, direction: Direction, view: &View, buffer: Buffer) -> Result<(usize, u64)> {
        self.check_allowed(direction)?;
        let len = view.representation.in_file(buffer.datatype())?.size().checked_mul(buffer.count());
        let (len, unit) = (len.ok_or_else(|| error!(Count, "the data is larger than any file"))?, view.unit);
        ensure!(
            len.is_multiple_of(unit),
            Type,
            "the data has {len} bytes, which is not a whole number of etypes of {unit}"
        );
        Ok((len, len.checked_div(unit).unwrap_or(0) as u64))
    }

    fn claim(&self, direction: Direction, place: Place, buffer: Buffer, collective: bool) -> Result<Access> {
        let view = self.view();
        let measured = self.measure(direction, &view, buffer);
        let in_order = collective && place == Place::Shared;
        let ordered =
            in_order.then(|| self.ordered_position(measured.as_ref().map_or(0, |size| size.1))).transpose()?;
        let (len, etypes) = measured?;
        let position = match place {
            Place::Offset(position) => self.check_seekable().map(|()| position)?,
            Place::Individual => {
                self.check_seekable()?;
                let mut state = self.state();
                view.range(state.position, len)?;
                state.position += etypes;
                state.position - etypes
            }
            Place::Shared => ordered.map_or_else(|| self.shared.advance(etypes), Ok)?,
        };
        let state = self.state();
        Ok(Access { direction, range: view.range(position, len)?, view, atomic: state.atomic, tuning: state.tuning })
    }

    fn ordered_position(&self, etypes: u64) -> Result<u64> {
        let (comm, all) = (&self.comm, self.comm.allgather(&[etypes])?);
        let sum = |etypes: &[u64]| etypes.iter().fold(0, |sum: u64, &more| sum.saturating_add(more));
        let mut first = [if comm.rank() == 0 { self.shared.advance(sum(&all))? } else { 0 }];
        comm.bcast(Buffer::of_mut(&mut first), 0)?;
        Ok(first[0].saturating_add(sum(&all[..comm.rank() as usize])))
    }
}

/// The data of an access as the file has it: the user's buffer, or a converted copy.
struct Staged<'a> {
    access: &'a Access,
    buffer: Buffer<'a>,
    converted: Vec<u8>,
    converted_at: *mut u8,
}

impl<'a> Staged<'a> {
    fn new(access: &'a Access, buffer: Buffer<'a>) -> Result<Self> {
        let mut converted = Vec::new();
        if let Some(conversion) = access.view.representation.conversion.as_ref().filter(|_| !access.range.is_empty()) {
            converted = vec![0; access.range.len()];
            if access.direction == Direction::Write {
                conversion.write(buffer, &mut converted)?;
            }
        }
        Ok(Self { access, buffer, converted_at: converted.as_mut_ptr(), converted })
    }

    fn bytes(&self) -> Buffer<'_> {
        if self.converted.is_empty() {
            return self.buffer;
        }
        // SAFETY: the vector is not resized, and is borrowed only once the transfer is over.
        unsafe { Buffer::bytes(self.converted_at, self.converted.len()) }
    }

    /// Takes the bytes transferred in the file, and returns those in memory.
    fn finish(&self, done: usize) -> Result<usize> {
        let representation = &self.access.view.representation;
        let Some(conversion) = representation.conversion.as_ref().filter(|_| done > 0) else { return Ok(done) };
        if self.access.direction == Direction::Write {
            return Ok(self.buffer.len());
        }
        let unit = self.buffer.datatype().element().unwrap_or(self.buffer.datatype());
        let count = done / representation.in_file(unit)?.size();
        conversion.read(&self.converted, self.buffer, count, unit)?;
        Ok(count * unit.size())
    }
}

/// Lends pieces of a buffer's packed bytes as slices: in place if it is contiguous, and otherwise through a copy.
pub(super) struct Packed<'a> {
    buffer: Buffer<'a>,
    /// The packed offset in the view of the buffer's first byte.
    origin: usize,
    copy: Vec<u8>,
}

impl<'a> Packed<'a> {
    pub fn new(access: &Access, buffer: Buffer<'a>) -> Self {
        Self { buffer, origin: access.range.start, copy: Vec::new() }
    }

    fn in_place(&self, range: &Range<usize>) -> Option<*mut u8> {
        let first = self.buffer.contiguous().filter(|_| !range.is_empty())?;
        assert!(self.origin <= range.start && range.end - self.origin <= self.buffer.len());
        Some(first.wrapping_add(range.start - self.origin))
    }

    pub fn get(&mut self, range: Range<usize>) -> &[u8] {
        if let Some(first) = self.in_place(&range) {
            // SAFETY: the range lies in the buffer.
            return unsafe { std::slice::from_raw_parts(first, range.len()) };
        }
        self.copy.resize(range.len(), 0);
        self.buffer.pack(range.start - self.origin, &mut self.copy);
        &self.copy
    }

    /// Where to read these bytes to, before [`Packed::keep`].
    pub fn room(&mut self, range: Range<usize>) -> &mut [u8] {
        if let Some(first) = self.in_place(&range) {
            // SAFETY: the range lies in the buffer, which is the destination of a read.
            return unsafe { std::slice::from_raw_parts_mut(first, range.len()) };
        }
        self.copy.resize(range.len(), 0);
        &mut self.copy
    }

    /// Keeps the first bytes of the last room.
    pub fn keep(&mut self, range: Range<usize>) {
        if self.in_place(&range).is_none() {
            self.buffer.unpack(range.start - self.origin, &self.copy[..range.len()]);
        }
    }
}
