//! Counts, ranks, tags, numeric results and arrays of numbers.

use std::sync::atomic::AtomicPtr;

use muster_base::{Class, Error, Result, error};

use super::{present, put};
use crate::abi::{Enumeration, Family, family, rank_from_native, rank_to_native};
use crate::constants::{MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_PROC_NULL, MPI_ROOT, MPI_UNDEFINED, native};
use crate::objects::CommObject;

#[inline(always)]
pub fn natural(value: i64, class: Class, name: &str) -> Result<usize> {
    usize::try_from(value).map_err(|_| negative(value, class, name))
}

pub fn partition_count(register: i64, large: bool) -> Result<usize> {
    let is_int = !large && family() == Family::Standard;
    natural(if is_int { (register as i32).into() } else { register }, Class::Count, "count")
}

#[cold]
fn negative(value: i64, class: Class, name: &str) -> Error {
    Error::new(class, format_args!("{name} is {value}, but must not be negative"))
}

#[inline(always)]
fn rank(native: i32, peers: u32, special: &[i32], class: Class, name: &str) -> Result<i32> {
    #[cold]
    fn invalid(native: i32, peers: u32, class: Class, name: &str) -> Error {
        Error::new(class, format_args!("{name} is {native}, but the ranks are 0 to {}", i64::from(peers) - 1))
    }
    if (native as u32) < peers {
        return Ok(native);
    }
    let rank = rank_from_native(native);
    if special.contains(&rank) { Ok(rank) } else { Err(invalid(native, peers, class, name)) }
}

#[inline(always)]
pub fn dest(native: i32, peers: u32, name: &str) -> Result<i32> {
    rank(native, peers, &[MPI_PROC_NULL], Class::Rank, name)
}

#[inline(always)]
pub fn source(native: i32, peers: u32, name: &str) -> Result<i32> {
    rank(native, peers, &[MPI_ANY_SOURCE, MPI_PROC_NULL], Class::Rank, name)
}

#[inline(always)]
pub fn root(native: i32, comm: &CommObject, name: &str) -> Result<i32> {
    rank(native, comm.peers(), if comm.is_inter() { &[MPI_ROOT, MPI_PROC_NULL] } else { &[] }, Class::Root, name)
}

#[inline(always)]
pub fn tag(native: i32, name: &str) -> Result<i32> {
    natural(native.into(), Class::Tag, name).map(|_| native)
}

#[inline(always)]
pub fn any_tag(native: i32, name: &str) -> Result<i32> {
    if native == native::MPI_ANY_TAG.get() { Ok(MPI_ANY_TAG) } else { tag(native, name) }
}

/// A numeric result. `None` leaves the program's variable alone.
pub trait Number {
    fn value(self) -> Option<i64>;
}

macro_rules! numbers {
    ($($type:ty)+) => {$(
        impl Number for $type {
            #[inline(always)]
            fn value(self) -> Option<i64> {
                Some(self as i64)
            }
        }
    )+};
}
numbers!(bool i32 u32 i64 u64 isize usize);

impl<T: Number> Number for Option<T> {
    #[inline(always)]
    fn value(self) -> Option<i64> {
        self?.value()
    }
}

#[inline(always)]
pub unsafe fn put_number(pointer: *mut u8, wide: bool, value: impl Number, name: &str) -> Result<()> {
    #[cold]
    fn too_large(value: i64, name: &str) -> Error {
        error!(ValueTooLarge, "{name} would be {value}, which does not fit an int; use the call's _c form")
    }
    // SAFETY: the caller's promise.
    unsafe {
        match value.value() {
            Some(value) if wide => put(pointer, value),
            Some(value) => put(pointer, i32::try_from(value).map_err(|_| too_large(value, name))?),
            None => {}
        }
    }
    Ok(())
}

/// Stores `MPI_UNDEFINED` for `None` and for what does not fit.
#[inline]
pub unsafe fn put_count(pointer: *mut u8, wide: bool, value: impl Number) {
    let value = value.value().unwrap_or(MPI_UNDEFINED.into());
    // SAFETY: the caller's promise.
    unsafe { if wide { put(pointer, value) } else { put(pointer, i32::try_from(value).unwrap_or(MPI_UNDEFINED)) } }
}

#[inline]
pub unsafe fn put_rank(pointer: *mut u8, value: impl Number) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe { put_number(pointer, false, value.value().map(|rank| rank_to_native(rank as i32)), "rank") }
}

pub unsafe fn put_enum(pointer: *mut u8, group: &Enumeration, standard: i32) {
    // SAFETY: the caller's promise.
    unsafe { put(pointer, group.encode(standard).unwrap_or(MPI_UNDEFINED)) }
}

// Programs built with MPICH read these two constants from variables.
#[unsafe(no_mangle)]
static MPI_UNWEIGHTED: AtomicPtr<u8> = AtomicPtr::new(crate::constants::MPI_UNWEIGHTED as _);
#[unsafe(no_mangle)]
static MPI_WEIGHTS_EMPTY: AtomicPtr<u8> = AtomicPtr::new(crate::constants::MPI_WEIGHTS_EMPTY as _);

/// An array of `int` or of 64-bit numbers. Each `len` must be the length that the standard gives it.
#[derive(Clone, Copy)]
pub struct Numbers {
    first: *mut u8,
    wide: bool,
    pub name: &'static str,
}

impl Numbers {
    #[inline]
    pub unsafe fn new(first: *mut u8, wide: bool, name: &'static str) -> Self {
        Self { first, wide, name }
    }

    /// `None` for `MPI_UNWEIGHTED`. `MPI_WEIGHTS_EMPTY` is an array with no room.
    pub unsafe fn weights(first: *mut u8, name: &'static str) -> Option<Self> {
        let is = |constant: crate::abi::PerAbi| match family() {
            Family::Mpich => first as usize == constant.standard() as usize,
            _ => constant.is(first),
        };
        let first = if is(native::MPI_WEIGHTS_EMPTY) { std::ptr::null_mut() } else { first };
        (!is(native::MPI_UNWEIGHTED)).then_some(Self { first, wide: false, name })
    }

    pub fn is_null(self) -> bool {
        self.first.is_null()
    }

    #[inline]
    pub fn iter(self, len: usize) -> Result<impl ExactSizeIterator<Item = i64> + Clone> {
        if len > 0 {
            present(self.first, self.name)?;
        }
        // SAFETY: promised to the constructor.
        Ok((0..len).map(move |at| unsafe {
            match self.wide {
                true => self.first.cast::<i64>().add(at).read_unaligned(),
                false => self.first.cast::<i32>().add(at).read_unaligned().into(),
            }
        }))
    }

    /// An element that does not fit `T`, such as a negative one for `usize`, is an error of that class.
    pub fn read<T: TryFrom<i64>>(self, len: usize, class: Class) -> Result<Vec<T>> {
        let invalid =
            |at, value| Error::new(class, format_args!("{}[{at}] is {value}, which is out of range", self.name));
        self.iter(len)?.enumerate().map(|(at, value)| T::try_from(value).map_err(|_| invalid(at, value))).collect()
    }

    /// The first element.
    #[inline]
    pub fn get(self) -> Result<i64> {
        Ok(self.iter(1)?.sum())
    }

    #[inline]
    pub fn set(self, at: usize, value: impl Number) -> Result<()> {
        present(self.first, self.name)?;
        // SAFETY: promised to the constructor.
        unsafe { put_number(self.first.add(at * if self.wide { 8 } else { 4 }), self.wide, value, self.name) }
    }

    pub fn write(self, values: impl IntoIterator<Item: Number>) -> Result<()> {
        values.into_iter().enumerate().try_for_each(|(at, value)| self.set(at, value))
    }
}
