//! The shared file pointer: one word, in etypes, in a window on rank 0.

use muster_base::Result;
use muster_datatype::{Buffer, Op, REPLACE, SUM, UINT64_T};

use super::agree;
use crate::Comm;
use crate::rma::{Placement, Target, Window};

pub struct SharedPointer(Window);

impl SharedPointer {
    /// Collective.
    pub fn new(comm: &Comm, position: u64) -> Result<Self> {
        let size = if comm.rank() == 0 { size_of::<u64>() } else { 0 };
        let pointer = Self(Window::allocate(comm, size, 1, Placement::default())?);
        pointer.0.lock_all(true)?;
        pointer.update(|_| Ok(position)).map(|()| pointer)
    }

    /// Returns the position before.
    pub fn advance(&self, by: u64) -> Result<u64> {
        self.apply(&SUM, by)
    }

    /// Collective. Every rank must have entered the call that this is part of.
    pub fn update(&self, change: impl FnOnce(u64) -> Result<u64>) -> Result<()> {
        agree::on_first(self.0.comm(), || self.apply(&REPLACE, change(self.advance(0)?)?)).map(drop)
    }

    fn apply(&self, op: &Op, operand: u64) -> Result<u64> {
        let (operand, mut before) = ([operand], [0_u64]);
        let word = Target { rank: 0, displacement: 0, count: 1, datatype: &UINT64_T };
        // SAFETY: both words outlive the flush.
        unsafe { self.0.accumulate(Buffer::of(&operand), op, word, Some(Buffer::of_mut(&mut before))) }?;
        self.0.flush(0, true).map(|()| before[0])
    }

    /// Collective.
    pub fn close(&self) -> Result<()> {
        self.0.unlock_all().and_then(|()| self.0.close())
    }
}
