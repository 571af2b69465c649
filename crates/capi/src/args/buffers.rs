//! Buffer arguments, checked when the body knows that they matter.

use muster_base::{Class, Error, Result, error};
use muster_datatype::{Buffer, Datatype};

use super::{HandleArray, Numbers, committed, natural};
use crate::constants::native::{MPI_BUFFER_AUTOMATIC, MPI_IN_PLACE};
use crate::handle::RawHandle;

/// No memory is mapped below this address.
const FIRST_PAGE: usize = 4096;

/// Where a buffer starts, or `MPI_BOTTOM`, or `MPI_IN_PLACE`.
#[derive(Clone, Copy)]
pub struct Address {
    pointer: *mut u8,
    name: &'static &'static str,
}

impl Address {
    #[inline(always)]
    pub unsafe fn new(pointer: *mut u8, name: &'static &'static str) -> Self {
        Self { pointer, name }
    }

    #[inline(always)]
    pub fn pointer(self) -> *mut u8 {
        self.pointer
    }

    #[inline(always)]
    pub fn is_in_place(self) -> bool {
        MPI_IN_PLACE.is(self.pointer)
    }

    pub fn is_automatic(self) -> bool {
        MPI_BUFFER_AUTOMATIC.is(self.pointer)
    }

    /// `count` and `datatype` must be what the standard says lies here.
    #[inline(always)]
    pub fn buffer(self, count: usize, datatype: &Datatype) -> Result<Buffer<'_>> {
        self.buffer_at(0, count, datatype)
    }

    /// [`Address::buffer`], `offset` bytes further on.
    #[inline(always)]
    pub fn buffer_at(self, offset: isize, count: usize, datatype: &Datatype) -> Result<Buffer<'_>> {
        // One test lets the usual buffer through: it has a real address, and its size cannot overflow.
        if (self.pointer as isize) < FIRST_PAGE as isize || (count | datatype.size()) >> 31 != 0 {
            self.check_unusual(offset, count, datatype)?;
        }
        // SAFETY: promised to the constructor.
        Ok(unsafe { Buffer::new(self.pointer.wrapping_offset(offset), count, datatype) })
    }

    #[cold]
    fn check_unusual(self, offset: isize, count: usize, datatype: &Datatype) -> Result<()> {
        let name = self.name;
        let first = (self.pointer as isize).wrapping_add(offset).wrapping_add(datatype.true_lower_bound());
        match count.checked_mul(datatype.size()).and_then(|bytes| isize::try_from(bytes).ok()) {
            None => {
                Err(error!(Count, "{name} has {count} elements of {} bytes, more than any memory", datatype.size()))
            }
            Some(0) => Ok(()),
            Some(_) if self.is_in_place() => Err(error!(Buffer, "{name} is MPI_IN_PLACE, which it may not be here")),
            Some(bytes) if (first as usize) < FIRST_PAGE => Err(null_buffer(name, bytes)),
            Some(_) => Ok(()),
        }
    }
}

fn null_buffer(name: &str, bytes: isize) -> Error {
    error!(Buffer, "{name} is a null pointer, but is to hold {bytes} bytes")
}

/// An address, a count and a datatype, not yet checked.
#[derive(Clone, Copy)]
pub struct Deferred {
    pointer: *mut u8,
    count: i64,
    datatype: RawHandle,
    names: &'static [&'static str; 3],
}

impl Deferred {
    #[inline(always)]
    pub unsafe fn new(pointer: *mut u8, count: i64, datatype: RawHandle, names: &'static [&'static str; 3]) -> Self {
        Self { pointer, count, datatype, names }
    }

    #[inline(always)]
    pub fn address(self) -> Address {
        Address { pointer: self.pointer, name: &self.names[0] }
    }

    #[inline(always)]
    pub fn is_in_place(self) -> bool {
        self.address().is_in_place()
    }

    #[inline(always)]
    pub fn check(self) -> Result<Buffer<'static>> {
        self.check_times(1)
    }

    /// For a count that is per peer: the whole buffer, of `blocks` times as many elements.
    #[inline(always)]
    pub fn check_times(self, blocks: usize) -> Result<Buffer<'static>> {
        let count = natural(self.count, Class::Count, self.names[1])?;
        match committed(self.datatype, self.names[2]) {
            Ok(object) => self.address().buffer(count.saturating_mul(blocks), &object.datatype),
            // MPICH lets a program leave the datatype of an empty buffer null.
            Err(_) if count == 0 && self.datatype.decode() == crate::constants::MPI_DATATYPE_NULL => {
                Ok(Buffer::empty())
            }
            Err(error) => Err(error),
        }
    }
}

/// The arguments of a `v` or `w` collective for one direction, not yet checked.
#[derive(Clone, Copy)]
pub struct Blocks {
    pub address: Address,
    pub counts: Numbers,
    pub displacements: Numbers,
    types: Types,
}

#[derive(Clone, Copy)]
enum Types {
    One(RawHandle, &'static str),
    Each(HandleArray),
}

type Names = &'static [&'static str; 4];

impl Blocks {
    unsafe fn new([base, counts, displacements]: [*mut u8; 3], types: Types, wide: [bool; 2], names: Names) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            let (address, counts) = (Address::new(base, &names[0]), Numbers::new(counts, wide[0], names[1]));
            Self { address, counts, displacements: Numbers::new(displacements, wide[1], names[2]), types }
        }
    }

    pub unsafe fn v(base: *mut u8, counts: *mut u8, at: *mut u8, one: RawHandle, wide: bool, names: Names) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self::new([base, counts, at], Types::One(one, names[3]), [wide; 2], names) }
    }

    pub unsafe fn w(base: *mut u8, counts: *mut u8, at: *mut u8, each: *mut u8, wide: [bool; 2], names: Names) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self::new([base, counts, at], Types::Each(HandleArray::new(each, names[3])), wide, names) }
    }

    pub fn is_in_place(self) -> bool {
        self.address.is_in_place()
    }

    /// A buffer for each of the `peers`.
    pub fn check(self, peers: usize) -> Result<Vec<Buffer<'static>>> {
        let mut buffers = Vec::with_capacity(peers);
        let mut add = |count, offset, datatype| {
            let count = natural(count, Class::Count, self.counts.name)?;
            self.address.buffer_at(offset, count, datatype).map(|buffer| buffers.push(buffer))
        };
        let places = self.counts.iter(peers)?.zip(self.displacements.iter(peers)?);
        match self.types {
            Types::One(raw, name) => {
                let datatype = &committed(raw, name)?.datatype;
                for (count, displacement) in places {
                    add(count, (displacement as isize).wrapping_mul(datatype.extent()), datatype)?;
                }
            }
            Types::Each(types) => {
                for ((count, displacement), slot) in places.zip(types.slots(peers)?) {
                    // Programs leave the datatype of an empty block null.
                    let datatype = match count {
                        0 => &muster_datatype::BYTE,
                        _ => &slot.get().committed(types.name)?.datatype,
                    };
                    add(count, displacement as isize, datatype)?;
                }
            }
        }
        Ok(buffers)
    }
}
