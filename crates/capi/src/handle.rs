//! Handles, as the program holds them and in the one form that is used inside.
//!
//! | | Predefined | Made at run time |
//! |---|---|---|
//! | [`Handle`], and the standard ABI | below 0x400 | `kind << 26 \| index` |
//! | MPICH | its constants | the same with the top two bits set |
//! | Open MPI | the address of an exported object | the same shifted left, and odd |
//!
//! No handle is ever followed as a pointer, so a wrong one cannot crash the program.

use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

use muster_base::Class;

use crate::abi::{Family, MUSTER_ABI, family};
use crate::constants::PREDEFINED;

pub const PREDEFINED_LIMIT: usize = 0x400;
pub const INDEX_BITS: u32 = 26;
const MPICH_DYNAMIC: u32 = 0b11 << 30;

/// Numbered as in MPICH's handles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Comm = 1,
    Group = 2,
    Datatype = 3,
    File = 4,
    Errhandler = 5,
    Op = 6,
    Info = 7,
    Win = 8,
    Keyval = 9,
    Request = 11,
    Message = 12,
    Session = 14,
}

impl Kind {
    /// The class of the error for a wrong handle, and the word for the object.
    pub fn describe(self) -> (Class, &'static str) {
        match self {
            Self::Comm => (Class::Comm, "communicator"),
            Self::Group => (Class::Group, "group"),
            Self::Datatype => (Class::Type, "datatype"),
            Self::File => (Class::File, "file"),
            Self::Errhandler => (Class::Errhandler, "error handler"),
            Self::Op => (Class::Op, "operation"),
            Self::Info => (Class::Info, "info object"),
            Self::Win => (Class::Win, "window"),
            Self::Keyval => (Class::Keyval, "attribute key"),
            Self::Request => (Class::Request, "request"),
            Self::Message => (Class::Request, "message"),
            Self::Session => (Class::Session, "session"),
        }
    }
}

pub struct Predefined {
    pub handle: Handle,
    pub name: &'static str,
    pub kind: Kind,
    pub open_mpi_fortran: i32,
}

/// A handle of any kind, whatever the ABI. Under MPICH, `MPI_MESSAGE_NULL` decodes to either null constant, since it
/// equals `MPI_REQUEST_NULL`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Handle(pub i32);

impl Handle {
    pub const INVALID: Self = Self(0);

    #[inline(always)]
    pub fn dynamic(kind: Kind, index: u32) -> Self {
        debug_assert!(index >> INDEX_BITS == 0);
        Self(((kind as u32) << INDEX_BITS | index) as i32)
    }

    /// The index, if this is a handle of that kind and was made at run time.
    #[inline(always)]
    pub fn index(self, kind: Kind) -> Option<u32> {
        let index = self.0 as u32 ^ (kind as u32) << INDEX_BITS;
        (index >> INDEX_BITS == 0).then_some(index)
    }

    #[inline(always)]
    pub fn is_predefined(self) -> bool {
        (self.0 as usize) < PREDEFINED_LIMIT
    }

    pub fn predefined(self) -> Option<&'static Predefined> {
        PREDEFINED.iter().find(|entry| entry.handle == self)
    }

    #[inline(always)]
    pub fn encode(self) -> RawHandle {
        match family() {
            Family::Standard => RawHandle::number(self.0 as usize),
            _ if self.is_predefined() => MUSTER_ABI.predefined[self.0 as usize],
            Family::Mpich => RawHandle::number((self.0 as u32 | MPICH_DYNAMIC) as usize),
            Family::OpenMpi => RawHandle::number((self.0 as usize) << 1 | 1),
        }
    }
}

/// A handle in the register or stack slot in which C passes it. MPICH's `int` fills only the low half, on every
/// 64-bit little-endian ABI of Linux, and the rest is ignored.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct RawHandle(*const u8);

const _: () = assert!(cfg!(all(target_pointer_width = "64", target_endian = "little")));

// SAFETY: the pointer is only compared.
unsafe impl Sync for RawHandle {}

/// For each hash of a raw handle, the predefined handle last seen with it. Open MPI's addresses are known only once
/// the program is loaded, so this fills on use.
static GUESSES: [AtomicU16; 1 << GUESS_BITS] = [const { AtomicU16::new(0) }; 1 << GUESS_BITS];
const GUESS_BITS: u32 = 13;

impl RawHandle {
    #[inline(always)]
    pub const fn number(value: usize) -> Self {
        Self(std::ptr::without_provenance(value))
    }

    pub const fn address(object: *const u8) -> Self {
        Self(object)
    }

    #[inline(always)]
    pub fn bits(self) -> usize {
        self.0 as usize
    }

    /// [`Handle::INVALID`] if the bits cannot be a handle's.
    #[inline(always)]
    pub fn decode(self) -> Handle {
        let checked = |bits: usize| i32::try_from(bits).map_or(Handle::INVALID, Handle);
        let (bits, low) = (self.bits(), self.bits() as u32);
        match family() {
            Family::Standard => checked(bits),
            Family::Mpich if low >= MPICH_DYNAMIC | 1 << INDEX_BITS => Handle((low & !MPICH_DYNAMIC) as i32),
            Family::Mpich => decode_predefined(low as usize),
            Family::OpenMpi if bits & 1 == 1 => checked(bits >> 1),
            Family::OpenMpi => decode_predefined(bits),
        }
    }
}

#[inline(always)]
fn decode_predefined(bits: usize) -> Handle {
    #[cold]
    fn search(bits: usize, guess: &AtomicU16) -> Handle {
        let found = PREDEFINED.iter().map(|entry| entry.handle).rfind(|handle| handle.encode().bits() == bits);
        found.inspect(|handle| guess.store(handle.0 as u16, Relaxed)).unwrap_or(Handle::INVALID)
    }
    let guess = &GUESSES[bits.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - GUESS_BITS)];
    let value = guess.load(Relaxed) as usize % PREDEFINED_LIMIT;
    if MUSTER_ABI.predefined[value].bits() == bits { Handle(value as i32) } else { search(bits, guess) }
}
