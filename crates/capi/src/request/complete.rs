//! Waiting for and testing one, any, some or all of a program's requests.
//!
//! Flags and indices are stored through pointers rather than returned, since a failed request sets them too.

use muster_base::{Error, Result, error};
use muster_engine::request::{Completion, State};
use muster_engine::{Context, Lanes, Request};

use crate::args::{HandleSlot, Numbers, Requests, Status, Statuses};
use crate::constants::{MPI_REQUEST_NULL, MPI_UNDEFINED};
use crate::errors;
use crate::handle::Handle;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Manner {
    Wait,
    Test,
    /// Like a test, but complete requests stay as they are.
    Peek,
}

impl Manner {
    /// `ready`'s answer, after as much progress on `requests` as this manner makes.
    #[inline(always)]
    fn attempt<T>(self, requests: Requests, mut ready: impl FnMut() -> Result<Option<T>>) -> Result<Option<T>> {
        if let Some(value) = ready()? {
            return Ok(Some(value));
        }
        let lanes = requests.iter().filter_map(|slot| slot.get().try_request()).map(Request::lanes);
        let (lanes, ready) = (lanes.fold(Lanes::default(), |all, one| all | one), || ready().transpose());
        if self == Self::Wait { Some(lanes.wait_for_requests(ready)) } else { lanes.test_requests(ready) }.transpose()
    }

    /// Takes the outcome of a request that is complete, inactive or null.
    #[inline(never)]
    fn collect(self, slot: HandleSlot) -> Result<Completion> {
        let Some(request) = optional(slot.get())? else { return Ok(Completion::IDLE) };
        let completion = if self == Self::Peek { request.peek()?.expect("complete") } else { request.wait()? };
        if !completion.kept {
            slot.set(MPI_REQUEST_NULL);
        }
        Ok(completion)
    }
}

#[inline(always)]
fn optional(handle: Handle) -> Result<Option<Request>> {
    if handle == MPI_REQUEST_NULL { Ok(None) } else { handle.request().map(Some) }
}

#[inline(always)]
fn state(slot: HandleSlot) -> Result<State> {
    optional(slot.get())?.map_or(Ok(State::Inactive), Request::state)
}

/// Ends a call that completes one request.
#[inline(always)]
pub fn conclude(completion: Completion, status: Status) -> Result<()> {
    status.report(completion.status);
    if completion.idle {
        status.set_error(0);
    }
    completion.error.map_or(Ok(()), |error| {
        errors::blame_context(completion.context);
        Err(error)
    })
}

/// The statuses of a call that completes several requests. Their error fields are set even if none fails, since
/// programs written for other MPIs read them.
struct Reports {
    statuses: Statuses,
    count: usize,
    failure: Option<(usize, Context, Error)>,
}

impl Reports {
    #[inline(always)]
    fn new(statuses: Statuses) -> Self {
        Self { statuses, count: 0, failure: None }
    }

    #[inline(always)]
    fn collect(&mut self, manner: Manner, index: usize, slot: HandleSlot) -> Result<()> {
        let status = self.statuses.at(self.count);
        self.count += 1;
        status.set_error(0);
        if manner != Manner::Peek && wait_plain(slot, status) {
            return Ok(());
        }
        let completion = manner.collect(slot)?;
        status.report(completion.status);
        if let Some(error) = completion.error {
            status.set_error(errors::code(&error));
            self.failure.get_or_insert((index, completion.context, error));
        }
        Ok(())
    }

    #[inline(always)]
    fn conclude(self) -> Result<()> {
        let Some((index, context, error)) = self.failure else { return Ok(()) };
        errors::blame_context(context);
        Err(error!(InStatus, "request {index} failed with {}: {error}", error.class().name()))
    }
}

/// Completes the usual request: one that is not persistent and does not fail. False for any other.
#[inline(always)]
fn wait_plain(slot: HandleSlot, status: Status) -> bool {
    let Some(received) = slot.get().try_request().and_then(Request::wait_plain) else { return false };
    status.report(received);
    slot.set(MPI_REQUEST_NULL);
    true
}

#[inline(always)]
pub fn wait(slot: HandleSlot, status: Status) -> Result<()> {
    if wait_plain(slot, status) { Ok(()) } else { conclude(Manner::Wait.collect(slot)?, status) }
}

/// The completion of one request, after one step of progress if it needs it.
#[inline(always)]
fn look(handle: Handle, inspect: impl Fn(Request) -> Result<Option<Completion>>) -> Result<Option<Completion>> {
    let Some(request) = optional(handle)? else { return Ok(Some(Completion::IDLE)) };
    let ready = || inspect(request).transpose();
    ready().or_else(|| request.lanes().test(ready)).transpose()
}

#[inline]
pub fn test(slot: HandleSlot, flag: Numbers, status: Status) -> Result<()> {
    flag.set(0, false)?;
    let Some(completion) = look(slot.get(), Request::finish)? else { return Ok(()) };
    if !completion.kept {
        slot.set(MPI_REQUEST_NULL);
    }
    flag.set(0, true).and(conclude(completion, status))
}

pub fn request_get_status(handle: Handle, flag: Numbers, status: Status) -> Result<()> {
    flag.set(0, false)?;
    look(handle, Request::peek)?.map_or(Ok(()), |completion| flag.set(0, true).and(conclude(completion, status)))
}

#[inline(always)]
fn collect_all(manner: Manner, requests: Requests, statuses: Statuses) -> Result<()> {
    let mut reports = Reports::new(statuses);
    for (index, slot) in requests.iter().enumerate() {
        reports.collect(manner, index, slot)?;
    }
    reports.conclude()
}

pub fn waitall(requests: Requests, statuses: Statuses) -> Result<()> {
    collect_all(Manner::Wait, requests, statuses)
}

pub fn all(manner: Manner, requests: Requests, flag: Numbers, statuses: Statuses) -> Result<()> {
    flag.set(0, false)?;
    // Requests tend to complete in order, so the last is the likeliest to settle the question.
    let none_pending = || {
        for slot in requests.iter().rev() {
            if state(slot)? == State::Pending {
                return Ok(None);
            }
        }
        Ok(Some(()))
    };
    manner
        .attempt(requests, none_pending)?
        .map_or(Ok(()), |()| flag.set(0, true).and(collect_all(manner, requests, statuses)))
}

/// The first complete request, or `Some(None)` if none is active.
fn first_complete(requests: Requests) -> Result<Option<Option<usize>>> {
    let mut any_pending = false;
    for (index, slot) in requests.iter().enumerate() {
        match state(slot)? {
            State::Complete => return Ok(Some(Some(index))),
            State::Pending => any_pending = true,
            State::Inactive => {}
        }
    }
    Ok((!any_pending).then_some(None))
}

fn collect_one(manner: Manner, requests: Requests, found: Option<usize>, index: Numbers, status: Status) -> Result<()> {
    let Some(found) = found else { return conclude(Completion::IDLE, status) };
    index.set(0, found)?;
    conclude(manner.collect(requests.at(found))?, status)
}

pub fn waitany(requests: Requests, index: Numbers, status: Status) -> Result<()> {
    index.set(0, MPI_UNDEFINED)?;
    let found = Manner::Wait.attempt(requests, || first_complete(requests))?;
    collect_one(Manner::Wait, requests, found.flatten(), index, status)
}

pub fn any(manner: Manner, requests: Requests, index: Numbers, flag: Numbers, status: Status) -> Result<()> {
    index.set(0, MPI_UNDEFINED).and(flag.set(0, false))?;
    let Some(found) = manner.attempt(requests, || first_complete(requests))? else { return Ok(()) };
    flag.set(0, true).and(collect_one(manner, requests, found, index, status))
}

pub fn some(manner: Manner, requests: Requests, count: Numbers, indices: Numbers, statuses: Statuses) -> Result<()> {
    count.set(0, 0)?;
    let Some(found) = manner.attempt(requests, || first_complete(requests))? else { return Ok(()) };
    let Some(first) = found else { return count.set(0, MPI_UNDEFINED) };
    let mut reports = Reports::new(statuses);
    for (index, slot) in requests.iter().enumerate().skip(first) {
        if state(slot)? == State::Complete {
            indices.set(reports.count, index)?;
            reports.collect(manner, index, slot)?;
        }
    }
    count.set(0, reports.count).and(reports.conclude())
}
