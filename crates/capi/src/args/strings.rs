//! C strings in and out.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use muster_base::{Class, Result};

use super::{Numbers, natural, present};

pub unsafe fn bytes<'a>(pointer: *const u8, name: &str) -> Result<&'a [u8]> {
    present(pointer, name)?;
    // SAFETY: the caller's promise.
    Ok(unsafe { CStr::from_ptr(pointer.cast()) }.to_bytes())
}

pub unsafe fn path<'a>(pointer: *const u8, name: &str) -> Result<&'a Path> {
    // SAFETY: the caller's promise.
    unsafe { bytes(pointer, name) }.map(|bytes| Path::new(OsStr::from_bytes(bytes)))
}

/// Stores as much of `text` as fits `room` bytes with its terminator, and returns that length.
pub unsafe fn put_string(pointer: *mut u8, room: usize, text: &[u8]) -> usize {
    if pointer.is_null() || room == 0 {
        return 0;
    }
    let len = text.len().min(room - 1);
    // SAFETY: the caller's promise.
    unsafe {
        pointer.copy_from(text.as_ptr(), len);
        pointer.add(len).write(0);
    }
    len
}

/// Stores as much of `text` as fits the room that `len` gives, and sets `len` to the room that all of it needs.
pub(crate) fn put_sized(pointer: *mut u8, len: Numbers, text: &[u8]) -> Result<()> {
    // SAFETY: the program says that `pointer` has that much room.
    unsafe { put_string(pointer, natural(len.get()?, Class::Arg, len.name)?, text) };
    len.set(0, text.len() + 1)
}
