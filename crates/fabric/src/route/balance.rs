//! Spreads the load by taking one destination's tree out at a time and putting a cheaper one in.
//!
//! A channel costs a high power of its load, so the sum over all channels falls when the busiest are relieved.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::order::Order;
use crate::graph::Graph;
use crate::tree::{self, NONE};

/// What a pair pays for any hop, where a hop at the reference load costs 1. It keeps routes short where all is quiet.
const HOP: f64 = 0.02;
/// What a switch without traffic counts for, in pairs, when its route takes a forbidden turn.
pub const IDLE: f64 = 0.1;

#[derive(Clone)]
pub struct Tree {
    pub root: usize,
    /// Whether a host is the destination. The trees of switches without hosts carry no load.
    pub loaded: bool,
    pub exits: Vec<usize>,
}

/// What becomes of turns that descend the order.
#[derive(Clone)]
pub enum Rule {
    Free,
    Forbidden,
    /// Each pair that takes one pays that turn's toll.
    Tolled(Vec<f64>),
}

#[derive(Clone)]
pub struct Balancer<'a> {
    pub graph: &'a Graph,
    pub hosts: &'a [u64],
    pub order: Order,
    pub rule: Rule,
    pub load: Vec<u64>,
    per_reference: f64,
    squarings: u32,
    scale: f64,
}

impl<'a> Balancer<'a> {
    pub fn new(graph: &'a Graph, hosts: &'a [u64], order: Order, rule: Rule) -> Self {
        let load = vec![0; graph.channels.len()];
        Self { graph, hosts, order, rule, load, per_reference: 1.0, squarings: 0, scale: 1.0 }
    }

    pub fn busiest(&self) -> u64 {
        self.load.iter().copied().max().unwrap_or(0)
    }

    /// Makes the cost grow as the load to the power 2^`squarings`, with slope 1 at the load `reference`.
    pub fn set_cost(&mut self, reference: f64, squarings: u32) {
        (self.per_reference, self.squarings) = (1.0 / reference, squarings);
        self.scale = reference / f64::from(1 << squarings);
    }

    /// What it costs to put `more` pairs on a channel that carries `load`.
    #[inline]
    fn rise(&self, load: u64, more: u64) -> f64 {
        let mut ends = [load, load + more].map(|load| load as i64 as f64 * self.per_reference);
        for _ in 0..self.squarings {
            ends = ends.map(|end| end * end);
        }
        (ends[1] - ends[0]) * self.scale + HOP * more as i64 as f64
    }

    #[inline]
    fn toll(&self, entry: usize, exit: usize) -> f64 {
        match &self.rule {
            _ if self.order.allows(entry, exit) => 0.0,
            Rule::Free => 0.0,
            Rule::Forbidden => f64::INFINITY,
            Rule::Tolled(tolls) => tolls[self.graph.turn(entry, exit)],
        }
    }

    /// The pairs that pass each switch on their way down a tree.
    pub fn flow(&self, tree: &Tree) -> Vec<u64> {
        let mut flow: Vec<_> = self.hosts.iter().map(|hosts| hosts * u64::from(tree.loaded)).collect();
        tree::accumulate(self.graph, &tree.exits, &mut flow);
        flow
    }

    /// What a tree would cost on top of the present load.
    fn price(&self, exits: &[usize], flow: &[u64]) -> f64 {
        let hops = exits.iter().zip(flow).filter(|&(&exit, &flow)| exit != NONE && flow > 0);
        let tolls = tree::turns(self.graph, exits).map(|(from, a, b)| self.toll(a, b) * (flow[from] as f64 + IDLE));
        hops.map(|(&exit, &flow)| self.rise(self.load[exit], flow)).sum::<f64>() + tolls.sum::<f64>()
    }

    fn book(&mut self, exits: &[usize], flow: &[u64], change: fn(u64, u64) -> u64) {
        for (&exit, &flow) in exits.iter().zip(flow).filter(|(exit, _)| **exit != NONE) {
            self.load[exit] = change(self.load[exit], flow);
        }
    }

    /// Adds a tree of the shortest allowed routes, and among those the least loaded. If the hosts of a pod come one
    /// after another, this alone routes an intact fat tree perfectly.
    pub fn plant(&mut self, root: usize, loaded: bool) -> Tree {
        let exits = self.grow(root, None, |load| 1e10 + load as f64);
        let tree = Tree { root, loaded, exits };
        self.book(&tree.exits, &self.flow(&tree), u64::wrapping_add);
        tree
    }

    /// Replaces a tree by a newly grown one, if that is cheaper.
    pub fn regrow(&mut self, tree: &mut Tree) {
        let mut flow = self.flow(tree);
        self.book(&tree.exits, &flow, u64::wrapping_sub);
        let old_price = self.price(&tree.exits, &flow);
        // A channel near the root gets the traffic of several switches, so it is priced for more than one pair.
        let batch = (2 * flow[tree.root] / flow.len() as u64).max(1);
        let (fallback, per_pair) = (old_price.is_finite().then_some(&*tree.exits), 1.0 / batch as f64);
        let mut new = Tree { exits: self.grow(tree.root, fallback, |load| self.rise(load, batch) * per_pair), ..*tree };
        let mut new_flow = self.flow(&new);
        let mut new_price = self.price(&new.exits, &new_flow);
        self.book(&new.exits, &new_flow, u64::wrapping_add);
        for _ in 0..2 {
            new_price -= self.graft(&mut new.exits, &mut new_flow);
        }
        if new_price < old_price {
            *tree = new;
        } else {
            self.book(&new.exits, &new_flow, u64::wrapping_sub);
            self.book(&tree.exits, &flow, u64::wrapping_add);
            self.graft(&mut tree.exits, &mut flow);
        }
    }

    /// Dijkstra's algorithm from the root outwards. A switch's cheapest exit may leave a neighbour no allowed turn.
    /// That neighbour's route is then pinned to the one in `fallback`, a tree of allowed routes, and we start again.
    fn grow(&self, root: usize, fallback: Option<&[usize]>, cost: impl Fn(u64) -> f64) -> Vec<usize> {
        let switches = self.graph.switches();
        let mut pinned = vec![NONE; switches];
        let mut surest = None;
        loop {
            let mut exits = vec![NONE; switches];
            // A settled switch's distance is negative, so that nothing improves on it.
            let mut distance = vec![f64::INFINITY; switches];
            // Ties go to the first found, so that equal routes stay together whatever the switches' numbers.
            let mut queue = BinaryHeap::from([Reverse((0, 0u32, root as u32))]);
            let mut found = 0;
            while let Some(Reverse((bits, _, switch))) = queue.pop() {
                let (here, switch) = (f64::from_bits(bits), switch as usize);
                if std::mem::replace(&mut distance[switch], -1.0) < 0.0 {
                    continue;
                }
                for (entry, from) in self.graph.entries(switch) {
                    if distance[from] <= here || (pinned[from] != NONE && pinned[from] != entry) {
                        continue;
                    }
                    let there = here + cost(self.load[entry]) + self.toll(entry, exits[switch]);
                    if there < distance[from] {
                        (distance[from], exits[from]) = (there, entry);
                        found += 1;
                        queue.push(Reverse((there.to_bits(), found, from as u32)));
                    }
                }
            }
            if distance.iter().all(|&distance| distance < 0.0) {
                return exits;
            }
            let fallback = fallback.unwrap_or_else(|| {
                surest.get_or_insert_with(|| self.order.surest_tree(self.graph, root).expect("the order is complete"))
            });
            for stranded in (0..switches).filter(|&switch| distance[switch] >= 0.0) {
                if distance[self.graph.channels[fallback[stranded]].to] < 0.0 {
                    for channel in tree::path(self.graph, fallback, fallback[stranded]) {
                        pinned[self.graph.channels[channel].from] = channel;
                    }
                }
            }
        }
    }

    /// Moves each switch, with all that hangs on it, to the exit that saves the most. Unlike `grow` this sees the
    /// tree's own load, so it splits one destination's traffic over several ways in. Returns the saving.
    pub fn graft(&mut self, exits: &mut [usize], flow: &mut [u64]) -> f64 {
        let graph = self.graph;
        let mut saved = 0.0;
        // For the switches on the present route: whose route that is, and what leaving it up to there saves.
        let mut relief = vec![(NONE, 0.0); exits.len()];
        for switch in 0..exits.len() {
            let (old, pairs) = (exits[switch], flow[switch]);
            if old == NONE || pairs == 0 {
                continue;
            }
            let hop = |channel: usize, load| {
                self.rise(load, pairs) + self.toll(channel, exits[graph.channels[channel].to]) * pairs as f64
            };
            let mut most = 0.0;
            for channel in tree::path(graph, exits, old) {
                most += hop(channel, self.load[channel] - pairs);
                relief[graph.channels[channel].to] = (switch, most);
            }
            let (mut best, mut saving) = (old, 1e-9);
            for exit in graph.exits(switch).filter(|&exit| exit != old) {
                let (mut channel, mut cost) = (exit, 0.0);
                let gain = loop {
                    let next = graph.channels[channel].to;
                    cost += hop(channel, self.load[channel]);
                    if next == switch || most - cost <= saving {
                        break 0.0;
                    } else if relief[next].0 == switch {
                        break relief[next].1 - cost;
                    }
                    channel = exits[next];
                };
                if gain > saving {
                    let children = graph.entries(switch).filter(|&(entry, child)| exits[child] == entry);
                    let tolls = children.map(|(entry, child)| {
                        (self.toll(entry, exit) - self.toll(entry, old)) * (flow[child] as f64 + IDLE)
                    });
                    let gain = gain - tolls.sum::<f64>();
                    if gain > saving {
                        (best, saving) = (exit, gain);
                    }
                }
            }
            if best != old {
                for (first, change) in [(old, pairs.wrapping_neg()), (best, pairs)] {
                    for channel in tree::path(graph, exits, first) {
                        let next = graph.channels[channel].to;
                        self.load[channel] = self.load[channel].wrapping_add(change);
                        flow[next] = flow[next].wrapping_add(change);
                    }
                }
                exits[switch] = best;
                saved += saving;
            }
        }
        saved
    }
}
