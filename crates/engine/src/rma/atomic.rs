//! Accumulating into memory that this process can reach, atomically for each element.
//!
//! One aligned element of 4 or 8 bytes takes a CPU atomic. Anything else takes the owner's guard, a spin lock, and
//! then runs at the speed of a vectorised loop. The two exclude each other as follows. Whoever takes the guard
//! *engages* it, and waits for the CPU atomics that were announced before. While it is engaged, single elements take
//! the guard too, and a long run of them disengages it.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use muster_base::{Result, error};
use muster_datatype::{BYTE, Buffer, Datatype, Kernel, NO_OP, Op, REPLACE, SUM};

use super::board::Board;
use crate::worker::threads::wait_for;

/// Single elements in a row that disengage a guard. Engaging it again reads a cache line of every near member.
const STREAK: u32 = 256;
/// Stands for compare-and-swap among the values of operations.
const COMPARE_AND_SWAP: u8 = 0;

pub struct Guard {
    held: AtomicBool,
    engaged: AtomicBool,
    streak: AtomicU32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    Add,
    Replace,
    Read,
    /// The operand is the new value and then the expected one.
    CompareAndSwap,
    Kernel,
}

/// An operation on one type of element.
#[derive(Clone, Copy)]
pub struct Update {
    method: Method,
    kernel: Kernel,
    /// The low bytes of the operation's and the element's values.
    code: [u8; 2],
}

impl Update {
    #[inline(always)]
    pub fn new(op: &Op, datatype: &Datatype) -> Result<Self> {
        let method = match op.value() {
            value if value == SUM.value() && datatype.is_integer() => Method::Add,
            value if value == REPLACE.value() => Method::Replace,
            value if value == NO_OP.value() => Method::Read,
            _ => Method::Kernel,
        };
        // Bytes can be replaced and read whatever they stand for.
        let element = datatype.element().unwrap_or(if method == Method::Kernel { datatype } else { &BYTE });
        let kernel = op.packed_kernel(element)?;
        Ok(Self { method, kernel, code: [op.value(), element.value()].map(|value| value.unwrap_or(0) as u8) })
    }

    #[inline(always)]
    pub fn compare_and_swap(datatype: &Datatype) -> Result<Self> {
        let replace = Self::new(&REPLACE, datatype)?;
        Ok(Self { method: Method::CompareAndSwap, code: [COMPARE_AND_SWAP, replace.code[1]], ..replace })
    }

    pub fn code(self) -> [u8; 2] {
        self.code
    }

    pub fn from_code([op, element]: [u8; 2]) -> Result<Self> {
        let unknown = || error!(Intern, "an accumulate call names an unknown operation or datatype");
        let first = BYTE.value().unwrap_or(0) & !0xff;
        let element = Datatype::predefined(first | i32::from(element)).ok_or_else(unknown)?;
        match op {
            COMPARE_AND_SWAP => Self::compare_and_swap(element),
            _ => Self::new(Op::predefined(op.into()).ok_or_else(unknown)?, element),
        }
    }

    /// The bytes of one element.
    #[inline(always)]
    pub fn width(self) -> usize {
        self.kernel.width()
    }

    #[inline(always)]
    pub fn only_reads(self) -> bool {
        self.method == Method::Read
    }

    #[inline(always)]
    pub fn takes_any_bytes(self) -> bool {
        matches!(self.method, Method::Read | Method::Replace)
    }

    fn apply_guarded(self, operand: Buffer, target: Buffer, result: Option<Buffer>) {
        if let Some(result) = result {
            result.copy_from(target);
        }
        match self.method {
            Method::Read => {}
            Method::Replace => target.copy_from(operand),
            Method::CompareAndSwap => {
                let ([mut values, mut found], width) = ([[0; 2 * size_of::<u128>()]; 2], self.width());
                operand.pack(0, &mut values[..2 * width]);
                target.pack(0, &mut found[..width]);
                if found[..width] == values[width..2 * width] {
                    target.unpack(0, &values[..width]);
                }
            }
            Method::Add | Method::Kernel => self.kernel.apply(operand, target),
        }
    }
}

macro_rules! word_update {
    ($name:ident, $atomic:ty, $word:ty) => {
        impl Update {
            /// # Safety
            /// `target` is an aligned element, and the others hold what the method reads and an element.
            #[inline(always)]
            unsafe fn $name(self, operand: *const u8, target: *mut u8, result: Option<*mut u8>) {
                // SAFETY: the caller's promise.
                unsafe {
                    let word = <$atomic>::from_ptr(target.cast());
                    let given = |index| operand.cast::<$word>().add(index).read_unaligned();
                    let combined = |mut value: $word| {
                        let place = (&raw mut value).cast();
                        self.kernel.run(operand, place, place, size_of::<$word>());
                        Some(value)
                    };
                    let (Ok(found) | Err(found)) = match self.method {
                        Method::Add => Ok(word.fetch_add(given(0), SeqCst)),
                        Method::Replace => Ok(word.swap(given(0), SeqCst)),
                        Method::Read => Ok(word.load(SeqCst)),
                        Method::CompareAndSwap => word.compare_exchange(given(1), given(0), SeqCst, SeqCst),
                        Method::Kernel => word.try_update(SeqCst, SeqCst, combined),
                    };
                    if let Some(result) = result {
                        result.cast::<$word>().write_unaligned(found);
                    }
                }
            }
        }
    };
}

word_update!(apply_to_u32, AtomicU32, u32);
word_update!(apply_to_u64, AtomicU64, u64);

impl Board {
    /// Copies `target`, which is memory of the member at `seat`, to `result`, and then updates it. The operand is no
    /// longer than the target, except for compare-and-swap, and the result is no shorter.
    #[inline(always)]
    pub fn update(&self, seat: u32, update: Update, operand: Buffer, target: Buffer, result: Option<Buffer>) {
        let width = update.width();
        let is_word =
            matches!(width, 4 | 8) && target.len() == width && (operand.len() >= width || update.only_reads());
        if is_word
            && let (Some(from), Some(word)) = (operand.contiguous(), target.contiguous())
            && let Some(into) = result.map_or(Some(None), |result| result.contiguous().map(Some))
            && word.addr() & (width - 1) == 0
            && let Some(errand) = self.announce(seat)
        {
            // SAFETY: the sizes and the alignment have just been checked.
            unsafe {
                if width == 4 { update.apply_to_u32(from, word, into) } else { update.apply_to_u64(from, word, into) }
            }
            return errand.store(0, Release);
        }
        self.update_guarded(seat, is_word, update, operand, target, result);
    }

    /// Earns the right to one CPU atomic on a member's memory, which ends when the returned word is cleared.
    #[inline(always)]
    fn announce(&self, seat: u32) -> Option<&AtomicU32> {
        let (engaged, errand) = (&self.seat(seat).guard.0.engaged, &self.seat(self.own()).errand.0);
        if engaged.load(Relaxed) {
            return None;
        }
        // Another thread of this process may be on an errand.
        wait_for(|| errand.compare_exchange(0, seat + 1, SeqCst, Relaxed).is_ok());
        if engaged.load(SeqCst) {
            errand.store(0, Release);
            return None;
        }
        Some(errand)
    }

    #[inline(never)]
    fn update_guarded(
        &self,
        seat: u32,
        is_word: bool,
        update: Update,
        operand: Buffer,
        target: Buffer,
        result: Option<Buffer>,
    ) {
        let Guard { held, engaged, streak } = &self.seat(seat).guard.0;
        wait_for(|| !held.load(Relaxed) && !held.swap(true, Acquire));
        if !engaged.load(Relaxed) {
            engaged.store(true, SeqCst);
            (0..self.seats()).for_each(|other| wait_for(|| self.seat(other).errand.0.load(SeqCst) != seat + 1));
        }
        update.apply_guarded(operand, target, result);
        let singles = if is_word { streak.load(Relaxed) + 1 } else { 0 };
        streak.store(singles % STREAK, Relaxed);
        if singles == STREAK {
            engaged.store(false, Release);
        }
        held.store(false, Release);
    }
}
