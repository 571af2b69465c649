//! One rank's access by itself, a window of the file at a time.

use std::ops::Range;

use muster_base::Result;
use muster_base::param::io::SMALL_PIECE;
use muster_datatype::{Buffer, Stripe};

use super::Direction;
use super::access::{Access, Packed};
use super::storage::Storage;

/// Returns the bytes transferred.
pub fn transfer(storage: &Storage, access: &Access, buffer: Buffer) -> Result<usize> {
    if access.atomic && !access.range.is_empty() {
        storage.locked(access.direction, access.view.span(&access.range), || windows(storage, access, buffer))
    } else {
        windows(storage, access, buffer)
    }
}

fn windows(storage: &Storage, access: &Access, buffer: Buffer) -> Result<usize> {
    let Access { view, range, tuning, .. } = access;
    let (mut packed, mut sieve) = (Packed::new(access, buffer), Vec::new());
    let in_one_call = view.is_contiguous(range) && buffer.contiguous().is_some();
    let mut next = range.start;
    while next < range.end {
        let mut part = next..if in_one_call { range.end } else { range.end.min(next + tuning.buffer) };
        if !view.is_contiguous(&part) && view.is_ascending(&part) {
            part = view.before(part, view.offset_of(next) + tuning.buffer as u64);
        }
        let pieces = Pieces::new(view.stripes(part.clone(), 0));
        let done = match access.direction {
            Direction::Write => pieces.write(storage, packed.get(part.clone())).map(|()| part.len())?,
            Direction::Read => {
                let done = pieces.read(storage, packed.room(part.clone()), &mut sieve, tuning.buffer)?;
                packed.keep(next..next + done);
                done
            }
        };
        next += done;
        if next < part.end {
            break;
        }
    }
    Ok(next - range.start)
}

/// Some stripes of a file, at least one.
struct Pieces {
    stripes: Vec<Stripe>,
    count: usize,
    span: Range<u64>,
}

impl Pieces {
    fn new(stripes: Vec<Stripe>) -> Self {
        let span = Stripe::hull(&stripes);
        Self {
            count: stripes.iter().map(|stripe| stripe.count).sum(),
            span: span.start as u64..span.end as u64,
            stripes,
        }
    }

    /// The offset in the file of each piece, and its place among the packed bytes.
    fn places(&self) -> impl Iterator<Item = (u64, Range<usize>)> + Clone {
        let pieces = self.stripes.iter().flat_map(|stripe| stripe.starts().map(|at| (at as u64, stripe.len)));
        pieces.scan(0, |end, (offset, len)| {
            *end += len;
            Some((offset, *end - len..*end))
        })
    }

    fn write(&self, storage: &Storage, data: &[u8]) -> Result<()> {
        storage.write_pieces(self.span.clone(), self.count, self.places().map(|(offset, place)| (offset, &data[place])))
    }

    /// Small pieces are read in one call, with the gaps between them. Returns the bytes before the first that lies past
    /// the end of the file.
    fn read(&self, storage: &Storage, into: &mut [u8], sieve: &mut Vec<u8>, most: usize) -> Result<usize> {
        let spanned = (self.span.end - self.span.start) as usize;
        if self.count > 1 && spanned <= most && spanned / self.count < SMALL_PIECE.get() {
            sieve.resize(spanned, 0);
            if storage.read(self.span.start, sieve)? == spanned {
                let from_start = |stripe: &Stripe| Stripe { at: stripe.at - self.span.start as isize, ..*stripe };
                Stripe::gather(self.stripes.iter().map(from_start), sieve, into);
                return Ok(into.len());
            }
        }
        for (offset, place) in self.places() {
            let done = place.start + storage.read(offset, &mut into[place.clone()])?;
            if done < place.end {
                return Ok(done);
            }
        }
        Ok(into.len())
    }
}
