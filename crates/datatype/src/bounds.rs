//! The bounds of a type map, by the standard's definitions. `None` from a method means overflow.

#[derive(Clone, Copy, Debug)]
pub(crate) struct Bounds {
    /// The first byte of data and the one after the last.
    pub data: Option<(isize, isize)>,
    /// The least lower-bound marker and the greatest upper-bound marker. They override the data in every type that is
    /// built from this one.
    pub lower_marker: Option<isize>,
    pub upper_marker: Option<isize>,
    pub alignment: isize,
    /// Whether each byte of data lies after the one before it in the type map.
    pub ascending: bool,
}

impl Bounds {
    pub const EMPTY: Self = Self { data: None, lower_marker: None, upper_marker: None, alignment: 1, ascending: true };

    pub fn lower(&self) -> isize {
        self.lower_marker.or(self.data.map(|(low, _)| low)).or(self.upper_marker).unwrap_or(0)
    }

    pub fn extent(&self) -> Option<isize> {
        let lower = self.lower();
        if let Some(upper) = self.upper_marker {
            return upper.checked_sub(lower);
        }
        let unpadded = self.data.map_or(lower, |(_, high)| high.max(lower)).checked_sub(lower)?;
        let padded = unpadded.checked_add(-unpadded & (self.alignment - 1))?;
        lower.checked_add(padded).and(Some(padded))
    }

    pub fn repeated(self, count: usize, stride: isize) -> Option<Self> {
        let Some(steps) = count.checked_sub(1) else { return Some(Self::EMPTY) };
        let last = isize::try_from(steps).ok()?.checked_mul(stride)?;
        let ascending =
            self.ascending && (steps == 0 || self.data.is_none_or(|(low, high)| high.saturating_sub(low) <= stride));
        Some(Self { ascending, ..self.followed_by(self.shifted(last)?) })
    }

    pub fn shifted(mut self, by: isize) -> Option<Self> {
        let data = self.data.iter_mut().flat_map(|(low, high)| [low, high]);
        for offset in data.chain(&mut self.lower_marker).chain(&mut self.upper_marker) {
            *offset = offset.checked_add(by)?;
        }
        Some(self)
    }

    pub fn followed_by(self, other: Self) -> Self {
        fn merge<T: Copy>(a: Option<T>, b: Option<T>, both: impl Fn(T, T) -> T) -> Option<T> {
            a.zip(b).map(|(a, b)| both(a, b)).or(a).or(b)
        }
        Self {
            data: merge(self.data, other.data, |a, b| (a.0.min(b.0), a.1.max(b.1))),
            lower_marker: merge(self.lower_marker, other.lower_marker, isize::min),
            upper_marker: merge(self.upper_marker, other.upper_marker, isize::max),
            alignment: self.alignment.max(other.alignment),
            ascending: self.ascending && other.ascending && self.data.zip(other.data).is_none_or(|(a, b)| a.1 <= b.0),
        }
    }
}
