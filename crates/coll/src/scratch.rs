//! Temporary memory. It is reused from call to call, because faulting in a fresh page costs more than filling it.

use std::cell::RefCell;
use std::mem::{MaybeUninit, take};

use muster_base::param::coll::SCRATCH_KEPT;
use muster_datatype::Buffer;

use crate::blocks::{Blocks, Even};

const LINE: usize = 64;

#[repr(align(64))]
struct Line(#[expect(dead_code, reason = "reached through pointers")] MaybeUninit<[u8; LINE]>);

/// Only the capacity is used.
type Memory = Vec<Line>;

thread_local! {
    static KEPT: RefCell<Vec<Memory>> = const { RefCell::new(Vec::new()) };
}

/// Holds no memory until it is asked for some. Every request gives up what the last one returned.
#[derive(Default)]
pub(crate) struct Scratch(Memory);

impl Scratch {
    fn reserve(&mut self, bytes: usize) -> *mut u8 {
        let lines = bytes.div_ceil(LINE);
        if self.0.capacity() == 0 && lines > 0 {
            self.0 = KEPT.try_with(|kept| kept.borrow_mut().pop()).ok().flatten().unwrap_or_default();
        }
        if self.0.capacity() < lines {
            self.0 = Memory::with_capacity(lines);
        }
        self.0.as_mut_ptr().cast()
    }

    pub fn bytes(&mut self, len: usize) -> Buffer<'_> {
        // SAFETY: the memory is reserved for as long as `self` is borrowed.
        unsafe { Buffer::bytes(self.reserve(len), len) }
    }

    /// Packed blocks of `each` bytes.
    pub fn even(&mut self, blocks: u32, each: usize) -> Even<'_> {
        Even { whole: self.bytes(blocks as usize * each), each }
    }

    /// A buffer with the layout of `model`, as a user's operation expects it.
    pub fn like<'a>(&'a mut self, model: Buffer<'a>) -> Buffer<'a> {
        self.several_like(model, 1)(0)
    }

    #[inline]
    pub fn several_like<'a>(&'a mut self, model: Buffer<'a>, number: u32) -> impl Blocks<'a> {
        let (start, stride) = if number == 0 { (0, 0) } else { span(model) };
        let first = if number == 0 { model.base() } else { self.reserve(stride * number as usize) };
        move |index: u32| {
            assert!(index < number);
            let base = first.wrapping_add(index as usize * stride).wrapping_offset(-start);
            // SAFETY: the layout lies within `stride` bytes, which are reserved for as long as `self` is borrowed.
            unsafe { Buffer::new(base, model.count(), model.datatype()) }
        }
    }

    /// `data` as plain bytes if it has no gaps; else as many bytes of scratch, and `true`.
    pub fn unless_contiguous<'a>(&'a mut self, data: Buffer<'a>) -> (Buffer<'a>, bool) {
        match data.contiguous() {
            // SAFETY: these are the bytes of `data`.
            Some(start) => (unsafe { Buffer::bytes(start, data.len()) }, false),
            None => (self.bytes(data.len()), true),
        }
    }

    fn release(&mut self) {
        let memory = take(&mut self.0);
        // A thread that is ending has no next call.
        _ = KEPT.try_with(|kept| {
            let kept = &mut *kept.borrow_mut();
            let lines = kept.iter().map(Vec::capacity).sum::<usize>() + memory.capacity();
            if lines * LINE <= SCRATCH_KEPT.get() && kept.len() < 8 {
                kept.push(memory);
            }
        });
    }
}

impl Drop for Scratch {
    #[inline]
    fn drop(&mut self) {
        if self.0.capacity() > 0 {
            self.release();
        }
    }
}

/// The offset and length of the whole cache lines that hold `buffer`. That includes the padding at the end of its
/// elements, since a user's operation may assign whole C structures.
fn span(buffer: Buffer) -> (isize, usize) {
    let datatype = buffer.datatype();
    let Some(last) = buffer.count().checked_sub(1) else { return (0, 0) };
    let reach = last as isize * datatype.extent();
    let start = datatype.true_lower_bound() + reach.min(0);
    let end = datatype.true_lower_bound() + datatype.true_extent().max(datatype.extent()) + reach.max(0);
    let start = start - start.rem_euclid(LINE as isize);
    (start, ((end - start) as usize).next_multiple_of(LINE))
}
