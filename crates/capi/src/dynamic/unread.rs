//! Strings and arrays of them, left alone until it is known that this rank is the root.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use muster_base::{Result, ensure};

use crate::args;

#[derive(Clone, Copy)]
pub struct Unread {
    pointer: *const u8,
    name: &'static str,
}

impl Unread {
    /// # Safety
    /// If it is read during the call, `pointer` is null or what its C type says.
    pub unsafe fn new(pointer: *const u8, name: &'static str) -> Self {
        Self { pointer, name }
    }

    pub(super) fn is_null(self) -> bool {
        self.pointer.is_null()
    }

    pub(super) fn text(self) -> Result<OsString> {
        // SAFETY: the promise made to `new`.
        Ok(OsStr::from_bytes(unsafe { args::bytes(self.pointer, self.name) }?).to_owned())
    }

    /// One element of an array that has it.
    pub(super) fn at(self, index: usize) -> Result<Self> {
        ensure!(!self.is_null(), Arg, "{} is a null pointer", self.name);
        // SAFETY: the promise made to `new`.
        Ok(Self { pointer: unsafe { self.pointer.cast::<*const u8>().add(index).read() }, ..self })
    }

    /// The strings of an array that ends with a null pointer. `MPI_ARGV_NULL` has none.
    pub(super) fn texts(self) -> Result<Vec<OsString>> {
        (0..).map_while(|index| self.at(index).ok().filter(|element| !element.is_null())).map(Self::text).collect()
    }
}
