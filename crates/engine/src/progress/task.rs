//! Futures: run to the end on the caller's stack, or kept in a request and polled whenever they are woken.

use std::pin::pin;
use std::task::{Context, Poll, RawWaker, RawWakerVTable, Waker};

use muster_base::Result;

use super::{Lane, Lanes};
use crate::worker::Worker;
use crate::worker::lock::Guard;
use crate::worker::slots::{Notify, Task, Work};
use crate::{Request, Status, runtime};

/// A task's waker is its request. Waking queues the task; the next progress on its lane polls it.
static TASK: RawWakerVTable = RawWakerVTable::new(|task| RawWaker::new(task, &TASK), wake_task, wake_task, |_| ());
/// The waker of [`block_on`], which has no need of waking.
static BLOCKING: RawWakerVTable =
    RawWakerVTable::new(|data| RawWaker::new(data, &BLOCKING), wake_blocked, wake_blocked, |_| ());

fn task_waker(task: Request) -> Waker {
    // SAFETY: the table's functions take the pointer as a number, and are thread-safe.
    unsafe { Waker::new(std::ptr::without_provenance(task.index() as usize), &TASK) }
}

fn wake_task(data: *const ()) {
    let task = Request::from_index(data.addr() as u32);
    task.lane().lock().core.slots.woken.push_back(task_waker(task));
    runtime::get().wake();
}

fn wake_blocked(_: *const ()) {
    runtime::get().wake();
}

/// Whether a future may wait inside its `poll`, which saves polling all its callers again.
#[inline(always)]
pub fn may_block(context: &Context) -> bool {
    std::ptr::eq(context.waker().vtable(), &BLOCKING)
}

#[inline(always)]
pub fn block_on<T>(lanes: Lanes, future: impl Future<Output = T>) -> T {
    // SAFETY: the table's functions ignore the pointer, and are thread-safe.
    let waker = std::mem::ManuallyDrop::new(unsafe { Waker::new(std::ptr::null(), &BLOCKING) });
    let mut future = pin!(future);
    lanes.wait(|| match future.as_mut().poll(&mut Context::from_waker(&waker)) {
        Poll::Ready(value) => Some(value),
        Poll::Pending => None,
    })
}

pub fn spawn(lane: &Lane, context: u64, calls_back: bool, future: Task) -> Request {
    let slot =
        lane.lock().core.slots.open(context, Notify::Owner, Work::Task { future: None, woken: false, calls_back });
    let task = Request::new(lane, slot);
    poll(task, future);
    crate::watch::note_open_work();
    task
}

#[inline(never)]
pub fn run_woken<'a>(lane: &'a Lane, mut worker: Guard<'a, Worker>, in_call: bool) -> Guard<'a, Worker> {
    // Bounded, since a task may wake itself.
    for _ in 0..worker.core.slots.woken.len() {
        let Some(waker) = worker.core.slots.woken.pop_front() else { break };
        drop(worker);
        let mut kept = None;
        if !std::ptr::eq(waker.vtable(), &TASK) {
            waker.wake();
        } else if !resume(Request::from_index(waker.data().addr() as u32), in_call) {
            kept = Some(waker);
        }
        worker = lane.lock();
        worker.core.slots.woken.extend(kept);
    }
    worker
}

/// False if the task must wait for an MPI call.
fn resume(task: Request, in_call: bool) -> bool {
    let mut worker = task.lane().lock();
    // A late wake may name a request that has since ended, or become another.
    let slot = worker.core.slots.find(task.slot());
    let Some(Work::Task { future, woken, calls_back }) = slot.map(|slot| &mut slot.work) else { return true };
    if *calls_back && !in_call {
        return false;
    }
    *woken = future.is_none();
    if let Some(future) = future.take() {
        drop(worker);
        poll(task, future);
    }
    true
}

fn poll(task: Request, mut future: Task) {
    let waker = task_waker(task);
    match future.0.as_mut().poll(&mut Context::from_waker(&waker)) {
        Poll::Ready(outcome) => {
            drop(future);
            finish(task, outcome);
        }
        Poll::Pending => {
            let slots = &mut task.lane().lock().core.slots;
            let Work::Task { future: place, woken, .. } = &mut slots.get(task.slot()).work else {
                unreachable!("a task")
            };
            *place = Some(future);
            if std::mem::take(woken) {
                slots.woken.push_back(waker);
            }
        }
    }
}

/// Completes a request from outside the protocol.
pub fn finish(request: Request, outcome: Result<Status>) {
    {
        let slots = &mut request.lane().lock().core.slots;
        let slot = slots.get(request.slot());
        match outcome {
            Ok(status) => slot.status = status,
            Err(error) => slot.error = Some(error),
        }
        slots.complete(request.slot());
    }
    runtime::get().wake();
}
