//! What an algorithm needs from the layer below it.

use muster_base::Result;
use muster_datatype::{Buffer, Kernel};

use crate::Hosts;

/// For [`Channel::settle`]: any number may stay open.
pub const ANY: usize = usize::MAX;

/// One collective call on one communicator. Messages between two ranks match in the order they are posted.
///
/// Posting never blocks or fails. An operation that goes wrong is closed and its error kept for
/// [`outcome`](Self::outcome), so a rank with an error still serves its peers. A buffer must stay valid, and a
/// sent one unchanged, until its operation is closed. Small sends close at once, so post sends first.
pub trait Channel {
    fn rank(&self) -> u32;

    fn size(&self) -> u32;

    /// 0 unless this is an intercommunicator, where peer `size() + r` is remote rank `r`.
    fn remote_size(&self) -> u32;

    /// Whether ranks share cores, so that each dependent step costs a context switch. The same on every member.
    fn crowded(&self) -> bool;

    /// Where the local group's ranks are, unless they are all on one host. The same on every member.
    fn hosts(&self) -> Option<&Hosts> {
        None
    }

    fn send(&self, to: u32, data: Buffer);

    /// Sends the same data to any number of peers, which take it with ordinary receives.
    fn multicast(&self, to: impl Iterator<Item = u32> + Clone, data: Buffer);

    fn receive(&self, from: u32, into: Buffer);

    /// Reduces a message with local data as it arrives.
    fn receive_fold(&self, from: u32, fold: Fold);

    /// Waits until at most that many of this call's sends and receives are still open.
    fn settle(&self, sends: usize, receives: usize) -> impl Future<Output = ()>;

    /// True only if nothing that has been posted is still open.
    fn is_idle(&self) -> bool {
        false
    }

    /// Takes the first error of this call.
    fn outcome(&self) -> Result<()>;
}

/// `out = incoming op local`, or `local op incoming`, over `bytes` of gap-free data. `out` may equal `local`.
#[derive(Clone, Copy)]
pub struct Fold {
    pub kernel: Kernel,
    pub local: *const u8,
    pub out: *mut u8,
    pub bytes: usize,
    pub incoming_left: bool,
}

// SAFETY: the pointers stand for buffers, which are `Send` themselves.
unsafe impl Send for Fold {}

impl Fold {
    /// Reduces the fragment of the message that starts at byte `offset`.
    ///
    /// # Safety
    /// The fragment lies within `bytes` and holds whole elements, and `local` and `out` are still valid.
    #[inline]
    pub unsafe fn apply(&self, offset: usize, fragment: &[u8]) {
        // SAFETY: the caller's promise.
        unsafe {
            let (incoming, local) = (fragment.as_ptr(), self.local.add(offset));
            let (left, right) = if self.incoming_left { (incoming, local) } else { (local, incoming) };
            self.kernel.run(left, right, self.out.add(offset), fragment.len());
        }
    }
}

/// `a + b` around a ring of `size` ranks, for `a < size` and `b <= size`, without a division.
#[inline]
pub(crate) fn wrap(a: u32, b: u32, size: u32) -> u32 {
    if a + b >= size { a + b - size } else { a + b }
}

/// Every rank but this one, starting with the next, so that the ranks do not all call on the same peer first.
#[inline]
pub(crate) fn others(channel: &impl Channel) -> impl DoubleEndedIterator<Item = u32> + Clone {
    let (rank, size) = (channel.rank(), channel.size());
    (1..size).map(move |distance| wrap(rank, distance, size))
}

/// Copies this rank's own share. Unequal lengths go through the channel, which reports them as for any peer.
#[inline]
pub(crate) fn keep_own(channel: &impl Channel, data: Buffer, into: Buffer) {
    if data.len() == into.len() {
        into.copy_from(data);
    } else {
        channel.send(channel.rank(), data);
        channel.receive(channel.rank(), into);
    }
}
