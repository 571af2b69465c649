//! New groups from old ones, in linear time.

use muster_base::{Result, ensure};

use super::Group;

/// With the standard ABI's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Comparison {
    Identical = 201,
    /// Two communicators with identical groups.
    Congruent = 202,
    Similar = 203,
    Unequal = 204,
}

/// The ranks from `first` towards `last` in steps of `stride`.
#[derive(Clone, Copy, Debug)]
pub struct Triplet {
    pub first: i64,
    pub last: i64,
    pub stride: i64,
}

impl Triplet {
    pub fn ranks(self) -> Result<impl Iterator<Item = i64> + Clone> {
        let Self { first, last, stride } = self;
        ensure!(stride != 0, Arg, "the range from {first} to {last} has a stride of 0");
        ensure!((last - first) * stride.signum() >= 0, Arg, "a stride of {stride} never leads from {first} to {last}");
        Ok((0..=(last - first) / stride).map(move |step| first + step * stride))
    }
}

impl Group {
    pub fn contains(&self, peer: crate::Peer) -> bool {
        self.rank_of(peer).is_some()
    }

    pub fn checked_rank(&self, rank: i64, name: &str) -> Result<u32> {
        let size = self.size();
        ensure!((0..size.into()).contains(&rank), Rank, "{name} is {rank}, but the group has {size} ranks");
        Ok(rank as u32)
    }

    /// Which ranks are named. None may be named twice.
    fn marks(&self, ranks: impl Iterator<Item = i64>) -> Result<Vec<bool>> {
        let mut marks = vec![false; self.size() as usize];
        for rank in ranks {
            let mark = &mut marks[self.checked_rank(rank, "one of the ranks")? as usize];
            ensure!(!std::mem::replace(mark, true), Rank, "rank {rank} is named twice");
        }
        Ok(marks)
    }

    pub fn include(&self, ranks: impl Iterator<Item = i64> + Clone) -> Result<Self> {
        self.marks(ranks.clone())?;
        Ok(Self::from_peers(ranks.map(|rank| self.peer(rank as u32))))
    }

    pub fn exclude(&self, ranks: impl Iterator<Item = i64>) -> Result<Self> {
        let marks = self.marks(ranks)?;
        Ok(Self::from_peers(self.peers().zip(marks).filter(|&(_, marked)| !marked).map(|(peer, _)| peer)))
    }

    pub fn union(&self, other: &Self) -> Self {
        Self::from_peers(self.peers().chain(other.peers().filter(|&peer| !self.contains(peer))))
    }

    pub fn intersection(&self, other: &Self) -> Self {
        Self::from_peers(self.peers().filter(|&peer| other.contains(peer)))
    }

    pub fn difference(&self, other: &Self) -> Self {
        Self::from_peers(self.peers().filter(|&peer| !other.contains(peer)))
    }

    pub fn is_within(&self, other: &Self) -> bool {
        self.peers().all(|peer| other.contains(peer))
    }

    pub fn compare(&self, other: &Self) -> Comparison {
        if self.size() != other.size() {
            Comparison::Unequal
        } else if self.peers().eq(other.peers()) {
            Comparison::Identical
        } else if self.is_within(other) {
            Comparison::Similar
        } else {
            Comparison::Unequal
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::subsequence;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn members() -> impl Strategy<Value = Vec<u32>> {
        let spaced = (0..40u32, -5..5i32, 0..9).prop_map(|(first, stride, len)| {
            let stride = if stride == 0 { 1 } else { stride };
            (0..len).map_while(|rank| first.checked_add_signed(rank * stride)).collect()
        });
        prop_oneof![spaced, subsequence(Vec::from_iter(0..40), 0..20).prop_shuffle()]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn groups_behave_like_lists(a in members(), b in members()) {
            let (group, other) = (Group::from_peers(a.clone()), Group::from_peers(b.clone()));
            let list = |group: Group| Vec::from_iter(group.peers());
            let (both, only): (Vec<u32>, Vec<u32>) = a.iter().partition(|peer| b.contains(peer));
            for peer in 0..90 {
                prop_assert_eq!(group.rank_of(peer), a.iter().position(|&own| own == peer).map(|rank| rank as u32));
            }
            prop_assert_eq!(list(other.union(&group)), [&b[..], &only].concat());
            prop_assert_eq!(&list(group.intersection(&other)), &both);
            prop_assert_eq!(&list(group.difference(&other)), &only);
            let ranks = both.iter().map(|&peer| group.rank_of(peer).unwrap().into());
            prop_assert_eq!(&list(group.include(ranks.clone()).unwrap()), &both);
            prop_assert_eq!(list(group.exclude(ranks).unwrap()), only);
            let reversed = group.compare(&Group::from_peers(a.iter().rev().copied()));
            prop_assert_eq!(reversed, if a.len() < 2 { Comparison::Identical } else { Comparison::Similar });
        }
    }
}
