//! The state of a lane's requests, and what happens when one completes.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::Arc;
use std::task::Waker;

use muster_base::{Error, Result};

use super::arena::Arena;
use super::inbound::Receiving;
use super::outbound::Sending;
use crate::request::{Generalized, Persistent, Request, Status};

/// A free slot owns nothing.
#[derive(Default)]
pub struct Slot {
    pub done: bool,
    pub notify: Notify,
    pub status: Status,
    pub context: u64,
    pub error: Option<Error>,
    pub work: Work,
    work_owns_nothing: bool,
    /// For [`Notify::Waker`].
    pub waker: Option<Waker>,
}

impl Slot {
    /// Whether all there is to a complete request is its status.
    #[inline(always)]
    pub fn is_plain(&self) -> bool {
        self.error.is_none() && self.work_owns_nothing
    }
}

#[derive(Default)]
#[repr(u8)]
pub enum Work {
    /// Nothing is left, or the request is completed by a call.
    #[default]
    Nothing,
    Send(Sending),
    Receive(Receiving),
    /// `future` is absent while some thread polls it.
    Task {
        future: Option<Task>,
        woken: bool,
        /// Whether it may run the user's code, and so only inside an MPI call.
        calls_back: bool,
    },
    Persistent {
        operation: Arc<dyn Persistent>,
        active: Option<Request>,
    },
    Generalized(Arc<dyn Generalized>),
}

impl Work {
    #[inline(always)]
    fn owns_nothing(&self) -> bool {
        match self {
            Self::Receive(receiving) => receiving.sink.owns_nothing(),
            Self::Send(sending) => sending.memory.owns_nothing(),
            Self::Nothing | Self::Task { future: None, .. } => true,
            _ => false,
        }
    }
}

pub struct Task(pub Pin<Box<dyn Future<Output = Result<Status>>>>);

// SAFETY: whoever spawns a future promises that it holds nothing tied to a thread.
unsafe impl Send for Task {}

/// Who learns that a request is complete.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Notify {
    /// The slot is not in use.
    #[default]
    Free,
    /// Its owner, by asking.
    Owner,
    Waker,
    /// The collective call that it is part of.
    Tally {
        id: u32,
        is_send: bool,
    },
    /// It has been freed.
    Nobody,
}

/// The open operations of one collective call. A free one is as new.
#[derive(Default)]
pub struct Tally {
    pub open: Open,
    pub error: Option<Error>,
    /// Woken when no more than this is open.
    pub waiter: Option<(Open, Waker)>,
}

#[derive(Clone, Copy, Default)]
pub struct Open {
    pub sends: usize,
    pub receives: usize,
}

impl Open {
    #[inline(always)]
    pub fn is_within(self, limit: Self) -> bool {
        self.sends <= limit.sends && self.receives <= limit.receives
    }
}

#[derive(Default)]
pub struct Slots {
    slots: Arena<Slot>,
    pub tallies: Arena<Tally>,
    /// To be woken once the lock is released.
    pub woken: VecDeque<Waker>,
    /// How many requests have ever completed.
    pub completed: u64,
    /// How many have ever been opened, but for persistent ones, which never complete themselves.
    opened: u64,
}

impl Slots {
    #[inline(always)]
    pub fn open(&mut self, context: u64, notify: Notify, work: Work) -> u32 {
        if let Notify::Tally { id, is_send } = notify {
            let open = &mut self.tallies[id].open;
            *(if is_send { &mut open.sends } else { &mut open.receives }) += 1;
        }
        let id = self.slots.take();
        assert!(id < Request::PER_LANE, "more than {} requests are open; complete or free some", Request::PER_LANE);
        let slot = &mut self.slots[id];
        (slot.done, slot.notify, slot.status, slot.context) = (false, notify, Status::EMPTY, context);
        self.opened += u64::from(!matches!(work, Work::Persistent { .. }));
        slot.work_owns_nothing = work.owns_nothing();
        std::mem::forget(std::mem::replace(&mut slot.work, work));
        id
    }

    #[inline(always)]
    pub fn get(&mut self, id: u32) -> &mut Slot {
        &mut self.slots[id]
    }

    /// For an id that the program or a late wake supplies.
    #[inline(always)]
    pub fn find(&mut self, id: u32) -> Option<&mut Slot> {
        self.slots.get_mut(id).filter(|slot| slot.notify != Notify::Free)
    }

    /// Frees a slot, and returns its error.
    #[inline(always)]
    pub fn close(&mut self, id: u32) -> Option<Error> {
        #[cold]
        fn clear(slot: &mut Slot) -> Option<Error> {
            slot.work = Work::Nothing;
            slot.error.take()
        }
        self.slots.give_back(id);
        let slot = self.get(id);
        slot.notify = Notify::Free;
        if slot.is_plain() { None } else { clear(slot) }
    }

    #[inline(always)]
    pub fn complete(&mut self, id: u32) {
        self.completed += 1;
        let slot = self.get(id);
        slot.done = true;
        if !matches!(slot.notify, Notify::Owner) {
            self.notify(id);
        }
    }

    #[inline(never)]
    fn notify(&mut self, id: u32) {
        let slot = &mut self.slots[id];
        match slot.notify {
            Notify::Free | Notify::Owner => {}
            Notify::Waker => self.woken.extend(slot.waker.take()),
            Notify::Nobody => drop(self.close(id)),
            Notify::Tally { id: tally, is_send } => {
                let error = self.close(id);
                let tally = &mut self.tallies[tally];
                *(if is_send { &mut tally.open.sends } else { &mut tally.open.receives }) -= 1;
                if let Some(error) = error {
                    tally.error.take_if(|earlier| earlier.class() == crate::mismatch::SPARE_ROOM);
                    tally.error.get_or_insert(error);
                }
                let open = tally.open;
                if let Some((_, waker)) = tally.waiter.take_if(|(limit, _)| open.is_within(*limit)) {
                    self.woken.push_back(waker);
                }
            }
        }
    }

    /// Whether a send is open on the context, or a receive whose request has been freed.
    pub fn has_unfinished_transfers(&self, context: u64) -> bool {
        (0..)
            .map_while(|id| self.slots.get(id))
            .filter(|slot| slot.context == context && !slot.done)
            .any(|slot| matches!((&slot.work, &slot.notify), (Work::Send(_), _) | (Work::Receive(_), Notify::Nobody)))
    }

    /// Whether any operation has been started and not finished.
    pub fn has_open(&self) -> bool {
        self.opened > self.completed
    }

    pub fn pending(&self) -> impl Iterator<Item = &Slot> {
        self.slots.iter().filter(|slot| slot.notify != Notify::Free && !slot.done)
    }

    pub fn complete_cancelled(&mut self, id: u32) {
        self.get(id).status.cancelled = true;
        self.complete(id);
    }
}
