//! The state of a lane's requests, and what happens when one completes.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::Arc;
use std::task::Waker;

use muster_base::{Error, Result};
use slab::Slab;

use super::inbound::Receiving;
use super::outbound::Sending;
use crate::request::{Generalized, Persistent, Request, Status};

pub struct Slot {
    pub done: bool,
    pub notify: Notify,
    pub status: Status,
    pub error: Option<Error>,
    pub context: u64,
    pub work: Work,
}

pub enum Work {
    /// Nothing is left, or the request is completed by a call.
    Nothing,
    Send(Sending),
    Receive(Receiving),
    /// `future` is absent while some thread polls it.
    Task {
        future: Option<Task>,
        woken: bool,
    },
    Persistent {
        operation: Arc<dyn Persistent>,
        active: Option<Request>,
    },
    Generalized(Arc<dyn Generalized>),
}

pub struct Task(pub Pin<Box<dyn Future<Output = Result<Status>>>>);

// SAFETY: whoever spawns a future promises that it holds nothing tied to a thread.
unsafe impl Send for Task {}

/// Who learns that a request is complete.
pub enum Notify {
    /// Its owner, by asking.
    Owner,
    Waker(Waker),
    /// The collective call that it is part of.
    Tally {
        id: u32,
        is_send: bool,
    },
    /// It has been freed.
    Nobody,
}

/// The open operations of one collective call.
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
    pub slots: Slab<Slot>,
    pub tallies: Slab<Tally>,
    /// To be woken once the lock is released.
    pub woken: VecDeque<Waker>,
    /// How many requests have ever completed.
    pub completed: u64,
}

impl Slots {
    #[inline(always)]
    pub fn open(&mut self, context: u64, notify: Notify, work: Work) -> u32 {
        if let Notify::Tally { id, is_send } = notify {
            let open = &mut self.tallies[id as usize].open;
            *(if is_send { &mut open.sends } else { &mut open.receives }) += 1;
        }
        let id = self.slots.insert(Slot { done: false, notify, status: Status::EMPTY, error: None, context, work });
        assert!(id < Request::PER_LANE, "more than {} requests are open; complete or free some", Request::PER_LANE);
        id as u32
    }

    #[inline(always)]
    pub fn get(&mut self, id: u32) -> &mut Slot {
        &mut self.slots[id as usize]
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

    #[inline]
    fn notify(&mut self, id: u32) {
        let slot = self.get(id);
        match std::mem::replace(&mut slot.notify, Notify::Owner) {
            Notify::Owner => {}
            Notify::Waker(waker) => self.woken.push_back(waker),
            Notify::Nobody => drop(self.slots.remove(id as usize)),
            Notify::Tally { id: tally, is_send } => {
                let error = self.slots.remove(id as usize).error;
                let tally = &mut self.tallies[tally as usize];
                *(if is_send { &mut tally.open.sends } else { &mut tally.open.receives }) -= 1;
                if tally.error.is_none() {
                    tally.error = error;
                }
                let open = tally.open;
                if let Some((_, waker)) = tally.waiter.take_if(|(limit, _)| open.is_within(*limit)) {
                    self.woken.push_back(waker);
                }
            }
        }
    }

    pub fn complete_cancelled(&mut self, id: u32) {
        self.get(id).status = Status { cancelled: true, ..Status::EMPTY };
        self.complete(id);
    }
}
