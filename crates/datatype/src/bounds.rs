//! The bounds of a type map, by the standard's definitions. `None` from a method means overflow.

#[derive(Clone, Copy, Debug)]
pub(crate) struct Bounds {
    /// The first byte of data and the one after the last.
    pub data: Option<(isize, isize)>,
    /// The end of the data with its members' alignment padding. The standard's formula drops that padding, which
    /// matters only if a member is misaligned, but MPICH and Open MPI keep it and programs count on that.
    pub padded_end: Option<isize>,
    /// The least lower-bound marker and the greatest upper-bound marker. They override the data in every type that is
    /// built from this one.
    pub lower_marker: Option<isize>,
    pub upper_marker: Option<isize>,
    pub alignment: isize,
    /// Whether each byte of data lies after the one before it in the type map.
    pub ascending: bool,
}

impl Bounds {
    pub const EMPTY: Self =
        Self { data: None, padded_end: None, lower_marker: None, upper_marker: None, alignment: 1, ascending: true };

    pub fn lower(&self) -> isize {
        self.lower_marker.or(self.data.map(|(low, _)| low)).or(self.upper_marker).unwrap_or(0)
    }

    pub fn extent(&self) -> Option<isize> {
        let lower = self.lower();
        if let Some(upper) = self.upper_marker {
            return upper.checked_sub(lower);
        }
        let unpadded = self.padded_end.map_or(lower, |end| end.max(lower)).checked_sub(lower)?;
        let padded = unpadded.checked_add(-unpadded & (self.alignment - 1))?;
        lower.checked_add(padded).and(Some(padded))
    }

    pub fn repeated(&self, count: usize, stride: isize) -> Option<Self> {
        let mut all = Self::EMPTY;
        all.append(self, 0, count, stride).map(|()| all)
    }

    /// Adds `count` copies of `item` to the end of the type map, the first at `at`.
    #[inline(always)]
    pub fn append(&mut self, item: &Self, at: isize, count: usize, stride: isize) -> Option<()> {
        let Some(steps) = count.checked_sub(1) else { return Some(()) };
        let last = isize::try_from(steps).ok()?.checked_mul(stride)?.checked_add(at)?;
        let lowest =
            |offset: isize, own: Option<isize>| Some(offset.checked_add(at.min(last))?.min(own.unwrap_or(isize::MAX)));
        let highest =
            |offset: isize, own: Option<isize>| Some(offset.checked_add(at.max(last))?.max(own.unwrap_or(isize::MIN)));
        if let Some((low, high)) = item.data {
            let (own_low, own_high) = self.data.unzip();
            let follows = own_high.is_none_or(|end| end <= low.saturating_add(at));
            self.ascending &= item.ascending && follows && (steps == 0 || high.saturating_sub(low) <= stride);
            self.data = Some((lowest(low, own_low)?, highest(high, own_high)?));
        }
        if let Some(end) = item.padded_end {
            self.padded_end = Some(highest(end, self.padded_end)?);
        }
        if let Some(marker) = item.lower_marker {
            self.lower_marker = Some(lowest(marker, self.lower_marker)?);
        }
        if let Some(marker) = item.upper_marker {
            self.upper_marker = Some(highest(marker, self.upper_marker)?);
        }
        self.alignment = self.alignment.max(item.alignment);
        Some(())
    }
}
