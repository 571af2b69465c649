//! Ordered sets of processes.

mod operations;

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use muster_transport::ProcessId;

pub use operations::{Comparison, Triplet};

use crate::{Peer, runtime};

/// Cheap to clone. Evenly spaced members, such as a row or a column of a grid, take no memory.
#[derive(Clone, Debug)]
pub struct Group {
    len: u32,
    members: Members,
}

#[derive(Clone, Debug)]
enum Members {
    Range { first: Peer, stride: i32 },
    List(Arc<List>),
}

#[derive(Debug)]
struct List {
    peers: Box<[Peer]>,
    /// Made when a rank is first looked up.
    ranks: OnceLock<HashMap<Peer, u32>>,
}

impl Group {
    pub fn range(first: Peer, len: u32) -> Self {
        Self { len, members: Members::Range { first, stride: 1 } }
    }

    /// The peers must all differ.
    pub fn from_peers(peers: impl IntoIterator<Item = Peer>) -> Self {
        let mut peers = peers.into_iter().peekable();
        let Some(first) = peers.next() else { return Self::range(0, 0) };
        let stride = peers.peek().map_or(1, |second| second.wrapping_sub(first) as i32);
        let mut range = Self { len: 1, members: Members::Range { first, stride } };
        while peers.next_if_eq(&range.peer(range.len)).is_some() {
            range.len += 1;
        }
        if peers.peek().is_none() {
            return range;
        }
        let peers: Box<[_]> = range.peers().chain(peers).collect();
        Self { len: peers.len() as u32, members: Members::List(Arc::new(List { peers, ranks: OnceLock::new() })) }
    }

    #[inline(always)]
    pub fn size(&self) -> u32 {
        self.len
    }

    /// The process that has `rank`, which is below [`Group::size`].
    #[inline(always)]
    pub fn peer(&self, rank: u32) -> Peer {
        match &self.members {
            Members::Range { first, stride } => first.wrapping_add(rank.wrapping_mul(*stride as u32)),
            Members::List(list) => list.peers[rank as usize],
        }
    }

    pub fn peers(&self) -> impl ExactSizeIterator<Item = Peer> + Clone {
        (0..self.len).map(|rank| self.peer(rank))
    }

    /// Constant time, after the first call.
    pub fn rank_of(&self, peer: Peer) -> Option<u32> {
        match &self.members {
            &Members::Range { first, stride } => {
                let (distance, stride) = (i64::from(peer) - i64::from(first), i64::from(stride));
                u32::try_from(distance / stride).ok().filter(|&rank| rank < self.len && distance % stride == 0)
            }
            Members::List(list) => list.ranks.get_or_init(|| self.peers().zip(0..).collect()).get(&peer).copied(),
        }
    }

    /// This process's rank. Every communicator asks, so it makes no index.
    pub fn own_rank(&self) -> Option<u32> {
        let own = runtime::try_get()?.job().rank;
        match &self.members {
            Members::Range { .. } => self.rank_of(own),
            Members::List(list) => list.peers.iter().position(|&peer| peer == own).map(|rank| rank as u32),
        }
    }

    /// The members, in words that are the same in every process.
    pub fn to_words(&self) -> Vec<u64> {
        let streams = runtime::get().streams();
        self.peers().flat_map(|peer| streams.identify(peer).map_or([0; 2], |id| [id.job, id.rank.into()])).collect()
    }

    /// The group that another process described with [`Group::to_words`].
    pub fn from_words(words: &[u64]) -> Self {
        let streams = runtime::get().streams();
        Self::from_peers(
            words.as_chunks().0.iter().map(|&[job, rank]| streams.number(ProcessId { job, rank: rank as u32 })),
        )
    }
}
