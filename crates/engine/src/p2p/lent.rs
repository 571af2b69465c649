//! A buffer that outlives the call that named it.

use muster_datatype::{Buffer, Datatype};

/// Keeps the datatype, which the program may free meanwhile.
pub struct Lent {
    base: usize,
    count: usize,
    datatype: Datatype,
}

impl Lent {
    /// # Safety
    /// The memory is valid whenever [`Lent::buffer`] is used to reach it.
    pub unsafe fn new(buffer: Buffer) -> Self {
        Self { base: buffer.base().expose_provenance(), count: buffer.count(), datatype: buffer.datatype().clone() }
    }

    #[inline]
    pub fn buffer(&self) -> Buffer<'_> {
        // SAFETY: promised to the constructor.
        unsafe { Buffer::new(std::ptr::with_exposed_provenance_mut(self.base), self.count, &self.datatype) }
    }
}
