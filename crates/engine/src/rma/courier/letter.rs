//! A short cut for fences among a few near members. The batch that ends an epoch is left in shared memory, since
//! its target will look for it in its own fence.

use std::cell::UnsafeCell;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Release};

use muster_base::bytes::copy;

/// Each ordered pair of members has two, for odd and even fences. A member writes one again only after its target has
/// entered the next fence, and so has read it.
#[repr(C, align(128))]
pub struct Letter {
    /// The number of the fence, written last.
    fence: AtomicU32,
    content: UnsafeCell<Content>,
}

#[repr(C)]
struct Content {
    /// How many batches its writer has sent as messages before.
    follows: u32,
    len: u32,
    batch: [u8; Letter::ROOM],
}

impl Letter {
    pub const ROOM: usize = 500;

    /// # Safety
    /// Nobody is reading it.
    #[inline]
    pub unsafe fn write(&self, fence: u32, follows: u32, batch: &[u8]) {
        // SAFETY: the caller's promise, and the slice checks the length.
        unsafe {
            let content = &mut *self.content.get();
            copy(batch.as_ptr(), content.batch[..batch.len()].as_mut_ptr(), batch.len());
            (content.follows, content.len) = (follows, batch.len() as u32);
        }
        self.fence.store(fence, Release);
    }

    /// The batch, if it has been written for this fence and is next after the `received` messages.
    ///
    /// # Safety
    /// The batch is not used after this process has entered its next fence.
    #[inline]
    pub unsafe fn read(&self, fence: u32, received: u32) -> Option<&[u8]> {
        // SAFETY: its writer has finished, and will not begin again so soon.
        let content = (self.fence.load(Acquire) == fence).then(|| unsafe { &*self.content.get() })?;
        (content.follows == received).then(|| &content.batch[..content.len as usize])
    }
}
