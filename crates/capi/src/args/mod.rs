//! What the shims make of C arguments. `table/kinds.txt` says which kind uses what.
//!
//! The `unsafe` functions here all ask the same of their caller: that a pointer is null or what the standard requires
//! of that argument. The values that they return rely on it, and must not outlive the operation.
#![allow(clippy::missing_safety_doc)]

mod buffers;
mod handles;
mod numbers;
mod status;
mod strings;

pub use buffers::*;
pub use handles::*;
use muster_base::{Error, Result, error};
pub use numbers::*;
pub use status::*;
pub use strings::*;

#[inline(always)]
pub fn present(pointer: *const u8, name: &str) -> Result<()> {
    if pointer.is_null() { Err(null(name)) } else { Ok(()) }
}

#[cold]
fn null(name: &str) -> Error {
    error!(Arg, "{name} is a null pointer")
}

/// Stores a result, unless the caller has no use for it.
#[inline(always)]
unsafe fn put<T>(pointer: *mut u8, value: T) {
    if !pointer.is_null() {
        // SAFETY: the caller's promise.
        unsafe { pointer.cast::<T>().write_unaligned(value) }
    }
}

#[inline]
pub unsafe fn put_pointer(pointer: *mut u8, value: impl Into<Option<*mut u8>>) {
    if let Some(value) = value.into() {
        // SAFETY: the caller's promise.
        unsafe { put(pointer, value) }
    }
}

/// The address of a user's function.
#[derive(Clone, Copy)]
pub struct Callback(pub usize);

impl Callback {
    /// `None` for a null pointer. `F` must be the `extern "C" fn` type that the standard gives the callback, with
    /// `RawHandle` for each handle.
    pub unsafe fn get<F: Copy>(self) -> Option<F> {
        const { assert!(size_of::<F>() == size_of::<usize>()) };
        // SAFETY: the caller's promise.
        (self.0 != 0).then(|| unsafe { std::mem::transmute_copy(&self.0) })
    }

    /// [`Callback::get`], where null is an error.
    pub unsafe fn required<F: Copy>(self, name: &str) -> Result<F> {
        // SAFETY: the caller's promise.
        unsafe { self.get() }.ok_or_else(|| null(name))
    }
}
