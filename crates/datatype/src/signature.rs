//! The type signature: the sequence of basic elements, without their places.

use crate::Datatype;
use crate::named::{Form, Scalar};

/// What one item of a type holds.
#[derive(Clone, Copy, Default)]
pub(crate) struct Totals {
    pub elements: usize,
    pub external_size: usize,
}

impl Totals {
    /// Neither total exceeds the size, so neither overflows.
    pub fn of<'a>(parts: impl Iterator<Item = (usize, &'a Datatype)>) -> Self {
        parts.fold(Self::default(), |sum, (count, part)| {
            let Self { elements, external_size } = part.totals();
            Self { elements: sum.elements + count * elements, external_size: sum.external_size + count * external_size }
        })
    }
}

impl Datatype {
    /// The number of basic elements in the first `bytes` packed bytes of an array of this type, or `None` if those end
    /// inside an element.
    pub fn elements_in(&self, bytes: usize) -> Option<usize> {
        self.remeasure(bytes, Self::size, |datatype| datatype.totals().elements)
    }

    /// The packed size of the first `elements` basic elements, or `None` if there are none or it overflows.
    pub fn size_of_elements(&self, elements: usize) -> Option<usize> {
        self.remeasure(elements, |datatype| datatype.totals().elements, Self::size)
    }

    /// The size of one item in the external32 representation.
    pub fn external_size(&self) -> usize {
        self.totals().external_size
    }

    fn remeasure(&self, amount: usize, from: fn(&Self) -> usize, to: fn(&Self) -> usize) -> Option<usize> {
        if amount == 0 {
            return Some(0);
        }
        let mut done = amount.checked_div(from(self))?.checked_mul(to(self))?;
        let mut rest = amount % from(self);
        for (count, part) in self.parts() {
            if rest < count * from(part) {
                return done.checked_add(part.remeasure(rest, from, to)?);
            }
            (done, rest) = (done.checked_add(count * to(part))?, rest - count * from(part));
        }
        (rest == 0).then_some(done)
    }

    fn totals(&self) -> Totals {
        match (&self.derived, self.scalar()) {
            (Some(derived), _) => derived.totals,
            (None, Some(scalar)) => Totals { elements: 1, external_size: scalar.external * scalar.parts },
            (None, None) => Totals::of(self.parts()),
        }
    }

    /// The basic element, if every one is the same and none is in a pair.
    fn scalar(&self) -> Option<Scalar> {
        if let Form::Basic(scalar) = self.element?.form { Some(scalar) } else { None }
    }

    /// The signature one level down: so many of this type, then so many of that.
    fn parts(&self) -> impl Iterator<Item = (usize, &Self)> {
        let pair = self.pair_members().into_iter().flatten().map(|member| (1, member));
        pair.chain(self.constructor().into_iter().flat_map(|constructor| constructor.parts(self.size)))
    }

    /// Calls `visit` with each stretch of equal basic elements in `count` items, and its length.
    pub(crate) fn try_for_each_scalar<E>(
        &self,
        count: usize,
        visit: &mut impl FnMut(Scalar, usize) -> Result<(), E>,
    ) -> Result<(), E> {
        match self.scalar() {
            _ if self.size == 0 => Ok(()),
            Some(scalar) => visit(scalar, count * self.totals().elements),
            None => {
                (0..count).try_for_each(|_| self.parts().try_for_each(|(n, part)| part.try_for_each_scalar(n, visit)))
            }
        }
    }
}
