//! The calling side: collects each target's operations into batches, and counts them off as they complete.

use std::collections::VecDeque;

use muster_datatype::{Buffer, Datatype};

use super::letter::Letter;
use super::mail::{Mail, Transfers, append};
use super::wire::{ANSWER, Action, BATCH, INLINE, LAYOUTS, OPERAND, Record, Signal};
use crate::p2p::Lent;
use crate::{Request, Status};

/// Counts of what a link has started, or finished. Each kind finishes in order.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    answers: u64,
    transfers: u64,
    acknowledgements: u64,
}

/// The traffic to one target.
#[derive(Default)]
pub struct Link {
    batch: Vec<u8>,
    batches_sent: u32,
    /// The datatypes that the target remembers, and how many it has been told.
    layouts: Vec<Datatype>,
    defined: usize,
    /// Where the short answers go, each with its length.
    awaited: VecDeque<(Lent, usize)>,
    transfers: Transfers,
    started: Tally,
    finished: Tally,
    /// Whether there have been operations since the last signal.
    is_dirty: bool,
    promises: VecDeque<(Tally, Request)>,
    is_listed: bool,
}

pub struct Origin {
    /// By rank.
    links: Vec<Option<Box<Link>>>,
    /// Includes every link that has anything open.
    listed: Vec<u32>,
    /// The links that have transfers.
    moving: Vec<u32>,
}

impl Link {
    #[inline]
    fn has_reached(&self, goal: Tally) -> bool {
        let Tally { answers, transfers, acknowledgements } = self.finished;
        answers >= goal.answers && transfers >= goal.transfers && acknowledgements >= goal.acknowledgements
    }

    #[inline]
    fn keep_promises(&mut self) {
        while let Some(&(_, promise)) = self.promises.front().filter(|(goal, _)| self.has_reached(*goal)) {
            promise.fulfil(Ok(Status::EMPTY));
            self.promises.pop_front();
        }
    }

    #[inline]
    fn send(&mut self, mail: &mut Mail, to: u32, signal: Signal) {
        self.batches_sent = self.batches_sent.wrapping_add(1);
        mail.send(to, signal, &mut self.batch);
    }

    #[inline(always)]
    fn write(&mut self, mail: &mut Mail, to: u32, record: Record, operand: Buffer) {
        if self.batch.len() + Record::LONGEST + operand.len() > BATCH {
            self.send(mail, to, Signal::More);
        }
        record.write(&mut self.batch);
        append(&mut self.batch, operand);
    }

    /// The target's number for a datatype, which it is told first if need be.
    fn layout(&mut self, mail: &mut Mail, to: u32, datatype: &Datatype) -> u8 {
        if let Some(known) = self.layouts.iter().position(|known| known == datatype) {
            return known as u8;
        }
        let (layout, description) = (self.defined % LAYOUTS, datatype.to_bytes());
        self.defined += 1;
        match self.layouts.get_mut(layout) {
            Some(place) => *place = datatype.clone(),
            None => self.layouts.push(datatype.clone()),
        }
        for piece in description.chunks(INLINE) {
            let (layout, count, operand) = (Some(layout as u8), description.len(), piece.len());
            let record = Record { action: Action::Define, offset: 0, layout, count, operand, update: [0; 2] };
            self.write(mail, to, record, Buffer::of(piece));
        }
        layout as u8
    }

    /// Ends the batch. A flush that would complete nothing is left out.
    #[inline]
    pub fn signal(&mut self, mail: &mut Mail, to: u32, signal: Signal) {
        if std::mem::take(&mut self.is_dirty) || signal != Signal::Flush {
            self.started.acknowledgements += u64::from(signal.is_acknowledged());
            self.send(mail, to, signal);
        }
    }

    /// Ends the batch with a fence, in a letter.
    ///
    /// # Safety
    /// That of [`Letter::write`].
    #[inline]
    pub unsafe fn write_letter(&mut self, mail: &mut Mail, to: u32, letter: &Letter, fence: u32) {
        if self.batch.len() > Letter::ROOM {
            self.send(mail, to, Signal::More);
        }
        // SAFETY: the caller's promise.
        unsafe { letter.write(fence, self.batches_sent, &self.batch) };
        self.batch.clear();
        self.is_dirty = false;
    }

    /// Whether every operation so far is complete here.
    #[inline]
    pub fn is_settled(&self) -> bool {
        self.has_reached(self.started)
    }

    /// What must finish for the operations so far to be complete: here or, after `signal`, at the target too.
    #[inline]
    pub fn goal(&mut self, mail: &mut Mail, to: u32, signal: Option<Signal>) -> Tally {
        if let Some(signal) = signal {
            self.signal(mail, to, signal);
            return self.started;
        }
        // Programs count on operations leaving once they are complete here, though the standard does not promise it.
        if !self.batch.is_empty() {
            self.send(mail, to, Signal::More);
        }
        Tally { acknowledgements: 0, ..self.started }
    }

    pub fn request(&mut self, mail: &mut Mail, to: u32) -> Request {
        let goal = self.goal(mail, to, None);
        if self.has_reached(goal) { Request::DONE } else { self.promises.push_back_mut((goal, mail.data.promise())).1 }
    }

    #[inline]
    pub fn on_answers(&mut self, mut answers: &[u8], acknowledged: bool) {
        while !answers.is_empty() {
            let (result, len) = self.awaited.pop_front().expect("every answer was asked for");
            result.buffer().unpack(0, answers.split_off(..len).expect("answers are whole"));
            self.finished.answers += 1;
        }
        self.finished.acknowledgements += u64::from(acknowledged);
        self.keep_promises();
    }
}

impl Origin {
    pub fn new(ranks: u32) -> Self {
        Self { links: (0..ranks).map(|_| None).collect(), listed: Vec::new(), moving: Vec::new() }
    }

    #[inline]
    pub fn link(&mut self, to: u32) -> &mut Link {
        let link = self.links[to as usize].get_or_insert_default();
        if !std::mem::replace(&mut link.is_listed, true) {
            self.listed.push(to);
        }
        link
    }

    #[inline]
    pub fn has_reached(&self, to: u32, goal: Tally) -> bool {
        self.links[to as usize].as_ref().is_none_or(|link| link.has_reached(goal))
    }

    /// Shows `visit` each link that has anything open.
    #[inline]
    pub fn for_each_open(&mut self, mut visit: impl FnMut(u32, &mut Link)) {
        self.listed.retain(|&to| {
            let link = self.links[to as usize].as_mut().expect("listed links exist");
            link.is_listed = link.is_dirty || !link.is_settled();
            if link.is_listed {
                visit(to, link);
            }
            link.is_listed
        });
    }

    /// Starts one operation on `target`, whose base is an offset.
    ///
    /// # Safety
    /// `operand` and `result` are lent until the operation is complete at this process.
    #[inline(always)]
    pub unsafe fn start(
        &mut self,
        mail: &mut Mail,
        to: u32,
        (action, update): (Action, [u8; 2]),
        operand: Buffer,
        target: Buffer,
        result: Option<Buffer>,
    ) {
        let link = self.link(to);
        link.is_dirty = true;
        let (start, layout, count) = match target.contiguous() {
            Some(start) => (start, None, target.len()),
            None => (target.base(), Some(link.layout(mail, to, target.datatype())), target.count()),
        };
        let record = Record { action, offset: start.addr() as isize, layout, count, operand: operand.len(), update };
        let long_operand = (operand.len() > INLINE).then_some(operand);
        link.write(mail, to, record, if long_operand.is_some() { Buffer::empty() } else { operand });
        let long_result = result.filter(|_| target.len() > INLINE);
        if let (Some(result), None) = (result, long_result) {
            // SAFETY: the caller's promise.
            link.awaited.push_back((unsafe { Lent::new(result) }, target.len()));
            link.started.answers += 1;
        }
        if long_operand.is_some() || long_result.is_some() {
            // SAFETY: the caller's promise.
            unsafe { self.start_transfers(mail, to, long_operand, long_result) };
        }
    }

    #[inline(never)]
    unsafe fn start_transfers(&mut self, mail: &mut Mail, to: u32, operand: Option<Buffer>, result: Option<Buffer>) {
        let link = self.links[to as usize].as_mut().expect("the link has the record");
        let was_moving = !link.transfers.is_empty();
        link.send(mail, to, Signal::More);
        // SAFETY: the caller's promise.
        let requests = unsafe {
            let send = operand.map(|operand| mail.data.start_send(operand, to as i32, OPERAND));
            [send, result.map(|result| mail.data.start_receive(result, to as i32, ANSWER))]
        };
        for request in requests.into_iter().flatten() {
            link.transfers.push(request, Vec::new());
            link.started.transfers += 1;
        }
        if !was_moving {
            link.finished.transfers += link.transfers.reap(mail);
            self.moving.extend((!link.transfers.is_empty()).then_some(to));
        }
    }

    #[inline]
    pub fn advance(&mut self, mail: &Mail) {
        self.moving.retain(|&to| {
            let link = self.links[to as usize].as_mut().expect("moving links exist");
            link.finished.transfers += link.transfers.reap(mail);
            link.keep_promises();
            !link.transfers.is_empty()
        });
    }
}
