//! The switches of one subnet and the channels between them, numbered densely.

use std::cmp::Reverse;
use std::ops::Range;

/// One direction of a cable between two switches.
#[derive(Clone, Copy, Debug)]
pub struct Channel {
    pub from: usize,
    pub to: usize,
    /// The other direction.
    pub back: usize,
    /// The port by which it leaves `from`.
    pub port: u8,
}

/// A connected graph of switches.
#[derive(Debug)]
pub struct Graph {
    /// Sorted by switch, then by port.
    pub channels: Vec<Channel>,
    first_channel: Vec<usize>,
    first_turn: Vec<usize>,
}

/// A breadth-first search: the switches from near to far, and each one's distance in cables.
pub struct Search {
    pub order: Vec<usize>,
    pub distance: Vec<usize>,
}

impl Graph {
    /// `cables[switch]` lists (port, peer switch, peer port) by rising port. Each cable appears at both ends.
    pub fn new(cables: &[Vec<(u8, usize, u8)>]) -> Self {
        let first_channel = offsets(cables.iter().map(Vec::len));
        let mut channels = Vec::new();
        for (from, cables_here) in cables.iter().enumerate() {
            channels.extend(cables_here.iter().map(|&(port, to, far_port)| {
                let back = first_channel[to] + cables[to].partition_point(|cable| cable.0 < far_port);
                Channel { from, to, back, port }
            }));
        }
        let first_turn = offsets(channels.iter().map(|channel| cables[channel.to].len()));
        Self { channels, first_channel, first_turn }
    }

    pub fn switches(&self) -> usize {
        self.first_channel.len() - 1
    }

    /// The channels that leave `switch`.
    #[inline]
    pub fn exits(&self, switch: usize) -> Range<usize> {
        self.first_channel[switch]..self.first_channel[switch + 1]
    }

    /// The channels that enter `switch`, each with the switch that it comes from.
    #[inline]
    pub fn entries(&self, switch: usize) -> impl Iterator<Item = (usize, usize)> {
        self.channels[self.exits(switch)].iter().map(|exit| (exit.back, exit.to))
    }

    pub fn neighbours(&self, switch: usize) -> impl Iterator<Item = usize> {
        self.entries(switch).map(|(_, neighbour)| neighbour)
    }

    pub fn channel_at(&self, switch: usize, port: u8) -> Option<usize> {
        let exits = self.exits(switch);
        let place = self.channels[exits.clone()].binary_search_by_key(&port, |channel| channel.port).ok()?;
        Some(exits.start + place)
    }

    /// A turn is a way through a switch: a channel that enters it and one that leaves it.
    pub fn turns(&self) -> usize {
        self.first_turn[self.channels.len()]
    }

    #[inline]
    pub fn turn(&self, entry: usize, exit: usize) -> usize {
        self.first_turn[entry] + exit - self.first_channel[self.channels[entry].to]
    }

    pub fn search(&self, starts: impl IntoIterator<Item = usize>) -> Search {
        self.search_within(starts, |_| true)
    }

    /// Searches through the switches that are `open`. The others stay at distance `usize::MAX`.
    pub fn search_within(&self, starts: impl IntoIterator<Item = usize>, open: impl Fn(usize) -> bool) -> Search {
        let mut order: Vec<_> = starts.into_iter().collect();
        let mut distance = vec![usize::MAX; self.switches()];
        order.iter().for_each(|&start| distance[start] = 0);
        let mut visited = 0;
        while let Some(&switch) = order.get(visited) {
            visited += 1;
            for neighbour in self.neighbours(switch) {
                if distance[neighbour] == usize::MAX && open(neighbour) {
                    distance[neighbour] = distance[switch] + 1;
                    order.push(neighbour);
                }
            }
        }
        Search { order, distance }
    }

    /// Orders switches so that each is followed by the nearest of the rest. Between equals, the one with more
    /// neighbours in common wins, which finishes a pod or a group before the next is begun.
    pub fn tour(&self, stops: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let mut stops: Vec<_> = stops.into_iter().collect();
        for next in 1..stops.len() {
            let distance = self.search([stops[next - 1]]).distance;
            let shared = |switch| self.neighbours(switch).filter(|&neighbour| distance[neighbour] == 1).count();
            let nearest = (next..stops.len()).min_by_key(|&i| (distance[stops[i]], Reverse(shared(stops[i]))));
            stops[next..=nearest.unwrap_or(next)].rotate_right(1);
        }
        stops
    }

    /// No routing puts fewer host pairs on its busiest channel. This is the larger of the mean load under shortest
    /// paths, and the load on the cables of the worst single switch.
    pub fn load_bound(&self, hosts: &[u64]) -> u64 {
        let all: u64 = hosts.iter().sum();
        let (mut hops, mut worst_cut) = (0, 0);
        for (switch, &here) in hosts.iter().enumerate().filter(|(_, here)| **here > 0) {
            let distance = self.search([switch]).distance;
            hops += here * hosts.iter().zip(distance).map(|(there, far)| there * far as u64).sum::<u64>();
            worst_cut = worst_cut.max((here * (all - here)).div_ceil(self.exits(switch).len().max(1) as u64));
        }
        worst_cut.max(hops.div_ceil(self.channels.len().max(1) as u64))
    }
}

/// Where each of several consecutive runs starts, and where the last one ends.
fn offsets(lengths: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut offsets = vec![0];
    lengths.for_each(|length| offsets.push(offsets[offsets.len() - 1] + length));
    offsets
}
