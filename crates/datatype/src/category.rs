//! The standard's categories of predefined types, as far as one-sided atomics need them.

use crate::Datatype;
use crate::op::Code;

impl Datatype {
    #[inline]
    fn takes(&self, code: Code) -> bool {
        self.element.is_some_and(|element| element.kernels.get(code, 1).is_some())
    }

    /// Whether it consists of integers.
    #[inline]
    pub fn is_integer(&self) -> bool {
        self.takes(Code::Sum) && self.takes(Code::BitOr)
    }

    /// Whether it consists of integers, truth values or bytes, which are equal only if their bits are.
    #[inline]
    pub fn is_exact(&self) -> bool {
        self.takes(Code::BitOr) || self.takes(Code::Or)
    }
}
