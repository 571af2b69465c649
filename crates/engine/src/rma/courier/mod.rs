//! One-sided communication by messages, over whatever transport reaches a member.
//!
//! A window's courier is a task that any progress drives, and the state that it shares with the program's calls. The
//! lock on that state comes before the lanes' locks, and nothing waits while holding it.

mod letter;
mod mail;
mod origin;
mod target;
mod wire;

use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;

use muster_base::{Error, Result, error};
use muster_datatype::{Buffer, Datatype, Op};
use smallvec::SmallVec;

pub use letter::Letter;
pub use wire::Signal;

use super::atomic::Update;
use super::board::Board;
use super::regions::Regions;
use crate::worker::lock::BiasedLock;
use crate::{ANY_SOURCE, ANY_TAG, Comm, Lanes, Request, Status, runtime};
use mail::{Mail, room_in};
use origin::{Origin, Tally};
use target::{Home, Target};
use wire::{Action, BATCH};

/// A longer update goes in pieces, so that sending and combining overlap and stay in the cache.
const PIECE: usize = 32 << 10;
/// With more batches than this waiting to leave, an operation waits for half of them.
const MOST_UNSENT: usize = 512;
/// Messages served at a time, so that a flood does not keep this process from its own work.
const TURN: usize = 64;

const READABLE: &str = "couriers send each other only what they can read";

pub struct Courier {
    lanes: Lanes,
    state: BiasedLock<State>,
}

struct State {
    mail: Mail,
    origin: Origin,
    target: Target,
    inbox: Vec<u8>,
    /// Into the inbox. `None` once the window is closed.
    receive: Option<Request>,
    /// The first error that a target has found and the program has not been told.
    fault: Option<Error>,
}

type Goals = SmallVec<[(u32, Tally); 8]>;

impl State {
    #[inline]
    fn listen(&mut self) {
        // SAFETY: the inbox is read only when the receive is complete, and outlives it.
        self.receive =
            Some(unsafe { self.mail.batches.start_receive(room_in(&mut self.inbox, BATCH), ANY_SOURCE, ANY_TAG) });
    }

    #[inline]
    fn on_message(&mut self, Status { source, tag, bytes, .. }: Status) -> Result<()> {
        // SAFETY: the receive has written that many bytes.
        let message = unsafe { std::slice::from_raw_parts(self.inbox.as_ptr(), bytes) };
        let from = source as u32;
        match Signal::from_number(tag as usize) {
            Signal::Answers => self.origin.link(from).on_answers(message, false),
            Signal::Acknowledged => self.origin.link(from).on_answers(message, true),
            Signal::Fault => _ = self.fault.get_or_insert(error!(RmaRange, "{}", String::from_utf8_lossy(message))),
            Signal::Post => self.target.board().post(self.target.board().own(), from),
            Signal::Retry => {}
            signal => self.target.on_batch(&mut self.mail, from, signal, message)?,
        }
        Ok(())
    }

    fn advance(&mut self) -> Result<()> {
        // Those that waited go first.
        self.target.advance(&mut self.mail)?;
        let mut served = 0;
        while let Some(status) = self.receive.and_then(|receive| self.mail.finish(receive)) {
            self.on_message(status?)?;
            self.listen();
            served += 1;
            if served == TURN {
                self.mail.waker.wake_by_ref();
                break;
            }
        }
        if served > 0 {
            self.target.advance(&mut self.mail)?;
        }
        self.origin.advance(&self.mail);
        Ok(())
    }

    #[inline]
    fn goals(&mut self, signal: Option<Signal>) -> Goals {
        let mut goals = Goals::new();
        self.origin.for_each_open(|to, link| goals.push((to, link.goal(&mut self.mail, to, signal))));
        goals
    }

    /// Drops the goals that have been reached. True if all have.
    #[inline]
    fn has_settled(&mut self, goals: &mut Goals) -> bool {
        while goals.last().is_some_and(|&(to, goal)| self.origin.has_reached(to, goal)) {
            goals.pop();
        }
        goals.is_empty()
    }
}

impl Courier {
    /// `base` is where this process's memory starts.
    pub fn start(window: &Comm, board: Arc<Board>, base: *mut u8, regions: Option<Arc<Regions>>) -> Arc<Self> {
        let (home, ranks) = (Home { board, base: base.expose_provenance(), regions }, window.size());
        let (mail, origin, target) = (Mail::new(window), Origin::new(ranks), Target::new(home, ranks));
        let mut state = State { mail, origin, target, inbox: Vec::new(), receive: None, fault: None };
        state.listen();
        let courier = Arc::new(Self { lanes: window.lanes(), state: BiasedLock::new(state) });
        let (this, mut is_new) = (courier.clone(), true);
        let task = poll_fn(move |context| {
            let mut state = this.state.lock();
            if std::mem::take(&mut is_new) {
                state.mail.waker = context.waker().clone();
            }
            if state.receive.is_none() {
                return Poll::Ready(Ok(Status::EMPTY));
            }
            state.advance().expect(READABLE);
            drop(state);
            runtime::get().wake();
            Poll::Pending
        });
        // SAFETY: the task owns what it uses, and touches the window's memory only until `stop`.
        unsafe { window.spawn(task) }.free().expect("the request is new");
        courier
    }

    /// Call when every member has ended its last epoch.
    pub fn stop(&self) {
        self.hand_over();
        let (receive, waker) = {
            let mut state = self.state.lock();
            (state.receive.take(), state.mail.waker.clone())
        };
        // Only a stray `Retry` can have met the receive, and nobody needs that.
        _ = receive.map(|receive| receive.cancel().and_then(|()| receive.wait()));
        waker.wake();
        self.lanes.drain();
    }

    #[inline(always)]
    fn wait(&self, mut is_ready: impl FnMut(&mut State) -> bool) {
        self.lanes.wait(|| is_ready(&mut self.state.lock()).then_some(()));
    }

    /// # Safety
    /// For this and the three below, that of [`Origin::start`].
    #[inline(always)]
    unsafe fn start_operation(
        &self,
        to: u32,
        action: (Action, [u8; 2]),
        operand: Buffer,
        target: Buffer,
        result: Option<Buffer>,
    ) {
        let backlog = {
            let State { origin, mail, .. } = &mut *self.state.lock();
            // SAFETY: the caller's promise.
            unsafe { origin.start(mail, to, action, operand, target, result) };
            mail.backlog()
        };
        if backlog > MOST_UNSENT {
            self.lanes.wait_for_requests(|| (self.state.lock().mail.sweep() <= MOST_UNSENT / 2).then_some(()));
        }
    }

    #[inline(never)]
    pub unsafe fn put(&self, to: u32, origin: Buffer, target: Buffer) {
        // SAFETY: the caller's promise.
        unsafe { self.start_operation(to, (Action::Put, [0; 2]), origin, target, None) }
    }

    #[inline(never)]
    pub unsafe fn get(&self, to: u32, origin: Buffer, target: Buffer) {
        // SAFETY: the caller's promise.
        unsafe { self.start_operation(to, (Action::Get, [0; 2]), Buffer::empty(), target, Some(origin)) }
    }

    /// Without `op`, it is compare-and-swap.
    #[inline(never)]
    pub unsafe fn update(
        &self,
        to: u32,
        op: Option<&Op>,
        element: &Datatype,
        operand: Buffer,
        target: Buffer,
        result: Option<Buffer>,
    ) {
        let action =
            (if result.is_some() { Action::FetchAndUpdate } else { Action::Update }, Update::code(op, element));
        let is_flat = |buffer: Buffer| buffer.contiguous().is_some();
        // SAFETY: the caller's promise; each piece lies inside its buffer.
        unsafe {
            if target.len() <= PIECE || !(is_flat(operand) && is_flat(target) && result.is_none_or(is_flat)) {
                return self.start_operation(to, action, operand, target, result);
            }
            let step = PIECE - PIECE % element.size();
            for at in (0..target.len()).step_by(step) {
                let piece = |whole: Buffer| {
                    let start = whole.base().wrapping_offset(whole.datatype().true_lower_bound()).wrapping_add(at);
                    Buffer::bytes(start, step.min(whole.len().min(target.len()).saturating_sub(at)))
                };
                self.start_operation(to, action, piece(operand), piece(target), result.map(piece));
            }
        }
    }

    /// Sends a signal that is not ordered behind this process's operations.
    pub fn notify(&self, to: u32, signal: Signal) {
        self.state.lock().mail.send(to, signal, &mut Vec::new());
    }

    /// Sends a signal behind this process's operations.
    pub fn signal(&self, to: u32, signal: Signal) {
        let State { origin, mail, .. } = &mut *self.state.lock();
        origin.link(to).signal(mail, to, signal);
    }

    /// Waits for the operations so far on one member: until they are complete here or, after `signal`, there too.
    #[inline(never)]
    pub fn settle(&self, to: u32, signal: Option<Signal>) -> Result<()> {
        let goal = {
            let State { origin, mail, .. } = &mut *self.state.lock();
            origin.link(to).goal(mail, to, signal)
        };
        self.conclude(|state| state.origin.has_reached(to, goal))
    }

    pub fn settle_all(&self, at_target: bool) -> Result<()> {
        let mut goals = self.state.lock().goals(at_target.then_some(Signal::Flush));
        self.conclude(|state| state.has_settled(&mut goals))
    }

    /// Waits until all messages have left, so that a peer that waits for one needs nothing more from this process.
    pub fn hand_over(&self) {
        self.wait(|state| state.mail.sweep() == 0);
    }

    /// Waits, and then reports what a target has refused.
    #[inline(always)]
    fn conclude(&self, mut is_ready: impl FnMut(&mut State) -> bool) -> Result<()> {
        self.lanes.wait(|| {
            let mut state = self.state.lock();
            is_ready(&mut state).then(|| state.fault.take().map_or(Ok(()), Err))
        })
    }

    pub fn request(&self, to: u32) -> Request {
        let State { origin, mail, .. } = &mut *self.state.lock();
        origin.link(to).request(mail, to)
    }

    /// A whole fence, for a window in which no member reaches another directly.
    pub fn fence(&self) {
        let mut state = self.state.lock();
        let State { origin, target, mail, .. } = &mut *state;
        let (own, fence) = (mail.data.rank(), target.enter_fence());
        let others = (own + 1..mail.data.size()).chain(0..own);
        for to in others.clone() {
            let Some(letter) = target.board().letter(own, to, fence) else {
                origin.link(to).signal(mail, to, Signal::Fence);
                continue;
            };
            // SAFETY: the member has entered the fence after the one for which it read this letter.
            unsafe { origin.link(to).write_letter(mail, to, letter, fence) };
            target.board().ring(to);
        }
        drop(state);
        self.wait(|State { origin, target, mail, .. }| {
            others.clone().try_for_each(|from| target.read_letter(mail, from)).expect(READABLE);
            let is_over =
                target.is_fenced() && others.clone().all(|to| origin.link(to).is_settled()) && mail.sweep() == 0;
            if is_over {
                target.leave_fence(mail);
            }
            is_over
        });
    }
}
