//! A typed view of memory, and copying between it and packed bytes.

use std::mem::MaybeUninit;
use std::{fmt, ptr, slice};

use muster_base::bytes;

use crate::{Datatype, layout};

/// `count` items of a datatype at an address. Its *packed bytes* are the data in type-map order, without the gaps.
#[derive(Clone, Copy)]
pub struct Buffer<'a> {
    base: *mut u8,
    count: usize,
    datatype: &'a Datatype,
}

// SAFETY: a buffer is an address; whoever makes one answers for the accesses through it, from any thread.
unsafe impl Send for Buffer<'_> {}
// SAFETY: as for `Send`.
unsafe impl Sync for Buffer<'_> {}

/// A Rust type that a predefined datatype describes.
///
/// # Safety
/// The datatype has this type's size, and every bit pattern is a value.
pub unsafe trait Element: Copy {
    fn datatype() -> &'static Datatype;
}

macro_rules! elements {
    ($($rust:ty => $datatype:ident),+) => {$(
        // SAFETY: a primitive number of the datatype's size.
        unsafe impl Element for $rust {
            #[inline]
            fn datatype() -> &'static Datatype {
                &crate::$datatype
            }
        }
    )+};
}

elements! {
    u8 => UINT8_T, u16 => UINT16_T, u32 => UINT32_T, u64 => UINT64_T, usize => UNSIGNED_LONG,
    i8 => INT8_T, i16 => INT16_T, i32 => INT32_T, i64 => INT64_T, isize => AINT, f32 => FLOAT, f64 => DOUBLE
}

/// The bytes that pass through the stack at a time when neither side of a copy or reduction is contiguous.
pub(crate) const STAGE: usize = 8192;

impl<'a> Buffer<'a> {
    /// # Safety
    /// `count` times the size fits an `isize`. Whenever the buffer is read or written, the bytes that the type map
    /// names are valid for that access and nothing else is writing them.
    #[inline]
    pub unsafe fn new(base: *mut u8, count: usize, datatype: &'a Datatype) -> Self {
        Self { base, count, datatype }
    }

    /// `len` items of `BYTE`.
    ///
    /// # Safety
    /// As for [`Buffer::new`].
    #[inline]
    pub unsafe fn bytes(base: *mut u8, len: usize) -> Self {
        Self { base, count: len, datatype: &crate::BYTE }
    }

    /// A buffer to read from. It must never be a destination.
    #[inline]
    pub fn of<T: Element>(items: &'a [T]) -> Self {
        Self { base: items.as_ptr().cast_mut().cast(), count: items.len(), datatype: T::datatype() }
    }

    #[inline]
    pub fn of_mut<T: Element>(items: &'a mut [T]) -> Self {
        Self { base: items.as_mut_ptr().cast(), count: items.len(), datatype: T::datatype() }
    }

    #[inline]
    pub fn empty() -> Self {
        Self { base: ptr::dangling_mut(), count: 0, datatype: &crate::BYTE }
    }

    #[inline]
    pub fn base(self) -> *mut u8 {
        self.base
    }

    #[inline]
    pub fn count(self) -> usize {
        self.count
    }

    #[inline]
    pub fn datatype(self) -> &'a Datatype {
        self.datatype
    }

    /// The number of packed bytes.
    #[inline]
    pub fn len(self) -> usize {
        self.count * self.datatype.size
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The address of the data, if it lies in memory as it does packed. It may be null if the buffer is empty.
    #[inline]
    pub fn contiguous(self) -> Option<*mut u8> {
        self.datatype.is_contiguous(self.count).then(|| self.base.wrapping_offset(self.datatype.true_lower_bound))
    }

    /// `count` of the items, starting at item `first`.
    #[inline]
    pub fn slice(self, first: usize, count: usize) -> Self {
        debug_assert!(first + count <= self.count);
        Self { base: self.base.wrapping_offset((first as isize).wrapping_mul(self.datatype.extent)), count, ..self }
    }

    /// Fills `out` with the packed bytes from `offset` on.
    #[inline]
    pub fn pack(self, offset: usize, out: &mut [u8]) {
        // SAFETY: a slice is valid for its length.
        unsafe { self.transfer::<true>(offset, out.as_mut_ptr(), out.len()) }
    }

    /// Stores `data` as the packed bytes from `offset` on. The gaps are never written.
    #[inline]
    pub fn unpack(self, offset: usize, data: &[u8]) {
        // SAFETY: a slice is valid for its length, and unpacking only reads it.
        unsafe { self.transfer::<false>(offset, data.as_ptr().cast_mut(), data.len()) }
    }

    /// The packed bytes `offset..offset + len`, in memory that need not be initialised.
    #[inline]
    pub fn pack_uninit(self, offset: usize, out: &mut [MaybeUninit<u8>]) -> &mut [u8] {
        // SAFETY: a slice is valid for its length, and packing initialises all of it.
        unsafe {
            self.transfer::<true>(offset, out.as_mut_ptr().cast(), out.len());
            slice::from_raw_parts_mut(out.as_mut_ptr().cast(), out.len())
        }
    }

    /// All the packed bytes.
    pub fn to_vec(self) -> Vec<u8> {
        let mut packed = Vec::with_capacity(self.len());
        self.pack_uninit(0, &mut packed.spare_capacity_mut()[..self.len()]);
        // SAFETY: that many bytes were just written.
        unsafe { packed.set_len(self.len()) };
        packed
    }

    /// Stores all of `source`'s packed bytes as the first of this buffer's.
    #[inline]
    pub fn copy_from(self, source: Buffer) {
        let len = source.len();
        // SAFETY: a contiguous buffer is valid for its length, and `transfer` checks the other's.
        unsafe {
            match (source.contiguous(), self.contiguous()) {
                (Some(from), _) => self.transfer::<false>(0, from, len),
                (None, Some(to)) if len <= self.len() => source.transfer::<true>(0, to, len),
                _ => self.copy_staged(source),
            }
        }
    }

    fn copy_staged(self, source: Buffer) {
        let mut stage = [MaybeUninit::uninit(); STAGE];
        for offset in (0..source.len()).step_by(STAGE) {
            self.unpack(offset, source.pack_uninit(offset, &mut stage[..STAGE.min(source.len() - offset)]));
        }
    }

    /// # Safety
    /// `packed` is valid for `len` bytes: to write if `PACK`, else to read.
    #[inline]
    unsafe fn transfer<const PACK: bool>(self, offset: usize, packed: *mut u8, len: usize) {
        assert!(offset + len <= self.len(), "a copy reaches past the end of its buffer");
        // SAFETY: the range is inside the buffer, whose memory its maker vouched for.
        unsafe {
            match self.contiguous() {
                Some(data) if PACK => bytes::copy(data.wrapping_add(offset), packed, len),
                Some(data) => bytes::copy(packed, data.wrapping_add(offset), len),
                None => layout::transfer::<PACK>(self.datatype, self.base, offset, packed, len),
            }
        }
    }
}

impl fmt::Debug for Buffer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} x {} at {:p}", self.count, self.datatype, self.base)
    }
}
