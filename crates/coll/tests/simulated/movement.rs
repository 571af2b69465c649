//! The collectives that only move data.

use std::cell::Cell;

use muster_coll::{self as coll, Blocks, Channel, Neighbors};

use crate::case::{Case, Memory, for_each_algorithm};

/// What rank `from` has for rank `to`. Only `varying` blocks differ in length.
pub fn block(case: Case, varying: bool, from: u32, to: u32) -> Vec<u64> {
    case.data((from, to), case.words(varying.then_some((from.min(to), from.max(to)))))
}

/// The receiver of a block that goes to every rank.
pub const ALL: u32 = u32::MAX;

pub fn blank(words: &[u64]) -> Vec<u64> {
    vec![0; words.len()]
}

/// A block for each rank, each in a layout of its own.
pub struct Apart(Vec<Memory>);

impl Apart {
    pub fn new(case: Case, ranks: u32, block: impl Fn(u32) -> Vec<u64>) -> Self {
        Self((0..ranks).map(&block).map(|words| case.memory(&words, &words)).collect())
    }

    pub fn blocks(&self) -> impl Blocks<'_> {
        |rank: u32| self.0[rank as usize].buffer()
    }

    pub fn read(&self) -> Vec<u64> {
        self.0.iter().flat_map(Memory::read).collect()
    }
}

pub fn joined(ranks: u32, block: impl Fn(u32) -> Vec<u64>) -> Vec<u64> {
    (0..ranks).flat_map(block).collect()
}

#[test]
fn nobody_leaves_a_barrier_before_all_arrive() {
    for_each_algorithm("barrier", |case| {
        let arrived = Cell::new(0);
        case.run(async |channel| {
            arrived.set(arrived.get() + 1);
            coll::barrier(channel).await;
            assert_eq!(arrived.get(), case.ranks, "{case:?}");
        });
    });
}

#[test]
fn bcast() {
    for_each_algorithm("bcast", |case| {
        let words = block(case, false, 0, ALL);
        case.run(async |channel| {
            let start = if channel.rank() == case.root() { words.clone() } else { blank(&words) };
            let memory = case.memory(channel.rank(), &start);
            coll::bcast(channel, memory.buffer(), case.root()).await;
            assert_eq!(memory.read(), words, "{case:?}");
        });
    });
}

/// Gathers to `root`, or to all if there is none.
fn check_gather(case: Case, varying: bool, root: Option<u32>) {
    let block = |rank| block(case, varying, rank, ALL);
    case.run(async |channel| {
        let rank = channel.rank();
        let receives = root.is_none_or(|root| root == rank);
        let in_place = case.in_place() && receives;
        let start = |from| if in_place && from == rank { block(from) } else { blank(&block(from)) };
        let own = case.memory(("own", rank), &block(rank));
        let data = (!in_place).then(|| own.buffer());
        let (even, apart) = (case.memory(rank, &joined(case.ranks, start)), Apart::new(case, case.ranks, start));
        match (varying, root) {
            (false, Some(root)) => coll::gather(channel, data, even.even(case.ranks), root).await,
            (true, Some(root)) => coll::gatherv(channel, data, apart.blocks(), root).await,
            (false, None) => coll::allgather(channel, data, even.even(case.ranks)).await,
            (true, None) => coll::allgatherv(channel, data, apart.blocks()).await,
        }
        let expected = if receives { joined(case.ranks, block) } else { joined(case.ranks, start) };
        assert_eq!(if varying { apart.read() } else { even.read() }, expected, "{case:?}");
    });
}

#[test]
fn gather() {
    for_each_algorithm("gather", |case| check_gather(case, case.seed % 100 > 3, Some(case.root())));
}

#[test]
fn allgather() {
    for_each_algorithm("allgather", |case| check_gather(case, false, None));
    for_each_algorithm("allgatherv", |case| check_gather(case, true, None));
}

#[test]
fn scatter() {
    for_each_algorithm("scatter", |case| {
        let (varying, root) = (case.seed % 100 > 3, case.root());
        let block = |rank| block(case, varying, root, rank);
        case.run(async |channel| {
            let rank = channel.rank();
            let own = case.memory(rank, &blank(&block(rank)));
            let into = (rank != root || !case.in_place()).then(|| own.buffer());
            let ranks = if rank == root { case.ranks } else { 0 };
            if varying {
                coll::scatterv(channel, Apart::new(case, ranks, block).blocks(), into, root).await;
            } else {
                coll::scatter(channel, case.memory("all", &joined(ranks, block)).even(case.ranks), into, root).await;
            }
            assert!(into.is_none() || own.read() == block(rank), "{case:?}");
        });
    });
}

fn check_alltoall(case: Case, varying: bool) {
    case.run(async |channel| {
        let (rank, ranks) = (channel.rank(), case.ranks);
        let (sent, expected) = (|to| block(case, varying, rank, to), |from| block(case, varying, from, rank));
        let start = |peer| if case.in_place() { sent(peer) } else { blank(&expected(peer)) };
        let got = if varying {
            let (data, into) = (Apart::new(case, ranks, sent), Apart::new(case, ranks, start));
            coll::alltoallv(channel, (!case.in_place()).then(|| data.blocks()), into.blocks()).await;
            into.read()
        } else {
            let (data, into) = (case.memory(!rank, &joined(ranks, sent)), case.memory(rank, &joined(ranks, start)));
            coll::alltoall(channel, (!case.in_place()).then(|| data.even(ranks)), into.even(ranks)).await;
            into.read()
        };
        assert_eq!(got, joined(ranks, expected), "{case:?}");
    });
}

#[test]
fn alltoall() {
    for_each_algorithm("alltoall", |case| check_alltoall(case, false));
    for_each_algorithm("alltoallv", |case| check_alltoall(case, true));
}

#[test]
fn on_a_ring_a_block_sent_down_arrives_from_above() {
    for_each_algorithm("barrier", |case| {
        case.run(async |channel| {
            let rank = channel.rank();
            let sides = [(rank + case.ranks - 1) % case.ranks, (rank + 1) % case.ranks];
            let peers = sides.map(Some).to_vec();
            let neighbors = Neighbors { sources: peers.clone(), destinations: peers, grid: true };
            let data = Apart::new(case, 2, |side| case.data((rank, side), 4));
            let into = Apart::new(case, 2, |_| vec![0; 4]);
            coll::neighbor_exchange(channel, &neighbors, data.blocks(), into.blocks()).await;
            assert_eq!(into.read(), joined(2, |side| case.data((sides[side as usize], side ^ 1), 4)), "{case:?}");
        });
    });
}
