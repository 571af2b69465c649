//! Collective calls. One description of a call, an async closure over a [`Channel`], runs in any of the three forms.

use std::sync::Arc;

use muster_base::Result;
use muster_coll::{self as algorithms, Channel as _, Cuts, Even, inter};
use muster_datatype::{Buffer, Element, Op};

use crate::comm::Channel;
use crate::request::Persistent;
use crate::{Comm, Request, Status};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collective {
    Allgather = 1,
    Allgatherv,
    Allreduce,
    Alltoall,
    Alltoallv,
    Alltoallw,
    Barrier,
    Bcast,
    Exscan,
    Gather,
    Gatherv,
    Reduce,
    ReduceScatter,
    ReduceScatterBlock,
    Scan,
    Scatter,
    Scatterv,
    NeighborAllgather,
    NeighborAllgatherv,
    NeighborAlltoall,
    NeighborAlltoallv,
    NeighborAlltoallw,
    /// One of the calls that make a communicator.
    Creation,
}

/// What the ranks of one call must agree on, and each of its messages carries: the collective in the low byte, an
/// operation in the next, and the root in the high half.
#[derive(Clone, Copy)]
pub struct Signature(pub(crate) u64);

impl From<Collective> for Signature {
    #[inline(always)]
    fn from(collective: Collective) -> Self {
        Self(collective as u64)
    }
}

impl Collective {
    #[inline(always)]
    pub fn root(self, root: u32) -> Signature {
        Signature(self as u64 | u64::from(root) << 32)
    }
}

impl Signature {
    #[inline(always)]
    pub fn op(self, op: &Op) -> Self {
        Self(self.0 | (op.value().unwrap_or(Self::USER_OP.into()) as u64) << 8)
    }

    const USER_OP: u8 = u8::MAX;

    #[inline(always)]
    pub(crate) fn operation(self) -> u8 {
        (self.0 >> 8) as u8
    }

    #[inline(always)]
    pub(crate) fn has_user_op(self) -> bool {
        self.operation() == Self::USER_OP
    }
}

/// What a call's buffers and reducer refer to, which must live as long as the call.
pub type Kept = Vec<Box<dyn Send + Sync>>;

/// A call that outlives the function that made it.
struct Deferred<F> {
    comm: Arc<Comm>,
    sequence: u32,
    signature: Signature,
    call: F,
    _kept: Kept,
}

impl<F: AsyncFn(&Channel)> Deferred<F> {
    #[inline(always)]
    async fn run(&self) -> Result<Status> {
        let channel = self.comm.channel_at(self.sequence, self.signature.0);
        (self.call)(&channel).await;
        channel.outcome().map(|()| Status::EMPTY)
    }
}

impl<F: AsyncFn(&Channel) + Send + Sync + 'static> Persistent for Deferred<F> {
    fn start(self: Arc<Self>) -> Result<Request> {
        let comm = self.comm.clone();
        // SAFETY: the future owns all but the buffers, for which the caller of `persistent_collective` vouched.
        Ok(unsafe { comm.spawn_calling_back(self.signature.has_user_op(), async move { self.run().await }) })
    }
}

impl Comm {
    /// Runs a collective call to its end.
    #[inline(always)]
    pub fn collective<T>(&self, signature: impl Into<Signature>, call: impl AsyncFnOnce(&Channel) -> T) -> Result<T> {
        let channel = self.channel(signature.into().0);
        let value = self.block_on(call(&channel));
        channel.outcome().map(|()| value)
    }

    /// # Safety
    /// The call's buffers stay valid, and are left alone, until the request is complete.
    #[inline]
    pub unsafe fn start_collective(
        self: &Arc<Self>,
        signature: Signature,
        kept: Kept,
        call: impl AsyncFn(&Channel) + Send + Sync + 'static,
    ) -> Request {
        let deferred = Deferred { comm: self.clone(), sequence: self.next_sequence(), signature, call, _kept: kept };
        // SAFETY: the future owns all but the buffers.
        unsafe { self.spawn_calling_back(signature.has_user_op(), async move { deferred.run().await }) }
    }

    /// Every start uses the sequence number taken here, so ranks may start their requests in different orders.
    ///
    /// # Safety
    /// The call's buffers are valid, and are left alone, whenever the request is active.
    pub unsafe fn persistent_collective(
        self: &Arc<Self>,
        signature: Signature,
        kept: Kept,
        call: impl AsyncFn(&Channel) + Send + Sync + 'static,
    ) -> Request {
        let sequence = self.next_sequence();
        self.persistent_operation(Arc::new(Deferred { comm: self.clone(), sequence, signature, call, _kept: kept }))
    }
}

/// Blocking collectives for Muster's own use. All but the barrier work within the local group.
impl Comm {
    pub fn barrier(&self) -> Result<()> {
        match self.remote() {
            None => self.collective(Collective::Barrier, async |channel| algorithms::barrier(channel).await),
            Some(_) => self.collective(Collective::Barrier, async |channel| inter::barrier(channel).await),
        }
    }

    pub fn bcast(&self, data: Buffer, root: u32) -> Result<()> {
        self.collective(Collective::Bcast.root(root), async |channel| algorithms::bcast(channel, data, root).await)
    }

    /// Gives every rank the root's items, however many they are.
    pub fn bcast_vec<T: Element + Default>(&self, items: &mut Vec<T>, root: u32) -> Result<()> {
        let mut len = [items.len()];
        self.bcast(Buffer::of_mut(&mut len), root)?;
        items.resize(len[0], T::default());
        self.bcast(Buffer::of_mut(items), root)
    }

    /// Reduces `data` in place.
    pub fn allreduce(&self, op: &Op, data: Buffer) -> Result<()> {
        let (signature, reducer) = (Signature::from(Collective::Allreduce).op(op), op.reducer(data.datatype())?);
        self.collective(signature, async |channel| algorithms::allreduce(channel, reducer, data, data).await)
    }

    /// Every rank's items, which are equally many, in rank order.
    pub fn allgather<T: Element + Default>(&self, own: &[T]) -> Result<Vec<T>> {
        let mut all = vec![T::default(); own.len() * self.size() as usize];
        let (data, into) = (Some(Buffer::of(own)), Even { whole: Buffer::of_mut(&mut all), each: own.len() });
        self.collective(Collective::Allgather, async |channel| algorithms::allgather(channel, data, into).await)?;
        Ok(all)
    }

    /// Sends each rank its list, and returns what all have sent here, in rank order.
    pub fn exchange_lists<T: Element + Default>(&self, lists: &[Vec<T>]) -> Result<Vec<T>> {
        let mut ends: Vec<usize> = lists.iter().map(Vec::len).collect();
        let lengths = Even { whole: Buffer::of_mut(&mut ends), each: 1 };
        self.collective(Collective::Alltoall, async |channel| algorithms::alltoall(channel, None, lengths).await)?;
        (1..ends.len()).for_each(|rank| ends[rank] += ends[rank - 1]);
        let cuts = |rank: u32| rank.checked_sub(1).map_or(0, |before| ends[before as usize]);
        let mut all = vec![T::default(); cuts(self.size())];
        let (data, into) = (|rank: u32| Buffer::of(&lists[rank as usize]), cuts.blocks(Buffer::of_mut(&mut all)));
        self.collective(Collective::Alltoallv, async |channel| algorithms::alltoallv(channel, Some(data), into).await)?;
        Ok(all)
    }
}
