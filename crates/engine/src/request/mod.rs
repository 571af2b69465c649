//! Requests: one type for every operation that completes later.

mod lifecycle;

use std::any::Any;
use std::pin::Pin;
use std::sync::Arc;
use std::task::Poll;

use muster_base::{Error, Result};
use muster_transport::LANES;

use crate::progress::{Lane, task};
use crate::worker::slots::{Notify, Work};
use crate::{ANY_SOURCE, ANY_TAG, Comm, Context, Lanes, PROC_NULL, runtime};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status {
    pub source: i32,
    pub tag: i32,
    pub bytes: usize,
    pub cancelled: bool,
}

impl Status {
    pub const EMPTY: Self = Self { source: ANY_SOURCE, tag: ANY_TAG, bytes: 0, cancelled: false };
    pub const NO_PROCESS: Self = Self { source: PROC_NULL, ..Self::EMPTY };
}

impl Default for Status {
    fn default() -> Self {
        Self::EMPTY
    }
}

#[derive(Debug)]
pub struct Completion {
    pub status: Status,
    pub error: Option<Error>,
    /// Of the communicator whose error handler applies. Meaningful only with an error.
    pub context: Context,
    /// Whether the request lives on: it is persistent, or it was only looked at.
    pub kept: bool,
    /// Whether there was no operation, because the request was inactive.
    pub idle: bool,
}

impl Completion {
    pub const IDLE: Self = Self { status: Status::EMPTY, error: None, context: Context::ALONE, kept: true, idle: true };

    #[inline(always)]
    fn plain(status: Status, kept: bool) -> Self {
        Self { status, kept, idle: false, ..Self::IDLE }
    }

    #[inline(always)]
    pub fn into_result(self) -> Result<Status> {
        self.error.map_or(Ok(self.status), Err)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Pending,
    /// Persistent, and not started.
    Inactive,
    Complete,
}

/// An operation that can be started many times.
pub trait Persistent: Any + Send + Sync {
    fn start(self: Arc<Self>) -> Result<Request>;
}

/// The user's side of a generalised request. All three run outside every lock.
pub trait Generalized: Send + Sync {
    /// Fills in the status of the completed request.
    fn query(&self, status: &mut Status) -> Result<()>;
    fn free(&self) -> Result<()>;
    fn cancel(&self, complete: bool) -> Result<()>;
}

/// Names an operation, like a C handle: nothing ends it but [`Request::finish`], a wait or [`Request::free`].
/// Awaiting it is a wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Request(u32);

impl Request {
    /// Stands for any operation that was complete at once and has nothing to report.
    pub const DONE: Self = Self(0);
    /// Stands for any receive from `MPI_PROC_NULL`.
    pub(crate) const NO_PROCESS: Self = Self(1);
    pub(crate) const PER_LANE: u32 = (1 << 26) / LANES as u32 - 1;

    #[inline(always)]
    pub(crate) fn new(lane: &Lane, slot: u32) -> Self {
        Self((slot + 1) * LANES as u32 + lane.index as u32)
    }

    /// At most 26 bits.
    #[inline(always)]
    pub fn index(self) -> u32 {
        self.0
    }

    /// Any index is safe; the calls report one that names no request.
    #[inline(always)]
    pub fn from_index(index: u32) -> Self {
        Self(index)
    }

    #[inline(always)]
    pub(crate) fn lane(self) -> &'static Lane {
        runtime::get().lane(self.0 as usize)
    }

    #[inline(always)]
    pub(crate) fn slot(self) -> u32 {
        (self.0 / LANES as u32).wrapping_sub(1)
    }

    /// The status of a request that has no slot.
    #[inline(always)]
    fn instant(self) -> Option<Status> {
        match self {
            Self::DONE => Some(Status::EMPTY),
            Self::NO_PROCESS => Some(Status::NO_PROCESS),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn lanes(self) -> Lanes {
        Lanes(if self.instant().is_some() { 0 } else { 1 << (self.0 as usize % LANES) })
    }

    /// Ends when the request is complete, and leaves it as it is.
    pub(crate) fn completion(self) -> impl Future<Output = ()> {
        std::future::poll_fn(
            move |context| if self.wake_when_complete(context.waker()) { Poll::Pending } else { Poll::Ready(()) },
        )
    }

    /// Completes a request made by [`Comm::promise`].
    pub fn fulfil(self, outcome: Result<Status>) {
        task::finish(self, outcome);
    }
}

impl Future for Request {
    type Output = Result<Status>;

    fn poll(self: Pin<&mut Self>, context: &mut std::task::Context) -> Poll<Result<Status>> {
        if !task::may_block(context) && self.wake_when_complete(context.waker()) {
            return Poll::Pending;
        }
        Poll::Ready(self.wait().and_then(Completion::into_result))
    }
}

struct Restart<F>(F);

impl<F: Fn() -> Result<Request> + Send + Sync + 'static> Persistent for Restart<F> {
    fn start(self: Arc<Self>) -> Result<Request> {
        (self.0)()
    }
}

impl Comm {
    fn open_request(&self, work: Work) -> Request {
        Request::new(self.lane, self.lane.lock().core.slots.open(self.context().0, Notify::Owner, work))
    }

    /// A request that is complete once [`Request::fulfil`] has been called.
    pub fn promise(&self) -> Request {
        self.open_request(Work::Nothing)
    }

    /// An inactive request. Each [`Request::start`] calls `start`, and the request then stands for what that returns.
    pub fn persistent(&self, start: impl Fn() -> Result<Request> + Send + Sync + 'static) -> Request {
        self.persistent_operation(Arc::new(Restart(start)))
    }

    /// Like [`Comm::persistent`], for an operation that [`Request::operation`] must find again.
    pub fn persistent_operation(&self, operation: Arc<dyn Persistent>) -> Request {
        self.open_request(Work::Persistent { operation, active: None })
    }

    /// A request that is complete once [`Request::complete_generalized`] has been called.
    pub fn generalized(&self, callbacks: Arc<dyn Generalized>) -> Request {
        self.open_request(Work::Generalized(callbacks))
    }
}
