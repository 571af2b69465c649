//! The group calls.

use muster_base::Result;
use muster_engine::group::Triplet;

use crate::abi::{rank_from_native, rank_to_native};
use crate::args::Numbers;
use crate::constants::{MPI_GROUP_EMPTY, MPI_PROC_NULL, MPI_UNDEFINED};
use crate::handle::Handle;
use crate::objects::GroupObject;

pub fn group_size(group: &GroupObject) -> Result<u32> {
    Ok(group.group.size())
}

pub fn group_rank(group: &GroupObject) -> Result<i32> {
    Ok(group.group.own_rank().map_or(MPI_UNDEFINED, |rank| rank as i32))
}

pub fn group_translate_ranks(
    from: &GroupObject,
    n: usize,
    ranks: Numbers,
    to: &GroupObject,
    out: Numbers,
) -> Result<()> {
    for (at, rank) in ranks.iter(n)?.enumerate() {
        let translated = match rank_from_native(rank as i32) {
            MPI_PROC_NULL => rank_to_native(MPI_PROC_NULL),
            _ => {
                let peer = from.group.peer(from.group.checked_rank(rank, "one of ranks1")?);
                to.group.rank_of(peer).map_or(MPI_UNDEFINED, |rank| rank as i32)
            }
        };
        out.set(at, translated)?;
    }
    Ok(())
}

pub fn group_compare(first: &GroupObject, second: &GroupObject) -> Result<i32> {
    Ok(first.group.compare(&second.group) as i32)
}

pub fn group_union(first: &GroupObject, second: &GroupObject) -> Result<Handle> {
    first.derive_group(first.group.union(&second.group))
}

pub fn group_intersection(first: &GroupObject, second: &GroupObject) -> Result<Handle> {
    first.derive_group(first.group.intersection(&second.group))
}

pub fn group_difference(first: &GroupObject, second: &GroupObject) -> Result<Handle> {
    first.derive_group(first.group.difference(&second.group))
}

pub fn group_incl(group: &GroupObject, n: usize, ranks: Numbers) -> Result<Handle> {
    group.derive_group(group.group.include(ranks.iter(n)?)?)
}

pub fn group_excl(group: &GroupObject, n: usize, ranks: Numbers) -> Result<Handle> {
    group.derive_group(group.group.exclude(ranks.iter(n)?)?)
}

fn expand(n: usize, ranges: Numbers) -> Result<impl Iterator<Item = i64> + Clone> {
    let numbers = Vec::from_iter(ranges.iter(3 * n)?);
    let runs = numbers.as_chunks().0.iter().map(|&[first, last, stride]| Triplet { first, last, stride }.ranks());
    Ok(runs.collect::<Result<Vec<_>>>()?.into_iter().flatten())
}

pub fn group_range_incl(group: &GroupObject, n: usize, ranges: Numbers) -> Result<Handle> {
    group.derive_group(group.group.include(expand(n, ranges)?)?)
}

pub fn group_range_excl(group: &GroupObject, n: usize, ranges: Numbers) -> Result<Handle> {
    group.derive_group(group.group.exclude(expand(n, ranges)?)?)
}

/// Every call whose result has no members returns `MPI_GROUP_EMPTY`, so that one may be freed too.
pub fn group_free(group: &GroupObject) -> Result<()> {
    if group.handle() == MPI_GROUP_EMPTY { Ok(()) } else { group.release() }
}
