//! The table of predefined datatypes.

use std::ffi::c_char;
use std::sync::OnceLock;

use half::f16;

use crate::Datatype;
use crate::bounds::Bounds;
use crate::layout::{Layout, Sequence};
use crate::op::kernels::{self, Kernels};
use crate::op::numbers::{LongDouble, Quad};

pub(crate) const FIRST_VALUE: i32 = 0x200;

pub(crate) struct Named {
    pub value: i32,
    pub name: &'static str,
    pub form: Form,
    pub kernels: Kernels,
    layout: &'static OnceLock<Layout>,
}

#[derive(Clone, Copy)]
pub(crate) enum Form {
    Basic(Scalar),
    /// A value and an index, laid out as a C struct.
    Pair(&'static Datatype, &'static Datatype),
    LowerMarker,
    UpperMarker,
}

/// A basic element: one number, or two if it is complex.
#[derive(Clone, Copy)]
pub(crate) struct Scalar {
    pub encoding: Encoding,
    pub parts: usize,
    /// The bytes of one number in memory, and in external32.
    pub width: usize,
    pub external: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Encoding {
    Signed,
    Unsigned,
    Ieee,
    LongDouble,
}

impl Form {
    const fn alignment(self) -> usize {
        match self {
            Self::Basic(Scalar { width, .. }) => width,
            Self::Pair(value, index) => {
                let (value, index) = (value.element.unwrap().form.alignment(), index.element.unwrap().form.alignment());
                if value > index { value } else { index }
            }
            Self::LowerMarker | Self::UpperMarker => 1,
        }
    }

    #[inline]
    pub const fn size(self) -> usize {
        let (first, _, second) = self.members();
        first + second
    }

    /// The size of the first member, and the offset and size of the second.
    #[inline]
    const fn members(self) -> (usize, usize, usize) {
        match self {
            Self::Basic(Scalar { width, parts, .. }) => (width * parts, width * parts, 0),
            Self::Pair(value, index) => (value.size, value.size.next_multiple_of(index.size), index.size),
            Self::LowerMarker | Self::UpperMarker => (0, 0, 0),
        }
    }
}

impl Named {
    const fn datatype(&'static self) -> Datatype {
        let (first, second_at, second) = self.form.members();
        let (size, extent) = (first + second, (second_at + second).next_multiple_of(self.form.alignment()));
        let contiguous_count = if size == extent { usize::MAX } else { (first == second_at) as usize };
        let extent = extent as isize;
        Datatype { size, extent, true_lower_bound: 0, contiguous_count, element: Some(self), derived: None }
    }

    pub fn bounds(&self) -> Bounds {
        let (_, second_at, second) = self.form.members();
        match self.form {
            Form::LowerMarker => Bounds { lower_marker: Some(0), ..Bounds::EMPTY },
            Form::UpperMarker => Bounds { upper_marker: Some(0), ..Bounds::EMPTY },
            form => Bounds {
                data: Some((0, (second_at + second) as isize)),
                padded_end: Some((second_at + second).next_multiple_of(form.alignment()) as isize),
                alignment: form.alignment() as isize,
                ..Bounds::EMPTY
            },
        }
    }

    pub fn layout(&self) -> &'static Layout {
        let (first, second_at, second) = self.form.members();
        self.layout.get_or_init(|| {
            let mut members = Sequence::default();
            members.push_run(0, first);
            members.push_run(second_at as isize, second);
            members.finish()
        })
    }
}

const fn basic<T>(encoding: Encoding, parts: usize, external: usize) -> Form {
    Form::Basic(Scalar { encoding, width: size_of::<T>(), parts, external })
}

/// A family of types: their form, and the operations that the standard defines on them.
macro_rules! family {
    (signed($t:ty, $external:expr)) => {
        (basic::<$t>(Encoding::Signed, 1, $external), kernels::integer::<$t>())
    };
    (unsigned($t:ty, $external:expr)) => {
        (basic::<$t>(Encoding::Unsigned, 1, $external), kernels::integer::<$t>())
    };
    (logical($t:ty)) => {
        (basic::<$t>(Encoding::Unsigned, 1, size_of::<$t>()), kernels::logical::<$t>())
    };
    (bits()) => {
        (basic::<u8>(Encoding::Unsigned, 1, 1), kernels::bitwise())
    };
    (opaque($t:ty, $external:expr)) => {
        (basic::<$t>(Encoding::Unsigned, 1, $external), Kernels::NONE)
    };
    (real($t:ty, $encoding:ident)) => {
        (basic::<$t>(Encoding::$encoding, 1, size_of::<$t>()), kernels::real::<$t>())
    };
    (complex($t:ty, $encoding:ident)) => {
        (basic::<$t>(Encoding::$encoding, 2, size_of::<$t>()), kernels::complex::<$t>())
    };
    (pair($value:ident: $v:ty, $index:ident: $i:ty)) => {
        (Form::Pair(&$value, &$index), kernels::located::<$v, $i>())
    };
    (complex_pair($member:ident)) => {
        (Form::Pair(&$member, &$member), Kernels::NONE)
    };
    (marker($form:ident)) => {
        (Form::$form, Kernels::NONE)
    };
}

macro_rules! named {
    (@name $item:ident) => { concat!("MPI_", stringify!($item)) };
    (@name $item:ident $name:literal) => { $name };
    ($($item:ident $(as $name:literal)? = $value:literal, $family:ident $arguments:tt;)+) => {
        pub(crate) mod types {
            use super::*;
            $(pub static $item: Datatype = {
                static LAYOUT: OnceLock<Layout> = OnceLock::new();
                static NAMED: Named = {
                    let (form, kernels) = family!($family $arguments);
                    Named { value: $value, name: named!(@name $item $($name)?), form, kernels, layout: &LAYOUT }
                };
                NAMED.datatype()
            };)+
        }

        pub(crate) static BY_VALUE: [Option<&Datatype>; 256] = {
            let mut table = [None; 256];
            $(table[($value - FIRST_VALUE) as usize] = Some(&types::$item);)+
            table
        };
    };
}

named! {
    AINT = 0x201, signed(i64, 8);
    COUNT = 0x202, signed(i64, 8);
    OFFSET = 0x203, signed(i64, 8);
    PACKED = 0x207, opaque(u8, 1);
    SHORT = 0x208, signed(i16, 2);
    INT = 0x209, signed(i32, 4);
    LONG = 0x20a, signed(i64, 4);
    LONG_LONG as "MPI_LONG_LONG_INT" = 0x20b, signed(i64, 8);
    UNSIGNED_SHORT = 0x20c, unsigned(u16, 2);
    UNSIGNED = 0x20d, unsigned(u32, 4);
    UNSIGNED_LONG = 0x20e, unsigned(u64, 4);
    UNSIGNED_LONG_LONG = 0x20f, unsigned(u64, 8);
    FLOAT = 0x210, real(f32, Ieee);
    C_FLOAT_COMPLEX as "MPI_C_COMPLEX" = 0x212, complex(f32, Ieee);
    CXX_FLOAT_COMPLEX = 0x213, complex(f32, Ieee);
    DOUBLE = 0x214, real(f64, Ieee);
    C_DOUBLE_COMPLEX = 0x216, complex(f64, Ieee);
    CXX_DOUBLE_COMPLEX = 0x217, complex(f64, Ieee);
    LOGICAL = 0x218, logical(u32);
    INTEGER = 0x219, signed(i32, 4);
    REAL = 0x21a, real(f32, Ieee);
    COMPLEX = 0x21b, complex(f32, Ieee);
    DOUBLE_PRECISION = 0x21c, real(f64, Ieee);
    DOUBLE_COMPLEX = 0x21d, complex(f64, Ieee);
    // The standard defines no operation on characters, but programs count on those of small integers.
    CHARACTER = 0x21e, unsigned(u8, 1);
    LONG_DOUBLE = 0x220, real(LongDouble, LongDouble);
    C_LONG_DOUBLE_COMPLEX = 0x224, complex(LongDouble, LongDouble);
    CXX_LONG_DOUBLE_COMPLEX = 0x225, complex(LongDouble, LongDouble);
    FLOAT_INT = 0x228, pair(FLOAT: f32, INT: i32);
    DOUBLE_INT = 0x229, pair(DOUBLE: f64, INT: i32);
    LONG_INT = 0x22a, pair(LONG: i64, INT: i32);
    TWO_INT as "MPI_2INT" = 0x22b, pair(INT: i32, INT: i32);
    SHORT_INT = 0x22c, pair(SHORT: i16, INT: i32);
    LONG_DOUBLE_INT = 0x22d, pair(LONG_DOUBLE: LongDouble, INT: i32);
    TWO_REAL as "MPI_2REAL" = 0x230, pair(REAL: f32, REAL: f32);
    TWO_DOUBLE_PRECISION as "MPI_2DOUBLE_PRECISION" = 0x231, pair(DOUBLE_PRECISION: f64, DOUBLE_PRECISION: f64);
    TWO_INTEGER as "MPI_2INTEGER" = 0x232, pair(INTEGER: i32, INTEGER: i32);
    C_BOOL = 0x238, logical(u8);
    CXX_BOOL = 0x239, logical(u8);
    WCHAR = 0x23c, opaque(u32, 2);
    INT8_T = 0x240, signed(i8, 1);
    UINT8_T = 0x241, unsigned(u8, 1);
    CHAR = 0x243, signed(c_char, 1);
    SIGNED_CHAR = 0x244, signed(i8, 1);
    UNSIGNED_CHAR = 0x245, unsigned(u8, 1);
    BYTE = 0x247, bits();
    INT16_T = 0x248, signed(i16, 2);
    UINT16_T = 0x249, unsigned(u16, 2);
    INT32_T = 0x250, signed(i32, 4);
    UINT32_T = 0x251, unsigned(u32, 4);
    INT64_T = 0x258, signed(i64, 8);
    UINT64_T = 0x259, unsigned(u64, 8);
    LOGICAL1 = 0x2c0, logical(u8);
    INTEGER1 = 0x2c1, signed(i8, 1);
    LOGICAL2 = 0x2c8, logical(u16);
    INTEGER2 = 0x2c9, signed(i16, 2);
    REAL2 = 0x2ca, real(f16, Ieee);
    LOGICAL4 = 0x2d0, logical(u32);
    INTEGER4 = 0x2d1, signed(i32, 4);
    REAL4 = 0x2d2, real(f32, Ieee);
    COMPLEX4 = 0x2d3, complex(f16, Ieee);
    LOGICAL8 = 0x2d8, logical(u64);
    INTEGER8 = 0x2d9, signed(i64, 8);
    REAL8 = 0x2da, real(f64, Ieee);
    COMPLEX8 = 0x2db, complex(f32, Ieee);
    LOGICAL16 = 0x2e0, logical(u128);
    INTEGER16 = 0x2e1, signed(i128, 16);
    REAL16 = 0x2e2, real(Quad, Ieee);
    COMPLEX16 = 0x2e3, complex(f64, Ieee);
    COMPLEX32 = 0x2eb, complex(Quad, Ieee);

    // Only MPICH's or Open MPI's ABI has these. They take values that the standard leaves free.
    LB = 0x2f0, marker(LowerMarker);
    UB = 0x2f1, marker(UpperMarker);
    TWO_COMPLEX as "MPI_2COMPLEX" = 0x2f2, complex_pair(COMPLEX);
    TWO_DOUBLE_COMPLEX as "MPI_2DOUBLE_COMPLEX" = 0x2f3, complex_pair(DOUBLE_COMPLEX);
    SHORT_FLOAT as "MPIX_SHORT_FLOAT" = 0x2f4, real(f16, Ieee);
    C_SHORT_FLOAT_COMPLEX as "MPIX_C_SHORT_FLOAT_COMPLEX" = 0x2f5, complex(f16, Ieee);
    CXX_SHORT_FLOAT_COMPLEX as "MPIX_CXX_SHORT_FLOAT_COMPLEX" = 0x2f6, complex(f16, Ieee);
}
