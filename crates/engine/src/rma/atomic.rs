//! Accumulating into memory that this process can reach, atomically for each element.
//!
//! One aligned element of 4 or 8 bytes takes a CPU atomic. Anything else takes the owner's guard, a spin lock, and
//! then runs at the speed of a vectorised loop. The two exclude each other as follows. Whoever takes the guard
//! *engages* it, and waits for the CPU atomics that were announced before. While it is engaged, single elements take
//! the guard too, and a long run of them disengages it.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use muster_base::bytes::copy;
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
        Ok(Self { method, kernel: op.packed_kernel(datatype)? })
    }

    #[inline(always)]
    pub fn compare_and_swap(datatype: &Datatype) -> Result<Self> {
        Ok(Self { method: Method::CompareAndSwap, kernel: REPLACE.packed_kernel(datatype)? })
    }

    /// Names an operation, or else compare-and-swap, and a type of element to another process.
    pub fn code(op: Option<&Op>, element: &Datatype) -> [u8; 2] {
        [op.and_then(Op::value).map_or(COMPARE_AND_SWAP, |value| value as u8), element.value().unwrap_or(0) as u8]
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

    /// # Safety
    /// That of [`Board::update_flat`].
    #[inline(always)]
    unsafe fn apply(self, Flat { operand, target, result, len }: Flat) {
        // SAFETY: the caller's promise.
        unsafe {
            let bytes = |start| std::slice::from_raw_parts(start, len);
            if let Some(result) = result {
                copy(target, result, len);
            }
            match self.method {
                Method::Read => {}
                Method::CompareAndSwap if bytes(target) != bytes(operand.add(len)) => {}
                Method::Replace | Method::CompareAndSwap => copy(operand, target, len),
                Method::Add | Method::Kernel => self.kernel.run(operand, target, target, len),
            }
        }
    }
}

/// An update in which all the data is contiguous and has `len` bytes.
#[derive(Clone, Copy)]
pub struct Flat {
    pub operand: *mut u8,
    pub target: *mut u8,
    pub result: Option<*mut u8>,
    pub len: usize,
}

macro_rules! word_update {
    ($name:ident, $atomic:ty, $word:ty) => {
        impl Update {
            /// # Safety
            /// That of [`Board::update_flat`], and the target is one aligned element.
            #[inline(always)]
            unsafe fn $name(self, Flat { operand, target, result, .. }: Flat) {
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

/// [`wait_for`], with the first attempt inline.
#[inline(always)]
fn insist(attempt: impl Fn() -> bool) {
    #[cold]
    fn again(attempt: impl Fn() -> bool) {
        wait_for(attempt);
    }
    if !attempt() {
        again(attempt);
    }
}

impl Board {
    /// Copies `target`, which is memory of the member at `seat`, to `result`, and then updates it. The operand is no
    /// longer than the target, except for compare-and-swap, and the result is no shorter.
    #[inline(never)]
    pub fn update(&self, seat: u32, update: Update, operand: Buffer, target: Buffer, result: Option<Buffer>) {
        let len = target.len();
        let flat = || {
            let result = result.map_or(Some(None), |result| result.contiguous().map(Some))?;
            Some(Flat { operand: operand.contiguous()?, target: target.contiguous()?, result, len })
        };
        match flat().filter(|_| operand.len() >= len || update.only_reads()) {
            // SAFETY: the buffers are that long.
            Some(flat) => unsafe { self.update_flat(seat, update, flat) },
            None => self.guarded(seat, false, || {
                result.inspect(|result| result.copy_from(target));
                match update.method {
                    Method::Read => {}
                    Method::Replace => target.copy_from(operand),
                    _ => update.kernel.apply(operand, target),
                }
            }),
        }
    }

    /// # Safety
    /// The pointers are valid for the length, which is a whole number of elements. The operand of a read need not be,
    /// and that of compare-and-swap is twice as long.
    #[inline(always)]
    pub unsafe fn update_flat(&self, seat: u32, update: Update, flat: Flat) {
        let is_word =
            matches!(flat.len, 4 | 8) && flat.len == update.width() && flat.target.addr() & (flat.len - 1) == 0;
        // SAFETY: the caller's promise, and the check above.
        unsafe {
            if is_word && let Some(errand) = self.announce(seat) {
                if flat.len == 4 {
                    update.apply_to_u32(flat)
                } else {
                    update.apply_to_u64(flat)
                }
                return errand.store(0, Release);
            }
            self.guarded(
                seat,
                is_word,
                #[inline(always)]
                || update.apply(flat),
            );
        }
    }

    /// Earns the right to one CPU atomic on a member's memory, which ends when the returned word is cleared.
    #[inline(always)]
    fn announce(&self, seat: u32) -> Option<&AtomicU32> {
        let (engaged, errand) = (&self.seat(seat).guard.0.engaged, &self.seat(self.own()).errand.0);
        if engaged.load(Relaxed) {
            return None;
        }
        // Another thread of this process may be on an errand.
        insist(|| errand.compare_exchange(0, seat + 1, SeqCst, Relaxed).is_ok());
        if engaged.load(SeqCst) {
            errand.store(0, Release);
            return None;
        }
        Some(errand)
    }

    #[cold]
    fn engage(&self, seat: u32) {
        self.seat(seat).guard.0.engaged.store(true, SeqCst);
        (0..self.seats()).for_each(|other| wait_for(|| self.seat(other).errand.0.load(SeqCst) != seat + 1));
    }

    #[inline(always)]
    fn guarded(&self, seat: u32, is_word: bool, work: impl FnOnce()) {
        let Guard { held, engaged, streak } = &self.seat(seat).guard.0;
        insist(|| !held.load(Relaxed) && !held.swap(true, Acquire));
        if !engaged.load(Relaxed) {
            self.engage(seat);
        }
        work();
        let singles = if is_word { streak.load(Relaxed) + 1 } else { 0 };
        streak.store(singles % STREAK, Relaxed);
        if singles == STREAK {
            engaged.store(false, Release);
        }
        held.store(false, Release);
    }
}
