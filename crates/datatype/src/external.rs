//! The external32 representation: big-endian, with sizes that the standard fixes.

use muster_base::{Result, ensure};

use crate::Datatype;
use crate::named::{Encoding, Scalar};
use crate::op::numbers::{LongDouble, Quad};

impl Datatype {
    /// Converts `count` items from packed bytes to external32. A value that does not fit there is an error.
    pub fn to_external(&self, count: usize, mut native: &[u8], mut external: &mut [u8]) -> Result<()> {
        self.try_for_each_scalar(count, &mut |scalar, elements| {
            let (from, to) = take(&mut native, &mut external, elements * scalar.parts, scalar.width, scalar.external);
            if scalar.swap(from, to) {
                return Ok(());
            }
            for (from, to) in from.chunks_exact(scalar.width).zip(to.chunks_exact_mut(scalar.external)) {
                let value = match scalar.encoding {
                    Encoding::LongDouble => Quad::from(LongDouble::from_bits(scalar.widen(from.iter().rev()))).0,
                    _ => scalar.widen(from.iter().rev()),
                };
                to.copy_from_slice(&value.to_be_bytes()[16 - scalar.external..]);
                let (fits, bytes) = (scalar.widen(to.iter()) == value, scalar.external);
                ensure!(
                    fits,
                    Conversion,
                    "{} does not fit into the {bytes} bytes that its type has in external32",
                    value as i128
                );
            }
            Ok(())
        })
    }

    /// Converts `count` items from external32 to packed bytes.
    pub fn from_external(&self, count: usize, mut external: &[u8], mut native: &mut [u8]) {
        let Ok(()) = self.try_for_each_scalar::<std::convert::Infallible>(count, &mut |scalar, elements| {
            let (from, to) = take(&mut external, &mut native, elements * scalar.parts, scalar.external, scalar.width);
            if scalar.swap(from, to) {
                return Ok(());
            }
            for (from, to) in from.chunks_exact(scalar.external).zip(to.chunks_exact_mut(scalar.width)) {
                let value = match scalar.encoding {
                    Encoding::LongDouble => LongDouble::from(Quad(scalar.widen(from.iter()))).to_bits(),
                    _ => scalar.widen(from.iter()),
                };
                to.copy_from_slice(&value.to_le_bytes()[..scalar.width]);
            }
            Ok(())
        });
    }
}

const _: () = assert!(cfg!(target_endian = "little"));

/// Splits `numbers` numbers off the front of a source and a destination.
fn take<'a, 'b>(
    from: &mut &'a [u8],
    to: &mut &'b mut [u8],
    numbers: usize,
    from_width: usize,
    to_width: usize,
) -> (&'a [u8], &'b mut [u8]) {
    let pieces = from.split_off(..numbers * from_width).zip(to.split_off_mut(..numbers * to_width));
    pieces.expect("both sides hold `count` items")
}

impl Scalar {
    /// Converts by reversing each number's bytes, if that is all it takes.
    fn swap(self, from: &[u8], to: &mut [u8]) -> bool {
        macro_rules! reverse {
            ($t:ty) => {
                for (from, to) in from.as_chunks().0.iter().zip(to.as_chunks_mut().0) {
                    *to = <$t>::from_le_bytes(*from).to_be_bytes();
                }
            };
        }
        match (self.width, self.external) {
            (1, 1) => to.copy_from_slice(from),
            (2, 2) => reverse!(u16),
            (4, 4) => reverse!(u32),
            (8, 8) => reverse!(u64),
            _ => return false,
        }
        true
    }

    /// The number with these bytes, most significant first.
    fn widen<'a>(self, bytes: impl Iterator<Item = &'a u8>) -> u128 {
        let mut bytes = bytes.peekable();
        let negative = self.encoding == Encoding::Signed && bytes.peek().is_some_and(|&&top| top >= 0x80);
        bytes.fold(if negative { u128::MAX } else { 0 }, |value, &byte| value << 8 | u128::from(byte))
    }
}
