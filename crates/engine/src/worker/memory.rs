//! The user's memory as an open operation holds it: without a lifetime, and with its datatype only if it has gaps.

use muster_base::bytes::copy;
use muster_coll::Fold;
use muster_datatype::{Buffer, Datatype};

/// A run of the packed bytes of a buffer.
pub struct Memory {
    base: *mut u8,
    len: usize,
    layout: Option<Box<Layout>>,
}

struct Layout {
    datatype: Datatype,
    count: usize,
    skip: usize,
}

// SAFETY: whoever posts an operation lends the memory to the engine, on any thread, until the operation ends.
unsafe impl Send for Memory {}

impl Memory {
    /// # Safety
    /// The buffer stays valid, and is left alone, while the result is in use.
    #[inline(always)]
    pub unsafe fn of(buffer: Buffer) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self::window(buffer, 0, buffer.len()) }
    }

    /// # Safety
    /// As for [`Memory::of`], and the window lies within the buffer's packed bytes.
    #[inline(always)]
    pub unsafe fn window(buffer: Buffer, skip: usize, len: usize) -> Self {
        match buffer.contiguous() {
            Some(start) => Self { base: start.wrapping_add(skip), len, layout: None },
            None => {
                let layout = Layout { datatype: buffer.datatype().clone(), count: buffer.count(), skip };
                Self { base: buffer.base(), len, layout: Some(Box::new(layout)) }
            }
        }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// The bytes, if there are some and they lie in one piece.
    #[inline]
    pub fn as_slice(&self) -> Option<&[u8]> {
        // SAFETY: the promise made to `window`.
        (self.layout.is_none() && self.len > 0).then(|| unsafe { std::slice::from_raw_parts(self.base, self.len) })
    }

    #[inline(always)]
    pub fn owns_nothing(&self) -> bool {
        self.layout.is_none()
    }

    #[inline(always)]
    pub fn read(&self, offset: usize, out: &mut [u8]) {
        debug_assert!(offset + out.len() <= self.len);
        // SAFETY: the promise made to `window`; callers stay within `len`.
        unsafe {
            match &self.layout {
                None => copy(self.base.wrapping_add(offset), out.as_mut_ptr(), out.len()),
                Some(layout) => Buffer::new(self.base, layout.count, &layout.datatype).pack(layout.skip + offset, out),
            }
        }
    }
}

/// Where a receive puts what arrives.
pub enum Sink {
    Memory(Memory),
    Fold(Fold),
}

impl Sink {
    #[inline(always)]
    pub fn capacity(&self) -> usize {
        match self {
            Self::Memory(memory) => memory.len,
            Self::Fold(fold) => fold.bytes,
        }
    }

    #[inline(always)]
    pub fn owns_nothing(&self) -> bool {
        !matches!(self, Self::Memory(memory) if !memory.owns_nothing())
    }

    /// Drops whatever lies past the capacity.
    #[inline(always)]
    pub fn write(&self, offset: usize, data: &[u8]) {
        let data = &data[..data.len().min(self.capacity().saturating_sub(offset))];
        // SAFETY: the memory is lent until the receive ends, and `data` was cut to fit it.
        unsafe {
            match self {
                Self::Memory(Memory { base, layout: None, .. }) => {
                    copy(data.as_ptr(), base.wrapping_add(offset), data.len())
                }
                _ if data.is_empty() => {}
                Self::Memory(Memory { base, layout: Some(layout), .. }) => {
                    Buffer::new(*base, layout.count, &layout.datatype).unpack(layout.skip + offset, data);
                }
                // A faulty call may send part of an element.
                Self::Fold(fold) => fold.apply(offset, &data[..data.len() & !(fold.kernel.width() - 1)]),
            }
        }
    }
}

/// Packs the start of `buffer`.
#[inline(always)]
pub fn read_buffer(buffer: Buffer, out: &mut [u8]) {
    // Passed whole, the buffer would be copied with a vector load, which waits for the previous frame's cache miss.
    #[inline(never)]
    fn pack(base: *mut u8, count: usize, datatype: &Datatype, out: &mut [u8]) {
        // SAFETY: these are the parts of a buffer.
        unsafe { Buffer::new(base, count, datatype) }.pack(0, out);
    }
    debug_assert!(out.len() <= buffer.len());
    match buffer.contiguous() {
        // SAFETY: a buffer is valid for its lifetime.
        Some(start) => unsafe { copy(start, out.as_mut_ptr(), out.len()) },
        None => pack(buffer.base(), buffer.count(), buffer.datatype(), out),
    }
}
