//! The datatype object and its queries.

use std::fmt;
use std::sync::Arc;

use crate::Constructor;
use crate::bounds::Bounds;
use crate::layout::Layout;
use crate::named::{self, Form, Named};
use crate::signature::Totals;

/// A predefined or derived datatype. Cloning a predefined one touches no shared memory.
#[derive(Clone)]
pub struct Datatype {
    pub(crate) size: usize,
    pub(crate) extent: isize,
    pub(crate) true_lower_bound: isize,
    /// The largest count that occupies one run of bytes: 0, 1 or `usize::MAX`.
    pub(crate) contiguous_count: usize,
    /// The predefined type that this is, or that it consists of alone.
    pub(crate) element: Option<&'static Named>,
    pub(crate) derived: Option<Arc<Derived>>,
}

pub(crate) struct Derived {
    pub constructor: Constructor,
    pub large_count: bool,
    pub bounds: Bounds,
    pub layout: Layout,
    pub totals: Totals,
    pub nesting: usize,
}

impl Datatype {
    /// The predefined type with this value in the standard ABI.
    #[inline]
    pub fn predefined(value: i32) -> Option<&'static Self> {
        *named::BY_VALUE.get(value.wrapping_sub(named::FIRST_VALUE) as usize)?
    }

    pub fn all_predefined() -> impl Iterator<Item = &'static Self> {
        named::BY_VALUE.iter().flatten().copied()
    }

    /// The standard ABI's value, if this type is predefined.
    #[inline]
    pub fn value(&self) -> Option<i32> {
        self.named().map(|named| named.value)
    }

    /// The name of the C constant, if this type is predefined.
    pub fn name(&self) -> Option<&'static str> {
        self.named().map(|named| named.name)
    }

    /// The bytes of data in one item.
    #[inline]
    pub fn size(&self) -> usize {
        self.size
    }

    #[inline]
    pub fn extent(&self) -> isize {
        self.extent
    }

    pub fn lower_bound(&self) -> isize {
        self.bounds().lower()
    }

    pub fn upper_bound(&self) -> isize {
        self.lower_bound() + self.extent
    }

    #[inline]
    pub fn true_lower_bound(&self) -> isize {
        self.true_lower_bound
    }

    pub fn true_extent(&self) -> isize {
        self.bounds().data.map_or(0, |(low, high)| high - low)
    }

    /// The lowest offset that `count` items touch and the number of bytes from there through the highest, or `None` if
    /// those overflow.
    pub fn span(&self, count: usize) -> Option<(isize, usize)> {
        let data = self.bounds().repeated(count, self.extent)?.data;
        data.map_or(Some((0, 0)), |(low, high)| Some((low, high.checked_sub(low)? as usize)))
    }

    /// Whether `count` items occupy one run of bytes, in order.
    #[inline]
    pub fn is_contiguous(&self, count: usize) -> bool {
        count <= self.contiguous_count
    }

    /// Whether each byte of `count` items lies after the one before it in the type map.
    pub fn is_ascending(&self, count: usize) -> bool {
        self.bounds().repeated(count.min(2), self.extent).is_some_and(|bounds| bounds.ascending)
    }

    /// The predefined type that this type is, or consists of alone. A pair such as `DOUBLE_INT` counts as one type.
    pub fn element(&self) -> Option<&'static Self> {
        Self::predefined(self.element?.value)
    }

    /// The types of the value and of the index, if this is a predefined pair.
    pub fn pair_members(&self) -> Option<[&'static Self; 2]> {
        if let Form::Pair(value, index) = self.named()?.form { Some([value, index]) } else { None }
    }

    /// The predefined pair of these two types that `MINLOC` and `MAXLOC` take, if there is one.
    pub fn pair_of(value: &Self, index: &Self) -> Option<&'static Self> {
        Self::all_predefined()
            .find(|pair| pair.pair_members() == Some([value, index]) && crate::MINLOC.reducer(pair).is_ok())
    }

    /// How the type was made, unless it is predefined.
    pub fn constructor(&self) -> Option<&Constructor> {
        self.derived.as_ref().map(|derived| &derived.constructor)
    }

    /// Whether it came from [`Datatype::new_large`].
    pub fn is_large_count(&self) -> bool {
        self.derived.as_ref().is_some_and(|derived| derived.large_count)
    }

    #[inline]
    pub(crate) fn named(&self) -> Option<&'static Named> {
        self.element.filter(|_| self.derived.is_none())
    }

    fn origin(&self) -> Origin<'_> {
        match (&self.derived, self.element) {
            (Some(derived), _) => Origin::Derived(derived),
            (None, named) => Origin::Named(named.expect("a predefined type is its own element")),
        }
    }

    pub(crate) fn bounds(&self) -> Bounds {
        match self.origin() {
            Origin::Derived(derived) => derived.bounds,
            Origin::Named(named) => named.bounds(),
        }
    }

    #[inline]
    pub(crate) fn layout(&self) -> &Layout {
        match self.origin() {
            Origin::Derived(derived) => &derived.layout,
            Origin::Named(named) => named.layout(),
        }
    }
}

enum Origin<'a> {
    Named(&'static Named),
    Derived(&'a Derived),
}

/// Two types are equal if one is a clone of the other.
impl PartialEq for Datatype {
    fn eq(&self, other: &Self) -> bool {
        match (&self.derived, &other.derived) {
            (Some(this), Some(that)) => Arc::ptr_eq(this, that),
            _ => self.value() == other.value(),
        }
    }
}

impl Eq for Datatype {}

impl fmt::Display for Datatype {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.name(), self.element) {
            (Some(name), _) => f.write_str(name),
            (None, Some(element)) => write!(f, "a datatype derived from {}", element.name),
            (None, None) => f.write_str("a datatype of mixed elements"),
        }
    }
}

impl fmt::Debug for Datatype {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.constructor() {
            Some(constructor) => constructor.fmt(f),
            None => fmt::Display::fmt(self, f),
        }
    }
}
