//! Communicators.

mod channel;
mod context;
mod create;

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64};

use muster_base::Result;

pub use channel::Channel;
pub(crate) use channel::call_of_tag;
pub use context::Context;

use crate::dynamic::ties::Tie;
use crate::progress::{Lane, task};
use crate::topology::Topology;
use crate::worker::slots::Task;
use crate::{Group, Lanes, Request, Status, runtime};

pub struct Comm {
    context: Context,
    pub(crate) lane: &'static Lane,
    rank: u32,
    group: Group,
    remote: Option<Group>,
    /// Whom point-to-point ranks name: the remote group, if there is one.
    pub(crate) targets: Group,
    /// Counts the collective calls, which a program may not make on one communicator from two threads at once.
    sequence: [AtomicU32; 2],
    /// Counts the calls of [`Comm::dup_at_once`].
    duplicates: AtomicU64,
    pub(crate) topology: Option<Arc<Topology>>,
    /// Present if the members belong to several jobs.
    pub(crate) tie: Option<Tie>,
}

impl Comm {
    /// A local call: the members have already agreed on `context`. This process is in `group`.
    pub fn new(context: Context, group: Group, remote: Option<Group>) -> Self {
        let runtime = runtime::get();
        Self {
            context,
            lane: runtime.use_lane(context.lane()),
            rank: group.own_rank().expect("a process is in the group of its communicator"),
            targets: remote.as_ref().unwrap_or(&group).clone(),
            tie: Tie::of(&group, remote.as_ref()),
            group,
            remote,
            sequence: Default::default(),
            duplicates: AtomicU64::new(0),
            topology: None,
        }
    }

    /// The same members under another context.
    pub fn with_context(&self, context: Context) -> Self {
        Self {
            context,
            lane: runtime::get().use_lane(context.lane()),
            rank: self.rank,
            group: self.group.clone(),
            remote: self.remote.clone(),
            targets: self.targets.clone(),
            tie: self.tie.as_ref().and_then(|_| Tie::of(&self.group, self.remote())),
            sequence: Default::default(),
            duplicates: AtomicU64::new(0),
            topology: None,
        }
    }

    #[inline(always)]
    pub fn context(&self) -> Context {
        self.context
    }

    #[inline(always)]
    pub fn rank(&self) -> u32 {
        self.rank
    }

    #[inline(always)]
    pub fn size(&self) -> u32 {
        self.group.size()
    }

    #[inline(always)]
    pub fn group(&self) -> &Group {
        &self.group
    }

    /// The other side of an intercommunicator.
    #[inline(always)]
    pub fn remote(&self) -> Option<&Group> {
        self.remote.as_ref()
    }

    pub fn topology(&self) -> Option<&Arc<Topology>> {
        self.topology.as_ref()
    }

    /// How many ranks a message can go to or come from.
    #[inline(always)]
    pub fn target_count(&self) -> u32 {
        self.targets.size()
    }

    #[inline(always)]
    pub fn lanes(&self) -> Lanes {
        Lanes::of(self.lane)
    }

    /// Runs a future to its end, making progress meanwhile. The engine's own futures then wait inside `poll`, so await
    /// one thing at a time: operations overlap because they are posted, not because they are polled together.
    #[inline(always)]
    pub fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        task::block_on(self.lanes(), future)
    }

    /// Makes a request of a future, and polls it once. Progress on any thread polls it further; if the request is
    /// freed, it still runs to its end.
    ///
    /// # Safety
    /// What the future borrows stays valid until it ends, and it holds nothing that is tied to one thread.
    #[inline]
    pub unsafe fn spawn(&self, future: impl Future<Output = Result<Status>>) -> Request {
        // SAFETY: the caller's promise.
        unsafe { self.spawn_calling_back(false, future) }
    }

    /// [`Comm::spawn`] for a future that, with `calls_back`, may run the user's code. Only MPI calls then poll it.
    ///
    /// # Safety
    /// As for [`Comm::spawn`].
    #[inline]
    pub unsafe fn spawn_calling_back(&self, calls_back: bool, future: impl Future<Output = Result<Status>>) -> Request {
        type Boxed<'a> = std::pin::Pin<Box<dyn Future<Output = Result<Status>> + 'a>>;
        // SAFETY: only the lifetime changes, which the caller vouches for.
        let future = unsafe { std::mem::transmute::<Boxed<'_>, Boxed<'static>>(Box::pin(future)) };
        task::spawn(self.lane, self.context.0, calls_back, Task(future))
    }
}
