//! Looking at a message before it is received, and claiming it so that no other thread can.

use muster_base::{Result, ensure};
use muster_datatype::Buffer;

use super::PROC_NULL;
use crate::worker::Core;
use crate::worker::memory::{Memory, Sink};
use crate::{Comm, Request, Status};

/// A message that a matched probe has claimed. It is numbered as requests are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Message(Request);

impl Message {
    /// What a matched probe of `MPI_PROC_NULL` finds.
    pub const NO_PROCESS: Self = Self(Request::NO_PROCESS);

    /// At most 26 bits.
    pub fn index(self) -> u32 {
        self.0.index()
    }

    pub fn from_index(index: u32) -> Self {
        Self(Request::from_index(index))
    }

    /// # Safety
    /// As for [`Comm::start_receive`].
    pub unsafe fn start_receive(self, into: Buffer) -> Result<Request> {
        if self == Self::NO_PROCESS {
            return Ok(Request::NO_PROCESS);
        }
        let (lane, id) = (self.0.lane(), self.0.slot());
        let core = &mut lane.lock().core;
        ensure!(
            core.inbound.unexpected.is_withdrawn(id),
            Request,
            "the message has been received, or was never probed"
        );
        // SAFETY: the caller's promise.
        let receive = core.receive_withdrawn(id, Sink::Memory(unsafe { Memory::of(into) }));
        Ok(super::left_open(Request::new(lane, receive)))
    }
}

impl Comm {
    /// Waits for a message that a receive with these arguments would get. With `claim`, only the returned
    /// [`Message`] can receive it.
    pub fn probe(&self, source: i32, tag: i32, claim: bool) -> (Status, Message) {
        self.lane.wait(|core| self.look_for(core, source, tag, claim))
    }

    /// Like [`Comm::probe`], without waiting.
    pub fn try_probe(&self, source: i32, tag: i32, claim: bool) -> Option<(Status, Message)> {
        let look = || self.look_for(&mut self.lane.lock().core, source, tag, claim);
        look().or_else(|| self.lanes().test(look))
    }

    fn look_for(&self, core: &mut Core, source: i32, tag: i32, claim: bool) -> Option<(Status, Message)> {
        if source == PROC_NULL {
            return Some((Status::NO_PROCESS, Message::NO_PROCESS));
        }
        let id = core.inbound.unexpected.find(self.pattern(source, tag), claim)?;
        if claim {
            core.inbound.unexpected.withdraw(id);
        }
        Some((core.inbound.status(id), Message(Request::new(self.lane, id))))
    }
}
