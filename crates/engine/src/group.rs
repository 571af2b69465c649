//! Ordered sets of processes.

use std::sync::Arc;

use crate::Peer;

/// Cheap to clone.
#[derive(Clone, Debug)]
pub struct Group(Members);

#[derive(Clone, Debug)]
enum Members {
    Range { first: Peer, len: u32 },
    List(Arc<[Peer]>),
}

impl Group {
    pub fn range(first: Peer, len: u32) -> Self {
        Self(Members::Range { first, len })
    }

    pub fn from_peers(peers: impl IntoIterator<Item = Peer>) -> Self {
        Self(Members::List(peers.into_iter().collect()))
    }

    #[inline(always)]
    pub fn size(&self) -> u32 {
        match &self.0 {
            Members::Range { len, .. } => *len,
            Members::List(peers) => peers.len() as u32,
        }
    }

    /// The process that has `rank`, which is below [`Group::size`].
    #[inline(always)]
    pub fn peer(&self, rank: u32) -> Peer {
        match &self.0 {
            Members::Range { first, .. } => first + rank,
            Members::List(peers) => peers[rank as usize],
        }
    }

    pub fn rank_of(&self, peer: Peer) -> Option<u32> {
        match &self.0 {
            Members::Range { first, len } => peer.checked_sub(*first).filter(|rank| rank < len),
            Members::List(peers) => peers.iter().position(|&member| member == peer).map(|rank| rank as u32),
        }
    }
}
