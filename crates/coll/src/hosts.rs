//! Which ranks share a host, and channels over one level of that hierarchy.

use std::borrow::Cow;
use std::collections::HashMap;
use std::hash::Hash;

use muster_base::Result;
use muster_datatype::Buffer;

use crate::{Channel, Fold};

/// The hosts of a group, numbered in the order of their first ranks.
#[derive(Clone, Debug)]
pub struct Hosts {
    host_of: Vec<u32>,
    /// The ranks, host by host.
    pub(crate) order: Vec<u32>,
    /// Where each host starts in `order`, and where the last ends.
    pub(crate) starts: Vec<u32>,
}

impl Hosts {
    /// Takes a name for the host of each rank.
    pub fn new(names: impl IntoIterator<Item: Hash + Eq>) -> Self {
        let mut numbers = HashMap::new();
        let number = |name| {
            let next = numbers.len() as u32;
            *numbers.entry(name).or_insert(next)
        };
        let host_of = Vec::from_iter(names.into_iter().map(number));
        let mut order = Vec::from_iter(0..host_of.len() as u32);
        order.sort_by_key(|&rank| host_of[rank as usize]);
        let start = |host| order.partition_point(|&rank| host_of[rank as usize] < host) as u32;
        Self { starts: (0..=numbers.len() as u32).map(start).collect(), host_of, order }
    }

    #[inline]
    pub fn count(&self) -> u32 {
        self.starts.len() as u32 - 1
    }

    pub fn host_of(&self, rank: u32) -> u32 {
        self.host_of[rank as usize]
    }

    pub fn members(&self, host: u32) -> &[u32] {
        &self.order[self.starts[host as usize] as usize..self.starts[host as usize + 1] as usize]
    }

    pub(crate) fn of(channel: &impl Channel) -> Cow<'_, Self> {
        channel.hosts().map_or_else(|| Cow::Owned(Self::new((0..channel.size()).map(|_| ()))), Cow::Borrowed)
    }

    /// This rank's host with its leader's rank there, and on a leader the channel among the leaders. `root` leads its
    /// host, and the first rank any other.
    pub(crate) fn levels<'a, C: Channel>(
        &'a self,
        channel: &'a C,
        root: u32,
    ) -> (Part<'a, C>, u32, Option<Part<'a, C>>) {
        let leader = |host| if host == self.host_of(root) { root } else { self.members(host)[0] };
        let (rank, host) = (channel.rank(), self.host_of(channel.rank()));
        let place = |rank| self.members(host).partition_point(|&member| member < rank) as u32;
        let local = Part { channel, ranks: self.members(host).into(), rank: place(rank) };
        let leaders = (rank == leader(host)).then(|| Part {
            channel,
            ranks: (0..self.count()).map(leader).collect(),
            rank: host,
        });
        (local, place(leader(host)), leaders)
    }
}

/// Some of a channel's ranks, numbered from 0.
pub(crate) struct Part<'a, C> {
    channel: &'a C,
    ranks: Cow<'a, [u32]>,
    rank: u32,
}

impl<C: Channel> Channel for Part<'_, C> {
    fn rank(&self) -> u32 {
        self.rank
    }

    fn size(&self) -> u32 {
        self.ranks.len() as u32
    }

    fn remote_size(&self) -> u32 {
        0
    }

    fn crowded(&self) -> bool {
        self.channel.crowded()
    }

    fn send(&self, to: u32, data: Buffer) {
        self.channel.send(self.ranks[to as usize], data);
    }

    fn multicast(&self, to: impl Iterator<Item = u32> + Clone, data: Buffer) {
        self.channel.multicast(to.map(|to| self.ranks[to as usize]), data);
    }

    fn receive(&self, from: u32, into: Buffer) {
        self.channel.receive(self.ranks[from as usize], into);
    }

    fn receive_fold(&self, from: u32, fold: Fold) {
        self.channel.receive_fold(self.ranks[from as usize], fold);
    }

    fn settle(&self, sends: usize, receives: usize) -> impl Future<Output = ()> {
        self.channel.settle(sends, receives)
    }

    fn outcome(&self) -> Result<()> {
        self.channel.outcome()
    }
}
