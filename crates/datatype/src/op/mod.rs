//! Reduction operations, and applying them to buffers.

pub(crate) mod kernels;
pub(crate) mod numbers;

use std::fmt;
use std::mem::MaybeUninit;
use std::sync::Arc;

use muster_base::{Result, error};

use crate::buffer::STAGE;
use crate::{BYTE, Buffer, Datatype, UINT8_T};
pub use kernels::Kernel;

/// A predefined operation or a user's function.
#[derive(Clone)]
pub struct Op(Definition);

#[derive(Clone)]
enum Definition {
    Predefined { code: Code, value: i32, name: &'static str, bytes_are_numbers: bool },
    User { function: Arc<UserFunction>, commutative: bool },
}

type UserFunction = dyn Fn(Buffer, Buffer) + Send + Sync;

macro_rules! ops {
    ($($item:ident = $value:literal, $code:ident;)+) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub(crate) enum Code {
            $($code,)+
        }

        pub(crate) mod ops {
            use super::{Code, Definition, Op};
            $(pub static $item: Op =
                Op(Definition::Predefined { code: Code::$code, value: $value, name: concat!("MPI_", stringify!($item)), bytes_are_numbers: false });)+
        }

        impl Op {
            /// The predefined operation with this value in the standard ABI.
            #[inline]
            pub fn predefined(value: i32) -> Option<&'static Self> {
                match value {
                    $($value => Some(&ops::$item),)+
                    _ => None,
                }
            }
        }
    };
}

ops! {
    SUM = 0x21, Sum;
    MIN = 0x22, Min;
    MAX = 0x23, Max;
    PROD = 0x24, Product;
    BAND = 0x28, BitAnd;
    BOR = 0x29, BitOr;
    BXOR = 0x2a, BitXor;
    LAND = 0x30, And;
    LOR = 0x31, Or;
    LXOR = 0x32, Xor;
    MINLOC = 0x38, MinLocation;
    MAXLOC = 0x39, MaxLocation;
    REPLACE = 0x3c, Replace;
    NO_OP = 0x3d, Keep;
}

impl Op {
    /// `function(left, right)` must store `left op right` in `right`. Both have the same count and datatype.
    pub fn user(commutative: bool, function: impl Fn(Buffer, Buffer) + Send + Sync + 'static) -> Self {
        Self(Definition::User { function: Arc::new(function), commutative })
    }

    /// The same operation, but taking `BYTE` as an unsigned integer, as Open MPI does against the standard.
    pub fn with_bytes_as_numbers(mut self) -> Self {
        if let Definition::Predefined { bytes_are_numbers, .. } = &mut self.0 {
            *bytes_are_numbers = true;
        }
        self
    }

    /// The standard ABI's value, if the operation is predefined.
    #[inline]
    pub fn value(&self) -> Option<i32> {
        match self.0 {
            Definition::Predefined { value, .. } => Some(value),
            Definition::User { .. } => None,
        }
    }

    #[inline]
    pub fn is_commutative(&self) -> bool {
        match self.0 {
            Definition::Predefined { code, .. } => !matches!(code, Code::Replace | Code::Keep),
            Definition::User { commutative, .. } => commutative,
        }
    }

    /// Binds the operation to the datatype of a reduction. A predefined operation takes any type that consists of one
    /// of its predefined types.
    #[inline]
    pub fn reducer<'a>(&'a self, datatype: &'a Datatype) -> Result<Reducer<'a>> {
        let gap_free = datatype.is_contiguous(usize::MAX);
        let method = match &self.0 {
            Definition::Predefined { code: Code::Replace | Code::Keep, .. } => {
                return Err(error!(Op, "{self} is only for one-sided accumulate calls"));
            }
            Definition::Predefined { code, .. } => {
                let kernel = self.packed_kernel(datatype)?;
                let padded = datatype.named().filter(|_| !gap_free).and_then(|pair| pair.kernels.padded(*code));
                padded.map_or(Method::Kernel(kernel), Method::PaddedPairs)
            }
            Definition::User { function, .. } => Method::User(&**function),
        };
        Ok(Reducer { method, commutative: self.is_commutative(), gap_free })
    }

    /// The kernel for the *packed* bytes of a datatype, as one-sided accumulation needs it: left is the origin, right is
    /// the target, and `REPLACE` and `NO_OP` count. Its width is any pair's size, so need not be a power of two.
    #[inline]
    pub fn packed_kernel(&self, datatype: &Datatype) -> Result<Kernel> {
        let Definition::Predefined { code, bytes_are_numbers, .. } = self.0 else {
            return Err(error!(Op, "one-sided calls take only predefined operations"));
        };
        let kernel_of =
            |datatype: &Datatype| datatype.element.and_then(|named| named.kernels.get(code, named.form.size()));
        let as_numbers = || kernel_of(&UINT8_T).filter(|_| bytes_are_numbers && *datatype == BYTE);
        kernel_of(datatype).or_else(as_numbers).ok_or_else(|| error!(Op, "{self} is not defined on {datatype}"))
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.0 {
            Definition::Predefined { name, .. } => name,
            Definition::User { .. } => "a user-defined operation",
        })
    }
}

impl fmt::Debug for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// An operation bound to a datatype on which it is defined.
#[derive(Clone, Copy)]
pub struct Reducer<'a> {
    method: Method<'a>,
    commutative: bool,
    gap_free: bool,
}

#[derive(Clone, Copy)]
enum Method<'a> {
    Kernel(Kernel),
    PaddedPairs(kernels::Loop),
    User(&'a UserFunction),
}

impl Reducer<'_> {
    #[inline]
    pub fn is_commutative(self) -> bool {
        self.commutative
    }

    /// The kernel, if the operation is predefined and the data has no gaps. Its width is a power of two up to 64.
    #[inline]
    pub fn kernel(self) -> Option<Kernel> {
        match self.method {
            Method::Kernel(kernel) if self.gap_free && kernel.width().is_power_of_two() => Some(kernel),
            _ => None,
        }
    }

    /// Stores `left op right` in `right`. Both hold the same count of the reducer's datatype.
    #[inline]
    pub fn apply(self, left: Buffer, right: Buffer) {
        match self.method {
            Method::Kernel(kernel) => kernel.apply(left, right),
            // SAFETY: both buffers hold that many pairs.
            Method::PaddedPairs(run) => unsafe {
                run(left.base(), right.base(), right.base(), left.count().min(right.count()))
            },
            Method::User(function) if right.count() > 0 => function(left, right),
            Method::User(_) => {}
        }
    }
}

impl Kernel {
    /// Stores `left op right` in the first packed bytes of `right`. The two may have different layouts.
    #[inline]
    pub fn apply(self, left: Buffer, right: Buffer) {
        assert!(left.len() <= right.len(), "a reduction reaches past the end of its buffer");
        match (left.contiguous(), right.contiguous()) {
            // SAFETY: a contiguous buffer is valid for its length.
            (Some(from), Some(to)) => unsafe { self.run(from, to, to, left.len()) },
            _ => self.apply_staged(left, right),
        }
    }

    fn apply_staged(self, left: Buffer, right: Buffer) {
        let [mut left_stage, mut right_stage] = [[MaybeUninit::uninit(); STAGE]; 2];
        let piece = STAGE - STAGE % self.width();
        for offset in (0..left.len()).step_by(piece) {
            let len = piece.min(left.len() - offset);
            let from = left.pack_uninit(offset, &mut left_stage[..len]).as_ptr();
            let result = right.pack_uninit(offset, &mut right_stage[..len]);
            let to = result.as_mut_ptr();
            // SAFETY: both stages hold `len` bytes.
            unsafe { self.run(from, to, to, len) };
            right.unpack(offset, result);
        }
    }
}
