//! Handles by value, behind pointers and in arrays.

use muster_base::{Class, Result, ensure};

use super::{natural, present, put};
use crate::abi::{Family, family};
use crate::constants::MPI_INFO_NULL;
use crate::handle::{Handle, Kind, RawHandle};
use crate::info::{Hints, InfoData};
use crate::object::{Common, Data, Object};
use crate::objects::{CommObject, TypeObject};

#[inline(always)]
fn handle_size() -> usize {
    if family() == Family::Mpich { size_of::<i32>() } else { size_of::<usize>() }
}

#[inline(always)]
pub unsafe fn handle_at(pointer: *const u8) -> Handle {
    // SAFETY: the caller's promise.
    let bits = unsafe {
        match family() {
            _ if pointer.is_null() => return Handle::INVALID,
            Family::Mpich => pointer.cast::<u32>().read_unaligned() as usize,
            _ => pointer.cast::<usize>().read_unaligned(),
        }
    };
    RawHandle::number(bits).decode()
}

#[inline(always)]
pub unsafe fn put_handle(pointer: *mut u8, handle: Handle) {
    let bits = handle.encode().bits();
    // SAFETY: the caller's promise.
    unsafe { if family() == Family::Mpich { put(pointer, bits as u32) } else { put(pointer, bits) } }
}

/// A file handle is as wide as a pointer even under MPICH.
pub unsafe fn put_file(pointer: *mut u8, handle: Handle) {
    // SAFETY: the caller's promise.
    unsafe { put(pointer, handle.encode()) }
}

#[inline(always)]
pub fn object<T: Data>(raw: RawHandle, name: &str) -> Result<&'static Object<T>> {
    raw.decode().object(name)
}

pub unsafe fn object_at<T: Data>(pointer: *const u8, name: &str) -> Result<&'static Object<T>> {
    present(pointer, name)?;
    // SAFETY: the caller's promise.
    unsafe { handle_at(pointer) }.object(name)
}

pub fn common(handle: Handle, kind: Kind, name: &str) -> Result<&'static Common> {
    if kind == Kind::Datatype {
        return Ok(&TypeObject::find(handle).ok_or_else(|| handle.invalid(kind, name))?.common);
    }
    Common::find(handle).filter(|common| common.kind() == kind).ok_or_else(|| handle.invalid(kind, name))
}

#[inline]
pub fn intracomm(raw: RawHandle, name: &str) -> Result<&'static CommObject> {
    let comm: &CommObject = object(raw, name)?;
    ensure!(!comm.is_inter(), Comm, "{name} is an intercommunicator, but must be an intracommunicator");
    Ok(comm)
}

#[inline(always)]
pub fn committed(raw: RawHandle, name: &str) -> Result<&'static TypeObject> {
    raw.decode().committed(name)
}

pub fn hints(handle: Handle, name: &str) -> Result<Hints> {
    if handle == MPI_INFO_NULL { Ok(Hints::default()) } else { Ok(handle.object::<InfoData>(name)?.hints().clone()) }
}

/// A handle in the program's memory.
#[derive(Clone, Copy)]
pub struct HandleSlot(*mut u8);

impl HandleSlot {
    #[inline(always)]
    pub unsafe fn new(pointer: *mut u8, name: &str) -> Result<Self> {
        present(pointer, name).map(|()| Self(pointer))
    }

    #[inline(always)]
    pub fn get(self) -> Handle {
        // SAFETY: promised to the constructor.
        unsafe { handle_at(self.0) }
    }

    #[inline(always)]
    pub fn set(self, handle: impl Into<Handle>) {
        // SAFETY: promised to the constructor.
        unsafe { put_handle(self.0, handle.into()) }
    }
}

/// An array of handles, whose length the body knows.
#[derive(Clone, Copy)]
pub struct HandleArray {
    first: *mut u8,
    pub name: &'static str,
}

impl HandleArray {
    #[inline]
    pub unsafe fn new(first: *mut u8, name: &'static str) -> Self {
        Self { first, name }
    }

    /// `len` must be the length that the standard gives the array.
    #[inline]
    pub fn slots(self, len: usize) -> Result<impl ExactSizeIterator<Item = HandleSlot> + Clone> {
        if len > 0 {
            present(self.first, self.name)?;
        }
        Ok((0..len).map(move |at| HandleSlot(self.first.wrapping_add(at * handle_size()))))
    }

    pub fn objects<T: Data>(self, len: usize) -> Result<Vec<&'static Object<T>>> {
        let find = |(at, slot): (usize, HandleSlot)| {
            Object::find(slot.get()).ok_or_else(|| slot.get().invalid(T::KIND, &format!("{}[{at}]", self.name)))
        };
        self.slots(len)?.enumerate().map(find).collect()
    }
}

/// An array of requests, with its length.
#[derive(Clone, Copy)]
pub struct Requests {
    first: *mut u8,
    len: usize,
}

impl Requests {
    #[inline(always)]
    pub unsafe fn new(count: i32, first: *mut u8, name: &str) -> Result<Self> {
        let len = natural(count.into(), Class::Count, "count")?;
        if len > 0 {
            present(first, name)?;
        }
        Ok(Self { first, len })
    }

    #[inline(always)]
    pub fn at(self, index: usize) -> HandleSlot {
        assert!(index < self.len);
        HandleSlot(self.first.wrapping_add(index * handle_size()))
    }

    #[inline(always)]
    pub fn iter(self) -> impl ExactSizeIterator<Item = HandleSlot> + DoubleEndedIterator + Clone {
        (0..self.len).map(move |index| self.at(index))
    }
}

/// One request as an array of one.
impl From<HandleSlot> for Requests {
    #[inline(always)]
    fn from(slot: HandleSlot) -> Self {
        Self { first: slot.0, len: 1 }
    }
}

/// Which of a collective's three calls was made, and where its request goes.
#[derive(Clone, Copy)]
pub enum Form {
    Blocking,
    Nonblocking(HandleSlot),
    Persistent(HandleSlot),
}

impl Form {
    pub unsafe fn persistent(info: RawHandle, request: *mut u8) -> Result<Self> {
        hints(info.decode(), "info")?;
        // SAFETY: the caller's promise.
        unsafe { HandleSlot::new(request, "request") }.map(Self::Persistent)
    }
}
