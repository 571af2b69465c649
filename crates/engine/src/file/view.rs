//! A view: the filetype, repeated without end from a displacement. Its packed bytes are what a rank sees of the file.

use std::ops::Range;

use muster_base::{Result, ensure, error};
use muster_datatype::{BYTE, Datatype, Stripe};

use super::Representation;

pub struct View {
    pub displacement: u64,
    pub etype: Datatype,
    pub filetype: Datatype,
    pub representation: Representation,
    /// The filetype, and the size of an etype, in the file's representation.
    tile: Datatype,
    pub(super) unit: usize,
}

impl Default for View {
    fn default() -> Self {
        let (etype, filetype, tile) = (BYTE.clone(), BYTE.clone(), BYTE.clone());
        Self { displacement: 0, etype, filetype, representation: Representation::native(), tile, unit: 1 }
    }
}

impl View {
    pub fn new(displacement: u64, etype: Datatype, filetype: Datatype, representation: Representation) -> Result<Self> {
        let first = etype.true_lower_bound().min(filetype.true_lower_bound());
        ensure!(first >= 0, Io, "etype or filetype has the negative displacement {first}");
        let (tile, unit) = (representation.in_file(&filetype)?, representation.in_file(&etype)?.size());
        let size = tile.size();
        ensure!(
            size.is_multiple_of(unit),
            Type,
            "filetype has {size} bytes, which is not a whole number of etypes of {unit}"
        );
        Ok(Self { displacement, etype, filetype, representation, tile, unit })
    }

    /// The packed bytes of an access of `len` bytes at a position in etypes. The other methods take only such ranges.
    pub(super) fn range(&self, position: u64, len: usize) -> Result<Range<usize>> {
        if len == 0 {
            return Ok(0..0);
        }
        ensure!(self.tile.size() > 0, Type, "the view's filetype is empty, so it has no room for {len} bytes");
        let checked = || {
            let start = (position as usize).checked_mul(self.unit)?;
            let end = start.checked_add(len)?;
            let (low, bytes) = self.tile.span(end.div_ceil(self.tile.size()))?;
            let low = self.displacement.checked_add_signed(low as i64)?;
            i64::try_from(low.checked_add(bytes as u64)?).ok().map(|_| start..end)
        };
        checked().ok_or_else(|| error!(Arg, "{len} bytes at position {position} of the view lie outside any file"))
    }

    /// The offset in the file of a position in etypes.
    pub fn byte_offset(&self, position: u64) -> Result<u64> {
        if self.tile.size() == 0 {
            return Ok(self.displacement);
        }
        Ok(self.offset_of(self.range(position, 1)?.start))
    }

    /// The position of the first etype that starts at or after the end of a file of this size.
    pub(super) fn end_position(&self, size: u64) -> u64 {
        let beyond = size.saturating_add_signed(-self.tile.true_lower_bound() as i64).saturating_sub(self.displacement);
        let tiles = if self.tile.extent() > 0 { (beyond as usize).div_ceil(self.tile.extent() as usize) } else { 1 };
        self.before(0..tiles.saturating_mul(self.tile.size()), size).end.div_ceil(self.unit.max(1)) as u64
    }

    pub(super) fn offset_of(&self, packed: usize) -> u64 {
        let mut offset = self.displacement;
        self.tile.for_each_run(packed..packed + 1, |at, _| offset = offset.wrapping_add_signed(at as i64));
        offset
    }

    /// The part of an ascending range that lies before an offset in the file.
    pub(super) fn before(&self, range: Range<usize>, offset: u64) -> Range<usize> {
        if range.is_empty() || self.offset_of(range.end - 1) < offset {
            return range;
        }
        let (mut low, mut high) = (range.start, range.end - 1);
        while low < high {
            let middle = low.midpoint(high);
            if self.offset_of(middle) < offset { low = middle + 1 } else { high = middle }
        }
        range.start..low
    }

    /// Whether each byte of the range lies after the one before. The standard lets a view overlap itself for reading,
    /// and programs use views out of order although it does not.
    pub(super) fn is_ascending(&self, range: &Range<usize>) -> bool {
        range.is_empty() || self.tile.is_ascending(self.tiles(range).len())
    }

    pub(super) fn is_contiguous(&self, range: &Range<usize>) -> bool {
        range.is_empty() || self.tile.is_contiguous(self.tiles(range).len())
    }

    /// Offsets in the file that enclose the range.
    pub(super) fn span(&self, range: &Range<usize>) -> Range<u64> {
        match range {
            _ if range.is_empty() => 0..0,
            _ if self.is_ascending(range) => self.offset_of(range.start)..self.offset_of(range.end - 1) + 1,
            _ => 0..i64::MAX as u64,
        }
    }

    /// About how many contiguous pieces the range has.
    pub(super) fn pieces(&self, range: &Range<usize>) -> usize {
        if self.is_contiguous(range) {
            range.len().min(1)
        } else {
            range.len().div_ceil(self.tile.size() / self.tile.runs())
        }
    }

    /// The pieces of the range, with offsets counted from `origin`.
    pub(super) fn stripes(&self, range: Range<usize>, origin: u64) -> Vec<Stripe> {
        self.tile.stripes(self.displacement.wrapping_sub(origin) as isize, range)
    }

    fn tiles(&self, range: &Range<usize>) -> Range<usize> {
        range.start / self.tile.size()..range.end.div_ceil(self.tile.size())
    }
}
