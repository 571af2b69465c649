//! The serving side: carries out each origin's batches in order, which is what orders its accumulate calls.

use std::collections::VecDeque;
use std::sync::Arc;

use muster_base::Result;
use muster_base::bytes::copy;
use muster_datatype::{BYTE, Buffer, Datatype};

use super::mail::{Mail, Transfers, append, room_in};
use super::wire::{ANSWER, Action, BATCH, INLINE, OPERAND, Record, Signal};
use crate::Request;
use crate::rma::atomic::Update;
use crate::rma::board::{Board, Lock, Waiter};
use crate::rma::regions::Regions;

/// This process's share of the window.
pub struct Home {
    pub board: Arc<Board>,
    pub base: usize,
    pub regions: Option<Arc<Regions>>,
}

/// Why an origin's next batch must wait.
enum Stall {
    /// The operand of an update is arriving in the vector.
    Operand(Record, Request, Vec<u8>),
    /// The signal waits for earlier transfers, or for the lock.
    Signal(Signal),
    /// The origin has entered a fence that this process has not left.
    Fenced,
}

/// The traffic from one origin.
#[derive(Default)]
struct Caller {
    rank: u32,
    batches_received: u32,
    /// The last fence whose letter has been read.
    fence: u32,
    layouts: Vec<Datatype>,
    description: Vec<u8>,
    answers: Vec<u8>,
    transfers: Transfers,
    stall: Option<Stall>,
    backlog: VecDeque<(Signal, Vec<u8>)>,
}

pub struct Target {
    home: Home,
    /// By rank.
    callers: Vec<Option<Box<Caller>>>,
    /// The callers that are stalled but not fenced, the longest waiting first.
    stalled: Vec<u32>,
    fenced: Vec<u32>,
    /// The number of the last fence that this process has entered.
    fence: u32,
}

impl Home {
    /// The data that a record names.
    #[inline]
    fn find<'a>(&self, record: Record, layouts: &'a [Datatype]) -> Buffer<'a> {
        let base = std::ptr::with_exposed_provenance_mut(self.base.wrapping_add_signed(record.offset));
        let datatype = record.layout.map_or(&BYTE, |layout| &layouts[usize::from(layout)]);
        // SAFETY: the origin has checked the range, and in a dynamic window `permits` does before any use.
        unsafe { Buffer::new(base, record.count, datatype) }
    }

    /// Tells the origin if the data is not attached.
    #[inline]
    fn permits(&self, mail: &mut Mail, origin: u32, data: Buffer) -> bool {
        let checked = self.regions.as_ref().map_or(Ok(()), |regions| regions.check(data, mail.data.rank()));
        checked.map_err(|error| mail.send(origin, Signal::Fault, &mut error.to_string().into_bytes())).is_ok()
    }
}

impl Caller {
    #[inline(always)]
    fn of(callers: &mut [Option<Box<Self>>], rank: u32) -> &mut Self {
        callers[rank as usize].get_or_insert_with(|| Box::new(Self { rank, ..Self::default() }))
    }

    /// Takes a batch, or keeps it for later and returns false.
    #[inline(always)]
    fn accept(&mut self, home: &Home, mail: &mut Mail, signal: Signal, batch: &[u8]) -> Result<bool> {
        if self.stall.is_none() {
            return self.take(home, mail, signal, batch).map(|()| true);
        }
        self.backlog.push_back((signal, batch.to_vec()));
        Ok(false)
    }

    fn define(&mut self, record: Record, piece: &[u8]) -> Result<()> {
        self.description.extend_from_slice(piece);
        if let Some(layout) = record.layout.map(usize::from).filter(|_| self.description.len() == record.count) {
            self.layouts.resize(self.layouts.len().max(layout + 1), BYTE.clone());
            self.layouts[layout] = Datatype::from_bytes(&std::mem::take(&mut self.description))?;
        }
        Ok(())
    }

    /// Carries out any operation but an update whose operand has yet to arrive. Without `operand`, it is a long put.
    #[inline(never)]
    fn perform(&mut self, home: &Home, mail: &mut Mail, record: Record, operand: Option<Buffer>) -> Result<()> {
        let (origin, data) = (self.rank, home.find(record, &self.layouts));
        let (is_permitted, len) = (home.permits(mail, origin, data), data.len());
        let permitted = if is_permitted { data } else { Buffer::empty() };
        let is_answered = matches!(record.action, Action::Get | Action::FetchAndUpdate);
        if is_answered && len <= INLINE && self.answers.len() + len > BATCH {
            mail.send(origin, Signal::Answers, &mut self.answers);
        }
        let update = |operand, result| {
            Update::from_code(record.update)
                .map(|update| home.board.update(home.board.own(), update, operand, data, result))
        };
        // SAFETY: window memory stays until the signal that ends the epoch, which waits for the transfers, and each
        // vector is kept with its transfer.
        unsafe {
            match (record.action, operand) {
                (_, None) => {
                    self.transfers.push(mail.data.start_receive(permitted, origin as i32, OPERAND), Vec::new())
                }
                _ if !is_permitted && !is_answered => {}
                _ if !is_permitted && len <= INLINE => self.answers.resize(self.answers.len() + len, 0),
                (Action::Put, Some(operand)) => data.copy_from(operand),
                (Action::Get, _) if len <= INLINE => append(&mut self.answers, data),
                (Action::FetchAndUpdate, Some(operand)) if len <= INLINE => {
                    let end = self.answers.len();
                    self.answers.resize(end + len, 0);
                    update(operand, Some(Buffer::of_mut(&mut self.answers[end..])))?;
                }
                (Action::FetchAndUpdate, Some(operand)) if is_permitted => {
                    let mut copy = Vec::new();
                    let former = room_in(&mut copy, len);
                    update(operand, Some(former))?;
                    self.transfers.push(mail.data.start_send(former, origin as i32, ANSWER), copy);
                }
                (Action::Get | Action::FetchAndUpdate, _) => {
                    self.transfers.push(mail.data.start_send(permitted, origin as i32, ANSWER), Vec::new());
                }
                (_, Some(operand)) => update(operand, None)?,
            }
        }
        Ok(())
    }

    /// Carries out a batch's records, and leaves its end as a stall.
    #[inline]
    fn take(&mut self, home: &Home, mail: &mut Mail, signal: Signal, mut batch: &[u8]) -> Result<()> {
        self.stall = (signal != Signal::More).then_some(Stall::Signal(signal));
        while let Some((record, operand)) = Record::read(&mut batch) {
            match (record.action, operand) {
                (Action::Define, piece) => self.define(record, piece.unwrap_or_default())?,
                (Action::Update | Action::FetchAndUpdate, None) => {
                    let mut memory = Vec::new();
                    // SAFETY: the stall keeps the vector until the receive is complete.
                    let receive = unsafe {
                        mail.data.start_receive(room_in(&mut memory, record.operand), self.rank as i32, OPERAND)
                    };
                    self.stall = Some(Stall::Operand(record, receive, memory));
                }
                // The commonest case, which needs none of the rest.
                (Action::Put, Some(operand)) if record.layout.is_none() && home.regions.is_none() => {
                    // SAFETY: the origin has checked that the operand fits.
                    unsafe { copy(operand.as_ptr(), home.find(record, &[]).base(), operand.len()) };
                }
                (_, operand) => self.perform(home, mail, record, operand.map(Buffer::of))?,
            }
        }
        Ok(())
    }

    /// Gives a signal its effect, unless that must wait.
    #[inline]
    fn obey(&mut self, board: &Board, mail: &mut Mail, signal: Signal) -> bool {
        let (own, mut is_awaited) = (board.own(), false);
        match signal {
            _ if !self.transfers.is_empty() => return false,
            Signal::LockShared if !board.try_lock(own, Lock::Shared, Waiter::Courier) => return false,
            Signal::LockExclusive if !board.try_lock(own, Lock::Exclusive, Waiter::Courier) => return false,
            Signal::UnlockShared => is_awaited = board.unlock(own, Lock::Shared),
            Signal::UnlockExclusive => is_awaited = board.unlock(own, Lock::Exclusive),
            Signal::Complete => board.complete(own),
            _ => {}
        }
        if signal.is_acknowledged() {
            mail.send(self.rank, Signal::Acknowledged, &mut self.answers);
        }
        if is_awaited {
            mail.waker.wake_by_ref();
        }
        true
    }

    /// Works off the stall and the backlog as far as it can, and sends the answers so far.
    #[inline]
    fn resume(&mut self, home: &Home, mail: &mut Mail) -> Result<()> {
        loop {
            self.transfers.reap(mail);
            match self.stall.take() {
                Some(Stall::Signal(signal)) if self.obey(&home.board, mail, signal) => {
                    self.stall = (signal == Signal::Fence).then_some(Stall::Fenced);
                }
                Some(Stall::Operand(record, receive, mut memory)) if mail.finish(receive).is_some() => {
                    // SAFETY: the receive has filled it.
                    self.perform(home, mail, record, Some(unsafe { room_in(&mut memory, record.operand) }))?;
                }
                stall => self.stall = stall,
            }
            let is_free = self.stall.is_none();
            let Some((signal, batch)) = self.backlog.pop_front_if(|_| is_free) else { break };
            self.take(home, mail, signal, &batch)?;
        }
        if !self.answers.is_empty() {
            mail.send(self.rank, Signal::Answers, &mut self.answers);
        }
        Ok(())
    }
}

impl Target {
    pub fn new(home: Home, ranks: u32) -> Self {
        Self { home, callers: (0..ranks).map(|_| None).collect(), stalled: Vec::new(), fenced: Vec::new(), fence: 0 }
    }

    pub fn board(&self) -> &Board {
        &self.home.board
    }

    #[inline]
    pub fn on_batch(&mut self, mail: &mut Mail, rank: u32, signal: Signal, batch: &[u8]) -> Result<()> {
        // The batch may be from the next epoch.
        self.read_letter(mail, rank)?;
        let caller = Caller::of(&mut self.callers, rank);
        caller.batches_received = caller.batches_received.wrapping_add(1);
        if caller.accept(&self.home, mail, signal, batch)? { self.resume(mail, rank) } else { Ok(()) }
    }

    /// Takes an origin's letter for the latest fence, if it is due.
    #[inline(always)]
    pub fn read_letter(&mut self, mail: &mut Mail, rank: u32) -> Result<()> {
        let (caller, board) = (Caller::of(&mut self.callers, rank), &self.home.board);
        if caller.fence != self.fence
            && let Some(letter) = board.letter(rank, board.own(), self.fence)
            // SAFETY: the batch is carried out or copied at once.
            && let Some(batch) = unsafe { letter.read(self.fence, caller.batches_received) }
        {
            caller.fence = self.fence;
            if caller.accept(&self.home, mail, Signal::Fence, batch)? {
                self.resume(mail, rank)?;
            }
        }
        Ok(())
    }

    /// Resumes a caller that is on neither list, and puts it where it then belongs.
    #[inline]
    fn resume(&mut self, mail: &mut Mail, rank: u32) -> Result<()> {
        let caller = Caller::of(&mut self.callers, rank);
        caller.resume(&self.home, mail)?;
        match caller.stall {
            None => {}
            Some(Stall::Fenced) => self.fenced.push(rank),
            Some(_) => self.stalled.push(rank),
        }
        Ok(())
    }

    #[inline]
    pub fn advance(&mut self, mail: &mut Mail) -> Result<()> {
        let waiting = self.stalled.len();
        (0..waiting).try_for_each(|at| self.resume(mail, self.stalled[at]))?;
        self.stalled.drain(..waiting);
        Ok(())
    }

    /// Returns the fence's number.
    #[inline]
    pub fn enter_fence(&mut self) -> u32 {
        self.fence = self.fence.wrapping_add(1);
        self.fence
    }

    /// Whether every other member has entered the fence, and all that it sent before has been carried out.
    #[inline]
    pub fn is_fenced(&self) -> bool {
        self.fenced.len() == self.callers.len() - 1
    }

    /// Begins to serve the next epoch.
    #[inline]
    pub fn leave_fence(&mut self, mail: &Mail) {
        for rank in self.fenced.drain(..) {
            let caller = Caller::of(&mut self.callers, rank);
            caller.stall = None;
            if !caller.backlog.is_empty() {
                caller.stall = Some(Stall::Signal(Signal::More));
                self.stalled.push(rank);
            }
        }
        if !self.stalled.is_empty() {
            mail.waker.wake_by_ref();
        }
    }
}
