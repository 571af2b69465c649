//! Starting, testing, finishing, cancelling and freeing a request, whatever its kind.

use std::any::Any;
use std::sync::Arc;
use std::task::Waker;

use muster_base::{Error, Result, ensure, error};

use super::{Completion, Generalized, Request, State, Status};
use crate::progress::task;
use crate::worker::Core;
use crate::worker::slots::{Notify, Slot, Work};
use crate::{Context, runtime};

#[cold]
fn unknown() -> Error {
    error!(Request, "the request is not valid: it has been completed or freed, or was never made")
}

/// What a look at a slot, under the lock, leaves to be done outside it.
enum Found {
    Pending,
    Complete(Completion),
    Persistent(Option<Request>),
    Generalized(Arc<dyn Generalized>),
    Unknown,
}

impl Request {
    #[inline(always)]
    fn find(self, core: &mut Core) -> Result<&mut Slot> {
        let slot = core.slots.find(self.slot());
        slot.filter(|slot| matches!(slot.notify, Notify::Owner | Notify::Waker)).ok_or_else(unknown)
    }

    /// With `take`, a complete request's slot is given up.
    #[inline(always)]
    fn look(self, core: &mut Core, take: bool) -> Found {
        let Ok(slot) = self.find(core) else { return Found::Unknown };
        let found = match &slot.work {
            Work::Persistent { active, .. } => return Found::Persistent(*active),
            _ if !slot.done => return Found::Pending,
            Work::Generalized(callbacks) => Found::Generalized(callbacks.clone()),
            _ => {
                let error = slot.error.clone();
                Found::Complete(Completion {
                    error,
                    context: Context(slot.context),
                    ..Completion::plain(slot.status, !take)
                })
            }
        };
        if take {
            core.slots.close(self.slot());
        }
        found
    }

    /// Makes no progress, and runs no callback.
    #[inline]
    pub fn state(self) -> Result<State> {
        if self.instant().is_some() {
            return Ok(State::Complete);
        }
        let active = {
            let core = &mut self.lane().lock().core;
            let slot = self.find(core)?;
            match slot.work {
                Work::Persistent { active, .. } => active,
                _ => return Ok(if slot.done { State::Complete } else { State::Pending }),
            }
        };
        active.map_or(Ok(State::Inactive), Self::state)
    }

    /// Ends the request if it is complete. An inactive one counts as complete, with an empty status.
    #[inline]
    pub fn finish(self) -> Result<Option<Completion>> {
        self.inspect(true)
    }

    /// Like [`Request::finish`], but the request stays as it is.
    pub fn peek(self) -> Result<Option<Completion>> {
        self.inspect(false)
    }

    #[inline(always)]
    fn inspect(self, take: bool) -> Result<Option<Completion>> {
        if let Some(status) = self.instant() {
            return Ok(Some(Completion::plain(status, !take)));
        }
        let found = self.look(&mut self.lane().lock().core, take);
        match found {
            Found::Pending => Ok(None),
            Found::Complete(completion) => Ok(Some(completion)),
            other => self.inspect_indirect(other, take, false),
        }
    }

    /// Makes progress until the request is complete, and ends it.
    #[inline(always)]
    pub fn wait(self) -> Result<Completion> {
        self.wait_plain().map_or_else(|| self.wait_unusual(), |status| Ok(Completion::plain(status, false)))
    }

    /// Waits for a request that is not persistent, and ends it if it has nothing to report but its status.
    #[inline(always)]
    pub fn wait_plain(self) -> Option<Status> {
        if let Some(status) = self.instant() {
            return Some(status);
        }
        let (lane, id) = (self.lane(), self.slot());
        let mut worker = lane.lock();
        let slot = worker.core.slots.find(id).filter(|slot| matches!(slot.notify, Notify::Owner | Notify::Waker))?;
        if !slot.done {
            if matches!(slot.work, Work::Persistent { .. }) {
                return None;
            }
            worker = lane.wait_for_slot(worker, id);
        }
        let slot = worker.core.slots.get(id);
        let status = slot.is_plain().then_some(slot.status)?;
        worker.core.slots.close(id);
        Some(status)
    }

    #[inline(never)]
    fn wait_unusual(self) -> Result<Completion> {
        let found = self.look(&mut self.lane().lock().core, true);
        match found {
            Found::Complete(completion) => Ok(completion),
            other => Ok(self.inspect_indirect(other, true, true)?.expect("waited for")),
        }
    }

    #[inline(never)]
    fn inspect_indirect(self, found: Found, take: bool, wait: bool) -> Result<Option<Completion>> {
        match found {
            Found::Persistent(None) => Ok(Some(Completion::IDLE)),
            Found::Persistent(Some(active)) => {
                let completion = if wait { Some(active.wait()?) } else { active.inspect(take)? };
                if take && completion.is_some() {
                    self.set_active(None);
                }
                Ok(completion.map(|completion| Completion { kept: true, ..completion }))
            }
            Found::Generalized(callbacks) => {
                let mut completion = Completion::plain(Status::EMPTY, !take);
                let queried = callbacks.query(&mut completion.status);
                let freed = if take { callbacks.free() } else { Ok(()) };
                completion.error = freed.and(queried).err();
                Ok(Some(completion))
            }
            _ => Err(unknown()),
        }
    }

    fn set_active(self, request: Option<Self>) {
        if let Work::Persistent { active, .. } = &mut self.lane().lock().core.slots.get(self.slot()).work {
            *active = request;
        }
    }

    /// True if the request is pending, in which case `waker` is woken when it no longer is.
    pub(super) fn wake_when_complete(self, waker: &Waker) -> bool {
        let mut worker = self.lane().lock();
        let Ok(slot) = self.find(&mut worker.core) else { return false };
        if let Work::Persistent { active, .. } = slot.work {
            drop(worker);
            return active.is_some_and(|active| active.wake_when_complete(waker));
        }
        if !slot.done {
            (slot.notify, slot.waker) = (Notify::Waker, Some(waker.clone()));
        }
        !slot.done
    }

    /// The context of the communicator that the request was made on, if it still knows.
    pub fn context(self) -> Option<Context> {
        self.find(&mut self.lane().lock().core).ok().map(|slot| Context(slot.context))
    }

    /// The operation behind a persistent request, if it is a `T`, and whether it has been started.
    pub fn operation<T: Any + Send + Sync>(self) -> Option<(Arc<T>, bool)> {
        match &self.find(&mut self.lane().lock().core).ok()?.work {
            Work::Persistent { operation, active } => {
                let operation: Arc<dyn Any + Send + Sync> = operation.clone();
                Some((operation.downcast().ok()?, active.is_some()))
            }
            _ => None,
        }
    }

    pub fn start(self) -> Result<()> {
        ensure!(self.instant().is_none(), Request, "the request is not persistent");
        let operation = match &self.find(&mut self.lane().lock().core)?.work {
            Work::Persistent { operation, active: None } => operation.clone(),
            Work::Persistent { .. } => return Err(error!(Request, "the request is still active; complete it first")),
            _ => return Err(error!(Request, "the request is not persistent")),
        };
        self.set_active(Some(operation.start()?));
        Ok(())
    }

    /// Asks for the operation to be dropped. The request must still be completed, and its status tells the outcome.
    pub fn cancel(self) -> Result<()> {
        if self.instant().is_some() {
            return Ok(());
        }
        let mut worker = self.lane().lock();
        let core = &mut worker.core;
        let slot = self.find(core)?;
        match &slot.work {
            Work::Persistent { active, .. } => {
                let active = active.ok_or_else(|| error!(Request, "the persistent request has not been started"));
                drop(worker);
                return active?.cancel();
            }
            Work::Generalized(callbacks) => {
                let (callbacks, done) = (callbacks.clone(), slot.done);
                drop(worker);
                return callbacks.cancel(done);
            }
            Work::Send(_) if !slot.done => core.outbound.cancel(&mut core.slots, self.slot()),
            Work::Receive(_) => core.cancel_receive(self.slot()),
            _ => {}
        }
        runtime::get().wake();
        Ok(())
    }

    /// Gives up the request. Its operation goes on.
    pub fn free(self) -> Result<()> {
        if self.instant().is_some() {
            return Ok(());
        }
        let work = {
            let core = &mut self.lane().lock().core;
            let slot = self.find(core)?;
            if !slot.done && !matches!(slot.work, Work::Persistent { .. }) {
                (slot.notify, slot.waker) = (Notify::Nobody, None);
                return Ok(());
            }
            let work = std::mem::take(&mut slot.work);
            core.slots.close(self.slot());
            work
        };
        match work {
            Work::Generalized(callbacks) => callbacks.free(),
            Work::Persistent { active: Some(active), operation } => {
                // What has been started may borrow from the operation.
                let keep = async move { (active.await, drop(operation)).0 };
                task::spawn(self.lane(), Context::ALONE.0, false, crate::worker::slots::Task(Box::pin(keep))).free()
            }
            _ => Ok(()),
        }
    }

    pub fn complete_generalized(self) -> Result<()> {
        let freed = {
            let core = &mut self.lane().lock().core;
            let slot = core.slots.find(self.slot()).ok_or_else(unknown)?;
            let (Work::Generalized(callbacks), false) = (&slot.work, slot.done) else {
                return Err(error!(Request, "the request is not a generalised request that is still open"));
            };
            let freed = (slot.notify == Notify::Nobody).then(|| callbacks.clone());
            core.slots.complete(self.slot());
            freed
        };
        runtime::get().wake();
        freed.map_or(Ok(()), |callbacks| callbacks.free())
    }
}
