//! The arithmetic of every element type, including the two wide floats that stable Rust lacks.

use std::cmp::Ordering;
use std::ops::{BitAnd, BitOr, BitXor};

use half::f16;

pub(crate) trait Number: Copy {
    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
}

pub(crate) trait Integer:
    Number + Ord + From<bool> + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self>
{
    type Unsigned: Integer;

    #[inline(always)]
    fn is_true(self) -> bool {
        self != Self::from(false)
    }
}

pub(crate) trait Real: Number + PartialOrd {
    fn negated(self) -> Self;
}

macro_rules! number {
    ($t:ty, $plus:expr, $times:expr) => {
        impl Number for $t {
            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                $plus(self, other)
            }

            #[inline(always)]
            fn times(self, other: Self) -> Self {
                $times(self, other)
            }
        }
    };
}

macro_rules! integers {
    ($($unsigned:ty: $($t:ty),+;)+) => {$($(
        number!($t, <$t>::wrapping_add, <$t>::wrapping_mul);
        impl Integer for $t {
            type Unsigned = $unsigned;
        }
    )+)+};
}

integers! { u8: u8, i8; u16: u16, i16; u32: u32, i32; u64: u64, i64; u128: u128, i128; }

macro_rules! reals {
    ($($t:ty),+) => {$(
        number!($t, std::ops::Add::add, std::ops::Mul::mul);
        impl Real for $t {
            #[inline(always)]
            fn negated(self) -> Self {
                -self
            }
        }
    )+};
}

reals!(f16, f32, f64);

#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Complex<T>(T, T);

impl<T: Real> Number for Complex<T> {
    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        Self(self.0.plus(other.0), self.1.plus(other.1))
    }

    #[inline(always)]
    fn times(self, other: Self) -> Self {
        let (Self(a, b), Self(c, d)) = (self, other);
        Self(a.times(c).plus(b.times(d).negated()), a.times(d).plus(b.times(c)))
    }
}

/// IEEE binary128.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Quad(pub u128);

const SIGN: u128 = 1 << 127;
const INFINITY: u128 = 0x7fff << 112;

// The C compiler's own routines. Their arguments cannot be declared: Rust has no stable type for them.
unsafe extern "C" {
    fn __addtf3();
    fn __multf3();
}

impl Quad {
    fn call(routine: unsafe extern "C" fn(), a: Self, b: Self) -> Self {
        #[cfg(target_arch = "aarch64")]
        use std::arch::aarch64::uint64x2_t as Register;
        #[cfg(target_arch = "x86_64")]
        use std::arch::x86_64::__m128i as Register;
        use std::mem::transmute;
        #[allow(improper_ctypes_definitions)]
        type Routine = extern "C" fn(Register, Register) -> Register;
        // SAFETY: both calling conventions pass a binary128 as they do a 16-byte vector, and any bits are valid.
        unsafe {
            let [a, b] = transmute::<[Self; 2], [Register; 2]>([a, b]);
            transmute::<Register, Self>(transmute::<unsafe extern "C" fn(), Routine>(routine)(a, b))
        }
    }

    /// An integer that orders as the number does, unless that is not a number.
    fn rank(self) -> Option<i128> {
        let magnitude = self.0 & !SIGN;
        (magnitude <= INFINITY).then(|| if self.0 & SIGN == 0 { magnitude as i128 } else { -(magnitude as i128) })
    }
}

number!(Quad, |a, b| Quad::call(__addtf3, a, b), |a, b| Quad::call(__multf3, a, b));

impl Real for Quad {
    fn negated(self) -> Self {
        Self(self.0 ^ SIGN)
    }
}

impl PartialEq for Quad {
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl PartialOrd for Quad {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.rank()?.cmp(&other.rank()?))
    }
}

#[cfg(not(target_arch = "x86_64"))]
pub(crate) use Quad as LongDouble;
#[cfg(not(target_arch = "x86_64"))]
impl LongDouble {
    pub fn from_bits(bits: u128) -> Self {
        Self(bits)
    }

    pub fn to_bits(self) -> u128 {
        self.0
    }
}

#[cfg(target_arch = "x86_64")]
pub(crate) use x87::LongDouble;

#[cfg(target_arch = "x86_64")]
mod x87 {
    use super::{INFINITY, Number, Ordering, Quad, Real, SIGN};

    /// The significand, with its leading one explicit, then the exponent and the sign. The padding is left alone: reading
    /// it right after the processor has stored the ten bytes would stall.
    #[derive(Clone, Copy)]
    #[repr(C, align(16))]
    pub(crate) struct LongDouble(u64, u16);

    impl LongDouble {
        pub fn from_bits(bits: u128) -> Self {
            Self(bits as u64, (bits >> 64) as u16)
        }

        pub fn to_bits(self) -> u128 {
            u128::from(self.1) << 64 | u128::from(self.0)
        }
    }

    const LEADING_ONE: u128 = 1 << 63;
    /// The bits of fraction that binary128 has more.
    const EXTRA: u32 = 49;

    macro_rules! x87 {
        ($instruction:literal) => {
            |mut a: LongDouble, b: LongDouble| {
                // SAFETY: reads two locals and writes one, and leaves the register stack empty.
                unsafe {
                    std::arch::asm!(
                        "fld tbyte ptr [{a}]", "fld tbyte ptr [{b}]", $instruction, "fstp tbyte ptr [{a}]",
                        a = in(reg) &raw mut a, b = in(reg) &raw const b,
                        out("st(0)") _, out("st(1)") _, out("st(2)") _, out("st(3)") _,
                        out("st(4)") _, out("st(5)") _, out("st(6)") _, out("st(7)") _,
                        options(nostack),
                    );
                }
                a
            }
        };
    }

    number!(LongDouble, x87!("faddp st(1), st"), x87!("fmulp st(1), st"));

    impl Real for LongDouble {
        fn negated(self) -> Self {
            Self(self.0, self.1 ^ 1 << 15)
        }
    }

    impl From<LongDouble> for Quad {
        fn from(number: LongDouble) -> Self {
            let bits = number.to_bits();
            Self((bits >> 64) << 112 | (bits & (LEADING_ONE - 1)) << EXTRA)
        }
    }

    /// Rounds to nearest, ties to even.
    impl From<Quad> for LongDouble {
        fn from(Quad(bits): Quad) -> Self {
            let magnitude = bits & !SIGN;
            let rounded = if magnitude > INFINITY {
                magnitude >> EXTRA | LEADING_ONE >> 1
            } else {
                (magnitude + (1 << (EXTRA - 1)) - 1 + (magnitude >> EXTRA & 1)) >> EXTRA
            };
            let exponent = rounded >> 63;
            let leading = if exponent > 0 { LEADING_ONE } else { 0 };
            Self::from_bits((bits >> 127) << 79 | exponent << 64 | leading | rounded & (LEADING_ONE - 1))
        }
    }

    impl PartialEq for LongDouble {
        fn eq(&self, other: &Self) -> bool {
            Quad::from(*self) == Quad::from(*other)
        }
    }

    impl PartialOrd for LongDouble {
        fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
            Quad::from(*self).partial_cmp(&Quad::from(*other))
        }
    }
}
