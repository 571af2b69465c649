//! Which ABI this library has, and the translation of its numbers to and from the standard ABI's.

use muster_base::{Class, Error, Result};

use crate::constants::{self, native};
use crate::handle::{PREDEFINED_LIMIT, RawHandle};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Standard,
    Mpich,
    OpenMpi,
}

/// All that sets one library apart from the others.
pub struct Abi {
    family: Family,
    /// The predefined handles, indexed by their values in the standard ABI.
    pub(crate) predefined: [RawHandle; PREDEFINED_LIMIT],
}

impl Abi {
    pub const fn new(family: Family, handles: &[(usize, RawHandle)]) -> Self {
        let mut predefined = [RawHandle::number(usize::MAX); PREDEFINED_LIMIT];
        let mut at = 0;
        while at < handles.len() {
            predefined[handles[at].0] = handles[at].1;
            at += 1;
        }
        Self { family, predefined }
    }
}

// SAFETY: each library defines it, with this type, in code from `muster_generator::build_library`.
unsafe extern "Rust" {
    pub(crate) safe static MUSTER_ABI: Abi;
}

#[inline(always)]
pub fn family() -> Family {
    MUSTER_ABI.family
}

/// Exports zeroed objects of a given size, which programs know only by their addresses.
#[macro_export]
macro_rules! export_objects {
    ($size:literal: $($name:ident)+) => {$(
        #[unsafe(no_mangle)]
        static mut $name: [u32; $size / 4] = [0; $size / 4];
    )+};
}

/// Stands for the value of a constant in an ABI that lacks it.
pub const ABSENT: i32 = i32::MIN;

/// A constant's value in each [`Family`].
#[derive(Clone, Copy)]
pub struct PerAbi(pub [i32; 3]);

impl PerAbi {
    #[inline(always)]
    pub fn get(self) -> i32 {
        self.0[family() as usize]
    }

    #[inline(always)]
    pub fn standard(self) -> i32 {
        self.0[Family::Standard as usize]
    }

    /// Whether `pointer` is this constant.
    #[inline(always)]
    pub fn is(self, pointer: *const u8) -> bool {
        pointer as isize == self.get() as isize
    }
}

/// The class of the error for a value outside a group of constants, their values, and their names between spaces.
pub struct Enumeration(pub Class, pub &'static [PerAbi], pub &'static str);

impl Enumeration {
    pub fn named(&self, name: &str) -> Option<i32> {
        self.2.split(' ').position(|own| own.eq_ignore_ascii_case(name)).map(|at| self.1[at].standard())
    }

    pub fn name(&self, standard: i32) -> &'static str {
        self.1.iter().zip(self.2.split(' ')).find(|(value, _)| value.standard() == standard).map_or("", |found| found.1)
    }

    #[inline]
    pub fn find(&self, native: i32) -> Option<i32> {
        self.1.iter().find(|value| value.get() == native && native != ABSENT).map(|value| value.standard())
    }

    #[inline]
    pub fn decode(&self, native: i32, name: &str) -> Result<i32> {
        self.find(native).ok_or_else(|| self.invalid(native, name))
    }

    /// `None` if this ABI lacks the value.
    pub fn encode(&self, standard: i32) -> Option<i32> {
        self.1.iter().find(|value| value.standard() == standard).map(|value| value.get()).filter(|&own| own != ABSENT)
    }

    #[inline]
    pub fn decode_flags(&self, native: i32, name: &str) -> Result<i32> {
        if native == 0 {
            return Ok(0);
        }
        let set = self.1.iter().filter(|flag| native & flag.get() != 0);
        let (standard, known) = set.fold((0, 0), |(all, known), flag| (all | flag.standard(), known | flag.get()));
        if known == native { Ok(standard) } else { Err(self.invalid(native, name)) }
    }

    pub fn encode_flags(&self, standard: i32) -> i32 {
        self.1.iter().filter(|flag| standard & flag.standard() != 0).map(|flag| flag.get()).sum()
    }

    #[cold]
    fn invalid(&self, native: i32, name: &str) -> Error {
        Error::new(
            self.0,
            format_args!("{name} is {native}, but the constants for it are {}", self.2.replace(' ', ", ")),
        )
    }
}

const SPECIAL_RANKS: [PerAbi; 3] = [native::MPI_ANY_SOURCE, native::MPI_PROC_NULL, native::MPI_ROOT];

/// A negative number that means nothing in this ABI comes back as one that means nothing in the standard's.
#[inline]
pub fn rank_from_native(rank: i32) -> i32 {
    if rank >= 0 {
        return rank;
    }
    match SPECIAL_RANKS.into_iter().find(|special| special.get() == rank) {
        Some(special) => special.standard(),
        None if rank >= constants::MPI_ROOT => constants::MPI_ANY_TAG,
        None => rank,
    }
}

#[inline]
pub fn rank_to_native(rank: i32) -> i32 {
    if rank >= 0 {
        return rank;
    }
    SPECIAL_RANKS.into_iter().find(|special| special.standard() == rank).map_or(rank, PerAbi::get)
}

#[inline]
pub fn tag_from_native(tag: i32) -> i32 {
    if tag == native::MPI_ANY_TAG.get() { constants::MPI_ANY_TAG } else { tag }
}

#[inline]
pub fn tag_to_native(tag: i32) -> i32 {
    if tag == constants::MPI_ANY_TAG { native::MPI_ANY_TAG.get() } else { tag }
}
