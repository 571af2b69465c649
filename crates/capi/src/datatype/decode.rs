//! Taking a datatype apart.

use muster_base::{Result, ensure};
use muster_datatype::{Argument, Combiner, Datatype};

use crate::args::{HandleArray, Numbers};
use crate::constants::{DISTRIBUTION, ORDER, native};
use crate::objects::TypeObject;

/// A constructor's arguments in the four arrays that the standard sorts them into.
struct Contents<'a> {
    combiner: Combiner,
    integers: Vec<i64>,
    addresses: Vec<i64>,
    large_counts: Vec<i64>,
    types: &'a [Datatype],
}

impl<'a> Contents<'a> {
    fn of(datatype: &'a Datatype) -> Self {
        let (combiner, arguments) = datatype.decode();
        let (mut integers, mut addresses, mut large_counts) = (Vec::new(), Vec::new(), Vec::new());
        for argument in arguments {
            match argument {
                Argument::Int(value) => integers.push(value),
                Argument::Address(value) => addresses.push(value),
                Argument::LargeCount(value) => large_counts.push(value),
                Argument::Constant(value) => {
                    let own = ORDER.encode(value).or(DISTRIBUTION.encode(value));
                    integers.push(own.unwrap_or(native::MPI_DISTRIBUTE_DFLT_DARG.get()).into());
                }
            }
        }
        let types = datatype.constructor().map_or(&[][..], |constructor| constructor.types());
        Self { combiner, integers, addresses, large_counts, types }
    }

    fn without_large_counts(datatype: &'a Datatype) -> Result<Self> {
        ensure!(
            !datatype.is_large_count(),
            Type,
            "datatype was made by a large-count call; decode it with the _c calls"
        );
        Ok(Self::of(datatype))
    }

    /// Stores all but the large counts.
    fn store(&self, room: [i64; 3], integers: Numbers, addresses: Numbers, types: HandleArray) -> Result<()> {
        ensure!(self.combiner != Combiner::Named, Type, "datatype is predefined, so it has no contents");
        fits("max_integers", room[0], self.integers.len())?;
        fits("max_addresses", room[1], self.addresses.len())?;
        fits("max_datatypes", room[2], self.types.len())?;
        integers.write(self.integers.iter().copied())?;
        addresses.write(self.addresses.iter().copied())?;
        types
            .slots(self.types.len())?
            .zip(self.types)
            .try_for_each(|(slot, old)| super::export(old).map(|old| slot.set(old)))
    }
}

fn fits(name: &str, room: i64, needed: usize) -> Result<()> {
    ensure!(room >= needed as i64, Arg, "{name} is {room}, but the datatype has {needed}");
    Ok(())
}

pub fn type_get_envelope(datatype: &TypeObject) -> Result<(usize, usize, usize, i32)> {
    let Contents { combiner, integers, addresses, types, .. } = Contents::without_large_counts(&datatype.datatype)?;
    Ok((integers.len(), addresses.len(), types.len(), combiner as i32))
}

pub fn type_get_envelope_c(datatype: &TypeObject) -> Result<(usize, usize, usize, usize, i32)> {
    let Contents { combiner, integers, addresses, large_counts, types } = Contents::of(&datatype.datatype);
    Ok((integers.len(), addresses.len(), large_counts.len(), types.len(), combiner as i32))
}

pub fn type_get_contents(
    datatype: &TypeObject,
    max_integers: i32,
    max_addresses: i32,
    max_types: i32,
    integers: Numbers,
    addresses: Numbers,
    types: HandleArray,
) -> Result<()> {
    let room = [max_integers, max_addresses, max_types].map(i64::from);
    Contents::without_large_counts(&datatype.datatype)?.store(room, integers, addresses, types)
}

#[expect(clippy::too_many_arguments, reason = "the standard's signature")]
pub fn type_get_contents_c(
    datatype: &TypeObject,
    max_integers: i64,
    max_addresses: i64,
    max_large_counts: i64,
    max_types: i64,
    integers: Numbers,
    addresses: Numbers,
    large_counts: Numbers,
    types: HandleArray,
) -> Result<()> {
    let contents = Contents::of(&datatype.datatype);
    fits("max_large_counts", max_large_counts, contents.large_counts.len())?;
    large_counts.write(contents.large_counts.iter().copied())?;
    contents.store([max_integers, max_addresses, max_types], integers, addresses, types)
}
