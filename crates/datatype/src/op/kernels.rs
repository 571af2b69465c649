//! One vectorised loop, and the predefined operations that it is instantiated with.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use muster_base::bytes;

use super::Code;
use super::numbers::{Complex, Integer, Number, Real};
use crate::simd::vectorised;

pub(super) type Loop = unsafe fn(*const u8, *const u8, *mut u8, usize);

/// A predefined operation on one type of element.
#[derive(Clone, Copy, Debug)]
pub struct Kernel {
    run: Loop,
    width: usize,
}

impl Kernel {
    /// The bytes of one element.
    #[inline]
    pub fn width(self) -> usize {
        self.width
    }

    /// Computes `out = left op right` over `bytes`, a multiple of the width, at any alignment.
    ///
    /// # Safety
    /// All three are valid for `bytes`. `out` is equal to, or disjoint from, each of the others.
    #[inline]
    pub unsafe fn run(self, left: *const u8, right: *const u8, out: *mut u8, bytes: usize) {
        // SAFETY: passed on.
        unsafe { (self.run)(left, right, out, bytes) }
    }
}

/// The loops of one predefined datatype, by operation.
#[derive(Clone, Copy)]
pub(crate) struct Kernels {
    packed: [Option<Loop>; Code::Keep as usize + 1],
    /// `MINLOC` and `MAXLOC` on pairs in memory. These take a count, not bytes.
    padded: Option<[Loop; 2]>,
}

impl Kernels {
    /// Only the two operations that every type has.
    pub const NONE: Self = {
        let mut loops: [Option<Loop>; _] = [None; _];
        // SAFETY: the contract of `Kernel::run`.
        loops[Code::Replace as usize] = Some(|left, _, out, bytes| unsafe { bytes::copy(left, out, bytes) });
        loops[Code::Keep as usize] = Some(|_, right, out, bytes| {
            if right != out {
                // SAFETY: the contract of `Kernel::run`.
                unsafe { bytes::copy(right, out, bytes) }
            }
        });
        Self { packed: loops, padded: None }
    };

    #[inline]
    pub fn get(&self, code: Code, width: usize) -> Option<Kernel> {
        self.packed[code as usize].filter(|_| width > 0).map(|run| Kernel { run, width })
    }

    #[inline]
    pub(super) fn padded(&self, code: Code) -> Option<Loop> {
        self.padded.map(|loops| loops[usize::from(code == Code::MaxLocation)])
    }

    const fn with<R: Rule>(mut self) -> Self {
        self.packed[R::CODE as usize] = Some(fold::<R>);
        self
    }

    const fn with_logic<T: Integer>(self) -> Self {
        self.with::<And<T>>().with::<Or<T>>().with::<Xor<T>>()
    }
}

pub(crate) const fn bitwise() -> Kernels {
    Kernels::NONE.with::<BitAnd<u8>>().with::<BitOr<u8>>().with::<BitXor<u8>>()
}

pub(crate) const fn logical<T: Integer>() -> Kernels {
    Kernels::NONE.with_logic::<T>()
}

/// Only the ordering depends on the sign, so signed types share the other loops.
pub(crate) const fn integer<T: Integer>() -> Kernels {
    let unsigned = bitwise().with_logic::<T::Unsigned>().with::<Sum<T::Unsigned>>().with::<Product<T::Unsigned>>();
    unsigned.with::<Min<T>>().with::<Max<T>>()
}

pub(crate) const fn real<T: Real>() -> Kernels {
    Kernels::NONE.with::<Sum<T>>().with::<Product<T>>().with::<Min<T>>().with::<Max<T>>()
}

pub(crate) const fn complex<T: Real>() -> Kernels {
    Kernels::NONE.with::<Sum<T>>().with::<Product<Complex<T>>>()
}

pub(crate) const fn located<V: Copy + PartialOrd, I: Copy + PartialOrd>() -> Kernels {
    let padded: [Loop; 2] = [fold_padded::<V, I, MinLocation<V, I>>, fold_padded::<V, I, MaxLocation<V, I>>];
    Kernels { padded: Some(padded), ..Kernels::NONE.with::<MinLocation<V, I>>().with::<MaxLocation<V, I>>() }
}

trait Rule {
    const CODE: Code;
    type Item: Copy;
    fn combine(left: Self::Item, right: Self::Item) -> Self::Item;
}

macro_rules! rules {
    ($($code:ident<$($t:ident),+> on $item:ty, where ($($bounds:tt)+) |$left:ident, $right:ident| $result:expr;)+) => {$(
        struct $code<$($t),+>(PhantomData<($($t,)+)>);

        impl<$($t),+> Rule for $code<$($t),+> where $($bounds)+ {
            const CODE: Code = Code::$code;
            type Item = $item;

            #[inline(always)]
            fn combine($left: $item, $right: $item) -> $item {
                $result
            }
        }
    )+};
}

rules! {
    Sum<T> on T, where (T: Number) |a, b| a.plus(b);
    Product<T> on T, where (T: Number) |a, b| a.times(b);
    Min<T> on T, where (T: Copy + PartialOrd) |a, b| if a < b { a } else { b };
    Max<T> on T, where (T: Copy + PartialOrd) |a, b| if a > b { a } else { b };
    BitAnd<T> on T, where (T: Integer) |a, b| a & b;
    BitOr<T> on T, where (T: Integer) |a, b| a | b;
    BitXor<T> on T, where (T: Integer) |a, b| a ^ b;
    And<T> on T, where (T: Integer) |a, b| T::from(a.is_true() & b.is_true());
    Or<T> on T, where (T: Integer) |a, b| T::from(a.is_true() | b.is_true());
    Xor<T> on T, where (T: Integer) |a, b| T::from(a.is_true() ^ b.is_true());
    MinLocation<V, I> on Located<V, I>, where (V: Copy + PartialOrd, I: Copy + PartialOrd) |a, b| a.best(b, V::lt);
    MaxLocation<V, I> on Located<V, I>, where (V: Copy + PartialOrd, I: Copy + PartialOrd) |a, b| a.best(b, V::gt);
}

/// A pair type as it is packed.
#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Located<V, I>(V, I);

impl<V: Copy + PartialOrd, I: Copy + PartialOrd> Located<V, I> {
    /// The pair with the better value, or with the lower index if the values are equal.
    #[inline(always)]
    fn best(self, other: Self, better: impl Fn(&V, &V) -> bool) -> Self {
        let (Self(a, i), Self(b, j)) = (self, other);
        if better(&a, &b) | ((a == b) & (i < j)) { self } else { other }
    }
}

/// The loop for pairs as they lie in memory, where their padding is neither read nor written.
///
/// # Safety
/// That of [`Kernel::run`], for the members of `count` pairs.
unsafe fn fold_padded<V, I, R>(left: *const u8, right: *const u8, out: *mut u8, count: usize)
where
    R: Rule<Item = Located<V, I>>,
{
    let index_at = size_of::<V>().next_multiple_of(align_of::<I>());
    for at in (0..count).map(|pair| pair * size_of::<(V, I)>()) {
        // SAFETY: these are the members' offsets in a C struct.
        unsafe {
            let read = |pairs: *const u8| {
                Located(
                    pairs.add(at).cast::<V>().read_unaligned(),
                    pairs.add(at + index_at).cast::<I>().read_unaligned(),
                )
            };
            let Located(value, index) = R::combine(read(left), read(right));
            out.add(at).cast::<V>().write_unaligned(value);
            out.add(at + index_at).cast::<I>().write_unaligned(index);
        }
    }
}

const VECTOR: usize = 32;

/// # Safety
/// That of [`Kernel::run`].
unsafe fn fold<R: Rule>(left: *const u8, right: *const u8, out: *mut u8, bytes: usize) {
    let width = size_of::<R::Item>();
    if bytes < VECTOR || align_of::<R::Item>() > 8 || !width.is_power_of_two() || width > VECTOR {
        // SAFETY: passed on.
        return unsafe { elements::<R>(left, right, out, bytes / width) };
    }
    vectorised(
        #[inline(always)]
        // SAFETY: every block lies inside the `bytes` of all three.
        move || unsafe {
            // The ends overlap the middle, which is aligned, since a store that crosses a cache line costs two. They
            // are computed first, while the inputs are intact.
            let (head, tail) = (block::<R, VECTOR>(left, right, 0), block::<R, VECTOR>(left, right, bytes - VECTOR));
            let mut at = VECTOR - (out.addr() % VECTOR) / width * width;
            while at + 4 * VECTOR < bytes {
                out.add(at).cast::<Block<{ 4 * VECTOR }>>().write(block::<R, _>(left, right, at));
                at += 4 * VECTOR;
            }
            while at + VECTOR < bytes {
                out.add(at).cast::<Block<VECTOR>>().write(block::<R, _>(left, right, at));
                at += VECTOR;
            }
            out.cast::<Block<VECTOR>>().write(head);
            out.add(bytes - VECTOR).cast::<Block<VECTOR>>().write(tail);
        },
    );
}

type Block<const BYTES: usize> = MaybeUninit<[u8; BYTES]>;

/// The result for `BYTES` bytes at `at`. Computed straight into `out`, it would be vectorised only when that is neither input.
#[inline(always)]
unsafe fn block<R: Rule, const BYTES: usize>(left: *const u8, right: *const u8, at: usize) -> Block<BYTES> {
    let mut result = Block::uninit();
    // SAFETY: the caller's inputs have these bytes.
    unsafe { elements::<R>(left.add(at), right.add(at), result.as_mut_ptr().cast(), BYTES / size_of::<R::Item>()) };
    result
}

#[inline(always)]
unsafe fn elements<R: Rule>(left: *const u8, right: *const u8, out: *mut u8, count: usize) {
    let (left, right, out) = (left.cast::<R::Item>(), right.cast::<R::Item>(), out.cast::<R::Item>());
    for i in 0..count {
        // SAFETY: the caller's three arrays have `count` elements.
        unsafe { out.add(i).write_unaligned(R::combine(left.add(i).read_unaligned(), right.add(i).read_unaligned())) }
    }
}
