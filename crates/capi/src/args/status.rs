//! `MPI_Status` in its three layouts, as arrays of `int`:
//!
//! | | 0 | 1 | 2 | 3 | 4 | 5 | 6, 7 |
//! |---|---|---|---|---|---|---|---|
//! | Standard, Open MPI | source | tag | error | cancelled | bytes, low | bytes, high | unused in the standard's |
//! | MPICH | bytes, low | bytes, high, and cancelled in bit 0 | source | tag | error | | |

use std::ptr::null_mut;

use muster_base::{Result, ensure};

use super::present;
use crate::abi::{Family, PerAbi, family, rank_from_native, rank_to_native, tag_from_native, tag_to_native};
use crate::constants::native::{MPI_F_ERROR, MPI_F_SOURCE, MPI_F_STATUS_SIZE, MPI_F_TAG, MPI_STATUS_IGNORE};

/// A status in the program's memory. An ignored one drops what is stored and reads as zeroes.
#[derive(Clone, Copy)]
pub struct Status(*mut i32);

impl Status {
    pub const IGNORED: Self = Self(null_mut());

    #[inline(always)]
    pub unsafe fn new(pointer: *mut u8, name: &str) -> Result<Self> {
        if MPI_STATUS_IGNORE.is(pointer) {
            Ok(Self::IGNORED)
        } else {
            present(pointer, name).map(|()| Self(pointer.cast()))
        }
    }

    #[inline]
    pub unsafe fn required(pointer: *mut u8, name: &str) -> Result<Self> {
        ensure!(pointer as usize > 1, Arg, "{name} is null or MPI_STATUS_IGNORE, but must be a status");
        Ok(Self(pointer.cast()))
    }

    /// Lends `use_it` a zeroed status, for a user's callback to fill.
    pub fn temporary<T>(use_it: impl FnOnce(Self) -> T) -> T {
        use_it(Self([0u64; 4].as_mut_ptr().cast()))
    }

    pub fn pointer(self) -> *mut u8 {
        self.0.cast()
    }

    #[inline(always)]
    pub fn is_ignored(self) -> bool {
        self.0.is_null()
    }

    #[inline(always)]
    fn word(self, at: i32) -> i32 {
        // SAFETY: promised to the constructor; each caller stays inside the layout.
        if self.is_ignored() { 0 } else { unsafe { self.0.add(at as usize).read() } }
    }

    #[inline(always)]
    fn set_word(self, at: i32, value: i32) {
        if !self.is_ignored() {
            // SAFETY: as in `word`.
            unsafe { self.0.add(at as usize).write(value) }
        }
    }

    /// Stores all but the error, which most calls must leave alone.
    #[inline(always)]
    pub fn set(self, source: i32, tag: i32, bytes: u64, cancelled: bool) {
        if !self.is_ignored() {
            self.set_source(source);
            self.set_tag(tag);
            self.set_hidden(bytes, cancelled);
        }
    }

    #[inline(always)]
    pub fn set_hidden(self, bytes: u64, cancelled: bool) {
        let (low, high) = (bytes as i32, (bytes >> 32) as i32);
        if family() == Family::Mpich {
            self.set_word(0, low);
            self.set_word(1, high << 1 | i32::from(cancelled));
        } else {
            self.set_word(3, cancelled.into());
            self.set_word(4, low);
            self.set_word(5, high);
        }
    }

    #[inline]
    pub fn bytes(self) -> u64 {
        let word = |at| u64::from(self.word(at) as u32);
        if family() == Family::Mpich { word(1) >> 1 << 32 | word(0) } else { word(5) << 32 | word(4) }
    }

    pub fn cancelled(self) -> bool {
        if family() == Family::Mpich { self.word(1) & 1 != 0 } else { self.word(3) != 0 }
    }

    pub fn source(self) -> i32 {
        rank_from_native(self.field(MPI_F_SOURCE))
    }

    pub fn tag(self) -> i32 {
        tag_from_native(self.field(MPI_F_TAG))
    }

    /// A code as the program sees it.
    pub fn error(self) -> i32 {
        self.field(MPI_F_ERROR)
    }

    /// `MPI_F_SOURCE`, `MPI_F_TAG` or `MPI_F_ERROR`, untranslated.
    pub fn field(self, field: PerAbi) -> i32 {
        self.word(field.get())
    }

    #[inline(always)]
    pub fn set_field(self, field: PerAbi, value: i32) {
        self.set_word(field.get(), value);
    }

    #[inline(always)]
    pub fn set_source(self, source: i32) {
        self.set_field(MPI_F_SOURCE, rank_to_native(source));
    }

    #[inline(always)]
    pub fn set_tag(self, tag: i32) {
        self.set_field(MPI_F_TAG, tag_to_native(tag));
    }

    /// `code` is 0 or comes from `errors::code`.
    #[inline(always)]
    pub fn set_error(self, code: i32) {
        self.set_field(MPI_F_ERROR, code);
    }

    pub fn copy_from(self, other: Self) {
        (0..MPI_F_STATUS_SIZE.get()).for_each(|at| self.set_word(at, other.word(at)));
    }
}

/// An array of statuses, as long as the call's array of requests.
#[derive(Clone, Copy)]
pub struct Statuses(Status);

impl Statuses {
    #[inline(always)]
    pub unsafe fn new(pointer: *mut u8) -> Self {
        Self(if MPI_STATUS_IGNORE.is(pointer) { Status::IGNORED } else { Status(pointer.cast()) })
    }

    #[inline(always)]
    pub fn is_ignored(self) -> bool {
        self.0.is_ignored()
    }

    #[inline(always)]
    pub fn at(self, index: usize) -> Status {
        if self.is_ignored() { self.0 } else { Status(self.0.0.wrapping_add(index * MPI_F_STATUS_SIZE.get() as usize)) }
    }
}

/// One status as an array of one.
impl From<Status> for Statuses {
    #[inline(always)]
    fn from(status: Status) -> Self {
        Self(status)
    }
}
