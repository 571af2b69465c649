//! Fortran's kinds, as gfortran selects them.

use crate::named::types::*;
use crate::{Constructor, Datatype};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeClass {
    Integer,
    Real,
    Complex,
}

static INTEGERS: [&Datatype; 5] = [&INTEGER1, &INTEGER2, &INTEGER4, &INTEGER8, &INTEGER16];

impl Datatype {
    /// Whether one of the three Fortran constructors made it. Such a type counts as predefined, but has no name.
    pub fn is_fortran_kind(&self) -> bool {
        self.constructor().is_some_and(|constructor| constructor.fortran_kind().is_some())
    }

    /// The size-specific Fortran type of this class and size.
    pub fn of_size(class: TypeClass, size: usize) -> Option<&'static Self> {
        let candidates: &[&'static Self] = match class {
            TypeClass::Integer => &INTEGERS,
            TypeClass::Real => &[&REAL2, &REAL4, &REAL8, &REAL16],
            TypeClass::Complex => &[&COMPLEX4, &COMPLEX8, &COMPLEX16, &COMPLEX32],
        };
        candidates.iter().copied().find(|candidate| candidate.size == size)
    }
}

impl Constructor {
    /// For the three Fortran constructors, the predefined type that has the selected kind, if any has.
    pub(crate) fn fortran_kind(&self) -> Option<&'static Datatype> {
        match *self {
            Self::F90Real { precision, range } => Some(real_kind(precision, range)?.0),
            Self::F90Complex { precision, range } => Some(real_kind(precision, range)?.1),
            Self::F90Integer { range } => Some(INTEGERS[[2, 4, 9, 18, 38].iter().position(|&most| range <= most)?]),
            _ => None,
        }
    }
}

/// The real type and the complex one.
fn real_kind(precision: Option<i32>, range: Option<i32>) -> Option<(&'static Datatype, &'static Datatype)> {
    Some(match (precision.unwrap_or(0), range.unwrap_or(0)) {
        (..=6, ..=37) => (&REAL4, &COMPLEX8),
        (..=15, ..=307) => (&REAL8, &COMPLEX16),
        (..=18, ..=4931) => (&LONG_DOUBLE, &C_LONG_DOUBLE_COMPLEX),
        (..=33, ..=4931) => (&REAL16, &COMPLEX32),
        _ => return None,
    })
}
